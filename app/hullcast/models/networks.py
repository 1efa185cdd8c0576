"""The models that answer in one pass of one network."""

from collections.abc import Iterator, Sequence

import numpy as np

from hullcast.core.arrays import Floats
from hullcast.core.charge import can_be_neutral
from hullcast.core.composition import Composition
from hullcast.core.elements import WITH_STAND_INS
from hullcast.core.families import families
from hullcast.core.material import Material
from hullcast.core.symmetry import CLASS_COUNTS, UNKNOWN_SYMMETRY
from hullcast.features.descriptors import Tensors, featurize
from hullcast.models import novelty
from hullcast.models.cards import Basis
from hullcast.models.estimates import Estimates, LikelyGroups, rounded
from hullcast.models.model import Model
from hullcast.models.sessions import RunSizes

# In atoms. A larger formula is mostly a doped one, whose size and charge say nothing more.
_LARGE_FORMULA = 100


class Network(Model):
    run_sizes = RunSizes(cpu=512, gpu=32_768, gpu_pays_from=400)  # atoms or elements

    def run(self, materials: Sequence[Material], **extra_inputs: np.ndarray) -> Tensors:
        """The network's outputs by name, a row for each material."""
        runs = []
        for part, size in _runs(materials, self.run_size):
            inputs = featurize(self.card.descriptors, materials[part])
            inputs |= {name: values[part].astype("f") for name, values in extra_inputs.items()}
            runs.append(self.run_network(inputs, size))
        self.inference.count_runs(self.card.name, 0, len(materials))
        if len(runs) == 1:
            return runs[0]
        return {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}


class EnergyNetwork(Network):
    """Gives the energy and nothing else, as the papers' do."""

    def basis_of(self, material: Material) -> Basis:
        if self.card.requires == "structure":
            return "structure"
        takes_symmetry = any(descriptor in CLASS_COUNTS for descriptor in self.card.descriptors)
        return "symmetry" if takes_symmetry and material.symmetry != UNKNOWN_SYMMETRY else "formula"

    def estimate(self, materials: Sequence[Material]) -> Estimates:
        energies = rounded(self.run(materials)["formation_energy"])
        notices = novelty.notices(self.card, materials)
        return Estimates(self.card, self._shared_basis(materials), materials, energies, notices)

    def _shared_basis(self, materials: Sequence[Material]) -> Basis:
        (basis,) = set(map(self.basis_of, materials))
        return basis


class CompositionNetwork(EnergyNetwork):
    """Also gives the learned hull, the likely space groups, and how plausible a formula is."""

    def estimate(self, materials: Sequence[Material]) -> Estimates:
        outputs = self.run(materials)
        plausibility = outputs["plausible_logit"]
        compositions = [material.composition for material in materials]
        signals = _error_signals(compositions, outputs)
        return Estimates(
            self.card,
            self._shared_basis(materials),
            materials,
            rounded(outputs["formation_energy"]),
            novelty.notices(self.card, materials, plausibility, outputs["space_group_probability"]),
            error_signals=signals | families(compositions),
            stability_signals={
                **signals,
                "stable_logit": outputs["stable_logit"],
                "implausibility": np.logaddexp(0, -plausibility),
                "plausible_logit": plausibility,
            },
            hull_energies=rounded(outputs["hull_energy"]),
            likely_groups=LikelyGroups(
                outputs["top_space_groups"],
                outputs["top_probabilities"],
                outputs["top_energies"],
                outputs["likely_count"],
            ),
        )

    def hull_energies(self, materials: Sequence[Material]) -> Floats:
        """The learned hull at each material's composition, in eV/atom."""
        return rounded(
            self.run([Material(self.learnt_like(m.composition)) for m in materials])["hull_energy"]
        )

    def learnt_like(self, composition: Composition) -> Composition:
        """The composition, with a similar element in place of any that it has not learnt."""
        if self.card.supports(composition.numbers):
            return composition
        amounts = np.bincount(WITH_STAND_INS[list(composition.numbers)], composition.counts)
        return Composition.of({z: int(amounts[z]) for z in np.flatnonzero(amounts).tolist()})


class StructureNetwork(EnergyNetwork):
    """Learnt from relaxed cells alone, and so also says how far from relaxed a cell looks."""

    # Its pooling grows with the square of a run.
    run_sizes = Network.run_sizes._replace(gpu=8_192)

    def estimate(self, materials: Sequence[Material]) -> Estimates:
        outputs = self.run(materials)
        notices = novelty.notices(self.card, materials)
        strains, contacts = outputs["log_strain"], outputs["closest_contact"]
        for own, strain, contact in zip(notices, strains.tolist(), contacts.tolist(), strict=True):
            own.extend(novelty.unrelaxed_signs(strain, contact))
        return Estimates(
            self.card,
            "structure",
            materials,
            rounded(outputs["formation_energy"]),
            notices,
            error_signals={
                "log_spread": outputs["log_spread"],
                **families([material.composition for material in materials]),
            },
            added_errors=novelty.ELASTIC_ENERGY * strains.astype(float) ** 2,
        )


class HullNetwork(Network):
    """Torlao and Fajardo's network, which gives a hull distance with no hull."""

    def hull_distances(self, materials: Sequence[Material], energies: Floats) -> Floats:
        return self.run(materials, formation_energy=energies)["hull_distance"].astype(np.float64)


def _error_signals(compositions: Sequence[Composition], outputs: Tensors) -> Tensors:
    """Signs that an energy is low only by error, as some of a screen's thousands will be."""
    atoms = [min(sum(composition.counts), _LARGE_FORMULA) for composition in compositions]
    pairs = zip(compositions, atoms, strict=True)
    # Only an ensemble has members that can disagree.
    disagreement = outputs.get("disagreement")
    ensemble = {} if disagreement is None else {"log_disagreement": np.log(disagreement + 0.01)}
    return ensemble | {
        "log_spread": outputs["log_spread"],
        "log_atoms": np.log(atoms),
        "unbalanced": np.array([n < _LARGE_FORMULA and not can_be_neutral(c) for c, n in pairs]),
        "log_top_probability": np.log(outputs["top_probabilities"][:, 0]),
    }


def _runs(materials: Sequence[Material], run_size: int) -> Iterator[tuple[slice, int]]:
    start = size = 0
    for end, material in enumerate(materials, 1):
        size += len((material.crystal or material.composition).numbers)
        if size >= run_size or end == len(materials):
            yield slice(start, end), size
            start, size = end, 0
