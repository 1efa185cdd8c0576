"""Torlao and Fajardo's Mn-Ni-O screen as written, and hullcast's own for comparison."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from hullcast.core.composition import Composition
from hullcast.core.elements import ATOMIC_NUMBERS
from hullcast.core.limits import SCREEN_RESULTS
from hullcast.features.composition import element_fractions
from hullcast_training.data import Rows
from hullcast_training.reproduce.torlao import Experiment, predict

SYSTEM = ("Mn", "Ni", "O")
_SUBSCRIPTS = range(1, 9)


@dataclass(frozen=True)
class Pick:
    """A formula in the space group of its lowest predicted energy."""

    written: str  # not reduced, as the paper lists it
    composition: Composition
    space_group: int
    formation_energy: float
    energy_above_hull: float


@dataclass(frozen=True)
class PaperScreen:
    formulas: int
    pairs: int
    picks: list[Pick]  # of the formulas that the data lacks, lowest energy first


def paper_screen(experiment: Experiment, phases: Rows) -> PaperScreen:
    amounts = [dict(zip(SYSTEM, counts, strict=True)) for counts in permutations(_SUBSCRIPTS, 3)]
    compositions = [Composition.of({ATOMIC_NUMBERS[s]: n for s, n in a.items()}) for a in amounts]
    groups = np.unique([m.symmetry.class_at("space_group") for m in phases]).astype(np.int32)
    fractions = element_fractions(compositions)
    pairs = {
        "element_fractions": fractions.repeat(len(groups), axis=0),
        "space_group": np.tile(groups, len(compositions)),
    }
    energies = predict(experiment.energy_network, pairs).reshape(len(compositions), len(groups))
    best = {
        "element_fractions": fractions,
        "space_group": groups[energies.argmin(axis=1)],
        "formation_energy": energies.min(axis=1).astype(np.float32),
    }
    picks = map(
        Pick,
        ("".join(f"{symbol}{n if n > 1 else ''}" for symbol, n in a.items()) for a in amounts),
        compositions,
        best["space_group"].tolist(),
        best["formation_energy"].tolist(),
        predict(experiment.hull_network, best).tolist(),
    )
    known = {material.composition for material in phases}
    unknown = [pick for pick in picks if pick.composition not in known]
    return PaperScreen(
        len(amounts), energies.size, sorted(unknown, key=lambda p: p.formation_energy)
    )


def hullcast_screen(references: Path) -> list[dict[str, Any]]:
    """Every candidate of `hullcast screen`, run as a user would, on a database of its own."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"HULLCAST_DATABASE_URL": f"sqlite:///{folder}/hullcast.db"}

        def hullcast(*arguments: str) -> bytes:
            command = [sys.executable, "-m", "hullcast", *arguments]
            return subprocess.run(
                command, env=environment, check=True, stdout=subprocess.PIPE
            ).stdout

        hullcast("references", "import", str(references))
        screen = hullcast("screen", *SYSTEM, "--limit", str(SCREEN_RESULTS), "--json")
    return list(json.loads(screen)["candidates"])
