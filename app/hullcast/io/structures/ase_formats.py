"""The formats that ASE reads.

Each reader gets the content and never a name, so that it can open no other file. What a reader
would silently misread, or make room for without limit, is refused first.
"""

import io
import math
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from hullcast.io.structures.cell import check_atom_count, refusal
from hullcast.io.structures.deferred import Deferred, reading
from hullcast.io.structures.objects import StructureObject
from hullcast.io.structures.sites import FULL_OCCUPANCY, ListedStructure

if TYPE_CHECKING:
    from ase import Atoms

_LONGEST_XYZ_COMMENT = 100_000
_XYZ_KEY = re.compile(r"(?i)(?<!\S)(?:lattice|properties)(?=\s*=)")
# VASP writes these two symbols wrongly.
_VASP_SYMBOLS = {"<c>r </c>": "<c>Zr</c>", "<c>X </c>": "<c>Xe</c>"}
_ARRAY_SHAPE = re.compile(rb'"__ndarray__":\s*\[\s*\[([^]]*)\],\s*"([^"]*)"')


def list_xyz(text: str) -> Iterator[ListedStructure]:
    """One for each frame, so that a bad frame spoils no other."""
    lines = iter(io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8"))
    for line in filter(str.strip, lines):
        if not re.fullmatch("[0-9]{1,9}", count := line.strip()):
            raise refusal("Each frame of an XYZ file must start with its number of atoms.")
        frame = list(islice(lines, int(count) + 1))
        if len(frame) <= int(count):
            raise refusal("The XYZ file is cut short in its last frame.")
        yield Deferred("XYZ frame", int(count), partial(_xyz_atoms, line, *frame))


def list_vasprun(text: str) -> Iterator[ListedStructure]:
    """The run's last structure."""
    count = re.search(r"<atoms>\s*([0-9]{1,9})\s*</atoms>", text)
    if count is None or "<!DOCTYPE" in text:
        raise refusal("The XML file is no vasprun.xml.")
    for written, meant in _VASP_SYMBOLS.items():
        text = text.replace(written, meant)
    yield Deferred("vasprun.xml", int(count[1]), partial(_last, text, "vasp-xml"), None, text)


def list_espresso(text: str) -> Iterator[ListedStructure]:
    if re.search(r"(?i)\bibrav\s*=\s*-?[1-9]|\bcrystal_sg\b", text):
        raise refusal("A Quantum ESPRESSO input needs ibrav = 0, CELL_PARAMETERS and every atom.")
    yield _listed("Quantum ESPRESSO input", text, "espresso-in")


def list_castep(text: str) -> Iterator[ListedStructure]:
    if re.search(r"(?i)\bmixture\b", text):
        raise refusal("The CASTEP cell has mixed sites. Send it as a CIF.")
    # With any stricter tolerance, ASE looks for CASTEP and runs it.
    yield _listed("CASTEP cell", text, "castep-cell", calculator_args={"keyword_tolerance": 3})


def list_aims(text: str) -> Iterator[ListedStructure]:
    from ase.io.aims import parse_geometry_lines  # slow to import

    # Those lines hold expressions, which ASE would evaluate.
    lines = [line for line in text.splitlines() if "symmetry_" not in line]
    with reading("FHI-aims geometry"):
        atoms = parse_geometry_lines(lines)
    yield StructureObject(atoms)


def list_lammps(text: str) -> Iterator[ListedStructure]:
    if not re.search(r"(?m)^\s*Masses\b", text):
        raise refusal("A LAMMPS data file needs its Masses, which tell the elements.")
    for count in re.findall(r"(?m)^[ \t]*([0-9]{1,30})[ \t]+atom", text):
        check_atom_count(int(count))
    yield _listed("LAMMPS data file", text, "lammps-data")


def list_res(text: str) -> list[ListedStructure]:
    """AIRSS's files, which are often joined."""
    shares = re.findall(r"(?m)^[A-Z]\S{0,4} +\d+(?: +-?\d*\.\d+){3} +(\d*\.\d+)", text)
    is_partial = any(not FULL_OCCUPANCY <= float(share) % 10 <= 1 for share in shares)
    if is_partial or re.search(r"(?m)^(?:SYMM|LATT[ \t]+(?![ \t]|-1\b))", text):
        raise refusal("A .res file must list every atom in full, as AIRSS does. Send a CIF.")
    parts = filter(str.strip, re.split(r"(?m)^END\b", text))
    return [
        Deferred(".res file", part.count("\n") - 4, partial(_res_atoms, part)) for part in parts
    ]


def list_trajectory(content: bytes) -> Iterator[ListedStructure]:
    from ase.io.trajectory import TrajectoryReader  # slow to import

    with reading("trajectory"):
        for shape, dtype in _ARRAY_SHAPE.findall(content):
            if math.prod(map(int, re.findall(rb"\d+", shape + dtype))) > 64 * len(content):
                raise ValueError
        frames = TrajectoryReader(io.BytesIO(content))
    for frame in range(len(frames)):
        with reading("trajectory"):
            atoms = frames[frame]
        yield StructureObject(atoms)


def list_database(content: bytes) -> Iterator[ListedStructure]:
    from ase.db import connect  # slow to import

    with TemporaryDirectory() as folder, reading("ASE database"):
        (path := Path(folder, "upload.db")).write_bytes(content)
        with closing(sqlite3.connect(path)) as connection:
            kinds = dict(connection.execute("SELECT name, type FROM sqlite_master"))
            hidden = [row[-1] for row in connection.execute("PRAGMA table_xinfo(systems)")]
        # Views and generated columns could compute for ever.
        if "systems" not in kinds or {*kinds.values()} - {"table", "index"} or any(hidden):
            raise refusal("The database is not one of ASE's.")
        columns = ["id", "numbers", "positions", "cell", "pbc", "constraints"]
        with connect(path, use_lock_file=False) as database:
            rows = list(database.select(columns=columns, include_data=False))
    for row in rows:
        yield Deferred("ASE database", len(row.numbers), partial(_row_atoms, row), str(row.id))


def _row_atoms(row: object) -> "Atoms":
    from ase import Atoms
    from ase.constraints import FixAtoms

    fields = vars(row)
    # Only whether there are any matters, and decoding them could take any amount of memory.
    fixed = FixAtoms([0]) if fields.get("_constraints") else None
    given = {name: fields[name] for name in ("numbers", "positions", "cell", "pbc")}
    return Atoms(**given, constraint=fixed)


def _res_atoms(text: str) -> "Atoms":
    from ase.io.res import Res

    atoms: Atoms = Res.from_string(text).atoms
    return atoms


def _xyz_atoms(count: str, comment: str, *rows: str) -> "Atoms":
    if not re.search(r"(?i)\blattice\s*=", comment):
        raise refusal('The XYZ frame has no cell. Its second line needs Lattice="…".')
    # ASE would make room for as many columns as the line claims.
    if len(comment) > _LONGEST_XYZ_COMMENT or re.search(r":[RISL]:\W*[0-9_]{4}", comment):
        raise refusal("The XYZ frame's second line describes far too much.")
    comment = _XYZ_KEY.sub(lambda key: key[0].capitalize(), comment)
    return _last("".join([count, comment, *rows]), "extxyz")


def _listed(kind: str, text: str, ase_format: str, **options: Any) -> ListedStructure:
    with reading(kind):
        return StructureObject(_last(text, ase_format, **options))


def _last(text: str, ase_format: str, **options: Any) -> "Atoms":
    from ase.io import iread  # slow to import

    return next(iter(iread(io.StringIO(text), index=-1, format=ase_format, **options)))
