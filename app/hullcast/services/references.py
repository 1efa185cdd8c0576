"""Fetching, importing and removing sets of reference phases."""

import hashlib
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from hullcast.core.errors import InputError, SetupError, quote
from hullcast.io.tables import decode
from hullcast.models.energy_check import check_against_model
from hullcast.services.engine import Engine
from hullcast.services.entries import encodable
from hullcast.storage.references import StoredSet
from hullcast.thermo import public_phases
from hullcast.thermo.energy_scale import check_same_scale
from hullcast.thermo.phase_files import read_phase_table

_SET_NAME = re.compile(r"\w[\w .+()-]{0,99}")
_DOWNLOAD_TIMEOUT_SECONDS = 30


class Imported(NamedTuple):
    stored: StoredSet
    notices: list[str]


def fetch_references(engine: Engine, url: str = public_phases.URL) -> Imported:
    """Download the public table, check that it is the expected file, and import it."""
    import pooch  # slow to import, and nothing else needs it

    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(timeout=_DOWNLOAD_TIMEOUT_SECONDS)
    with tempfile.TemporaryDirectory() as folder:
        try:
            path = pooch.retrieve(
                url, public_phases.SHA256, "phases.csv", folder, downloader=downloader
            )
        except ValueError as error:
            detail = f"What {url} gave is not the expected file: its checksum differs."
            raise SetupError(detail) from error
        except OSError as error:
            raise SetupError(
                f"The download failed ({type(error).__name__}); this machine may be offline. Get "
                f"{url} on another machine, then run `hullcast references import FILE`."
            ) from error
        content = Path(path).read_bytes()
    return _import(engine, content, public_phases.NAME, url, same_scale=False)


def import_references(
    engine: Engine, path: Path, *, name: str | None = None, same_scale: bool = False
) -> Imported:
    """Store a table as a set, all or nothing. Importing the same file again replaces its set."""
    content = path.read_bytes()
    source = encodable(str(path.resolve()))
    if name is None and _is_public(content):
        name = public_phases.NAME
    elif name is None:
        name = path.stem
        for stored in engine.references.sets():
            if stored.name == name and stored.source != source:
                raise _refusal(
                    f"The set {quote(name)} came from another file, {stored.source}. "
                    f"Give --name: a new one to keep both, or {quote(name)} to replace it."
                )
    if not _SET_NAME.fullmatch(name):
        raise _refusal(f"{quote(name)} can't name a set. Give --name, with letters and digits.")
    return _import(engine, content, name, source, same_scale=same_scale)


def remove_references(engine: Engine, name: str) -> None:
    names = [stored.name for stored in engine.references.sets()]
    if name not in names:
        raise _refusal(
            f"There is no set {quote(name)}. The sets are: {', '.join(names) or 'none'}."
        )
    engine.references.remove(name)


def _import(
    engine: Engine, content: bytes, name: str, source: str, *, same_scale: bool
) -> Imported:
    rows, notices = read_phase_table(decode(content))
    phases = list(rows.values())
    others = {key: known for key, known in engine.references.load().phases.items() if key != name}
    if not same_scale:
        is_public = _is_public(content)
        for other, known in others.items():
            if is_public:
                check_same_scale(
                    known, phases, f"The stored set {quote(other)}", "the public table"
                )
            else:
                check_same_scale(phases, known, "The file", f"the set {quote(other)}")
        if not is_public:
            check_against_model(engine.models, rows)
    return Imported(engine.references.save(name, source, phases), notices)


def _is_public(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == public_phases.SHA256


def _refusal(detail: str) -> InputError:
    return InputError("invalid_references", detail)
