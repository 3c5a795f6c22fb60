"""Tests haversine, damerau and jaro_winkler through the command and the Python client."""

import nearwell
from python_client import ClientTest


class MetricsTest(ClientTest):
    def test_places_are_metres_apart(self):
        table = "id,lat,lon\nparis,48.8566,2.3522\nlondon,51.5074,-0.1278\nsuva,-18.14,178.44\n"
        (self.directory / "places.csv").write_text(table)
        process = self.spawn_cli("import", "places", "places.csv", "--metric", "haversine")
        self.assertIn('the vector from "lat", "lon"', process.communicate()[1])
        self.assertEqual(process.returncode, 0)
        places = self.connect().collection("places")
        answer = places.search(id="paris", radius=400_000)
        self.assertEqual(answer.ids, ["paris", "london"])
        self.assertAlmostEqual(answer.distances[1], 343_556, delta=5)
        self.assertEqual(places.search([-18, -179.5], radius=300_000).ids, ["suva"])
        for pattern, vector in [
            ("latitude.* is 91;", [91, 0]),
            ("longitude.* is -181;", [0, -181]),
            ("dimension 3", [0, 0, 0]),
        ]:
            with self.assertRaisesRegex(nearwell.InvalidArgument, pattern):
                places.search(vector)

    def test_longitude_first_is_refused(self):
        for header in "Lng,Lat", "x,y":
            (self.directory / "places.csv").write_text(f"{header}\n2.35,48.86\n")
            arguments = "import", "c", "places.csv", "--metric", "haversine", "--column", header
            self.assertIn("latitude first", self.run_cli_error(*arguments))

    def test_names_are_joined(self):
        for metric, radius in ("damerau", 1), ("jaro_winkler", 0.05):
            names = self.connect().create(metric, metric, options={"fold_case": "true"})
            names.upsert(["Martha", "MARHTA", "Dwayne", ""], ["a", "b", "c", "d"])
            output = self.run_cli("join", metric, "--radius", radius, "--format", "csv")
            pairs = [line[:4] for line in output.splitlines() if "MARHTA" in line or "Dw" in line]
            self.assertEqual(pairs, ["a,b,"])
