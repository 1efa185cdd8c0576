"""The routes that follow from the operations' declarations: one for JSON, and one for files."""

from collections.abc import Awaitable, Callable, Mapping
from inspect import Parameter, Signature
from typing import Annotated, Any

from fastapi import APIRouter, Body, File, Query, Request, Response, UploadFile
from fastapi.openapi.models import Example

from hullcast.operations.catalogue import OPERATIONS
from hullcast.operations.declaration import Operation
from hullcast.server import arguments
from hullcast.server.errors import PROBLEM_RESPONSES
from hullcast.server.limited_route import LimitedRoute
from hullcast.server.replies import ColumnsFlag, also_as, chosen_format, format_parameter, reply
from hullcast.server.service import service_of

router = APIRouter(responses=PROBLEM_RESPONSES)

# Swagger UI shows a file picker only for `format: binary`.
_PICKER: dict[str, Any] = {"items": {"type": "string", "format": "binary"}}
_FILES = File(description="Structure files, tables, or archives of them", json_schema_extra=_PICKER)
_KNOWN = File(description="Your own structures, which aren't new", json_schema_extra=_PICKER)


def swagger_examples(values: Mapping[str, object]) -> dict[str, Example]:
    return {title: Example(summary=title, value=value) for title, value in values.items()}


def add_routes(
    router: APIRouter, operation: Operation, route: type[LimitedRoute] = LimitedRoute
) -> None:
    """The `route` says how large a request may be."""

    async def from_json(request: Request, body: Any, **query: Any) -> Response:
        arguments.check_query(request, query)
        if not isinstance(operation.lane, str):
            return reply(await service_of(request).singles[operation.lane].answer(body))
        given = arguments.of_body(operation, body, route.limits)
        return await answer(operation, request, given, query, getattr(body, "materials", ()))

    async def from_files(request: Request, files: Any, known: Any = None, **query: Any) -> Response:
        arguments.check_query(request, query, set(await request.form()) - {"files", "known"})
        uploads = (arguments.of_uploads(own or (), route.limits) for own in (files, known))
        given = dict(zip(operation.materials, uploads, strict=False))
        return await answer(operation, request, given, query, files)

    def add(path: str, endpoint: Callable[..., Awaitable[Response]], *own: Parameter) -> None:
        """Whatever the body doesn't hold is asked for in the query."""
        has_files = endpoint is from_files
        in_body = () if has_files else operation.request.model_fields
        options = [_query(name, operation) for name in operation.options if name not in in_body]
        if len(formats := operation.formats) > 1:
            options += [_parameter("columns", ColumnsFlag, False)] * (has_files and takes_many)
            options += [_parameter("output", format_parameter(formats), None)]
        vars(endpoint)["__signature__"] = Signature(
            [_parameter("request", Request), *own, *options]
        )
        summary, _, description = operation.description.partition(".\n\n")
        router.add_api_route(
            path,
            endpoint,
            methods=["POST"],
            name=operation.function.__name__,
            tags=[operation.tag],
            summary=summary + ", from files" * has_files,
            description=description,
            status_code=202 if operation.tag == "jobs" else None,
            response_model=operation.response or operation.result,
            responses=also_as(*formats) if len(formats) > 1 else None,
            route_class_override=route,
        )

    takes_many, examples = operation.takes_many, swagger_examples(operation.examples)
    body = Annotated[operation.request, Body(openapi_examples=examples)]  # type: ignore[name-defined]
    add(operation.path, from_json, _parameter("body", body))
    if takes_many or len(operation.materials) == 1:
        files = _parameter("files", Annotated[list[UploadFile], _FILES])
        known = _parameter("known", Annotated[list[UploadFile] | None, _KNOWN], None)
        path = operation.path.removesuffix("/batch") + "/files"
        add(path, from_files, files, *[known] * ("known" in operation.materials))


async def answer(
    operation: Operation,
    request: Request,
    given: dict[str, Any],
    query: Mapping[str, Any],
    materials: Any = (),
) -> Response:
    """Calls the operation in its lane. The `materials` or files choose the lane of a batch."""
    service, lane = service_of(request), operation.lane
    wanted = chosen_format(request, query.get("output"), operation.formats)
    given |= operation.typed_options(query)
    if lane == "batches" and (given.get("search") or any(map(arguments.may_be_slow, materials))):
        lane = "structure_batches"

    def work() -> Response:
        result = operation.function(service.backend, **given)
        response = reply(result, wanted, operation.draw, with_columns=query.get("columns", False))
        if operation.tag == "jobs":
            service.job_runner.wake()
            response.status_code = 202
            response.headers["Location"] = f"{request.scope['root_path']}/jobs/{result.id}"
        return response

    return await service.lanes[lane].run(work)


def _query(name: str, operation: Operation) -> Parameter:
    """A required one has an example, so that Swagger UI can run the route as it stands."""
    option, examples = operation.options[name], None
    if option.default is ...:
        body: Any = next(iter(operation.examples.values()))
        examples = swagger_examples(
            {"An example": [option.words.example] if option.words else body[name]}
        )
    query = Query(description=option.meaning, openapi_examples=examples)
    kind = option.kind | None if option.default is None else option.kind
    return _parameter(name, Annotated[kind, query], option.default)


def _parameter(name: str, annotation: Any, default: Any = ...) -> Parameter:
    default = Parameter.empty if default is ... else default
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


for declared in OPERATIONS:
    add_routes(router, declared)
