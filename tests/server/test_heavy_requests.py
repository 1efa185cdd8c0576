"""Small requests that could take much time or memory, and faults of the machine."""

import io
import os
import subprocess
import sys
import tarfile
import threading
import warnings
import zipfile
from itertools import product

import numpy as np
import pytest
from ase.build import bulk

import hullcast
from hullcast.core import batch
from hullcast.core.composition import Composition
from hullcast.core.interruption import AbandonedError, only_while
from hullcast.core.quiet import quietly
from hullcast.io.structures.orderings import _supercell_shapes
from hullcast.prediction.cores import on_cores
from hullcast.structures import doping
from hullcast.structures.random_cells import random_cells
from support.structures import cif, p1_cif, rock_salt

FILES = "/predict/formation-energy/files"


def tables(count, columns):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for table in range(count):
            headings = ",".join(f"c{table}_{column}" for column in range(columns))
            archive.writestr(f"{table}.csv", f"formula,{headings}\nNaCl" + f",{table}" * columns)
    return {"files": ("tables.zip", content.getvalue())}


def test_a_long_name_is_not_repeated_whole_in_every_row(client):
    content, member = io.BytesIO(), tarfile.TarInfo("a" * 100_000 + "z.csv")
    member.size = len(table := b"formula\nNaCl\nMgO\n")
    with tarfile.open(fileobj=content, mode="w") as tar:
        tar.addfile(member, io.BytesIO(table))
    results = client.post(FILES, files={"files": ("a.tar", content.getvalue())}).json()["results"]
    (name,) = {result["source"]["file"] for result in results}
    assert (len(name), name[:7], name[-6:]) == (1000, "a.tar/a", "az.csv")


@pytest.mark.parametrize("route", [FILES, "/jobs/triage/files"])
def test_a_long_heading_over_many_rows_is_refused(client, route):
    table = f"formula,{'h' * 400_000}\n" + "NaCl,1\n" * 2_000
    reply = client.post(route, files={"files": ("a.csv", table)})
    assert (reply.status_code, "header" in reply.json()["detail"]) == (413, True)


def test_tables_with_different_columns_come_back_as_one(client):
    lines = client.post(f"{FILES}?format=csv", files=tables(3, 2)).text.splitlines()
    assert lines[0].startswith("formula,c0_0,c0_1,c1_0,c1_1,c2_0,c2_1,file,")
    assert lines[2].startswith("NaCl,,,1,1,,,tables.zip/1.csv,")


def test_a_table_that_would_be_nearly_all_blank_is_refused(client):
    reply = client.post(f"{FILES}?format=csv", files=tables(1_100, 45))
    assert (reply.status_code, "blank cells" in reply.json()["detail"]) == (413, True)


def test_a_quiet_thread_neither_holds_up_nor_silences_another():
    is_inside, may_leave = threading.Event(), threading.Event()

    def stay_quiet():
        with quietly():
            is_inside.set()
            may_leave.wait()

    (thread := threading.Thread(target=stay_quiet)).start()
    try:
        is_inside.wait()
        with quietly():
            warnings.warn("hidden", stacklevel=1)
        with pytest.raises(UserWarning):  # the tests turn warnings into errors
            warnings.warn("shown", stacklevel=1)
    finally:
        may_leave.set()
        thread.join()


def test_force_constants_are_found_in_bounded_parts_with_the_same_answer(monkeypatch):
    sites = ["Ca 0 0 0", "Ti 0.5 0.5 0.5", "O 0.5 0.5 0"]
    cubic, predictor = cif("3.89", sites, symbol="P m -3 m"), hullcast.Predictor()
    whole = predictor.relax(cubic, follow_soft_modes=True)
    potential, sizes = predictor.models.potential, []
    respond = potential.respond
    monkeypatch.setattr(batch, "_MOST_ATOMS", 50)
    monkeypatch.setattr(
        potential, "respond", lambda cells, *rows: sizes.append(cells) or respond(cells, *rows)
    )
    parted = predictor.relax(cubic, follow_soft_modes=True)
    assert max(cells.first_atoms[-2] for cells in sizes) < 50
    assert parted.relaxation.space_group == whole.relaxation.space_group == 62
    assert parted.hull_distance == pytest.approx(whole.hull_distance, abs=1e-3)


def test_too_many_substituted_atoms_are_refused_before_any_supercell_is_built(monkeypatch):
    monkeypatch.delattr(doping, "supercell")
    with pytest.raises(hullcast.InputError, match="limit is 60,000"):
        hullcast.substitute(bulk("Cu"), {"Cu": "Ni,Zn"}, fractions=1 / np.arange(400, 500))


@pytest.mark.parametrize("cells", [1, 7, 12])
def test_a_small_supercell_is_chosen_among_all_of_its_size(cells):
    expected = [
        [[a, x, y], [0, b, z], [0, 0, c]]
        for a, b, c in product(range(1, cells + 1), repeat=3)
        if a * b * c == cells
        for x, y, z in product(range(b), range(c), range(c))
    ]
    assert _supercell_shapes(cells).tolist() == expected


def test_each_long_loop_stops_once_it_is_not_wanted(models):
    salt = hullcast.relax(p1_cif(rock_salt())).crystal()
    cells = batch.CrystalBatch.of([salt])
    loops = [
        lambda: next(random_cells(models.types.library, Composition((11, 17), (1, 1)), 9, [])),
        lambda: doping.orderings(*doping.dopings(salt, {11: 19}, [0.5])),
        lambda: models.potential.respond(cells),
        lambda: list(on_cores(lambda _: batch.CrystalBatch.of([salt]), range(2), 2)),
    ]
    for loop in loops:
        with only_while(lambda: False), pytest.raises(AbandonedError):
            loop()


def test_cores_may_be_a_numpy_integer():
    assert len(hullcast.predict_formation_energy_batch(["MgO"] * 2_500, cores=np.int64(2))) == 2_500


KERNEL = """
import resource, signal, sys
from hullcast.core.kernels import kernel

@kernel
def doubled(number):
    return 2 * number

if sys.argv[1:]:  # no file can grow, as on a full disk
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
print(doubled(21))
"""


def test_a_full_disk_or_a_damaged_cache_stops_no_kernel(tmp_path):
    pytest.importorskip("resource")
    (script := tmp_path / "script.py").write_text(KERNEL)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}

    def run(*arguments):
        command = [sys.executable, script, *arguments]
        assert subprocess.check_output(command, env=environment, text=True) == "42\n"

    run("full")
    run()
    (code,) = tmp_path.rglob("*.nbc")
    code.write_bytes(b"")
    run()
    run()
    assert code.stat().st_size
