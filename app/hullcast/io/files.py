"""The items in structure files, tables, and folders or archives of them."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path, PurePosixPath

from hullcast.core.errors import InputError, Notice, check_limit, quote
from hullcast.core.limits import JOB, NAME_CHARACTERS, STRUCTURE_FILE_BYTES
from hullcast.core.symmetry import LEVELS_FINEST_FIRST
from hullcast.io.archives import Allowance, Member, decompressed, is_archive, members_of
from hullcast.io.file_kinds import CERTAIN_KINDS, is_hidden, kind_by_name, names_a_structure
from hullcast.io.items import Item, Source, request_item
from hullcast.io.requests import EnergyRequest, MaterialRequest
from hullcast.io.structure_cells import structure_text, unused_notices
from hullcast.io.structures.formats import BINARY_FORMATS, FORMATS, format_of, list_structures
from hullcast.io.structures.sites import ListedStructure
from hullcast.io.tables import NoHeaderError, Row, decode, read_table
from hullcast.io.workbooks import sheet_texts

# Fields of a request that hold for every material in a file, such as `model`.
Options = Mapping[str, object]

_MOST_NAMED = 20


def table_rows(content: bytes) -> Iterator[Row]:
    """Of a CSV or Parquet file, or of the one sheet of a workbook that has a table."""
    content = decompressed(content)
    if (sheets := sheet_texts(content, Allowance())) is None:
        return read_table(decode(content))
    (_, first), *others = _tables_in(sheets).items()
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
    return {"formation_energy_per_atom": row.energy()} if issubclass(kind, EnergyRequest) else {}


def energy_notices(row: Row, kind: type[MaterialRequest]) -> list[Notice]:
    return row.notices() if issubclass(kind, EnergyRequest) else []


def shown_name(name: str) -> str:
    """A file's or a sheet's name as every one of its results repeats it: valid text, and short."""
    if len(name) > NAME_CHARACTERS:
        name = f"{name[: NAME_CHARACTERS // 2]}…{name[1 - NAME_CHARACTERS // 2 :]}"
    return name.encode(errors="replace").decode()


def passed_over_message(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
    listed = ", ".join(map(repr, names[:_MOST_NAMED]))
    return f"Passed over, as archives or as no structures or tables: {listed}{more}."


@dataclass(frozen=True)
class FileReader:
    """Gives an item for each structure or row in a file, or one for what is wrong with the file."""

    kind: type[MaterialRequest]
    options: Options
    # The files of folders and archives that were not read, as they are met.
    passed_over: list[str] = field(default_factory=list)
    # A workbook with more rows is refused before it is read.
    most_rows: int | None = None
    # Where the files that a table names are. An upload has no such place.
    folder: Path | None = None
    allowance: Allowance = field(default_factory=lambda: Allowance(JOB))

    def uploads(self, uploads: Iterable[tuple[str, bytes]]) -> Iterator[Item]:
        """The files of one request, which is refused once they unpack to more than it may hold."""
        for name, content in uploads:
            for item in self.content(name, content):
                if isinstance(error := item.request, InputError) and self.allowance.is_spent:
                    raise error
                yield item

    def path(self, path: Path) -> Iterator[Item]:
        """A file, or a folder's files at any depth."""
        if not os.path.isdir(path):  # noqa: PTH112 (Path raises for an overlong name)
            return self._beside(path)._member(
                str(path), partial(self._content_of, path), is_named=True
            )
        files = (
            file
            for file in sorted(path.rglob("*"))
            if file.is_file() and not is_hidden(file.relative_to(path))
        )
        items = (
            item
            for file in files
            for item in self._beside(file)._found(
                Member(str(file), file.stat().st_size, partial(self._content_of, file))
            )
        )
        return _some(items, f"The folder {shown_name(str(path))}", str(path))

    def content(self, name: str, content: bytes) -> Iterator[Item]:
        return self._member(name, lambda: content, is_named=True)

    def _content_of(self, path: Path) -> bytes:
        try:
            most = self.allowance.limits.bytes
            check_limit(path.stat().st_size, most, "The file", "bytes", "Split it.")
            return path.read_bytes()
        except OSError as error:
            detail = f"The file can't be opened: {error.strerror}."
            raise InputError("invalid_file", detail) from None

    def _beside(self, file: Path) -> "FileReader":
        return replace(self, folder=file.parent, allowance=Allowance(self.allowance.limits))

    def _found(self, member: Member) -> Iterator[Item]:
        """For a file that the user did not name, and that may be anything."""
        item, named = None, kind_by_name(member.name)
        if named != "archive" and (named or member.size <= STRUCTURE_FILE_BYTES):
            for item in self._member(member.name, member.read, is_named=False):
                yield item
        if item is None:
            self.passed_over.append(shown_name(member.name))

    def _member(self, name: str, read: Callable[[], bytes], *, is_named: bool) -> Iterator[Item]:
        name, named = shown_name(name), kind_by_name(name)
        is_certain = is_named or named in CERTAIN_KINDS
        try:
            content = decompressed(read(), self.allowance)
            if lister := BINARY_FORMATS.get(content[:8]):
                yield from self._structure_items(name, lister(content), has_frames=True)
            elif is_certain and (sheets := sheet_texts(content, self.allowance, self.most_rows)):
                for sheet, rows in _tables_in(sheets).items():
                    yield from self._row_items(
                        rows, Source(file=name, block=shown_name(sheet) or None)
                    )
            elif is_named and is_archive(content):
                yield from _some(self._archive_items(name, content), "The archive", name)
            elif is_certain or _may_hold_crystals(content):
                yield from self._text_items(name, decode(content), is_certain=is_certain)
        except InputError as error:
            if named or is_named or self.allowance.is_spent:
                yield Item(error, source=Source(file=name))

    def _archive_items(self, name: str, content: bytes) -> Iterator[Item]:
        reader = replace(self, folder=None)
        for member in members_of(content, self.allowance):
            if not is_hidden(PurePosixPath(member.name)):
                yield from reader._found(member._replace(name=f"{name}/{member.name}"))
            if self.allowance.is_spent:
                return

    def _text_items(self, name: str, text: str, *, is_certain: bool) -> Iterator[Item]:
        named = kind_by_name(name)
        found = named if named in FORMATS or named == "table" else format_of(text)
        if found in FORMATS:
            structures = list_structures(found, text)
            has_frames = found in ("xyz", "xdatcar")
            if found in ("poscar", "res"):
                has_frames = len(first := list(islice(structures, 2))) > 1
                structures = chain(first, structures)
            yield from self._structure_items(name, structures, has_frames=has_frames)
        elif is_certain:
            yield from self._row_items(read_table(text), Source(file=name))

    def _structure_items(
        self, name: str, structures: Iterable[ListedStructure], *, has_frames: bool
    ) -> Iterator[Item]:
        structure = None
        for frame, structure in enumerate(structures, 1):
            is_numbered = has_frames and structure.block is None
            source = Source(file=name, block=structure.block, frame=frame if is_numbered else None)
            yield replace(request_item(dict(self.options), self.kind, structure), source=source)
        if structure is None:
            raise InputError("invalid_file", "The file is empty.")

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
            named = row.optional("structure")
            if (text := None if row.fault else structure_text(named, row.whole)) is None:
                item = row_item(row, self.kind, self.options)
            else:
                fields = energy_field(row, self.kind) | dict(self.options)
                item = request_item(fields, self.kind, self._cell_structure(text))
        except InputError as error:
            return Item(error)
        notices = (*unused_notices(row.whole, text, named), *energy_notices(row, self.kind))
        return replace(item, notices=notices) if notices else item

    def _cell_structure(self, text: str) -> ListedStructure:
        structures: Iterable[ListedStructure]
        if found := format_of(text):
            structures = list_structures(found, text)
        elif not names_a_structure(text):
            detail = f"The row's structure is in no format that hullcast reads: {quote(text)}."
            raise InputError("invalid_structure", detail)
        elif self.folder is None:
            detail = f"The row names the file {quote(text)}. Send that file, or paste its text."
            raise InputError("invalid_file", detail)
        else:
            file = self.folder / text
            structures = map(
                _structure_of, self._beside(file).content(text, self._content_of(file))
            )
        first, *others = structures
        if others:
            detail = f"The row holds {len(others) + 1} structures, and may hold only one."
            raise InputError("invalid_structure", detail)
        return first


