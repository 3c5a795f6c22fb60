"""Morgan fingerprints of real molecules, and FPSim2's searches of them."""

import gzip
import random
import subprocess
import sys
import warnings
import zipfile

import numpy as np
import tables
from FPSim2 import FPSim2Engine
from FPSim2.io import create_db_file
from FPSim2.io.backends.pytables import sort_db_file
from numpy.typing import NDArray
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator
from sample_data import WORK, Fingerprints

ITEM_COUNT = 500_000
QUERY_COUNT = 200  # As many again are held out for tuning.
MORGAN_PARAMETERS = {"radius": 2, "fpSize": 2048}


def read_smiles() -> list[str]:
    """Returns the 1.58 million ZINC molecules of the training set of MOSES."""
    wheel = WORK / "molsets-0.3.1-py3-none-any.whl"
    if not wheel.exists():
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        subprocess.run([*command, "molsets==0.3.1"], cwd=WORK, check=True)
    with zipfile.ZipFile(wheel) as archive:
        table = gzip.decompress(archive.read("moses/dataset/data/train.csv.gz"))
    return table.decode().splitlines()[1:]


def load_fingerprints() -> Fingerprints:
    """Returns the fingerprints of a random sample of the molecules, with held-out queries."""
    cached = WORK / "moses-morgan.npy"
    if not cached.exists():
        generator = rdFingerprintGenerator.GetMorganGenerator(**MORGAN_PARAMETERS)
        sample = random.Random(1).sample(read_smiles(), 2 * QUERY_COUNT + ITEM_COUNT)
        vectors = (generator.GetFingerprint(Chem.MolFromSmiles(smiles)) for smiles in sample)
        packed = b"".join(map(DataStructs.BitVectToBinaryText, vectors))
        np.save(cached, np.frombuffer(packed, np.uint8).reshape(len(sample), -1))
    rows = np.load(cached)
    return Fingerprints(rows[-ITEM_COUNT:], rows[QUERY_COUNT:-ITEM_COUNT])


def create_fpsim2_engine(items: NDArray[np.uint8]) -> FPSim2Engine:
    """Returns an in-memory engine whose ids are the row numbers of `items`."""
    warnings.filterwarnings("ignore", "serializing objects with pickle")
    # FPSim2 builds its file from molecules only, so the rows are appended to an empty one.
    path = str(WORK / "fpsim2.h5")
    create_db_file([], path, "smiles", "Morgan", dict(MORGAN_PARAMETERS), sort_by_popcnt=False)
    # The first bit of a fingerprint is the most significant bit of FPSim2's first word.
    reversed_bytes = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little"))
    words = reversed_bytes[items].view(">u8").astype(np.uint64)
    ids = np.arange(len(items), dtype=np.uint64)
    rows = np.column_stack([ids, words, np.bitwise_count(words).sum(axis=1)])
    with tables.open_file(path, "a") as file:
        file.root.fps.append(rows.view(file.root.fps.dtype).ravel())
    sort_db_file(path)
    return FPSim2Engine(path, in_memory_fps=True)
