"""Potentials: networks that give a crystal's energy, forces and stress."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import Protocol

import numpy as np

from hullcast.features.descriptors import Tensors
from hullcast.features.frames import Cutoff, Frame
from hullcast.models import nequix_file
from hullcast.models.forces import NetworkOutputs, Response, respond
from hullcast.models.model import Model
from hullcast.models.nequix_weights import graph_weights
from hullcast.models.sessions import CPU, CUDA, Session, returning_memory

# Bonds in one run. On a CPU, enough to hide its overhead and few enough to stay in cache.
RUN_BONDS = {CPU: 3000, CUDA: 40_000}
# One large cell can take gigabytes, so such runs take turns.
_LARGE_RUN = threading.Lock()


class Potential(Protocol):
    """Whatever gives energies, forces and stress."""

    @property
    def cutoff(self) -> Cutoff: ...

    def respond(self, frames: Sequence[Frame]) -> list[Response]: ...


class OnnxPotential:
    """A potential's graph, with any weights that it takes as inputs."""

    def __init__(self, session: Session, cutoff: Cutoff, weights: Tensors | None = None) -> None:
        self.cutoff = cutoff
        self._session, self._weights = session, weights or {}
        self._provider = session.get_providers()[0]
        self._inputs = [tensor.name for tensor in session.get_inputs()]
        self._outputs = [tensor.name for tensor in session.get_outputs()]

    def respond(self, frames: Sequence[Frame]) -> list[Response]:
        return respond(self.run, frames, RUN_BONDS[self._provider])

    def run(self, tensors: Tensors) -> NetworkOutputs:
        inputs = tensors | self._weights
        is_large = tensors["bond_sites"].size > RUN_BONDS[CPU]
        options = returning_memory() if is_large and self._provider == CPU else None
        feed = {name: inputs[name] for name in self._inputs}
        with _LARGE_RUN if tensors["bond_sites"].size > 2 * RUN_BONDS[CPU] else nullcontext():
            values = self._session.run(self._outputs, feed, options)
        outputs = dict(zip(self._outputs, (v.astype(np.float64) for v in values), strict=True))
        return NetworkOutputs(**outputs)


class PotentialModel(Model):
    """A `Potential` with a card."""

    @property
    def cutoff(self) -> Cutoff:
        assert self.card.cutoff, "a potential's card has a cutoff"
        return self.card.cutoff

    def respond(self, frames: Sequence[Frame]) -> list[Response]:
        return respond(self._run, frames, RUN_BONDS[self.registry.provider])

    def _run(self, tensors: Tensors) -> NetworkOutputs:
        self.registry.count_runs(self.card.name, 1, 0)
        return self._graph.run(tensors)

    @cached_property
    def _graph(self) -> OnnxPotential:
        return OnnxPotential(self.session, self.cutoff, self._weights())

    def _weights(self) -> Tensors:
        return {}


class NequixPotential(PotentialModel):
    """Its graph ships with hullcast, and its makers' weights are fetched."""

    @property
    def is_installed(self) -> bool:
        folder = self.registry.data_dir
        return folder is not None and nequix_file.is_in(folder)

    def _weights(self) -> Tensors:
        return graph_weights(nequix_file.read_from(self.registry.data_dir))
