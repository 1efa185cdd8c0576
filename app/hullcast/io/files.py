"""The items in structure files, tables, and archives of them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

from hullcast.core.errors import InputError, check_limit, quote
from hullcast.core.limits import REQUEST_BYTES
from hullcast.core.symmetry import LEVELS_FINEST_FIRST
from hullcast.io.archives import Allowance, gunzipped, is_zip, open_zip, zip_member
from hullcast.io.file_kinds import (
    FileKind,
    holds_crystals,
    is_worth_opening,
    kind_by_name,
    structure_kind,
)
from hullcast.io.items import Item, Source, check_structure_size, request_item
from hullcast.io.requests import MaterialRequest, StabilityRequest
from hullcast.io.structures.cif import list_cif
from hullcast.io.structures.library_formats import list_json, list_vasprun, list_xyz
from hullcast.io.structures.poscar import list_poscar
from hullcast.io.structures.sites import ListedStructure
from hullcast.io.tables import NoHeaderError, Row, decode, read_table
from hullcast.io.workbooks import is_workbook, sheet_texts

# Fields of a request that hold for every material in a file, such as `model`.
Options = Mapping[str, object]

_LISTERS: dict[FileKind | None, Callable[[str], Iterable[ListedStructure]]] = {
    "cif": list_cif,
    "poscar": list_poscar,
    "xyz": list_xyz,
    "json": list_json,
    "vasprun": list_vasprun,
}


def file_items(
    name: str, content: bytes, kind: type[MaterialRequest], options: Options
) -> Iterator[Item]:
    """An item for each structure or row in a file, or one for what is wrong with the file."""
    return _Reader(kind, options).items(name, content)


def upload_items(
    uploads: Iterable[tuple[str, bytes]], kind: type[MaterialRequest], options: Options
) -> Iterator[Item]:
    """The files of one request, which is refused once they unpack to more than it may hold."""
    reader = _Reader(kind, options)
    for name, content in uploads:
        for item in reader.items(name, content):
            if reader.allowance.is_spent and isinstance(item.request, InputError):
                raise item.request
            yield item


def path_items(path: Path, kind: type[MaterialRequest], options: Options) -> Iterator[Item]:
    try:
        content = _content_of(path)
    except InputError as error:
        yield Item(error, source=Source(file=encodable(str(path))))
    else:
        yield from _Reader(kind, options, path.parent).items(str(path), content)


def table_rows(content: bytes) -> Iterator[Row]:
    """Of a CSV file, gzipped or not, or of the one sheet of a workbook that has a table."""
    content, allowance = gunzipped(content), Allowance()
    if not (is_zip(content) and is_workbook(archive := open_zip(content))):
        return read_table(decode(content))
    (_, first), *others = _tables_in(sheet_texts(archive, content, allowance)).items()
    if others:
        raise InputError("invalid_file", "Several sheets hold tables. Keep one in each file.")
    return first


def row_item(row: Row, kind: type[MaterialRequest], options: Options) -> Item:
    try:
        fields: dict[str, object] = {"formula": row.formula()}
        fields |= {name: row.optional(name) for name in LEVELS_FINEST_FIRST}
        return request_item(fields | energy_field(row, kind) | dict(options), kind)
    except InputError as error:
        return Item(error)


def energy_field(row: Row, kind: type[MaterialRequest]) -> dict[str, object]:
    """A row's energy replaces the prediction only where the question is stability."""
    return {"formation_energy_per_atom": row.energy()} if issubclass(kind, StabilityRequest) else {}


def encodable(name: str) -> str:
    """Undecodable bytes in a file's name could not be written out again."""
    return name.encode(errors="replace").decode()


