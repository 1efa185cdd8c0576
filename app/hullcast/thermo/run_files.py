"""Reference phases from DFT's own files: runs, folders of them, and computed entries."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from hullcast.core.errors import InputError
from hullcast.core.interruption import checkpoint
from hullcast.io.archives import decompressed
from hullcast.io.file_kinds import is_hidden, kind_by_name
from hullcast.io.structures.deferred import Calculation
from hullcast.io.structures.json_formats import is_entry, places_of, read_json
from hullcast.io.tables import decode
from hullcast.thermo.dft_runs import phase_of
from hullcast.thermo.hull import Phase

_MOST_NAMED = 20


def calculations_at(path: Path) -> list[tuple[str, Calculation | Path]]:
    """Each with its place. Empty for a file of another kind, such as a table."""
    if not path.is_dir():
        return list(_calculations_in(path))
    files = (file for file in sorted(path.rglob("*")) if not is_hidden(file.relative_to(path)))
    if found := [one for file in files if file.is_file() for one in _calculations_in(file)]:
        return found
    raise InputError("invalid_references", f"The folder {path} has no vasprun.xml, and no entries.")


def set_name(path: Path) -> str:
    """Every run's file is named alike, and its folder tells them apart."""
    path = path.resolve()
    if path.is_dir():
        return path.name
    if path.name.startswith("vasprun.xml"):
        return path.parent.name
    return path.name.partition(".xml")[0] if ".xml" in path.suffixes else path.stem


def read_calculations(calculations: Iterable[tuple[str, Calculation | Path]]) -> dict[int, Phase]:
    """By number, from 1. One that is not on the hull's scale refuses them all."""
    phases, faults = {}, []
    for number, (place, calculation) in enumerate(calculations, 1):
        checkpoint()
        try:
            phases[number] = phase_of(calculation)
        except InputError as error:
            faults.append(f"{place}: {error}")
    if faults:
        more = f" So are {len(faults) - _MOST_NAMED} more." * (len(faults) > _MOST_NAMED)
        detail = "Nothing was imported, since these are not on the hull's energy scale. "
        raise InputError("invalid_references", detail + " ".join(faults[:_MOST_NAMED]) + more)
    return phases


def _calculations_in(file: Path) -> Iterator[tuple[str, Calculation | Path]]:
    if (kind := kind_by_name(file.name)) == "vasprun" or ".xml" in file.suffixes:
        yield str(file), file
    elif kind == "json" and b'"composition"' in (content := decompressed(file.read_bytes())):
        for place, fields in places_of(read_json(decode(content)), is_entry):
            yield f"{file} {place}".rstrip(), fields
