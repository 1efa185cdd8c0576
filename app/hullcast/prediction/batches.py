"""The path of every prediction: read the items, answer them in groups, and label the rows."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from hullcast.core.errors import InputError
from hullcast.core.interruption import checkpoint
from hullcast.core.material import Reading
from hullcast.io.items import Item, read_material
from hullcast.io.requests import MaterialRequest
from hullcast.prediction.questions import Question, input_notices
from hullcast.prediction.results import Failure, PredictionT, Problem
from hullcast.prediction.tasks import Task

# Cells that relax together all stay in memory, with their bonds.
_ATOMS_AT_ONCE = 2_000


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
    questions: dict[str, Question] = {}
    context = f"{task.result_type.__name__} {task.fingerprint}"
    for row, item in enumerate(items):
        checkpoint()
        try:
            question, reading = _read(task, item)
        except InputError as error:
            problem = Problem.of(error.code, error.detail)
            results[row] = Failure(error=problem, source=item.source, columns=item.columns)
        else:
            key = _key(context, question)
            questions[key], asked[row] = question, (key, reading)

    answers = memory.recall(task.result_type, list(questions)) if memory else {}
    for group in _groups({key: q for key, q in questions.items() if key not in answers}):
        checkpoint()
        fresh = dict(zip(group, task.answer(list(group.values())), strict=True))
        if memory:
            memory.remember(fresh)
        answers |= fresh

    for row, (key, reading) in asked.items():
        results[row] = _as_asked(answers[key], reading, items[row])
    return [results[row] for row in range(len(items))]


def _read(task: Task[PredictionT], item: Item) -> tuple[Question, Reading]:
    if not isinstance(request := item.request, MaterialRequest):
        raise request
    reading = read_material(request, item.structure)
    question = task.question(reading.material, request)
    return question, replace(reading, notices=input_notices(question, reading, request.relax))


def _key(context: str, question: Question) -> str:
    material = question.material
    facts = (
        material.composition.numbers,
        material.composition.counts,
        material.symmetry,
        material.is_disordered,
        question.given_energy,
        [model.fingerprint for model in (question.energy_model, question.hull_network) if model],
    )
    digest = hashlib.sha256(f"{context} {facts}".encode())
    for crystal in material.cells:
        for array in (crystal.lattice, crystal.numbers, crystal.frac_coords):
            digest.update(array.tobytes())
    return digest.hexdigest()


def _groups(questions: Mapping[str, Question]) -> Iterator[dict[str, Question]]:
    """Questions that `Task.answer` can take together."""
    groups: dict[object, dict[str, Question]] = defaultdict(dict)
    atoms: dict[object, int] = defaultdict(int)
    for key, question in questions.items():
        model, material = question.energy_model, question.material
        basis = model.basis_of(material) if model else None
        kind = model, question.hull_network, basis, question.given_energy is None
        groups[kind][key] = question
        atoms[kind] += sum(len(crystal.numbers) for crystal in material.cells)
        if atoms[kind] >= _ATOMS_AT_ONCE:
            del atoms[kind]
            yield groups.pop(kind)
    yield from groups.values()


def _as_asked(answer: PredictionT, reading: Reading, item: Item) -> PredictionT:
    """Add what belongs to this spelling of the material, and so is not remembered."""
    return answer.model_copy(
        update={
            "source": item.source,
            "columns": item.columns,
            "formula": reading.material.composition.as_written,
            "space_group": reading.space_group,
            "warnings": reading.notices + answer.warnings,
        }
    )
