"""Gibbs energies, onsets and their intervals, beside measurements and pymatgen's Gibbs entries.

python benchmarks/gibbs.py DATA
"""

import sys
import time
from fractions import Fraction
from functools import partial
from importlib.resources import files
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import pymatgen.core
from monty.serialization import loadfn
from pymatgen.core import Structure
from pymatgen.entries.computed_entries import GibbsComputedStructureEntry
from scipy.optimize import minimize
from tabulate import tabulate

import hullcast
from hullcast.core.composition import Composition
from hullcast.core.conditions import Conditions
from hullcast.io.formulas.grammar import count_atoms
from hullcast.synthesis.routes import onset
from hullcast.thermo.anchors import Anchors
from hullcast.thermo.gibbs import ANCHOR_ERROR, ERRORS, OXIDE_ERROR, ErrorModel
from hullcast.thermo.hull import Hull, combined_half_width
from hullcast.thermo.measured import TEMPERATURES
from hullcast.thermo.vibrations import gases

FILES = ("MP_stable_formula_20220807.csv", "computed-phases.json.gz", "measured-gibbs.json.gz")
CARBON, OXYGEN = 6, 8
CO2 = Composition.of({CARBON: 1, OXYGEN: 2})
AT_1000 = TEMPERATURES.tolist().index(1000)
FOLDS = 10
# Where each stops being stable, in kelvin.
TRANSITIONS = {
    "CaCO3": ("CO2", 1160),
    "CuO": ("air", 1300),
    "Co3O4": ("air", 1200),
    "Fe2O3": ("air", 1660),
}
QUATERNARIES = (
    "Li7La3Zr2O12",
    "Na3V2(PO4)3",
    "LiMnPO4",
    "Sr2FeMoO6",
    "BaZr0.8Y0.2O2.9",
    "Cu2ZnSnS4",
)


def heated(model, solids):
    """For each solid, its phase at each of the temperatures. The table is the truth here, so its
    own errors are left out."""
    phases = [solid.phase._replace(half_width=0.0) for solid in solids]
    columns = [model.heated(phases, Conditions(kelvin)) for kelvin in TEMPERATURES.tolist()]
    columns = [
        [p._replace(gibbs_half_width=0.0) if p.is_measured else p for p in column]
        for column in columns
    ]
    return dict(
        zip((phase.composition for phase in phases), zip(*columns, strict=True), strict=True)
    )


def pymatgens(data, solids):
    """In eV/atom at each temperature, on the lowest computed cell, where there is one."""
    cells = pd.read_parquet(data / "mp-structures.parquet").sort_values("energy_above_hull")
    energies = {solid.phase.composition: solid.phase.formation_energy for solid in solids}
    found = {}
    for cell in cells.drop_duplicates("formula").itertuples():
        if (composition := Composition.of(count_atoms(cell.formula))) in energies:
            structure = Structure(
                cell.lattice.reshape(3, 3), cell.atomic_numbers, cell.frac_coords.reshape(-1, 3)
            )
            found[composition] = np.array(
                [
                    GibbsComputedStructureEntry(
                        structure, energies[composition], kelvin
                    ).energy_per_atom
                    for kelvin in TEMPERATURES.tolist()
                ]
            )
    return found


def calcinations(solids):
    """Each carbonate + oxide -> ternary oxide + CO2, as atoms of each for one of the ternary."""
    compositions = [solid.phase.composition for solid in solids]
    carbonates = [
        c for c in compositions if len(c.numbers) == 3 and {CARBON, OXYGEN} < {*c.numbers}
    ]
    oxides = [c for c in compositions if len(c.numbers) == 2 and OXYGEN in c.numbers]
    for product in (s.phase.composition for s in solids if not s.is_simple):
        for carbonate in (c for c in carbonates if {*c.numbers} - {CARBON} < {*product.numbers}):
            for oxide in (
                c for c in oxides if {*c.numbers, *carbonate.numbers} == {*product.numbers, CARBON}
            ):
                members = [carbonate, oxide, CO2]
                columns = (
                    pd.DataFrame([c.fractions_by_symbol for c in (*members, product)])
                    .fillna(0)
                    .to_numpy()
                )
                atoms, missed, *_ = np.linalg.lstsq(columns[:3].T, columns[3])
                if missed.sum() < 1e-12:
                    yield {product: 1.0, **dict(zip(members, -atoms, strict=True))}


