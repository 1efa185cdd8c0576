"""Whether a VASP run reached its end. pymatgen only counts steps, and so passes a stopped run."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from hullcast.thermo.run_settings import Settings

# In Å³: the cell times its k-points. `MPRelaxSet` aims at 16,000, and rounds each axis down.
_SMALLEST_SAMPLED_VOLUME = 1_500.0
# In eV/atom. An electronic loop whose last step was larger than this was broken off.
_LARGEST_LAST_STEP = 0.01
# In eV/Å, and in eV/atom for a stress. Forces of this size have about a meV/atom left to give.
_AT_REST = 0.1
_KILOBAR = 1 / 1602.1766  # eV/Å³


def convergence_faults(run: Any, settings: Settings) -> Iterator[str]:
    """Each cause and its remedy, without the last full stop, for one of pymatgen's `Vasprun`s."""
    mesh = math.prod(run.kpoints.kpts[0]) if len(run.kpoints.kpts) == 1 else 0
    points = max(mesh, 1 / min(filter(None, run.actual_kpoints_weights)))
    if points * run.final_structure.volume < _SMALLEST_SAMPLED_VOLUME:
        yield "It has too few k-points. Run it again with the mesh of `MPRelaxSet`"
    if not run.ionic_steps:  # a force field's run has none
        return
    last_step = _last_change(run.ionic_steps[-1]["electronic_steps"]) or 0.0
    if not run.converged_electronic or last_step > _LARGEST_LAST_STEP * len(run.final_structure):
        yield "It has not converged in its electronic steps. Run it on, with a higher NELM"
    elif settings.is_relaxation and not _is_relaxed(run, settings):
        yield (
            f"It has not converged in its ionic steps: it stopped after {len(run.ionic_steps)} of "
            f"{settings.get('NSW', 0):g}, short of EDIFFG. Run it on from its CONTCAR"
        )


def _is_relaxed(run: Any, settings: Settings) -> bool:
    limit = settings.get("EDIFFG", 10 * settings.get("EDIFF", 1e-4))
    forces, stress = _residuals(run, settings.get("ISIF", 2))
    if limit < 0:
        return bool(max(forces.max(), stress) <= -limit)
    if limit and (change := _last_change(run.ionic_steps)) is not None:
        if change <= limit:
            return True
        if len(run.ionic_steps) >= settings.get("NSW", 0):
            return False
    # VASP also ends a relaxation where it expects the next step to gain less than EDIFFG.
    return bool(max(np.sqrt(np.mean(forces**2)), stress) <= _AT_REST)


def _residuals(run: Any, isif: float) -> tuple[np.ndarray, float]:
    """What VASP compares with a negative EDIFFG, of the parts that `isif` lets move.

    That is each atom's force in eV/Å, and the largest stress times the volume, in eV/atom.
    """
    step, cell = run.ionic_steps[-1], run.final_structure
    is_free = run.initial_structure.site_properties.get("selective_dynamics", True)
    forces = np.linalg.norm(np.multiply(step["forces"], is_free), axis=1) * (isif not in (5, 6, 7))
    stress = np.array(step["stress"]) if isif > 2 else np.zeros((3, 3))
    pressure = np.eye(3) * stress.trace() / 3
    stress = (stress - pressure) * (isif in (3, 4, 5, 6)) + pressure * (isif in (3, 6, 7, 8))
    return forces, np.abs(stress).max() * _KILOBAR * cell.volume / len(cell)


def _last_change(steps: list[dict[str, Any]]) -> float | None:
    """In eV, between the last two steps."""
    return abs(steps[-1]["e_fr_energy"] - steps[-2]["e_fr_energy"]) if len(steps) > 1 else None
