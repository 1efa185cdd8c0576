"""Triage as a job. One round of tasks relaxes the cells, and a second finds the duplicates.

The second round shares out the compositions, so each of its tasks needs only its own cells.
"""

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain
from tempfile import TemporaryFile
from typing import IO, Any, cast

import numpy as np
import sqlalchemy as sa
from pydantic import TypeAdapter

from hullcast.core.errors import InputError, Notice, check_limit
from hullcast.core.interruption import checkpoint
from hullcast.core.limits import JOB, UNFINISHED_JOBS
from hullcast.core.material import Crystal
from hullcast.discovery.duplicates import Kind, KnownStructures, Placed, matching_order
from hullcast.discovery.joint_hull import finds_among
from hullcast.discovery.sieve import Sieve, checked_known
from hullcast.discovery.triage import Summary, Triaged
from hullcast.io.files import passed_over_message
from hullcast.io.items import Item, Source, check_headings, request_item
from hullcast.io.requests import MaterialRequest, RelaxationRequest, TriageOptions
from hullcast.io.structures.sites import ReadSites, Sites
from hullcast.jobs.campaigns import enqueue, new_job
from hullcast.jobs.results import TriageJob, TriageResults
from hullcast.prediction.batches import predict
from hullcast.prediction.plans import check_installed
from hullcast.prediction.results import Failure, RelaxedStructure
from hullcast.prediction.tasks import RelaxationTask
from hullcast.storage import triage_rows
from hullcast.storage.backend import Backend
from hullcast.storage.jobs import JobTask, Store, StoredJob, add_tasks
from hullcast.storage.migrations.older_formats import upgraded_result
from hullcast.thermo.hull import Hull
from hullcast.thermo.references import References

_CELLS_PER_TASK, _ATOMS_PER_TASK = 200, 4_000
_RELAXED: TypeAdapter[RelaxedStructure | Failure] = TypeAdapter(RelaxedStructure | Failure)
_TRIAGED: TypeAdapter[Triaged | Failure] = TypeAdapter(Triaged | Failure)


def submit(
    backend: Backend,
    items: Iterable[Item],
    known: Iterable[Item],
    options: TriageOptions,
    passed_over: Sequence[str],
) -> TriageJob:
    """Stores a new job. Its cells wait in a file, so that memory and the transaction stay small."""
    if options.model:
        check_installed(backend.models[options.model])
    numbered = chain(((-1 - place, item) for place, item in enumerate(known)), enumerate(items))
    with TemporaryFile("w+") as file:
        count = atoms = headings = task = in_task = weight = 0
        for position, item in numbered:
            checkpoint()
            size = item.structure.listed_atoms if item.structure else 0
            count, atoms = count + 1, atoms + size
            check_limit(count, JOB.materials, "The job", "cells or more", "Split it.")
            check_limit(atoms, JOB.atoms, "The job", "atoms or more", "Split it.")
            check_headings(headings := headings + item.heading_characters, JOB)
            if in_task == _CELLS_PER_TASK or weight >= _ATOMS_PER_TASK:
                task, in_task, weight = task + 1, 0, 0
            in_task, weight = in_task + 1, weight + size
            row = {"position": position, "task": task, "text": _stored_item(item)}
            file.write(json.dumps(row) + "\n")
        if not count or position < 0:
            raise InputError("invalid_request", "There are no structures to triage.")
        warning = passed_over_message(passed_over) if passed_over else None
        job = new_job(backend, "triage", options)
        job = job._replace(cells=count, tasks_per_round=task + 1, warning=warning)
        fill = partial(triage_rows.add, rows=_rows(file))
        return cast("TriageJob", enqueue(backend, job, [""] * job.tasks_per_round, fill))


def results(
    backend: Backend, job: StoredJob, offset: int, limit: int, *, only_survivors: bool = False
) -> TriageResults:
    stored = backend.triage_rows
    total, texts = stored.finished(job.id, offset, limit, only_survivors=only_survivors)
    options = TriageOptions.model_validate_json(job.request)
    summary = Summary.of(stored.counts(job.id), options)
    rows = [_TRIAGED.validate_json(upgraded_result(text)) for text in texts]
    return TriageResults(
        status=job.status, total=total, offset=offset, results=rows, summary=summary
    )


