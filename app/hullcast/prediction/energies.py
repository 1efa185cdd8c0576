"""Formation energies by a plan: of formulas, of cells as given or relaxed, and of disorder."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from hullcast.core.arrays import Floats, Mask
from hullcast.core.batch import CrystalBatch
from hullcast.core.errors import Notice
from hullcast.core.families import families, magnetic_shares
from hullcast.core.material import Material
from hullcast.features.descriptors import crystals_of
from hullcast.features.vacuum import has_vacuum
from hullcast.models import novelty
from hullcast.models.estimates import Estimates, RelaxedCell, rounded
from hullcast.models.potentials import PotentialModel
from hullcast.models.registry import POTENTIAL_MODEL, TYPES_MODEL
from hullcast.models.type_library import TypeLibrary
from hullcast.models.type_ranker import TypeRanker
from hullcast.prediction.plans import Plan
from hullcast.relaxation.noise import without_noise
from hullcast.relaxation.soft_modes import follow_soft_modes
from hullcast.relaxation.starting_cells import relax_cells
from hullcast.thermo.mp2020 import mp2020_corrections

# In eV/atom. A relaxation that failed may have ended this far from a real minimum.
_FAILED_RELAXATION_ERROR = 0.3
# In eV/atom. A slow potential starts near its minimum, and stops once it expects to gain less.
_NEGLIGIBLE_FALL = 0.0005
# Times the volume that its elements usually take. Near the hull, one crystal in 500 passes 1.5.
_LARGEST_VOLUME = 2.0
# Standard deviations on each side that hold 90%.
_SPREADS = 1.645


def estimate(materials: Sequence[Material], plan: Plan) -> Estimates:
    """The plan's formation energies, for materials that share a basis."""
    model = plan.model
    assert model
    if plan.basis_of(materials[0]) == "disordered":
        return _of_orderings(materials, plan)
    if plan.relaxer:
        return _of_relaxed(materials, plan, plan.relaxer)
    if isinstance(model, PotentialModel):
        cells = CrystalBatch.of(crystals_of(materials))
        estimates = _of_potential(materials, model, cells, model.respond(cells)[:3])
    else:
        estimates = model.estimate(materials)
    if given := {row: m.crystal for row, m in enumerate(materials) if m.crystal}:
        for row in compress(given, has_vacuum(list(given.values()))):
            estimates.notices[row].append(novelty.VACUUM)
    return estimates


def formation_energies(cells: CrystalBatch, energies: Floats, dft_shifts: Floats) -> Floats:
    """A potential's energies as formation energies with MP2020 corrections, in eV/atom."""
    return energies + dft_shifts + mp2020_corrections(cells)


def _of_potential(
    materials: Sequence[Material],
    model: PotentialModel,
    cells: CrystalBatch,
    response: Sequence[Floats],
) -> Estimates:
    """The intervals depend on the final cells alone, and never on where they started."""
    model.inference.count_runs(model.card.name, 0, len(cells))
    energies, (_, shifts, spreads) = formation_energies(cells, *response[:2]), response
    signals = families(cells.compositions) | {"magnetic": magnetic_shares(cells.compositions)}
    if model is not (default := model.peers.get(POTENTIAL_MODEL, PotentialModel)):
        # Only hullcast's own potential predicts its errors, so it is asked too.
        own, shifts, spreads, *_ = default.respond(cells)
        difference = formation_energies(cells, own, shifts) - energies
        signals["log_disagreement"] = np.log(np.abs(difference) + 0.01)
    signals |= {"log_spread": np.log(spreads + 1e-4), "log_shift": np.log(np.abs(shifts) + 0.01)}
    notices = novelty.notices(model.card, materials)
    return Estimates(
        model.card, "structure", materials, rounded(energies), notices, signals, cells=cells
    )


