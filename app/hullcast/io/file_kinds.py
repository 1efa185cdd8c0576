"""Tells what a file is by its name, and which files of a folder or an archive to open."""

from pathlib import PurePath

_KIND_OF_SUFFIX = {
    suffix: kind
    for kind, suffixes in {
        "cif": ".cif .mcif",
        "poscar": ".vasp .poscar",
        "xyz": ".xyz .extxyz",
        "json": ".json .jsonl .ndjson",
        "table": ".csv .tsv .parquet",
        "archive": ".xlsx .xlsm .zip .tar .tgz .tbz2",
        "other structure": ".traj .db .pwi .cell .res .in .data .lmp",
    }.items()
    for suffix in suffixes.split()
}
# In a folder, a file of any other kind may hold something else.
CERTAIN_KINDS = ("cif", "poscar", "xdatcar", "vasprun", "table")


def kind_by_name(name: str) -> str | None:
    path = PurePath(name.lower().removesuffix(".gz").removesuffix(".bz2"))
    if path.suffix in _KIND_OF_SUFFIX:
        return _KIND_OF_SUFFIX[path.suffix]
    if path.name.startswith(("poscar", "contcar")):
        return "poscar"
    if path.name.startswith("xdatcar"):
        return "xdatcar"
    return "vasprun" if "vasprun" in path.name and ".xml" in path.suffixes else None


def names_a_structure(name: str) -> bool:
    return "\n" not in name and kind_by_name(name) not in (None, "table", "archive")


def is_hidden(path: PurePath) -> bool:
    return any(part.startswith((".", "__MACOSX")) and part != ".." for part in path.parts)
