"""What large requests cost a server, how fast it refuses larger ones, and what small ones can do.

python benchmarks/limits.py [NEQUIX_WEIGHTS]

Linux only. Each case gets a new server with a 3 GB cap on its memory.
"""

import io
import json
import random
import resource
import shutil
import sys
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice, product
from pathlib import Path

import httpx2
import openpyxl
from servers import ENERGY, cpu_seconds, megabytes, server
from tabulate import tabulate

MEMORY_CAP = 3 * 1024**3
BATCH, FILES = f"{ENERGY}/batch", f"{ENERGY}/files"
PATIENCE = 10  # seconds, after which the client of a small but heavy request leaves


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


def long_name() -> dict[str, object]:
    content, member = io.BytesIO(), tarfile.TarInfo("a" * 1_000_000 + ".csv")
    member.size = len(table := b"formula\n" + b"NaCl\n" * 1_000)
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        tar.addfile(member, io.BytesIO(table))
    return {"files": {"files": ("long.tgz", content.getvalue())}}


def many_tables() -> dict[str, object]:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for table in range(500):
            headings = ",".join(f"c{table}_{column}" for column in range(40))
            archive.writestr(f"{table}.csv", f"formula,{headings}\nNaCl" + ",1" * 40)
    return {"files": {"files": ("tables.zip", content.getvalue())}, "params": {"format": "csv"}}


def wide_workbook() -> dict[str, object]:
    sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
    for row in [["formula", *(f"c{n}" for n in range(999))], *[["NaCl", *[1] * 999]] * 700]:
        sheet.append(row)
    book.save(content := io.BytesIO())
    return {"files": {"files": ("wide.xlsx", content.getvalue())}}


def long_trajectory() -> dict[str, object]:
    atoms = (f"Cu {2.5 * x} {2.5 * y} {2.5 * z}\n" for x, y, z in product(range(4), repeat=3))
    frame = '64\nLattice="10 0 0 0 10 0 0 0 10"\n' + "".join(atoms)
    return {"files": {"files": ("long.extxyz", frame * 8_000)}}


def soft_oxides() -> dict[str, object]:
    """Rock salts of four metals at random, which have no symmetry to spare any work."""
    rng, grid, materials = random.Random(0), (4, 2, 6), []
    for _ in range(42):
        sites = [
            ("O " if sum(point) % 2 else rng.choice(["Mg ", "Co ", "Ni ", "Zn "]))
            + " ".join(f"{i / n:.6f}" for i, n in zip(point, grid, strict=True))
            for point in product(*map(range, grid))
        ]
        materials.append({"cif": cif((8.5, 4.25, 12.75), sites), "follow_soft_modes": True})
    return {"json": {"materials": materials}}


def divacancies() -> dict[str, object]:
    sites = [
        "Cu " + " ".join(f"{i / 10}" for i in point)
        for point in product(range(10), repeat=3)
        if sum(point) % 2 == 0
    ]
    cells = [cif((18.1,) * 3, sites[1:gap] + sites[gap + 1 :]) for gap in (1, 2)]
    return {"json": {"materials": [{"cif": cell} for cell in cells]}}


COPPER = cif((3.61,) * 3, ["Cu 0 0 0"], CUBIC)
DILUTE = {"cif": COPPER, "replace": {"Cu": "Ni"}, "fractions": [1 / n for n in range(400, 500)]}
RANDOM = {"formula": "Li7Na5K3Rb2Fe11Co7P13O47", "effort": "thorough"}
HEAVY_CASES = {
    "A file's name of 1 MB, over 1,000 rows": (FILES, long_name),
    "500 tables with different columns": (FILES, many_tables),
    "A workbook of 700,000 cells": (FILES, wide_workbook),
    "A trajectory of 512,000 atoms": (FILES, long_trajectory),
    "Two cells of 498 atoms to match": ("/triage", divacancies),
    "42 cells with soft modes": ("/relax/batch", soft_oxides),
    "100 dilute substitutions": ("/substitute", lambda: {"json": DILUTE}),
    "Random cells of 95 atoms": ("/predict/structures", lambda: {"json": RANDOM}),
}


@contextmanager
def warm_server() -> Iterator[tuple[httpx2.Client, int]]:
    def cap_memory() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))

    with tempfile.TemporaryDirectory() as folder:
        for weights in sys.argv[1:]:
            shutil.copy(weights, folder)
        with server(Path(folder), preexec_fn=cap_memory) as (client, pid):
            client.post(ENERGY, json={"cif": COPPER}).raise_for_status()
            wait_for_small_file(client)
            yield client, pid


def wait_for_small_file(client: httpx2.Client) -> float:
    """The seconds that another user waits for a small file, whose reader is a library's."""
    start, frame = time.perf_counter(), '1\nLattice="2.5 0 0 0 2.5 0 0 0 2.5"\nCu 0 0 0\n'
    client.post(FILES, files={"files": ("small.extxyz", frame)}).raise_for_status()
    return time.perf_counter() - start


def large_row(route: str, request: dict[str, object]) -> list[object]:
    body = json.dumps(request)
    with warm_server() as (client, pid):
        memory, start = megabytes(pid, "VmHWM"), time.perf_counter()
        reply = client.post(route, content=body, headers={"content-type": "application/json"})
        seconds = time.perf_counter() - start
        return [reply.status_code, f"{seconds:.3f}", f"{megabytes(pid, 'VmHWM') - memory:.0f}"]


def heavy_row(route: str, request: dict[str, object]) -> list[object]:
    with warm_server() as (client, pid), ThreadPoolExecutor(1) as thread:
        memory, start, waits = megabytes(pid, "VmHWM"), time.perf_counter(), []
        reply = thread.submit(client.post, route, timeout=PATIENCE, **request)
        while not waits or not reply.done():
            waits.append(wait_for_small_file(client))
            time.sleep(0.05)
        seconds, worked = time.perf_counter() - start, cpu_seconds(pid)
        time.sleep(5)
        status = "left" if reply.exception() else reply.result().status_code
        added, afterwards = megabytes(pid, "VmHWM") - memory, cpu_seconds(pid) - worked
        return [status, f"{seconds:.1f}", f"{added:.0f}", f"{max(waits):.1f}", f"{afterwards:.1f}"]


HEADINGS = ["Request", "Status", "Seconds", "Added MB"]
rows = [
    [name, *large_row(route, request)]
    for name, (route, request) in CASES.items()
    if sys.argv[1:] or request.get("model") != NEQUIX["model"]
]
print(tabulate(rows, HEADINGS, "github", disable_numparse=True), end="\n\n")
rows = [[name, *heavy_row(route, make())] for name, (route, make) in HEAVY_CASES.items()]
more = ["Another's longest wait", "Work afterwards"]
print(tabulate(rows, HEADINGS + more, "github", disable_numparse=True))
