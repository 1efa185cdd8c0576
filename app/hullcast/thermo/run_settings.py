"""Which of VASP's settings put an energy on another scale than the hull's."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np

from hullcast.core.errors import quote
from hullcast.thermo.vasp_inputs import hubbard_values, hull_potcars

# The Materials Project's is 520 eV. A little less moves an energy by about a meV/atom.
_LOWEST_CUTOFF = 500.0
_WIDEST_SMEARING = 0.5  # eV. VASP's own default is 0.2.
_MAGNETIC = {"Cr", "Mn", "Fe", "Co", "Ni", "Eu", "Gd"}
_D_SHELL, _DUDAREV = 2, 2
_SWITCHES = {"T": 1, "TRUE": 1, "F": 0, "FALSE": 0, "NONE": 0, "--": 0}
_OFF = (0,)
# The tags that bring in each kind of physics, with the values at which they don't.
_OTHER_PHYSICS: dict[str, dict[str, tuple[float | str, ...]]] = {
    "another functional than PBE": {
        "METAGGA": _OFF,
        "LHFCALC": _OFF,
        "GGA": (0, "PE"),
        "XC": (0, "PE"),
        **dict.fromkeys(("AGGAX", "AGGAC", "ALDAX", "ALDAC"), (1,)),
    },
    "a van der Waals correction": dict.fromkeys(("IVDW", "LVDW", "LUSE_VDW"), _OFF),
    "a machine-learned force field": dict.fromkeys(("ML_LMLFF", "ML_FF_LMLFF"), _OFF),
    "an external pressure": {"PSTRESS": _OFF},
    "a field": dict.fromkeys(("EFIELD", "EFIELD_PEAD", "BEXT"), _OFF),
    "a dipole correction": dict.fromkeys(("IDIPOL", "LMONO"), _OFF),
    "a solvent": {"LSOL": _OFF},
    "spin-orbit coupling": {"LSORBIT": _OFF},
    "noncollinear spins": dict.fromkeys(("LNONCOLLINEAR", "LSPIRAL"), _OFF),
    "constrained moments": {"I_CONSTRAINED_M": _OFF},
    "a core hole": {"ICORELEVEL": (0, 1)},
    "virtual atoms": {"VCA": (1,)},
    "a search for a transition state": dict.fromkeys(("IMAGES", "ICHAIN"), _OFF),
}


class Settings:
    """A run's tags, however they were spelt. Later sources overrule earlier ones."""

    def __init__(self, *sources: Mapping[str, Any]) -> None:
        self._tags = {
            tag.upper(): value
            for source in sources
            for tag, value in source.items()
            if value is not None
        }

    def values(self, tag: str) -> list[Any]:
        """Numbers, or words in capitals. A switch is 1 or 0, and a missing tag has no values."""
        text = " ".join(map(str, np.ravel(self._tags.get(tag, ()))))
        words = [word.upper() for word in re.split("[!#]", text)[0].split()]
        return [_SWITCHES.get(word.strip("."), _number_or(word)) for word in words]

    def get(self, tag: str, default: float) -> Any:
        return next(iter(self.values(tag)), default)

    @property
    def moves_ions(self) -> bool:
        return bool(self.get("NSW", 0) > 0 and self.get("IBRION", -1) != -1)

    @property
    def is_relaxation(self) -> bool:
        return self.moves_ions and self.get("IBRION", -1) in (1, 2, 3)


def setting_faults(
    settings: Settings, potcar_titles: Sequence[str], amounts: Mapping[str, float]
) -> Iterator[str]:
    """Each cause and its remedy, without the last full stop. `amounts` are the cell's atoms."""
    for physics, tags in _OTHER_PHYSICS.items():
        for tag, harmless in tags.items():
            if other := [value for value in settings.values(tag) if value not in harmless]:
                value = f"{other[0]:g}" if isinstance(other[0], float) else other[0]
                spelt = quote(f"{tag} = {'T' if tag.startswith(('L', 'ML_')) else value}")
                yield f"It has {physics} ({spelt}). Run it again without that tag"
                break
    if settings.get("ICHARG", 0) >= 10:
        yield "It kept its charge density fixed (ICHARG), as for bands. Use the self-consistent run"
    if settings.get("ISMEAR", 0) == -2:
        yield "It kept its occupancies fixed (ISMEAR). Run it again with ISMEAR = -5"
    elif settings.get("ISMEAR", 0) >= -1 and settings.get("SIGMA", 0) > _WIDEST_SMEARING:
        yield "Its smearing is far too wide (SIGMA). Run it again with SIGMA = 0.05"
    if settings.moves_ions and not settings.is_relaxation:
        yield (
            "It follows dynamics, phonons or a transition state (IBRION). "
            "Use a relaxation or a static run"
        )
    if (cutoff := settings.get("ENCUT", settings.get("ENMAX", np.inf))) < _LOWEST_CUTOFF:
        yield f"It has a cutoff of {cutoff:.0f} eV. Run it again with ENCUT = 520"
    yield from _spin_faults(settings, is_magnetic=bool(_MAGNETIC & {*amounts}))
    yield from _hubbard_faults(settings, potcar_titles, hubbard_values({*amounts}))
    yield from _potcar_faults(settings, potcar_titles, amounts)


