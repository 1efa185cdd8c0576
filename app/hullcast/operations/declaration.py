"""What an operation is: a typed function, and the few facts that its routes and command need.

The function itself is the Python call. The server and the command line read its declaration, turn
what they were given into its arguments, and call it.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar, get_origin

from pydantic import BaseModel

from hullcast.io.requests import MaterialRequest, Request
from hullcast.operations.options import Option
from hullcast.plotting.figures import ImageFormat
from hullcast.prediction.tasks import Task

# The service's queues, which keep slow requests from holding up quick ones. A request for
# `batches` takes one of two, by whether it holds any structure.
LaneName = Literal["batches", "structure_batches", "screens", "searches", "diagrams", "records"]
FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

# The parameters that are no field of a request, for the docstrings.
_MATERIAL = "A formula, a pymatgen or ASE object, a path, a file's text, or a material's fields"
_MANY_MATERIALS = "A list of materials, a DataFrame, or the path of a table, archive or folder"
_PYTHON_PARAMETERS = {
    "structure": "A pymatgen or ASE object, a path, a file's text, or an earlier relaxed answer",
    "progress": "Whether long work shows a progress bar",
    "cores": "How many cores long work may use. By default, all",
    "files": "The paths of structure files, tables, archives or folders",
    "job_id": "The `id` of the job",
    "url": "A server that does the work. By default, this process does",
    "api_key": "That server's key. By default, HULLCAST_API_KEY",
    "wait": "False returns as soon as the job has been stored",
}


class Report(NamedTuple):
    """What a command prints of a result, unless it is asked for JSON or CSV."""

    rows: Sequence[Any]  # predictions, or text by heading
    remark: str = ""  # for the reader, and so kept out of a pipe
    summary: str = ""
    has_failed: bool = False


@dataclass(frozen=True)
class Operation:
    """The first line of the function's docstring is its summary, in Swagger UI and in --help."""

    function: Callable[..., Any]
    path: str
    request: type[Request]  # the route's JSON body
    # For a task, requests that arrive together share one run of it.
    lane: LaneName | type[Task[Any]]
    tag: str = "discover"
    examples: Mapping[str, object] = field(default_factory=dict)  # bodies, by their titles
    # The parameters that take materials, and the fields that each material may have.
    materials: tuple[str, ...] = ()
    material_request: type[MaterialRequest] = MaterialRequest
    # The answer's schema, where the function returns no pydantic model.
    response: type[BaseModel] | None = None
    draw: Callable[[Any, ImageFormat], bytes] | None = None
    command: str | None = None
    report: Callable[[Any], Report] = Report

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """The function's, after its context."""
        return dict(list(inspect.signature(self.function).parameters.items())[1:])

    @property
    def takes_many(self) -> bool:
        return "materials" in self.request.model_fields

    @cached_property
    def options(self) -> dict[str, Option]:
        """The parameters that are fields of the request, or that hold for each of its materials.

        A function that takes `**fields` takes all of its request's.
        """
        fields = self.material_request.model_fields | self.request.model_fields
        names = self.request.model_fields if "fields" in self.parameters else self.parameters
        wanted = fields.keys() - {*self.materials, "materials"}
        return {name: Option.of(fields[name]) for name in names if name in wanted}

    def typed_options(self, typed: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments for those options that a command line or a query gives."""
        return {
            name: option.value_of(typed[name])
            for name, option in self.options.items()
            if name in typed and (option.default is ... or typed[name] not in (None, "", []))
        }

    @property
    def result(self) -> type:
        returned: type = self.function.__annotations__["return"]
        return get_origin(returned) or returned

    @cached_property
    def formats(self) -> list[str]:
        """A result that has a table or files says so by its methods."""
        has = {"csv": hasattr(self.result, "to_csv"), "zip": hasattr(self.result, "bundle")}
        return ["json", *filter(has.get, has), *("png", "svg") * bool(self.draw)]

    @property
    def description(self) -> str:
        """The docstring, without what only a Python caller needs."""
        return (inspect.getdoc(self.function) or "").partition("\nArgs:")[0].strip()


def operation(path: str, request: type[Request], **facts: Any) -> Callable[[FunctionT], FunctionT]:
    """Declares a function as an operation. The keywords are the fields of `Operation`."""

    def declare(function: FunctionT) -> FunctionT:
        declared = vars(function)["operation"] = Operation(function, path, request, **facts)
        return documented(request, declared.material_request)(function)

    return declare


def operation_of(function: Callable[..., Any]) -> Operation:
    declared: Operation = vars(function)["operation"]
    return declared


def documented(*requests: type[Request]) -> Callable[[FunctionT], FunctionT]:
    """Adds a call's parameters to its docstring, in the words of these requests' fields."""
    fields = {name: f for request in requests[::-1] for name, f in request.model_fields.items()}
    meanings = _PYTHON_PARAMETERS | {name: f.description or "" for name, f in fields.items()}

    def document(function: FunctionT) -> FunctionT:
        lines = ["Args:"]
        for name, parameter in inspect.signature(function).parameters.items():
            is_many = any(kind in str(parameter.annotation) for kind in ("DataFrame", "Materials"))
            if name not in ("context", "fields"):
                meaning = meanings.get(name) or (_MANY_MATERIALS if is_many else _MATERIAL)
                lines.append(f"    {name}: {meaning}.")
        text, prompt, example = (inspect.getdoc(function) or "").partition(">>>")
        function.__doc__ = "\n".join([text.strip(), "", *lines, "", prompt + example])
        return function

    return document