@dataclass(frozen=True)
class _Reader:
    kind: type[MaterialRequest]
    options: Options
    # Where the files that a table names are. An upload has no such place.
    folder: Path | None = None
    allowance: Allowance = field(default_factory=Allowance)

    def items(self, name: str, content: bytes, *, is_member: bool = False) -> Iterator[Item]:
        name = encodable(name)
        try:
            content = gunzipped(content, self.allowance)
            if is_zip(content) and not is_member:
                yield from self._zip_items(name, content)
                return
            text = decode(content)
            named = kind_by_name(name)
            file_kind = structure_kind(text) if named in (None, "zip") else named
            if file_kind not in _LISTERS:
                yield from self._row_items(read_table(text), Source(file=name))
                return
            for frame, structure in enumerate(_structures(file_kind, text), 1):
                source = Source(
                    file=name, block=structure.block, frame=frame if file_kind == "xyz" else None
                )
                yield replace(request_item(dict(self.options), self.kind, structure), source=source)
        except InputError as error:
            yield Item(error, source=Source(file=name))

    def _zip_items(self, name: str, content: bytes) -> Iterator[Item]:
        archive = open_zip(content)
        if is_workbook(archive):
            for sheet, rows in _tables_in(sheet_texts(archive, content, self.allowance)).items():
                yield from self._row_items(rows, Source(file=name, block=sheet))
            return
        item = None
        for item in replace(self, folder=None)._member_items(name, archive):
            yield item
        if item is None:
            raise InputError("invalid_file", "The zip has no structure files or tables.")

    def _member_items(self, name: str, archive: ZipFile) -> Iterator[Item]:
        for member in archive.infolist():
            if member.is_dir() or not is_worth_opening(PurePosixPath(member.filename)):
                continue
            place = encodable(f"{name}/{member.filename}")
            try:
                content = zip_member(archive, member, self.allowance)
            except InputError as error:
                yield Item(error, source=Source(file=place))
            else:
                if holds_crystals(member.filename, content):
                    yield from self.items(place, content, is_member=True)
            if self.allowance.is_spent:
                return

    def _row_items(self, rows: Iterable[Row], source: Source) -> Iterator[Item]:
        row = None
        for row in rows:
            place = source.model_copy(update={"row": row.number})
            yield replace(self._row_item(row), source=place, columns=row.whole)
        if row is None:
            raise InputError("invalid_file", "The table has a header but no rows.")

    def _row_item(self, row: Row) -> Item:
        """A row's structure counts before its formula."""
        try:
            if row.fault or (structure := self._row_structure(row)) is None:
                return row_item(row, self.kind, self.options)
            return request_item(
                energy_field(row, self.kind) | dict(self.options), self.kind, structure
            )
        except InputError as error:
            return Item(error)

    def _row_structure(self, row: Row) -> ListedStructure | None:
        if (text := row.optional("structure")) is None:
            return None
        file_kind = structure_kind(text)
        if file_kind is None and "\n" not in text:
            if (file_kind := kind_by_name(text)) is None:
                return None  # a label, such as spinel
            if self.folder is None:
                detail = f"The row names the file {quote(text)}. Send that file, or paste its text."
                raise InputError("invalid_file", detail)
            text = decode(gunzipped(_content_of(self.folder / text)))
        first, *others = _structures(file_kind, text)
        if others:
            detail = f"The row holds {len(others) + 1} structures, and may hold only one."
            raise InputError("invalid_structure", detail)
        return first


def _structures(file_kind: FileKind | None, text: str) -> Iterator[ListedStructure]:
    if file_kind not in ("xyz", "json", "vasprun"):
        check_structure_size(len(text))
    structure = None
    for structure in _LISTERS.get(file_kind, list_cif)(text):
        yield structure
    if structure is None:
        raise InputError("invalid_file", "The file is empty.")


def _tables_in(sheets: Mapping[str, str]) -> dict[str, Iterator[Row]]:
    """Sheets of notes or charts are passed over."""
    tables = {}
    for sheet, text in sheets.items():
        with suppress(NoHeaderError):
            tables[sheet] = read_table(text)
    if not tables:
        raise InputError("invalid_file", "No sheet of the workbook has a column named formula.")
    return tables


def _content_of(path: Path) -> bytes:
    try:
        check_limit(path.stat().st_size, REQUEST_BYTES, "The file", "bytes", "Split it.")
        return path.read_bytes()
    except OSError as error:
        raise InputError("invalid_file", f"The file can't be opened: {error.strerror}.") from None
