"""Uses an installed hullcast as a new user would."""

import json
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from urllib.error import URLError
from urllib.request import Request, urlopen

from hullcast.operations.examples import ROCK_SALT_CIF

COMMAND = Path(sys.executable).with_name("hullcast")


def call(path, body=None):
    data = body and json.dumps(body).encode()
    request = Request(f"http://127.0.0.1:8000{path}", data, {"Content-Type": "application/json"})
    with urlopen(request) as reply:
        return reply.read()


def wait_for_server():
    for _ in range(120):
        try:
            return call("/health/ready")
        except URLError:
            time.sleep(1)
    sys.exit("The server did not start.")


assert "site-packages" in find_spec("hullcast").origin
assert find_spec("tensorflow") is None

with subprocess.Popen([COMMAND, "serve"], stdout=subprocess.DEVNULL) as server:
    try:
        wait_for_server()
        cards = json.loads(call("/models"))["models"]
        assert len(cards) == 13
        assert json.loads(call("/relax", {"cif": ROCK_SALT_CIF}))["relaxation"]["converged"]
        for card in (
            card for card in cards if card["name"] not in ("nequix-oam", "structure-types")
        ):
            answer = json.loads(
                call("/predict/ehull", {"cif": ROCK_SALT_CIF, "model": card["name"]})
            )
            assert -2.5 < answer["formation_energy_per_atom"] < -1.7, answer
        Path("phases.csv").write_text("formula,formation_energy_per_atom\nNaCl,-2.1\n")
        subprocess.run([COMMAND, "references", "import", "phases.csv"], check=True)
        assert json.loads(call("/screen", {"system": "Na-Cl"}))["candidates"][0]["in_references"]
        assert b"<svg" in call("/phase-diagram/Na-Cl")
        assert json.loads(call("/predict/structures", {"formula": "NaCl"}))["structures"]
        assert json.loads(call("/reaction", {"reactants": ["Na", "Cl2"]}))["reaction_energy"] < -2
        assert b"page/main.js" in call("/")
        assert b"predict/ehull" in call("/page/main.js")
        assert b"swagger-ui-bundle.js" in call("/docs")
    finally:
        server.terminate()
print("The installed wheel serves.")
