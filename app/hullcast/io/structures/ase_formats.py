"""The formats that ASE reads.

Each reader gets the content and never a name, so that it can open no other file. What a reader
would silently misread, or make room for without limit, is refused first.
"""

import io
import itertools
import math
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from hullcast.core.elements import ATOMIC_NUMBERS
from hullcast.core.quiet import quietly
from hullcast.io.structures.cell import refusal, refusing_failures
from hullcast.io.structures.deferred import Deferred, reading
from hullcast.io.structures.sites import ListedStructure

if TYPE_CHECKING:
    from ase import Atoms

_ROWS_AT_ONCE = 2_000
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
        frame = list(itertools.islice(lines, int(count) + 1))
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


def list_trajectory(content: bytes) -> Iterator[ListedStructure]:
    from ase.io.trajectory import TrajectoryReader  # slow to import

    with reading("trajectory"):
        for shape, dtype in _ARRAY_SHAPE.findall(content):
            if math.prod(map(int, re.findall(rb"\d+", shape + dtype))) > 64 * len(content):
                raise ValueError
        frames = TrajectoryReader(io.BytesIO(content))
    for frame in range(len(frames)):
        with refusing_failures("trajectory"):
            atoms = len(frames.backend[frame].proxy("positions"))
        yield Deferred("trajectory", atoms, partial(_frame_atoms, content, frame))


def list_database(content: bytes) -> Iterator[ListedStructure]:
    from ase.db import connect  # slow to import

    with TemporaryDirectory() as folder, refusing_failures("ASE database"):
        (path := Path(folder, "upload.db")).write_bytes(content)
        with closing(sqlite3.connect(path)) as connection:
            kinds = dict(connection.execute("SELECT name, type FROM sqlite_master"))
            hidden = [row[-1] for row in connection.execute("PRAGMA table_xinfo(systems)")]
        # Views and generated columns could compute for ever.
        if "systems" not in kinds or {*kinds.values()} - {"table", "index"} or any(hidden):
            raise refusal("The database is not one of ASE's.")
        columns = ["id", "numbers", "positions", "cell", "pbc", "constraints"]
        # In parts, so that a database past the limits is not read to its end.
        for offset in itertools.count(step=_ROWS_AT_ONCE):
            with quietly(), connect(path, use_lock_file=False) as database:
                part = {"limit": _ROWS_AT_ONCE, "offset": offset}
                rows = list(database.select(columns=columns, include_data=False, **part))
            if not rows:
                return
            for row in rows:
                atoms = partial(_row_atoms, row)
                yield Deferred("ASE database", len(row.numbers), atoms, str(row.id))


def _frame_atoms(content: bytes, frame: int) -> "Atoms":
    from ase.io.trajectory import TrajectoryReader

    # A reader keeps its place in the file, so threads can't share one.
    atoms: Atoms = TrajectoryReader(io.BytesIO(content))[frame]
    return atoms


def _row_atoms(row: object) -> "Atoms":
    from ase import Atoms
    from ase.constraints import FixAtoms

    fields = vars(row)
    # Only whether there are any matters, and decoding them could take any amount of memory.
    fixed = FixAtoms([0]) if fields.get("_constraints") else None
    given = {name: fields[name] for name in ("numbers", "positions", "cell", "pbc")}
    return Atoms(**given, constraint=fixed)


def _xyz_atoms(count: str, comment: str, *rows: str) -> "Atoms":
    if not re.search(r"(?i)\blattice\s*=", comment):
        raise refusal('The XYZ frame has no cell. Its second line needs Lattice="…".')
    # ASE would make room for as many columns as the line claims.
    if len(comment) > _LONGEST_XYZ_COMMENT or re.search(r":[RISL]:\W*[0-9_]{4}", comment):
        raise refusal("The XYZ frame's second line describes far too much.")
    if re.search(r"(?i)\bunits?\s*=\W*(?:bohr|nm)\b", comment):
        raise refusal("The XYZ frame names another unit of length. Write it in ångströms.")
    comment = _XYZ_KEY.sub(lambda key: key[0].capitalize(), comment)
    # Given both, ASE would keep the atomic numbers, and drop the symbols unseen.
    if ":Z:I:1" in comment:
        comment = comment.replace("species:S:1", "label:S:1")
    atoms = _last("".join([count, comment, *rows]), "extxyz")
    for label, symbol in zip(atoms.arrays.get("label", ()), atoms.symbols, strict=False):
        if ":Z:I:1" in comment and label in ATOMIC_NUMBERS and label != symbol:
            raise refusal(f"An atom of the XYZ frame is named {label}, but its Z is {symbol}'s.")
    return atoms


def _last(text: str, ase_format: str) -> "Atoms":
    from ase.io import iread  # slow to import

    return next(iter(iread(io.StringIO(text), index=-1, format=ase_format)))
