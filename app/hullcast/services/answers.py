"""The path that every prediction takes: read, look in the cache, run what is left in groups."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from importlib.metadata import version
from typing import TypeVar

from pydantic import ValidationError

from hullcast.core.errors import InputError
from hullcast.metrics import CACHE_LOOKUPS
from hullcast.models.estimates import basis_of
from hullcast.services.engine import Engine
from hullcast.services.entries import Entry
from hullcast.services.queries import Query, read_query, within_limits
from hullcast.services.results import Answer, Failure

AnswerT = TypeVar("AnswerT", bound=Answer)

_RELEASE = version("hullcast")


def answer_all(
    engine: Engine,
    entries: Iterable[Entry],
    kind: type[AnswerT],
    compute: Callable[[Sequence[Query]], list[AnswerT]],
    depends_on: object = None,
) -> list[AnswerT | Failure]:
    """A result for each entry, in order.

    `compute` gets queries that share a model and a basis, and that all or none give an energy.
    `depends_on` is whatever else its answers depend on, for the cache's keys.
    """
    accepted = within_limits(entries)
    queries = [read_query(engine.models, entry) for entry in accepted]
    context = f"{_RELEASE} {kind.__name__} {depends_on}"
    keys = {row: _key(context, q) for row, q in enumerate(queries) if isinstance(q, Query)}
    distinct = {keys[row]: q for row, q in enumerate(queries) if isinstance(q, Query)}

    answers: dict[str, AnswerT] = {}
    for key, cached in zip(distinct, engine.cache.get_many(list(distinct)), strict=True):
        with suppress(ValidationError):
            if cached:
                answers[key] = kind.model_validate_json(cached)
    CACHE_LOOKUPS.labels("hit").inc(len(answers))
    CACHE_LOOKUPS.labels("miss").inc(len(distinct) - len(answers))
    groups: dict[object, dict[str, Query]] = defaultdict(dict)
    for key, query in distinct.items():
        if key not in answers:
            basis = basis_of(query.model.card, query.material)
            groups[query.model, basis, query.given_energy is None][key] = query
    for group in groups.values():
        fresh = dict(zip(group, compute(list(group.values())), strict=True))
        engine.cache.set_many({key: a.model_dump_json().encode() for key, a in fresh.items()})
        answers |= fresh

    return [
        _as_asked(answers[keys[row]], query, entry)
        if isinstance(query, Query)
        else Failure.of(query, entry.source)
        for row, (query, entry) in enumerate(zip(queries, accepted, strict=True))
    ]


def only(results: Sequence[AnswerT | Failure]) -> AnswerT:
    """The result of a request for one material, whose failure is an error."""
    (result,) = results
    if isinstance(result, Failure):
        raise InputError(result.error.code, result.error.detail)
    return result


def _key(context: str, query: Query) -> str:
    material = query.material
    facts = (material.composition.numbers, material.composition.counts, material.symmetry)
    digest = hashlib.sha256(
        f"{context} {query.model.fingerprint} {facts} {query.given_energy}".encode()
    )
    if crystal := material.crystal:
        for array in (crystal.lattice, crystal.numbers, crystal.frac_coords):
            digest.update(array.tobytes())
    return f"hullcast:{digest.hexdigest()}"


def _as_asked(answer: AnswerT, query: Query, entry: Entry) -> AnswerT:
    """Add what belongs to this spelling of the material, and so stays out of the cache."""
    return answer.model_copy(
        update={
            "source": entry.source,
            "formula": query.material.composition.formula,
            "space_group": query.reading.space_group,
            "warnings": query.reading.notices + answer.warnings,
        }
    )