def potcar_element(title: str) -> str:
    """A title is like `PAW_PBE Fe_pv 06Sep2000`. An entry may have just `PBE Fe_pv`."""
    return found[1] if (found := re.search(r"\s([A-Z][a-z]?)", title)) else ""


def _spin_faults(settings: Settings, *, is_magnetic: bool) -> Iterator[str]:
    has_spin = settings.get("ISPIN", 2) == 2 or settings.get("LNONCOLLINEAR", 0)
    if is_magnetic and not has_spin:
        yield "It has a magnetic element, but no spin. Run it again with ISPIN = 2"
    # A moment held at zero is no worse than a run without spin.
    moment = settings.get("NUPDOWN", -1)
    if has_spin and (moment > 0 or (moment == 0 and is_magnetic)):
        yield "It has a fixed total moment (NUPDOWN). Run it again without that tag"


def _hubbard_faults(
    settings: Settings, titles: Sequence[str], needed: Mapping[str, float]
) -> Iterator[str]:
    shells, us, js = (
        chain(settings.values(tag) if settings.get("LDAU", 0) else (), repeat(default))
        for tag, default in (("LDAUL", _D_SHELL), ("LDAUU", 0), ("LDAUJ", 0))
    )
    for element, shell, u, j in zip(map(potcar_element, titles), shells, us, js, strict=False):
        wanted = needed.get(element, 0)
        if wanted and shell != _D_SHELL:
            cause = "turns off U" if shell < 0 else "has U on another shell than d"
            yield f"It {cause} for {element} (LDAUL = {shell:g}). Run it again with LDAUL = 2 there"
        elif shell >= 0 and (u or j) and settings.get("LDAUTYPE", _DUDAREV) != _DUDAREV:
            yield f"It has another form of U for {element}. Run it again with LDAUTYPE = 2"
        elif shell >= 0 and round(u - j, 3) != wanted:
            yield (
                f"It has a Hubbard U, less J, of {u - j:g} eV for {element} (LDAU, LDAUU). "
                f"Run it again with {wanted:g} eV"
            )


def _potcar_faults(
    settings: Settings, titles: Sequence[str], amounts: Mapping[str, float]
) -> Iterator[str]:
    if lacking := sorted({*amounts} - {*hull_potcars()}):
        yield f"The hull has no energy for {', '.join(lacking)}. Leave this result out"
        return
    needed = {element: hull_potcars()[element] for element in amounts}
    # Later releases keep a name and change the date. Only an entry may lack the date.
    right = [[p.name, p.date][:words] for p in needed.values() for words in (1, 2)]
    wrong = [t for t in titles if "PBE" not in t.upper() or t.split()[1:3] not in right]
    if wrong or {*map(potcar_element, titles)} != {*needed}:
        used = quote(", ".join(wrong or titles) or "none that it names")
        wanted = ", ".join(f"{potcar.name} {potcar.date}" for potcar in needed.values())
        yield (
            f"Its pseudopotentials include {used}. Run it again with {wanted}, "
            "from the PBE release of POTCAR files that came before 5.2"
        )
        return
    neutral = sum(count * needed[element].valence for element, count in amounts.items())
    if abs(charge := neutral - settings.get("NELECT", neutral)) > 0.01:
        yield f"It is for a cell with a charge of {charge:+g}. Run it again without NELECT"


def _number_or(word: str) -> float | str:
    try:
        return float(word)
    except ValueError:
        return word