def _of_relaxed(materials: Sequence[Material], plan: Plan, relaxer: PotentialModel) -> Estimates:
    model, crystals = plan.model, crystals_of(materials)
    # A slab or a molecule would only drift in its box, so it is left as it is.
    is_bulk = ~has_vacuum(crystals)
    ends = without_noise(relax_cells(crystals, relaxer, is_bulk), relaxer)
    if plan.soft_mode_work:
        ends = without_noise(follow_soft_modes(ends, relaxer, plan.soft_mode_work), relaxer)
    if isinstance(model, PotentialModel) and model is not relaxer:
        ends = _finished(ends, model, is_bulk)
    cells = CrystalBatch.of(end.crystal for end in ends)
    if isinstance(model, PotentialModel):
        response = list(np.array([(end.energy, end.dft_shift, end.spread) for end in ends]).T)
        estimates = replace(
            _of_potential(materials, model, cells, response), calibrated_as="relaxed"
        )
    else:
        assert model
        moved = [replace(m, crystal=end.crystal) for m, end in zip(materials, ends, strict=True)]
        estimates = replace(model.estimate(moved), materials=materials, cells=cells)

    library = relaxer.peers.get(TYPES_MODEL, TypeRanker).library
    is_hollow = has_vacuum([end.crystal for end in ends])
    has_failed = np.zeros(len(ends), dtype=bool)
    for row, end in enumerate(ends):
        if fault := _fault(end, is_hollow[row], library) if is_bulk[row] else novelty.VACUUM:
            estimates.notices[row].append(fault)
            has_failed[row] = True
    added_errors = estimates.added_errors + _FAILED_RELAXATION_ERROR * has_failed
    return replace(estimates, added_errors=added_errors, relaxed=ends)


def _finished(
    ends: Sequence[RelaxedCell], model: PotentialModel, is_bulk: Mask
) -> list[RelaxedCell]:
    """The relaxations' last steps, taken with a slower potential."""
    may_move = is_bulk & ~np.array([end.has_collapsed for end in ends])
    crystals = [end.crystal for end in ends]
    finished = relax_cells(crystals, model, may_move, negligible_fall=_NEGLIGIBLE_FALL)
    return [last.after(first) for first, last in zip(ends, finished, strict=True)]


def _fault(end: RelaxedCell, is_hollow: bool, library: TypeLibrary) -> Notice | None:
    if end.has_collapsed:
        message = (
            "The cell collapsed, with atoms impossibly close, so the energy is for the cell as "
            "it started, and gives no verdict. Check the elements and the coordinates."
        )
        return Notice(code="collapsed", message=message)
    numbers = end.crystal.numbers
    swelling = end.crystal.volume / len(numbers) / library.atomic_volume(numbers)
    if is_hollow or swelling > _LARGEST_VOLUME:
        shape = "as separate sheets or molecules" if is_hollow else "as a loose frame"
        message = (
            f"The cell ended {shape}, with {swelling:.1f} times the volume that its elements "
            "usually take. The potential knows little of such cells, so there is no verdict."
        )
        return Notice(code="fell_apart", message=message)
    if not end.converged:
        message = (
            f"The relaxation had not converged after {end.steps} steps, so the energy may be too "
            "high, and gives no verdict. Relax the relaxed cell again."
        )
        return Notice(code="not_converged", message=message)
    return None


def _of_orderings(materials: Sequence[Material], plan: Plan) -> Estimates:
    """The orderings' mean, with their spread added to the interval."""
    cells = [Material.of(cell) for material in materials for cell in material.orderings]
    each = estimate(cells, plan)

    def by_material(values: np.ndarray | float) -> np.ndarray:
        return np.broadcast_to(values, len(cells)).reshape(len(materials), -1)

    # Whole atoms miss the composition a little, and the hull's slope makes up for that.
    hull_at = plan.hull_model.hull_energies
    energies = by_material(each.energies - hull_at(cells)) + hull_at(materials)[:, None]
    notices: list[list[Notice]] = [
        list({notice.code: notice for row in rows for notice in each.notices[row]}.values())
        for rows in by_material(np.arange(len(cells))).tolist()
    ]
    spreads = _SPREADS * energies.std(axis=1, ddof=1)
    return Estimates(
        each.card,
        "disordered",
        materials,
        rounded(energies.mean(axis=1)),
        notices,
        {name: by_material(signal).mean(axis=1) for name, signal in each.error_signals.items()},
        added_errors=by_material(each.added_errors).mean(axis=1) + spreads,
        orderings=each,
        calibrated_as=each.calibration_key,
    )
