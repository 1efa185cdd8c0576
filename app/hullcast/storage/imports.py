"""Fetching, importing and removing sets of reference phases."""

import re
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from hullcast.core.errors import quote, references_error
from hullcast.io.downloads import download
from hullcast.io.files import shown_name
from hullcast.storage.backend import Backend
from hullcast.storage.references import StoredSet
from hullcast.thermo import computed_phases, measured, public_phases
from hullcast.thermo.computed_phases import ComputedPhases, is_computed_list
from hullcast.thermo.energy_check import check_new_set
from hullcast.thermo.measured import MeasuredTable, is_measured_table
from hullcast.thermo.phase_files import read_phase_table
from hullcast.thermo.run_files import calculations_at, read_calculations, set_name

_SET_NAME = re.compile(r"\w[\w .+()-]{0,99}")


class Imported(NamedTuple):
    stored: StoredSet
    notices: list[str]


def fetch_references(backend: Backend, url: str = public_phases.URL) -> Imported:
    """Download the public table, check that it is the expected file, and import it."""
    content = download(url, public_phases.SHA256, import_command="hullcast references import")
    return _import(backend, content, public_phases.NAME, url, same_scale=False)


def fetch_computed(backend: Backend, url: str = computed_phases.URL) -> Imported:
    """Download the list of every computed phase, check it, and import it."""
    content = download(url, computed_phases.SHA256, import_command="hullcast references import")
    return _import_computed(backend, content, url)


def fetch_measured(backend: Backend, url: str = measured.URL) -> Imported:
    """Download the table of measured Gibbs energies, check it, and import it."""
    content = download(url, measured.SHA256, import_command="hullcast references import")
    return _import_measured(backend, content, url)


def import_references(
    backend: Backend, path: Path, *more: Path, name: str | None = None, same_scale: bool = False
) -> Imported:
    """Store a table or some runs as a set, all or nothing. The same files again replace it."""
    found = [calculations_at(one) for one in (path, *more)]
    if more and not all(found):
        raise references_error(
            "Only runs and entries can be imported together. Import each table alone."
        )
    content = b"" if found[0] else path.read_bytes()
    source = shown_name(", ".join(str(one.resolve()) for one in (path, *more)))
    if is_measured_table(content):
        return _import_measured(backend, content, source)
    if is_computed_list(content):
        return _import_computed(backend, content, source)
    if name is None and public_phases.is_public(content):
        name = public_phases.NAME
    elif name is None:
        name = set_name(path)
        for stored in backend.references.sets():
            if stored.name == name and stored.source != source:
                raise references_error(
                    f"The set {quote(name)} came from another file, {stored.source}. "
                    f"Give --name: a new one to keep both, or {quote(name)} to replace it."
                )
    if not _SET_NAME.fullmatch(name):
        raise references_error(
            f"{quote(name)} can't name a set. Give --name, with letters and digits."
        )
    if not found[0]:
        return _import(backend, content, name, source, same_scale=same_scale)
    phases = read_calculations(chain.from_iterable(found))
    return Imported(backend.references.save(name, source, list(phases.values())), [])


def remove_references(backend: Backend, name: str) -> None:
    store = backend.references
    sets, lists = ([stored.name for stored in kind] for kind in (store.sets(), store.lists()))
    if name not in (names := sets + lists):
        raise references_error(
            f"There is no set {quote(name)}. The sets are: {', '.join(names) or 'none'}."
        )
    (store.remove if name in sets else store.remove_list)(name)


def _import(
    backend: Backend, content: bytes, name: str, source: str, *, same_scale: bool
) -> Imported:
    rows, notices = read_phase_table(content)
    others = {key: known for key, known in backend.references.load().phases.items() if key != name}
    if not same_scale:
        is_public = public_phases.is_public(content)
        check_new_set(rows, others, backend.models.composition, is_public=is_public)
    stored = backend.references.save(name, source, list(rows.values()))
    _amend_hull(backend)
    return Imported(stored, notices)


def _import_computed(backend: Backend, content: bytes, source: str) -> Imported:
    stored = backend.references.save_list(
        computed_phases.NAME, source, ComputedPhases.read(content)
    )
    _amend_hull(backend)
    return Imported(stored, [])


def _import_measured(backend: Backend, content: bytes, source: str) -> Imported:
    return Imported(
        backend.references.save_list(measured.NAME, source, MeasuredTable.read(content)), []
    )


def _amend_hull(backend: Backend) -> None:
    """Works out the hull's amendments now, so that the next prediction finds them saved."""
    if any(stored.name == computed_phases.NAME for stored in backend.references.lists()):
        _ = backend.references.load().hull
