"""The Python reference: every public call, and every class that one can return."""

import re
from collections.abc import Iterator
from functools import reduce
from inspect import isclass, signature
from operator import or_
from typing import Annotated, Any, Union, get_args, get_origin

from sphinx.util.typing import stringify_annotation

import hullcast

# A result's other members serve hullcast itself.
_FOR_USERS = re.compile(r"to_(?!json)\w+|save|survivor\w+|candidates|job|wait|cancel|delete|triage")


def reference() -> str:
    """As MyST, with autodoc's directives."""
    public = {name: getattr(hullcast, name) for name in hullcast.__all__}
    calls = {name: call for name, call in public.items() if not isclass(call)}
    errors = [kind for kind in public.values() if isclass(kind) and issubclass(kind, Exception)]
    results: set[type] = set()
    for name, member in public.items():
        if name in calls:
            _collect(signature(member).return_annotation, results)
        elif member not in (*errors, hullcast.Predictor):
            _collect(member, results)
    sections = {
        "Calls": [
            *(f".. autofunction:: hullcast.{name}" for name in calls),
            ".. autoclass:: hullcast.Predictor",
        ],
        "Results": [
            "\n".join(_class_lines(kind, results))
            for kind in sorted(results, key=lambda kind: kind.__name__)
        ],
        "Errors": [f".. autoexception:: {_path(kind)}()" for kind in errors],
    }
    return "".join(
        f"\n## {title}\n\n```{{eval-rst}}\n" + "\n\n".join(entries) + "\n```\n"
        for title, entries in sections.items()
    )


def _collect(annotation: Any, found: set[type]) -> None:
    """Adds hullcast's classes in the annotation, and those that their fields hold."""
    kind = get_origin(annotation) or annotation
    if isclass(kind) and kind.__module__.startswith("hullcast.") and kind not in found:
        found.add(kind)
        for field in _fields(kind).values():
            _collect(field.annotation, found)
    for argument in get_args(annotation):
        _collect(argument, found)


def _fields(kind: type) -> dict[str, Any]:
    return getattr(kind, "model_fields", {})


def _plain(annotation: Any) -> Any:
    """Without pydantic's constraints, which would be printed whole."""
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[0]
    if get_origin(annotation) is Union:
        return reduce(or_, map(_plain, get_args(annotation)))
    return annotation


def _path(kind: type) -> str:
    return f"{'hullcast' if kind.__name__ in hullcast.__all__ else kind.__module__}.{kind.__name__}"


def _class_lines(kind: type, documented: set[type]) -> Iterator[str]:
    """What it inherits from another documented class is a link, and the rest is listed."""
    parent = next((base for base in kind.__mro__[1:] if base in documented), object)
    yield f".. autoclass:: {_path(kind)}()"
    if parent is not object:
        yield f"\n   It has all that :class:`~{_path(parent)}` has."
    inherited = _fields(parent)
    for name, field in _fields(kind).items():
        if name not in inherited or repr(inherited[name]) != repr(field):
            yield f"\n   .. attribute:: {name}"
            yield f"      :type: {stringify_annotation(_plain(field.annotation), 'smart')}"
            if field.description:
                yield f"\n      {field.description.removesuffix('.')}."
    for name in filter(_FOR_USERS.fullmatch, dir(kind)):
        if not hasattr(parent, name):
            directive = "automethod" if callable(getattr(kind, name)) else "autoproperty"
            yield f"\n   .. {directive}:: {_path(kind)}.{name}"
