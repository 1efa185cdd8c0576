"""How a server's time and memory grow below the limits, and how fast it refuses what is past them.

python benchmarks/limits.py [NEQUIX_WEIGHTS]

Linux only. Each case gets a new server with a 3 GB cap on its memory.
"""

import json
import random
import resource
import shutil
import sys
import tempfile
import time
from itertools import islice, product
from pathlib import Path

from servers import ENERGY, megabytes, server
from tabulate import tabulate

MEMORY_CAP = 3 * 1024**3
BATCH = f"{ENERGY}/batch"


def cif(cell: tuple[float, ...], sites: list[str], symmetry: str = "") -> str:
    lengths = "".join(
        f"_cell_length_{axis} {length}\n" for axis, length in zip("abc", cell, strict=True)
    )
    angles = "".join(f"_cell_angle_{angle} 90\n" for angle in ("alpha", "beta", "gamma"))
    tags = "".join(f"_atom_site_{tag}\n" for tag in ("label", "fract_x", "fract_y", "fract_z"))
    return f"data_x\n{symmetry}\n{lengths}{angles}loop_\n{tags}" + "\n".join(sites)


def rattled_salt(*grid: int) -> dict[str, str]:
    rng = random.Random(0)
    sites = [
        ("Na ", "Cl ")[sum(point) % 2]
        + " ".join(f"{(i + rng.gauss(0, 0.007)) / n:.6f}" for i, n in zip(point, grid, strict=True))
        for point in product(*map(range, grid))
    ]
    return {"cif": cif(tuple(2.8 * n for n in grid), sites)}


def formulas(count: int) -> dict[str, list[dict[str, str]]]:
    amounts = islice(product(range(1, 101), repeat=2), count)
    return {"materials": [{"formula": f"Li{a}Fe{b}O101"} for a, b in amounts]}


CUBIC = "_symmetry_space_group_name_H-M Fm-3m"
GENERAL_SITES = [f"C 0.{11 + i} 0.{37 + 2 * i}3 0.0{13 + 5 * i}" for i in range(10)]
OPERATORS = "loop_\n_symmetry_equiv_pos_as_xyz\n" + "x,y,z\n" * 5000
NEQUIX = {"model": "nequix-oam"}
CASES = {
    "96 atoms": (ENERGY, rattled_salt(6, 4, 4)),
    "512 atoms": (ENERGY, rattled_salt(8, 8, 8)),
    "2,000 atoms": (ENERGY, rattled_salt(20, 10, 10)),
    "96 atoms, with `nequix-oam`": (ENERGY, rattled_salt(6, 4, 4) | NEQUIX),
    "216 atoms, with `nequix-oam`": (ENERGY, rattled_salt(6, 6, 6) | NEQUIX),
    "512 atoms, with `nequix-oam`": (ENERGY, rattled_salt(8, 8, 8) | NEQUIX),
    "1,000 atoms, with `nequix-oam`": (ENERGY, rattled_salt(10, 10, 10) | NEQUIX),
    "96 atoms, with `structure`": (ENERGY, rattled_salt(6, 4, 4) | {"model": "structure"}),
    "1,000 atoms, with `structure`": (ENERGY, rattled_salt(10, 10, 10) | {"model": "structure"}),
    "1,000 materials": (BATCH, formulas(1_000)),
    "10,000 materials": (BATCH, formulas(10_000)),
    "A formula of 1 MB": (ENERGY, {"formula": "Fe" * 500_000}),
    "A CIF of 3 MB": (ENERGY, {"cif": "#" * 3_000_000}),
    "5,000 operators": (ENERGY, {"cif": cif((9, 9, 9), GENERAL_SITES, OPERATORS)}),
    "2,744 atoms": (ENERGY, rattled_salt(14, 14, 14)),
    "A 0.05 Å cell": (ENERGY, {"cif": cif((0.05,) * 3, GENERAL_SITES)}),
    "10,001 materials": (BATCH, {"materials": [{"formula": "H"}] * 10_001}),
    "2 million materials": (BATCH, {"materials": [{"formula": "H"}] * 2_000_000}),
    "501,000 atoms, listed": (BATCH, {"materials": [rattled_salt(10, 10, 10)] * 501}),
    "501,120 atoms, by symmetry": (
        BATCH,
        {"materials": [{"cif": cif((60,) * 3, GENERAL_SITES, CUBIC)}] * 261},
    ),
    "A body of 60 MB": (ENERGY, {"cif": "#" * 60_000_000}),
    "A screen of 10²⁴": ("/screen", {"system": "Li-Fe-Mn-P-O-F", "max_subscript": 10_000}),
}


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))


rows = []
for name, (route, request) in CASES.items():
    body = json.dumps(request)
    with (
        tempfile.TemporaryDirectory() as folder,
        server(Path(folder), preexec_fn=cap_memory) as (client, pid),
    ):
        if request.get("model") == NEQUIX["model"]:
            if not sys.argv[1:]:
                continue
            shutil.copy(sys.argv[1], folder)
        client.post(ENERGY, json={"cif": cif((5.6,) * 3, ["Na 0 0 0"], CUBIC)}).raise_for_status()
        memory, start = megabytes(pid, "VmHWM"), time.perf_counter()
        reply = client.post(route, content=body, headers={"content-type": "application/json"})
        seconds = time.perf_counter() - start
        rows.append(
            [name, reply.status_code, f"{seconds:.3f}", f"{megabytes(pid, 'VmHWM') - memory:.0f}"]
        )
print(tabulate(rows, ["Request", "Status", "Seconds", "Added MB"], "github", disable_numparse=True))
