"""Excel workbooks, as the CSV that each of their sheets would be saved as."""

import csv
import io
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from zipfile import ZipFile

from hullcast.core.errors import InputError, check_limit
from hullcast.core.limits import REQUEST_BYTES, WORKBOOK_CELLS
from hullcast.core.quiet import quietly
from hullcast.io.archives import Allowance, zip_member


def is_workbook(archive: ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def sheet_texts(archive: ZipFile, content: bytes, allowance: Allowance) -> dict[str, str]:
    """By name, for the sheets that are not hidden. A formula gives the value last saved with it."""
    import openpyxl  # slow to import

    for member in archive.infolist():
        if b"<!DOCTYPE" in zip_member(archive, member, allowance):
            raise InputError("invalid_file", "The workbook holds XML that Excel never writes.")
    try:
        with quietly():
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            with closing(book):
                sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
                return dict(_as_csv(sheets))
    except InputError:
        raise
    except Exception:  # on a damaged file, openpyxl raises errors of every kind
        raise InputError("invalid_file", "The workbook is damaged. Save it again.") from None


def _as_csv(sheets: list[Any]) -> Iterator[tuple[str, str]]:
    cells = characters = 0
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs state a wrong size
        text = io.StringIO()
        writer = csv.writer(text, delimiter=";")
        for row in sheet.iter_rows(values_only=True):
            cells += max(len(row), 1)
            check_limit(cells, WORKBOOK_CELLS, "The workbook", "cells or more", "Save it as CSV.")
            values = ["" if value is None else str(value).replace("_x000D_", "") for value in row]
            while values and not values[-1]:
                values.pop()
            # One long text may be shared by any number of cells.
            characters += sum(map(len, values))
            check_limit(
                characters, REQUEST_BYTES, "The workbook", "characters or more", "Split it."
            )
            writer.writerow(values)
        yield sheet.title, text.getvalue()
