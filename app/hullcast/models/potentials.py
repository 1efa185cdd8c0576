"""Potentials: networks that give a crystal's energy, forces and stress."""

from functools import cached_property

import numpy as np

from hullcast.core.arrays import Integers
from hullcast.core.batch import CrystalBatch
from hullcast.core.elements import SYMBOLS
from hullcast.core.families import NON_METALS
from hullcast.features.descriptors import Tensors
from hullcast.features.frames import Cutoff, Frames
from hullcast.models import nequix_file
from hullcast.models.forces import Response, respond
from hullcast.models.model import Model
from hullcast.models.nequix_weights import graph_weights
from hullcast.models.sessions import RunSizes


class PotentialModel(Model):
    """Gives the energy, forces and stress of each crystal in a batch."""

    run_sizes = RunSizes(cpu=4_000, gpu=200_000, gpu_pays_from=1_500)  # bonds

    @property
    def cutoff(self) -> Cutoff:
        assert self.card.cutoff, "a potential's card has a cutoff"
        return self.card.cutoff

    def respond(self, batch: CrystalBatch, rows: Integers | None = None) -> Response:
        response = respond(self._run, self.cutoff, self.run_size, batch, rows)
        if offsets := self.card.calibration.element_offsets:
            by_number = np.array([0.0, *(offsets.get(symbol, 0.0) for symbol in SYMBOLS.values())])
            response.dft_shifts[:] += batch.mean_of_atoms(by_number[batch.numbers])
        is_alloy = ~np.logical_or.reduceat(NON_METALS[batch.numbers], batch.first_atoms[:-1])
        response.dft_shifts[is_alloy] *= self.card.calibration.alloy_shift_share
        return response

    def _run(self, frames: Frames) -> Tensors:
        inputs = frames.tensors() | self._weights
        if "reverse_bonds" not in self.card.descriptors:
            inputs |= frames.site_tensors()
        return self.run_network(inputs, frames.sites.size)

    @cached_property
    def _weights(self) -> Tensors:
        """Weights that the ONNX graph takes as inputs, because it doesn't hold them."""
        return {}


class NequixPotential(PotentialModel):
    """Its graph ships with hullcast, and its makers' weights are fetched."""

    run_sizes = RunSizes(cpu=3_000, gpu=40_000, gpu_pays_from=600)

    @property
    def is_installed(self) -> bool:
        folder = self.inference.data_dir
        return folder is not None and nequix_file.is_in(folder)

    @cached_property
    def _weights(self) -> Tensors:
        return graph_weights(nequix_file.read_from(self.inference.data_dir))
