"""The commands that follow from the operations' declarations."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from hullcast.cli.inputs import formula_or_path, materials_of
from hullcast.cli.output import CsvFlag, JsonFlag, Out, Picture, check_one_format, draw, show
from hullcast.io.requests import RelaxationRequest, StabilityRequest
from hullcast.operations.declaration import Operation
from hullcast.operations.options import Option
from hullcast.runtime import open_backend

Command = Callable[..., None]

_CORES = Annotated[int | None, typer.Option(min=1, help="For long work. By default, all.")]
_ENERGY = Annotated[float | None, typer.Option(help="Your own formation energy, in eV/atom.")]
_KNOWN = Annotated[
    list[Path] | None, typer.Option(help="Your own structures, which aren't new. May be repeated.")
]


def command_of(operation: Operation) -> Command:
    @with_parameters_of(operation)
    def command(**typed: Any) -> None:
        run(operation, typed)

    return command


def with_parameters_of(operation: Operation) -> Callable[[Command], Command]:
    """For a command that takes `**typed`. Its own parameters come first, and replace any alike."""

    def extend(command: Command) -> Command:
        own = [p for p in signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        every = {
            p.name: p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *_parameters(operation), *own)
        }

        def checked(**typed: Any) -> None:
            check_one_format(typed.get("as_json", False), typed.get("as_csv", False))
            command(**typed)

        vars(checked)["__signature__"] = Signature(list(every.values()))
        checked.__annotations__ = {name: parameter.annotation for name, parameter in every.items()}
        paragraphs = (command.__doc__ or operation.description).split("\n\n")
        checked.__doc__ = "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)
        return checked

    return extend


def run(operation: Operation, typed: dict[str, Any]) -> None:
    """Calls it, and prints or writes whatever was asked for."""
    result = call(operation, typed)
    draw(operation, result, typed.get("plot"))
    show(result, operation.report(result), typed)


def call(operation: Operation, typed: dict[str, Any], **materials: object) -> Any:
    """With the typed materials, unless the caller has read them in its own way."""
    arguments = operation.typed_options(typed) | materials
    for name in operation.materials:
        if name not in materials:
            inputs = (typed[name] or []) if operation.takes_many else [typed[name]]
            energy = typed.get(_energy_name(operation, name))
            listed = [formula_or_path(one) if isinstance(one, str) else one for one in inputs]
            arguments[name] = materials_of(listed, formation_energy_per_atom=energy)
    if "cores" in operation.parameters:
        arguments |= {"cores": typed["cores"], "progress": sys.stderr.isatty()}
    with closing(open_backend()) as backend:
        return operation.function(backend, **arguments)


def _parameters(operation: Operation) -> Iterator[Parameter]:
    for name in operation.materials:
        yield from _material_parameters(operation, name)
    for name, option in operation.options.items():
        yield _parameter(name, _annotation(name, option), option.default)
    optional = {
        "cores": (_CORES, None, "cores" in operation.parameters),
        "plot": (Picture, None, operation.draw),
        "out": (Out, None, "zip" in operation.formats),
        "as_json": (JsonFlag, False, True),
        "as_csv": (CsvFlag, False, "csv" in operation.formats),
    }
    for name, (annotation, default, is_offered) in optional.items():
        if is_offered:
            yield _parameter(name, annotation, default)


def _material_parameters(operation: Operation, name: str) -> Iterator[Parameter]:
    if name == "known":
        yield _parameter(name, _KNOWN, None)
        return
    kind: Any = Path if operation.material_request is RelaxationRequest else str
    if operation.takes_many:
        meaning = "Formulas, or s" if kind is str else "S"
        kind, meaning = list[kind], f"{meaning}tructure files, tables, archives or folders."
    else:
        meaning = "A formula, or a structure's file." if kind is str else "A structure's file."
    yield _parameter(name, Annotated[kind, typer.Argument(help=meaning)])
    if operation.material_request is StabilityRequest:
        yield _parameter(_energy_name(operation, name), _ENERGY, None)


def _energy_name(operation: Operation, material: str) -> str:
    return f"{material}_energy" if len(operation.materials) > 1 else "energy"


def _annotation(name: str, option: Option) -> Any:
    """What a request requires is an argument of the command, and the rest are its flags."""
    meaning = f"{option.meaning}." + (
        f" Write it as {option.words.example}." if option.words else ""
    )
    if option.default is ...:
        return Annotated[option.kind, typer.Argument(help=meaning)]
    flag = name.replace("_", "-")
    spellings = [f"--{flag}/--not-{flag}"] * option.is_filter
    kind = option.kind | None if option.default is None else option.kind
    shown = option.default is not None
    return Annotated[kind, typer.Option(*spellings, help=meaning, show_default=shown)]


def _parameter(name: str, annotation: Any, default: Any = ...) -> Parameter:
    default = Parameter.empty if default is ... else default
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