def accuracy(data, model):
    others = [solid for solid in model.solids if not solid.is_simple]
    measured = {solid.phase.composition: solid.gibbs_energies for solid in model.solids}
    phases = heated(model, model.solids)
    ours = {c: np.array([phase.energy for phase in own]) for c, own in phases.items()}
    theirs = pymatgens(data, model.solids)
    for table in (measured, ours, theirs):
        table[CO2] = gases()[CO2].gibbs_energies
    scored = [
        c for s in others if (c := s.phase.composition) in theirs and measured[c][AT_1000] < np.inf
    ]
    reactions = []
    for atoms in calcinations(model.solids):
        if all(c in theirs for c in atoms):
            onsets = [
                onset(sum(n * table[c] for c, n in atoms.items()))
                for table in (measured, theirs, ours)
            ]
            if onsets[0] and onsets[0] > TEMPERATURES[0]:
                reactions.append((atoms, [kelvin or TEMPERATURES[-1] for kelvin in onsets]))
    onsets = np.array([kelvins for _, kelvins in reactions])
    errors = [
        np.abs([table[c][AT_1000] - measured[c][AT_1000] for c in scored])
        for table in (theirs, ours)
    ]
    rows = [
        [
            f"Gibbs energy of {len(scored)} at 1000 K: MAE; median",
            *(f"{e.mean():.3f}; {np.median(e):.3f}" for e in errors),
        ],
        [
            f"Onset of {len(onsets)} carbonates with oxides: MAE",
            *(f"{e:.0f} K" for e in np.abs(onsets[:, 1:] - onsets[:, :1]).mean(axis=0)),
        ],
    ]
    print(tabulate(rows, ["On compounds that are no anchors", "pymatgen", "hullcast"], "github"))
    held = []
    for atoms, (true, *_) in reactions:
        terms = [
            [(phases[c][t], n) for c, n in atoms.items() if c != CO2]
            for t in range(len(TEMPERATURES))
        ]
        energies, widths = (
            sum(n * ours[c] for c, n in atoms.items()),
            np.array(list(map(combined_half_width, terms))),
        )
        held.append(
            (onset(energies - widths) or np.inf) <= true <= (onset(energies + widths) or np.inf)
        )
    print(f"The onsets' intervals hold {np.mean(held):.0%}.\n")


def unseen_errors(model):
    """Of the compounds that are no anchors, and of the anchors, a tenth at a time left out."""
    simple = model.anchors.solids
    parts = [(model.anchors, [solid for solid in model.solids if not solid.is_simple])]
    for fold in range(FOLDS):
        parts.append(
            (
                Anchors([s for row, s in enumerate(simple) if row % FOLDS != fold]),
                simple[fold::FOLDS],
            )
        )
    errors, shares = [], []
    for anchors, solids in parts:
        corrections, unanchored = anchors.corrections([solid.phase.composition for solid in solids])
        # An anchor's own melting is no error of the solid's.
        true = [
            s.correction + s.departure * (not s.is_simple) + 0 * s.gibbs_energies for s in solids
        ]
        errors.append(np.abs(corrections - true))
        shares.append(unanchored)
    return np.vstack(errors), np.concatenate(shares)[:, None], len(parts[0][1])


def pinball(errors, half_widths):
    return np.nanmean(np.maximum(0.9 * (errors - half_widths), 0.1 * (half_widths - errors)))


def fitted(errors, shares):
    def loss(values):
        return pinball(errors, ErrorModel(*np.abs(values)).half_widths(shares, TEMPERATURES))

    return ErrorModel(*np.abs(minimize(loss, ERRORS, method="Nelder-Mead").x).round(3).tolist())


def coverage(errors, half_widths):
    return f"{(errors <= half_widths)[np.isfinite(errors)].mean():.0%}"


def intervals(model):
    errors, shares, others = unseen_errors(model)
    print(f"Fitted: {fitted(errors, shares)}\nIn use: {ERRORS}")
    widths, folds = np.zeros_like(errors), np.arange(len(errors)) % 5
    for fold in range(5):
        own = fitted(errors[folds != fold], shares[folds != fold])
        widths[folds == fold] = own.half_widths(shares[folds == fold], TEMPERATURES)
    is_other = np.arange(len(errors)) < others
    groups = {
        "No anchors": is_other,
        "Anchors, left out": ~is_other,
        "Over 5% unanchored": shares[:, 0] > 0.05,
    }
    ranges = {
        "300 to 800 K": slice(6),
        "900 to 1400 K": slice(6, 12),
        "1500 to 2000 K": slice(12, None),
    }
    rows = [
        [
            name,
            own.sum(),
            *(coverage(errors[own, part], widths[own, part]) for part in ranges.values()),
        ]
        for name, own in groups.items()
    ]
    print(tabulate(rows, ["Held by cross-validated intervals", "Compounds", *ranges], "github"))


