"""Results as files to take to DFT: a table, and for each cell a CIF and VASP's inputs."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

from hullcast.core.errors import InputError
from hullcast.core.interruption import checkpoint
from hullcast.io.spreadsheet import FlatRow, Tabular, to_csv
from hullcast.prediction.results import Results, RowResult, RowT
from hullcast.thermo.vasp_inputs import vasp_inputs

_LONGEST_NAME = 60


@dataclass(frozen=True)
class Bundle:
    name: str
    files: dict[str, bytes]

    @classmethod
    def of(cls, name: str, rows: Sequence[RowResult], *, is_ranked: bool = False) -> Self:
        """Each row's `folder` is named after its formula: behind its rank, or else with a number
        from the second on."""
        table, headings = Results(rows).flat_rows()
        headings = [heading for heading in headings if heading not in ("cif", "folder")] + [
            "folder"
        ]
        files, counts = dict[str, bytes](), dict[str, int]()
        for rank, (row, result) in enumerate(zip(table, rows, strict=True), 1):
            checkpoint()
            row.pop("cif", None)
            row["folder"] = None
            if cell := result.cell:
                stem = f"{rank:0{len(str(len(rows)))}}-" * is_ranked + file_stem(cell.formula)
                # Some file systems can't tell CoO from COO.
                number = counts[stem.lower()] = counts.get(stem.lower(), 0) + 1
                folder = row["folder"] = stem if number == 1 else f"{stem}-{number}"
                own = {f"{folder}.cif": cell.cif, "POSCAR": cell.poscar, **vasp_inputs(cell.poscar)}
                files |= {f"{folder}/{file}": text.encode() for file, text in own.items()}
        name = file_stem(name)
        return cls(name, {f"{name}.csv": to_csv(table, headings).encode(), **files})

    def to_zip(self) -> bytes:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in self.files.items():
                archive.writestr(name, data)
        return content.getvalue()

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Writes nothing if that would change a file, which may be a calculation's by now."""
        contents = {Path(folder).expanduser() / name: data for name, data in self.files.items()}
        for path, data in contents.items():
            if path.exists() and not holds(path, data):
                detail = f"{path} exists already, with other contents. Choose another folder."
                raise InputError("invalid_file", detail)
        for path, data in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        return list(contents)


class WithCells(Tabular):
    """An answer whose rows may hold cells, and which can so be had as files for DFT."""

    @property
    def rows(self) -> Sequence[RowResult]:
        raise NotImplementedError

    def flat_rows(self) -> tuple[Sequence[FlatRow], list[Any]]:
        return Results(self.rows).flat_rows()

    def bundle(self) -> Bundle:
        return Bundle.of(self.file_name, self.rows)

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Writes the table, and each structure's CIF and VASP inputs. No file is replaced."""
        return self.bundle().save(folder)


class CellResults(Results[RowT], WithCells):
    """A list of results that turns into a table, or into files for DFT."""

    @property
    def rows(self) -> Sequence[RowT]:
        return self


def file_stem(text: str) -> str:
    """Safe in a path, a shell and an HTTP header."""
    return re.sub(r"[^A-Za-z0-9.+-]+", "_", text).strip("._-")[:_LONGEST_NAME] or "results"


def holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content
