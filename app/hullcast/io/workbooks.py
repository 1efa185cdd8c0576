"""Excel workbooks and Parquet files, as the CSV that each of their sheets would be saved as."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice

from hullcast.core.errors import InputError, check_limit
from hullcast.core.interruption import AbandonedError, checkpoint
from hullcast.core.limits import REQUEST_BYTES, TABLE_CELLS, WORKBOOK_CELLS
from hullcast.core.quiet import quietly
from hullcast.io.archives import Allowance, is_zip, open_zip, zip_member

Sheet = tuple[str, Iterable[Sequence[object]]]

_FILLED_ROW = re.compile(rb"</(?:\w{1,9}:)?(?:v|is)>.*?(?:row>|\Z)", re.S)
_ROWS_ABOVE_TABLE = 60
_TAGS_PER_CELL = 6
_EXCEL_COLUMNS = 16_384
# One long value may fill any number of rows, so few are unpacked at a time.
_PARQUET_ROWS = 8


def sheet_texts(
    content: bytes, allowance: Allowance, most_rows: int | None = None
) -> dict[str, str] | None:
    """By name, for the sheets that are not hidden. None for a file of another kind."""
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return _parquet_text(content, most_rows)
    if not (
        is_zip(content)
        and "xl/workbook.xml" in (archive := open_zip(content, allowance)).namelist()
    ):
        return None
    for member in archive.infolist():
        if b"<!DOCTYPE" in (xml := zip_member(archive, member, allowance)):
            raise InputError("invalid_file", "The workbook holds XML that Excel never writes.")
        _check_size(xml, most_rows)
    import openpyxl  # slow to import

    # A formula gives the value that was last saved with it.
    with _reading("workbook"):
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        with closing(book):
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            for sheet in sheets:
                sheet.reset_dimensions()  # some programs state a wrong size
            rows = ((sheet.title, sheet.iter_rows(values_only=True)) for sheet in sheets)
            return dict(_as_csv(rows, WORKBOOK_CELLS))


def _check_size(xml: bytes, most_rows: int | None) -> None:
    """From the bytes alone, since parsing a million cells takes many seconds."""
    cells = max(xml.count(b"<c"), xml.count(b"<") // _TAGS_PER_CELL)
    check_limit(cells, WORKBOOK_CELLS, "The workbook", "cells or more", "Save it as CSV.")
    if cells > _EXCEL_COLUMNS and b"sheetData" in xml:
        widest = max(row.count(b"<") for row in xml.split(b"row>")) // _TAGS_PER_CELL
        check_limit(widest, _EXCEL_COLUMNS, "A row", "cells or more", "Save it as CSV.")
        if most_rows:
            rows = sum(1 for _ in islice(_FILLED_ROW.finditer(xml), 2 * most_rows))
            _check_rows(rows - _ROWS_ABOVE_TABLE, most_rows)


def _check_rows(rows: int, most_rows: int | None) -> None:
    check_limit(rows, most_rows or rows, "The table", "rows or more", "Send it in parts.")


def _parquet_text(content: bytes, most_rows: int | None) -> dict[str, str]:
    from pyarrow.parquet import ParquetFile  # slow to import

    with _reading("Parquet file"):
        file = ParquetFile(io.BytesIO(content), arrow_extensions_enabled=False)
        _check_rows(file.metadata.num_rows, most_rows)
        groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
        columns = [group.column(at) for group in groups for at in range(group.num_columns)]
        values = sum(column.num_values for column in columns)
        check_limit(values, TABLE_CELLS, "The table", "values", "Split it.")
        size = sum(column.total_uncompressed_size for column in columns)
        check_limit(size, REQUEST_BYTES, "Once unpacked, the table", "bytes", "Split it.")
        batches = file.iter_batches(_PARQUET_ROWS, use_threads=False)
        rows = (list(row.values()) for batch in batches for row in batch.to_pylist())
        return dict(_as_csv([("", chain([file.schema_arrow.names], rows))], TABLE_CELLS))


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    try:
        with quietly():
            yield
    except (InputError, AbandonedError):
        raise
    except Exception:  # on a damaged file, the readers raise errors of every kind
        raise InputError("invalid_file", f"The {kind} is damaged. Save it again.") from None


def _as_csv(sheets: Iterable[Sheet], most_cells: int) -> Iterator[tuple[str, str]]:
    cells = characters = 0
    for name, rows in sheets:
        text = io.StringIO()
        writer = csv.writer(text, delimiter=";")
        for row in rows:
            checkpoint()
            cells += max(len(row), 1)
            check_limit(cells, most_cells, "The file", "cells or more", "Save it as CSV.")
            values = ["" if value is None else str(value).replace("_x000D_", "") for value in row]
            while values and not values[-1]:
                values.pop()
            # One long text may be shared by any number of cells.
            characters += sum(map(len, values))
            check_limit(characters, REQUEST_BYTES, "The file", "characters or more", "Split it.")
            writer.writerow(values)
        yield name, text.getvalue()
