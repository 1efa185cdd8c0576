"""The path of every prediction: read the items, answer them in groups, and label the rows."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from hullcast.core.composition import Composition
from hullcast.core.elements import SITE_NAMES
from hullcast.core.errors import InputError, Notice
from hullcast.core.interruption import checkpoint
from hullcast.core.material import Material, Reading
from hullcast.io.items import SEARCH_ATOMS, Item, read_material
from hullcast.io.requests import ConditionsRequest, MaterialRequest
from hullcast.io.structures.deferred import Deferred
from hullcast.prediction.plans import Plan, input_notices
from hullcast.prediction.results import Failure, PredictionT, Problem, RelaxedStructure, Stability
from hullcast.prediction.tasks import Task, given_energy
from hullcast.thermo.dft_runs import phase_of

_TEMPERATURE = ("temperature", "Temperature")
_COLUMN_UNUSED = Notice(
    code="input_ignored",
    message="A table's temperature is not read, so this is for 0 K. Give one for the whole table.",
)


class Query(NamedTuple):
    """A material, and how it is to be answered."""

    material: Material
    plan: Plan
    given_energy: float | None


class Memory(Protocol):
    """Keeps answers from one call to the next, by keys that change with all that they depend on."""

    def recall(self, kind: type[PredictionT], keys: Sequence[str]) -> dict[str, PredictionT]: ...

    def remember(self, answers: Mapping[str, PredictionT]) -> None: ...


def predict(
    task: Task[PredictionT], items: Sequence[Item], memory: Memory | None = None
) -> list[PredictionT | Failure]:
    """A result for each item, in order. A bad item spoils no other."""
    results: dict[int, PredictionT | Failure] = {}
    asked: dict[int, tuple[str, Reading]] = {}
    queries: dict[str, Query] = {}
    context = f"{task.result_type.__name__} {task.references.fingerprint}"
    for row, item in enumerate(items):
        checkpoint()
        try:
            query, reading = _read(task, item)
        except InputError as error:
            problem = Problem.of(error.code, error.detail)
            results[row] = Failure(error=problem, source=item.source, columns=item.columns)
        else:
            key = _key(context, query)
            queries[key], asked[row] = query, (key, reading)

    answers = memory.recall(task.result_type, list(queries)) if memory else {}
    unanswered = {key: query for key, query in queries.items() if key not in answers}
    for group in _groups(unanswered, task.models.atoms_at_once):
        checkpoint()
        materials, (plan, *_), energies = zip(*group.values(), strict=True)
        given = None if energies[0] is None else np.array(energies, dtype=float)
        unspelt = list(map(_without_spelling, materials))
        fresh = dict(zip(group, task.answers(unspelt, plan, given), strict=True))
        if memory:
            memory.remember(fresh)
        answers |= fresh

    for row, (key, reading) in asked.items():
        results[row] = _as_asked(task, answers[key], reading, items[row])
    return [results[row] for row in range(len(items))]


def _read(task: Task[PredictionT], item: Item) -> tuple[Query, Reading]:
    if not isinstance(request := item.request, MaterialRequest):
        raise request
    reading = read_material(request, item.structure)
    notices, run = [], item.structure.calculation if isinstance(item.structure, Deferred) else None
    if run and task.takes_runs and given_energy(request) is None:
        try:
            energy = phase_of(run).formation_energy
            request = request.model_copy(update={"formation_energy_per_atom": energy})
        except InputError as error:
            message = f"DFT's energy is not on the hull's scale, so this is a prediction. {error}"
            notices.append(Notice(code="unsound_run", message=message))
    plan = task.plan(reading.material, request)
    notices += input_notices(plan, reading, request)
    if (
        isinstance(request, ConditionsRequest)
        and not plan.conditions
        and _names_a_temperature(item.columns)
    ):
        notices.append(_COLUMN_UNUSED)
    return Query(reading.material, plan, given_energy(request)), replace(reading, notices=notices)


def _names_a_temperature(columns: Mapping[str, object]) -> bool:
    return any(
        str(columns.get(name, "")).strip() not in ("", "nan", "None") for name in _TEMPERATURE
    )


def _key(context: str, query: Query) -> str:
    material, plan, energy = query
    composition = material.composition
    facts = composition.numbers, composition.counts, material.symmetry, material.is_disordered
    digest = hashlib.sha256(f"{context} {facts} {energy} {plan.fingerprint}".encode())
    for crystal in material.cells:
        for array in (crystal.lattice, crystal.numbers, crystal.frac_coords):
            digest.update(array.tobytes())
    return digest.hexdigest()


def _without_spelling(material: Material) -> Material:
    """One cached answer serves every spelling of a formula, so it must hold no caller's own."""
    composition = Composition(material.composition.numbers, material.composition.counts)
    return Material(
        composition, material.symmetry, material.crystal, material.is_disordered, material.orderings
    )


def _groups(queries: Mapping[str, Query], atoms_at_once: int) -> Iterator[dict[str, Query]]:
    """Queries that can be evaluated together."""
    groups: dict[object, dict[str, Query]] = defaultdict(dict)
    atoms: dict[object, int] = defaultdict(int)
    for key, query in queries.items():
        material, plan, energy = query
        kind = plan, plan.basis_of(material), energy is None
        groups[kind][key] = query
        atoms[kind] += SEARCH_ATOMS if plan.search else sum(len(c.numbers) for c in material.cells)
        if atoms[kind] >= atoms_at_once:
            del atoms[kind]
            yield groups.pop(kind)
    yield from groups.values()


def _as_asked(
    task: Task[PredictionT], answer: PredictionT, reading: Reading, item: Item
) -> PredictionT:
    """The answer with this caller's own spelling, source and warnings, which are never cached."""
    assert isinstance(item.request, MaterialRequest)
    more = task.as_asked(answer, item.request)
    if answer.basis == "disordered" and isinstance(answer, Stability) and reading.mixing_entropy:
        more["entropy_temperature"] = round(answer.energy_above_hull / reading.mixing_entropy, 0)
    if answer.basis == "disordered" and isinstance(answer, RelaxedStructure):
        more["shared_sites"] = [[SITE_NAMES[z] for z in mixture] for mixture in reading.mixtures]
    is_for_a_find = answer.basis == "structure" and not reading.material.crystal
    return answer.model_copy(
        update={
            **more,
            "source": item.source,
            "columns": item.columns,
            "formula": reading.material.composition.as_written,
            "space_group": answer.space_group if is_for_a_find else reading.space_group,
            "warnings": [*item.notices, *reading.notices, *answer.warnings],
        }
    )
