"""A server's start-up, its memory over 100,000 requests, and its answers during a large screen.

python benchmarks/serving.py DATA

Linux only, with wrk.
"""

import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from statistics import median

import httpx2
import numpy as np
from servers import ENERGY, import_references, megabytes, requests_per_second, server
from tabulate import tabulate
from timing import seconds

from hullcast.models.registry import Registry
from hullcast.operations.examples import ROCK_SALT_CIF
from hullcast_training.data import read_phases, references_file


def first_answer(folder: Path, route: str) -> float:
    start = time.perf_counter()
    with server(folder) as (client, _):
        client.post(route, json={"formula": "MnNiO2"}).raise_for_status()
        return time.perf_counter() - start


def use_everything(client: httpx2.Client) -> None:
    for card in client.get("/models").json()["models"]:
        if card["installed"] and card["predicts"] != "structure_types":
            request = {"cif": ROCK_SALT_CIF, "model": card["name"]}
            client.post("/predict/ehull", json=request).raise_for_status()
    client.post("/screen", json={"system": "Mn-Ni-O"}).raise_for_status()
    client.get("/phase-diagram/Mn-Ni-O").raise_for_status()


def latencies(client: httpx2.Client, materials: list[dict]) -> list[str]:
    health = [seconds(lambda: client.get("/health/live").raise_for_status()) for _ in materials]
    formulas = [
        seconds(lambda m=m: client.post(ENERGY, json=m).raise_for_status()) for m in materials
    ]
    return [
        f"{1000 * median(times):.1f} ms; {1000 * np.quantile(times, 0.99):.1f} ms"
        for times in (health, formulas)
    ]


def main(data: Path, folder: Path) -> None:
    import_references(folder, references_file(data))
    supported = set(Registry()["composition"].card.supported_elements)
    materials = (
        {"formula": material.composition.formula, "space_group": material.symmetry.space_group}
        for material in read_phases(data, "train")
        if supported.issuperset(material.composition.fractions_by_symbol)
    )
    rows = [
        [
            f"From start to the first answer of `{route}`",
            f"{median(first_answer(folder, route) for _ in range(5)):.2f} s",
        ]
        for route in (ENERGY, "/predict/ehull")
    ]
    with server(folder) as (client, pid):
        sizes = []
        for _ in range(5):
            bodies = list(map(json.dumps, islice(materials, 20_000)))
            requests_per_second(f"{client.base_url}/predict/ehull", folder, bodies)
            sizes.append(f"{megabytes(pid):.0f}")
        rows.append(
            ["Memory after each 20,000 of 100,000 different requests", f"{', '.join(sizes)} MB"]
        )
        use_everything(client)
        rows.append(
            ["Then with every shipped model, a screen and a diagram", f"{megabytes(pid):.0f} MB"]
        )

        idle = latencies(client, list(islice(materials, 500)))
        with ThreadPoolExecutor(1) as thread:
            screen = thread.submit(
                client.post, "/screen", json={"system": "Li-Mn-Fe-P-O", "max_subscript": 10}
            )
            busy = latencies(client, list(islice(materials, 500)))
            assert not screen.done(), "the screen ended too soon"
            evaluated = screen.result().json()["evaluated"]
        for when, times in (("idle", idle), (f"during a screen of {evaluated:,}", busy)):
            rows += [
                [f"{what}, {when}: median; 99th percentile", time_]
                for what, time_ in zip(("`/health/live`", "A formula"), times, strict=True)
            ]
        rows.append(["Peak memory", f"{megabytes(pid, 'VmHWM'):.0f} MB"])
    print(tabulate(rows, ["One worker, with the public references", ""], "github"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]), Path(name))