def work(backend: Backend, references: References, task: JobTask, job: StoredJob) -> Store:
    """Does a task, and returns the function that stores its results."""
    count = job.tasks_per_round
    relaxed = _relaxed(backend, references, task, job) if task.position < count else []
    rows = relaxed if task.position < count else _sieved(backend, references, task, job)

    def store(connection: sa.Connection, job: StoredJob) -> dict[str, int]:
        triage_rows.update(connection, job.id, rows)
        if job.tasks_done + 1 == count:  # the first round has ended
            add_tasks(connection, job.id, dict.fromkeys(range(count, 2 * count), ""))
        return {"tasks_done": job.tasks_done + 1, "cells_relaxed": job.cells_relaxed + len(relaxed)}

    return store


def _relaxed(
    backend: Backend, references: References, task: JobTask, job: StoredJob
) -> list[dict[str, object]]:
    stored = dict(map(tuple, backend.triage_rows.of_task(*task)))
    items = [_item(text) for text in stored.values()]
    answers = predict(RelaxationTask(backend.models, references), items)
    rows: list[dict[str, object]] = []
    for position, answer in zip(stored, answers, strict=True):
        if position < 0:
            checked_known(-1 - position, answer)
        next_task, count = None, job.tasks_per_round
        if isinstance(answer, RelaxedStructure):
            next_task = count + zlib.crc32(Kind.of(answer).composition.encode()) % count
        rows.append({"at": position, "task": next_task, "text": answer.to_json(with_columns=True)})
    return rows


def _sieved(
    backend: Backend, references: References, task: JobTask, job: StoredJob
) -> Iterator[Any]:
    """Compares a task's cells. Those may be any number, so the answers wait in a file."""
    stored = backend.triage_rows
    known = KnownStructures((-1 - at, r) for at, r in _results(stored.of_task(*task, known=True)))
    keys = {at: matching_order(r) for at, r in _results(stored.of_task(*task, known=False))}
    order, finds = sorted(keys, key=keys.__getitem__), _finds(backend, job.id)
    sieve = Sieve(backend.models, references, TriageOptions.model_validate_json(job.request))
    file = TemporaryFile("w+")  # noqa: SIM115 (whoever reads it closes it)
    for answer in sieve.sieved(lambda: _results(stored.at(job.id, order)), known, finds):
        file.write(json.dumps(triage_rows.finished_row(answer)) + "\n")
    return _rows(file)


@lru_cache(maxsize=UNFINISHED_JOBS)
def _finds(backend: Backend, job_id: str) -> Hull:
    """The job's cells that lie below the known hull. They are final by now, and so are cached."""
    return finds_among(result for _, result in _results(backend.triage_rows.own(job_id)))


def _results(rows: Iterable[tuple[int, str]]) -> Iterator[Placed]:
    """The relaxed structures among the rows, without the failures."""
    for position, text in rows:
        checkpoint()
        if isinstance(result := _RELAXED.validate_json(upgraded_result(text)), RelaxedStructure):
            yield position, result


def _rows(file: IO[str]) -> Iterator[Any]:
    with file:
        file.seek(0)
        yield from map(json.loads, file)


def _stored_item(item: Item) -> str:
    fields: dict[str, object] = {"source": item.source and item.source.model_dump()}
    fields["columns"] = {str(name): str(cell) for name, cell in item.columns.items()}
    fields["notices"] = [notice.model_dump() for notice in item.notices]
    try:
        if not isinstance(request := item.request, MaterialRequest):
            raise request
        fields["request"] = request.model_dump(exclude_none=True)
        if item.structure and request.cif is None:
            sites = item.structure.read()
            atoms = sites.atoms
            arrays = atoms.lattice, atoms.numbers, atoms.frac_coords, sites.occupancies
            fields["sites"] = [array.tolist() for array in arrays]
            fields["remarks"] = sites.unlocated_hydrogen, sites.has_fixed_atoms
    except InputError as error:
        fields["error"] = error.code, error.detail
    return json.dumps(fields)


def _item(text: str) -> Item:
    fields, structure = json.loads(text), None
    if "sites" in fields:
        lattice, numbers, coords, occupancies = map(np.array, fields["sites"])
        structure = ReadSites(
            Sites(Crystal(lattice, numbers, coords), occupancies, *fields["remarks"])
        )
    if "error" in fields:
        item = Item(InputError(*fields["error"]))
    else:
        item = request_item(fields["request"], RelaxationRequest, structure)
    source = fields["source"] and Source(**fields["source"])
    notices = tuple(Notice(**notice) for notice in fields.get("notices", ()))
    return replace(item, source=source, columns=fields["columns"], notices=notices)
