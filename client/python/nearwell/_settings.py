"""Resolves a client's settings from its arguments and the NEARWELL_* environment variables."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import grpc

from nearwell._errors import InvalidArgument
from nearwell._network import is_local_target, split_addresses

FilePath: TypeAlias = str | os.PathLike[str]

_DEFAULT_ADDRESS = "127.0.0.1:7450"
_MIN_TIMEOUT_SECONDS = 0.001
_MAX_TIMEOUT_SECONDS = 1e9
# A switch whose value is in neither list takes its secure setting.
_TRUE_VALUES = ("1", "true", "yes", "on")
_FALSE_VALUES = ("", "0", "false", "no", "off")


def resolve_addresses(address: str | Iterable[str] | None) -> list[str]:
    """Returns the distinct targets, of which there is at least one."""
    if address is None or isinstance(address, str):
        address = [address or os.environ.get("NEARWELL_SERVER") or _DEFAULT_ADDRESS]
    entries = list(address)
    if not entries or not all(isinstance(entry, str) and entry for entry in entries):
        raise InvalidArgument(
            f"address is {entries!r:.100}; expected one or more HOST:PORT strings"
        )
    return list(dict.fromkeys(target for entry in entries for target in split_addresses(entry)))


def resolve_token(token: str | None) -> str | None:
    if token is None:
        contents = _read_file(None, "NEARWELL_TOKEN_FILE")
        token = contents.decode("utf-8-sig") if contents else os.environ.get("NEARWELL_TOKEN", "")
    # A token file may hold several tokens, one on each line, as the server's does. A line may
    # end in collection patterns.
    token = next(iter(token.split()), None)
    if token and not re.fullmatch(r"[A-Za-z0-9._~+/=-]+", token):
        raise InvalidArgument("token may contain only ASCII letters, digits and -._~+/=")
    return token


def resolve_timeout(timeout: float | None) -> float | None:
    if timeout is not None or not (text := os.environ.get("NEARWELL_TIMEOUT")):
        return timeout
    try:
        if _MIN_TIMEOUT_SECONDS <= (timeout := float(text)) <= _MAX_TIMEOUT_SECONDS:
            return timeout
    except ValueError:
        pass
    raise InvalidArgument(
        f"NEARWELL_TIMEOUT is {text!r}; expected a number of seconds from {_MIN_TIMEOUT_SECONDS} "
        f"to {_MAX_TIMEOUT_SECONDS:.0f}"
    )


def resolve_credentials(
    tls: bool, tls_ca: FilePath | None, client_cert: FilePath | None, client_key: FilePath | None
) -> grpc.ChannelCredentials | None:
    """Returns the TLS credentials, or None for a plaintext connection."""
    root_certificates = _read_file(tls_ca, "NEARWELL_TLS_CA")
    private_key = _read_file(client_key, "NEARWELL_CLIENT_KEY")
    certificate_chain = _read_file(client_cert, "NEARWELL_CLIENT_CERT")
    if (private_key is None) != (certificate_chain is None):
        raise InvalidArgument("client_cert and client_key must be given together")
    tls = tls or os.environ.get("NEARWELL_TLS", "").lower() not in _FALSE_VALUES
    if not tls and root_certificates is None and private_key is None:
        return None
    return grpc.ssl_channel_credentials(root_certificates, private_key, certificate_chain)


def check_plaintext_token(address: str, allow_plaintext: bool | None) -> None:
    """Raises InvalidArgument unless a token may be sent to `address` without TLS."""
    if allow_plaintext is None:
        allow_plaintext = os.environ.get("NEARWELL_ALLOW_PLAINTEXT", "").lower() in _TRUE_VALUES
    if not allow_plaintext and not is_local_target(address):
        raise InvalidArgument(
            f"refusing to send the token without TLS to {address!r}, which is not a loopback "
            "address; use tls=True or tls_ca=, or allow_plaintext=True on a trusted network"
        )


def _read_file(path: FilePath | None, variable_name: str) -> bytes | None:
    """Reads `path`, or else the file that the environment variable names, if any."""
    path = path or os.environ.get(variable_name)
    return Path(path).read_bytes() if path else None