def anchors(model):
    """Their enthalpies at 300 K, beside those of the other tables that come with pymatgen."""
    rows = loadfn(files("pymatgen.analysis.compatibility") / "exp_compounds.json.gz")
    ours = {solid.phase.composition: solid.gibbs_energies for solid in model.anchors.solids}
    gaps = {True: [], False: []}
    for row in rows:
        unit = pymatgen.core.Composition(row["formula"])
        amounts = {element.Z: Fraction(str(amount)) for element, amount in unit.items()}
        if (own := ours.get(Composition.of(amounts))) is not None:
            enthalpy = own[0] - 3 * (own[1] - own[0])
            gaps[OXYGEN in amounts].append(abs(enthalpy - row["exp energy"] / unit.num_atoms))
    for is_oxide, name, used in ((True, "oxides", OXIDE_ERROR), (False, "others", ANCHOR_ERROR)):
        within = np.nanquantile(gaps[is_oxide], 0.9)
        print(f"Of {len(gaps[is_oxide])} {name}, 90% agree to {within:.3f}. In use: {used}.")


def distances(model):
    """The errors of hull distances among measured solids, which give the errors' correlation."""
    phases = heated(model, model.solids)
    measured = {solid.phase.composition: solid.gibbs_energies for solid in model.solids}
    errors, sums = [], []
    for column in range(len(TEMPERATURES)):
        known = {c: own[column] for c, own in phases.items() if np.isfinite(measured[c][column])}
        targets = [
            s.phase.composition for s in model.solids if not s.is_simple and s.phase[0] in known
        ]
        for target, point in zip(
            targets, Hull(known.values()).at(targets, hide_own=True), strict=True
        ):
            terms = [
                (known[target], -1.0),
                *(pair for pair in point.products if pair[0][0] in known),
            ]
            errors.append(
                abs(sum(n * (p.energy - measured[p.composition][column]) for p, n in terms))
            )
            sums.append(terms)
    errors = np.array(errors)

    def widths(*correlation):
        return np.array([combined_half_width(terms, *correlation) for terms in sums])

    best = min(np.arange(0, 1, 0.05), key=lambda correlation: pinball(errors, widths(correlation)))
    print(f"\nThe best correlation is {best:.2f}. With the one in use, the intervals of")
    print(f"{len(errors):,} hull distances hold {coverage(errors, widths())}.\n")


def transitions(predictor):
    rows = []
    for formula, (atmosphere, measured) in TRANSITIONS.items():
        found = predictor.synthesis(formula, temperature=1000, atmosphere=atmosphere)
        low, high = found.stable_range_intervals[1]
        rows.append(
            [
                formula,
                atmosphere,
                f"{found.stable_range[1]:.0f} ({low:.0f} to {high:.0f})",
                measured,
            ]
        )
    print(tabulate(rows, ["Compound", "In", "Stable up to, K", "Measured"], "github"))


def seconds(call, *arguments, **options):
    start = time.process_time()
    call(*arguments, **options)
    return time.process_time() - start


def speed(data, predictor):
    formulas = pd.read_parquet(data / "wbm.parquet").formula.drop_duplicates().tolist()
    answers = predictor.predict_ehull_batch(formulas, temperature=1000, progress=False)
    formulas = [answer.formula for answer in answers if isinstance(answer, hullcast.Stability)]
    cases = {
        "closed": lambda row: {"temperature": 1000},
        "air": lambda row: {"temperature": 1000, "atmosphere": "air"},
        "air, each at a new temperature": lambda row: {
            "temperature": 500 + row,
            "atmosphere": "air",
        },
    }
    rows = []
    for name, options in cases.items():
        pairs = [
            (
                seconds(predictor.predict_ehull, f),
                seconds(predictor.predict_ehull, f, **options(row)),
            )
            for row, f in enumerate(formulas[:500])
        ]
        cold, hot = map(median, zip(*pairs, strict=True))
        rows.append([f"One formula, {name}", 1e3 * cold, 1e3 * hot, hot / cold])
    batch = partial(seconds, predictor.predict_ehull_batch, formulas, progress=False, cores=1)
    for name in ("closed", "air"):
        # A mean, since the garbage collector runs in only some of the rounds.
        rounds = [(batch(), batch(**cases[name](0))) for _ in range(8)]
        cold, hot = np.mean(rounds, axis=0) / len(formulas)
        rows.append([f"In a batch, {name}", 1e3 * cold, 1e3 * hot, hot / cold])
    print(
        "\n"
        + tabulate(
            rows, ["Work", "ms at 0 K", "At a temperature", "Ratio"], "github", floatfmt=".2f"
        )
    )
    print(
        "Seconds for routes:", {f: round(seconds(predictor.synthesis, f), 2) for f in QUATERNARIES}
    )


def main() -> None:
    data = Path(sys.argv[1])
    predictor = hullcast.Predictor(references=[data / name for name in FILES])
    _ = predictor.references.hull
    print(f"The Gibbs model takes {seconds(lambda: predictor.references.gibbs):.2f} s, once.\n")
    model = predictor.references.gibbs
    accuracy(data, model)
    intervals(model)
    anchors(model)
    distances(model)
    transitions(predictor)
    speed(data, predictor)


if __name__ == "__main__":
    main()