def _structure_of(item: Item) -> ListedStructure:
    if item.structure is None:
        error = InputError("invalid_structure", "The file that the row names holds no structure.")
        raise item.request if isinstance(item.request, InputError) else error
    return item.structure


def _may_hold_crystals(content: bytes) -> bool:
    """JSON and XYZ files often hold other things."""
    lower = content.lower()
    if content.lstrip()[:1] in (b"{", b"["):
        return b'"lattice' in lower or b'"positions"' in lower
    is_xyz = content[:20].partition(b"\n")[0].strip().isdigit()
    is_poscar = b"direct" in lower or b"cart" in lower
    return b"\0" not in content and (not is_xyz or is_poscar or b"lattice" in lower)


def _some(items: Iterable[Item], subject: str, name: str) -> Iterator[Item]:
    item = None
    for item in items:
        yield item
    if item is None:
        error = InputError("invalid_file", f"{subject} has no structure files or tables.")
        yield Item(error, source=Source(file=shown_name(name)))


def _tables_in(sheets: Mapping[str, str]) -> dict[str, Iterator[Row]]:
    """Sheets of notes or charts are passed over."""
    tables = {}
    for sheet, text in sheets.items():
        with suppress(NoHeaderError):
            tables[sheet] = read_table(text)
    if not tables:
        raise InputError("invalid_file", "No sheet of the file has a column named formula.")
    return tables
