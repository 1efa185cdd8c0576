"""From a JSON body or from uploads to an operation's arguments.

The materials are only named here. They are read later, in the lane that does the work.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fastapi import Request as HttpRequest
from fastapi import UploadFile

from hullcast.core.errors import InputError, quote
from hullcast.core.limits import Limits
from hullcast.io.archives import Allowance
from hullcast.io.file_kinds import kind_by_name
from hullcast.io.files import FileReader
from hullcast.io.items import Item, check_material_count, request_items
from hullcast.io.objects import Given
from hullcast.io.requests import Request
from hullcast.operations.declaration import Operation

_GLANCE_BYTES = 8192
_STRUCTURES = re.compile(rb"(?i)_cell|lattice|direct|cartesian")


def of_body(operation: Operation, body: Request, limits: Limits) -> dict[str, Any]:
    """The fields that are no options give the materials."""
    fields = dict(body)
    options = {name: fields.pop(name) for name in operation.options if name in fields}
    if operation.takes_many:
        lists = list(fields.values())
        check_material_count(sum(map(len, lists)), limits.materials)
    elif len(operation.materials) > 1:  # one list, which has a material for each parameter
        (listed,) = fields.values()
        lists = [[material] for material in listed]
    else:  # a field of the parameter's name, or else the fields are the material's own
        lists = [[fields.get(name, fields)] for name in operation.materials]
    return options | dict(zip(operation.materials, map(_listed, lists), strict=True))


def of_uploads(files: Sequence[UploadFile], limits: Limits) -> Given:
    def items(reader: FileReader) -> Iterator[Item]:
        limited = replace(reader, most_rows=limits.materials, allowance=Allowance(limits))
        return limited.uploads((upload.filename or "", upload.file.read()) for upload in files)

    return Given(items)


def check_query(request: HttpRequest, taken: Collection[str], form: Collection[str] = ()) -> None:
    """FastAPI passes over what a route doesn't take, so a misplaced option would go unnoticed."""
    names = ["format" if name == "output" else name for name in taken]
    for name in (*form, *request.query_params) if form or request.scope["query_string"] else ():
        if name in form or not (
            name in names or (name, request.query_params[name]) == ("format", "json")
        ):
            takes = f"takes {', '.join(names)}" if names else "takes nothing"
            detail = f"{quote(name)} was not expected there. This route's query {takes}."
            raise InputError("invalid_request", detail)


def may_be_slow(material: object) -> bool:
    """Whether a batch's material or file may need the potential. A glance at a file tells."""
    if isinstance(material, Mapping):
        return "cif" in material or bool(material.get("search"))
    if not hasattr(material, "file"):
        return False
    start = material.file.read(_GLANCE_BYTES)
    material.file.seek(0)
    is_table = kind_by_name(getattr(material, "filename", "") or "") == "table"
    return not is_table or b"\0" in start or bool(_STRUCTURES.search(start))


def _listed(materials: Sequence[object]) -> Given:
    return Given(lambda reader: request_items(materials, reader.kind, reader.options))
