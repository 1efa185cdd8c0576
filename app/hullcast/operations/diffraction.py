"""The X-ray powder pattern of a structure that is given, or that a search finds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import permutations
from math import pi, radians, sin
from typing import Annotated

from pydantic import Field
from pymatgen.core import Structure

from hullcast.core.errors import InputError, Notice, check_limit, quote
from hullcast.core.quiet import quietly
from hullcast.discovery.structures import predict_structures
from hullcast.io.formulas.grammar import count_atoms
from hullcast.io.items import Item, read_material
from hullcast.io.objects import MaterialLike
from hullcast.io.requests import MaterialRequest, StructuresRequest, request_from
from hullcast.io.spreadsheet import FlatRow, Tabular
from hullcast.operations.context import Context, one_item
from hullcast.operations.declaration import Report, operation
from hullcast.operations.examples import ROCK_SALT_CIF
from hullcast.plotting.diffraction import draw_peaks
from hullcast.plotting.figures import ImageFormat
from hullcast.prediction.results import RelaxedStructure, Result
from hullcast.prediction.tasks import RelaxationTask
from hullcast.thermo.stability import UNFAVOURABLE

_MOST_REFLECTIONS = 200_000  # which take a few seconds
# As a share of the scattering straight ahead. Rounding leaves a forbidden reflection less.
_EXTINCT = 1e-10
# In Å. More would average away the slight distortions that split peaks.
_SYMPREC = 0.002
_ORDERED = Notice(
    code="partial_occupancy",
    message="A formula is searched as an ordered crystal. A solid solution lacks that ordering's "
    "extra peaks, so for one, give a CIF with its occupancies.",
)
# These are about a verdict, which a pattern doesn't have.
_OF_VERDICTS = ("differs_from_dft", "chance_disagrees", "no_references", "reference_gap")
_CAVEATS = {
    "above_hull": ", in a cell that may well not be the real one",
    "dft_cell": ", in PBE's cell, which is usually too large",
}
_AS_GIVEN = Notice(
    code="partial_occupancy",
    message="Its sites are not all fully occupied, so the pattern is of the cell as it was given.",
)


class DiffractionRequest(MaterialRequest):
    """A structure or a formula, and the radiation."""

    wavelength: str | float = Field(
        "CuKa",
        description="0.1 to 10 Å, or a tube's line, such as MoKa1. CuKa is the mean, 1.5418 Å",
    )
    max_two_theta: Annotated[float, Field(gt=0, lt=180)] = Field(
        90.0, description="Where the pattern ends, in degrees"
    )


class Peak(Result):
    two_theta: float = Field(description="In degrees")
    intensity: float = Field(description="Integrated, with the strongest peak at 100")
    d_spacing: float = Field(description="In Å")
    hkl: list[list[int]] = Field(description="The Miller indices of each family of planes in it")


class Pattern(Result, Tabular):
    """A powder pattern, without thermal motion, preferred orientation or the peaks' widths."""

    formula: str
    wavelength: float = Field(description="In Å")
    space_group: int
    space_group_symbol: str = Field(description="In the setting that `hkl` is for")
    lengths: list[float] = Field(description="Of the conventional cell that `hkl` is for, in Å")
    angles: list[float] = Field(description="Of the same cell, in degrees")
    peaks: list[Peak]
    structure: RelaxedStructure | None = Field(description="Null for a cell as it was given")
    warnings: list[Notice]

    @property
    def file_name(self) -> str:
        return f"{self.formula}-diffraction"

    def flat_rows(self) -> tuple[list[FlatRow], list[str]]:
        return [dict(peak) | {"hkl": _indices(peak)} for peak in self.peaks], list(
            Peak.model_fields
        )


def _indices(peak: Peak) -> str:
    return " ".join(f"({' '.join(map(str, family))})" for family in peak.hkl)


def _report(found: Pattern) -> Report:
    rows = [
        {"2θ": f"{p.two_theta:.3f}", "intensity": f"{p.intensity:.2f}", "d": f"{p.d_spacing:.4f}"}
        | {"hkl": _indices(p)}
        for p in found.peaks
    ]
    cell = ", ".join(f"{length:.3f}" for length in found.lengths)
    subject = f"{found.formula} in {found.space_group_symbol}, with axes of {cell} Å"
    return Report(rows, f"{subject}, at a wavelength of {found.wavelength:g} Å.")


def _draw(found: Pattern, image_format: ImageFormat) -> bytes:
    peaks = [(peak.two_theta, peak.intensity, peak.hkl[0]) for peak in found.peaks]
    codes = {notice.code for notice in found.warnings}
    caveat = next((text for code, text in _CAVEATS.items() if code in codes), "")
    return draw_peaks(peaks, found.formula, found.wavelength, caveat, image_format)


@operation(
    "/diffraction",
    DiffractionRequest,
    lane="searches",
    tag="relax",
    examples={
        "Rock salt, as it is given": {"cif": ROCK_SALT_CIF, "relax": False},
        "The structure that a search finds": {"formula": "KScS2", "wavelength": "MoKa"},
    },
    materials=("material",),
    draw=_draw,
    command="diffraction",
    report=_report,
)
def diffraction(
    context: Context,
    material: MaterialLike,
    *,
    wavelength: str | float = "CuKa",
    max_two_theta: float = 90.0,
    space_group: int | str | None = None,
    model: str | None = None,
    relax: bool | None = None,
    follow_soft_modes: bool | None = None,
) -> Pattern:
    """Compute an X-ray powder pattern.

    A structure is relaxed first, unless `relax` is false, and a formula stands for the best
    structure that a search finds. Relaxed cells are PBE's, which are a little large.

    >>> import hullcast
    >>> from ase.build import bulk
    >>> first = hullcast.diffraction(bulk("Si", a=5.431), relax=False).peaks[0]
    >>> round(first.two_theta, 2), first.hkl
    (28.47, [[1, 1, 1]])
    """
    request = request_from(DiffractionRequest, locals())
    length, item = _in_angstroms(request.wavelength), one_item(material, MaterialRequest, locals())
    from pymatgen.symmetry.analyzer import SpacegroupAnalyzer  # slow to import

    formula, cell, relaxed, notices = _cell_of(context, item)
    with quietly():
        symmetry = SpacegroupAnalyzer(cell, _SYMPREC, angle_tolerance=-1)
        cell, symbol = symmetry.get_refined_structure(), symmetry.get_space_group_symbol()
    return Pattern(
        formula=formula,
        wavelength=length,
        space_group=symmetry.get_space_group_number(),
        space_group_symbol=symbol,
        lengths=[round(value, 5) for value in cell.lattice.abc],
        angles=[round(value, 4) for value in cell.lattice.angles],
        peaks=_peaks(cell, length, request.max_two_theta, symbol.startswith("R")),
        structure=relaxed,
        warnings=notices,
    )


def _peaks(
    cell: Structure, wavelength: float, max_two_theta: float, is_rhombohedral: bool
) -> list[Peak]:
    from pymatgen.analysis.diffraction.xrd import ATOMIC_SCATTERING_PARAMS, XRDCalculator

    if lacking := sorted({*cell.symbol_set} - {*ATOMIC_SCATTERING_PARAMS}):
        raise InputError(
            "unsupported_element", f"There are no scattering factors for {lacking[0]}."
        )
    reach = 2 * sin(radians(max_two_theta / 2)) / wavelength
    reflections, remedy = (
        round(4 / 3 * pi * reach**3 * cell.volume),
        "Lower max_two_theta, and check that the wavelength is in Å.",
    )
    check_limit(reflections, _MOST_REFLECTIONS, "The pattern", "reflections", remedy)
    with suppress(ValueError):  # which pymatgen raises where no reflection lies in the range
        found = XRDCalculator(wavelength).get_pattern(cell, False, (0, max_two_theta))
        if (strongest := max(found.y)) > _EXTINCT * cell.composition.total_electrons**2:
            return [
                Peak(
                    two_theta=round(found.x[row], 5),
                    intensity=round(100 * found.y[row] / strongest, 4),
                    d_spacing=round(found.d_hkls[row], 6),
                    hkl=[_as_on_a_card(family["hkl"], is_rhombohedral) for family in families],
                )
                for row, families in enumerate(found.hkls)
            ]
    raise InputError("invalid_request", "No peak lies so low. Raise max_two_theta.")


def _as_on_a_card(indices: Sequence[int], is_rhombohedral: bool) -> list[int]:
    """A hexagonal cell's four indices become the three that are positive and not forbidden."""
    *plane, last = indices
    if len(plane) == 2:
        return [*plane, last]
    pairs = ((sign * h, sign * k) for h, k, _ in permutations(plane) for sign in (1, -1))
    ordered = sorted((pair for pair in pairs if min(pair) >= 0), reverse=True)
    allowed = (p for p in ordered if not is_rhombohedral or (p[1] - p[0] + abs(last)) % 3 == 0)
    return [*next(allowed, ordered[0]), abs(last)]


def _in_angstroms(wavelength: str | float) -> float:
    from pymatgen.analysis.diffraction.xrd import WAVELENGTHS

    lines = {name.lower(): length for name, length in WAVELENGTHS.items()}
    name = "".join(str(wavelength).lower().split()).replace("α", "a").replace("β", "b")
    name = re.sub(r"å$|(?<=[a-z])-", "", name)
    name = next(
        (line for line in (name + "ka", name + "1") if line in lines and name not in lines), name
    )
    with suppress(ValueError):
        if 0.1 <= (length := float(lines.get(name, name))) <= 10:
            return length
    detail = f"A wavelength is 0.1 to 10 Å, or one of {', '.join(WAVELENGTHS)}."
    raise InputError("invalid_request", f"{quote(wavelength)} can't be used. {detail}")


def _cell_of(
    context: Context, item: Item
) -> tuple[str, Structure, RelaxedStructure | None, list[Notice]]:
    """The formula, the cell that diffracts, any relaxation that gave it, and the warnings."""
    if not isinstance(request := item.request, MaterialRequest):
        raise request
    if item.structure is None:
        relaxed, notices = _found(context, request)
    else:
        reading = read_material(request, item.structure)
        # One relaxed ordering would show peaks that the disordered crystal lacks.
        if reading.material.crystal is None or request.relax is False:
            notices = [_AS_GIVEN] * (reading.material.crystal is None)
            sites = item.structure.read()
            shares = zip(sites.atoms.numbers.tolist(), sites.occupancies.clip(max=1), strict=True)
            cell = Structure(
                sites.atoms.lattice, [{z: share} for z, share in shares], sites.atoms.frac_coords
            )
            return reading.material.composition.formula, cell, None, notices
        relaxed, notices = context.answer(RelaxationTask, item), []
    change = relaxed.relaxation.volume_change
    message = (
        "The cell is as PBE would relax it. That is usually 1 or 2% too long, so measured peaks "
        "lie at slightly higher angles, and across layers it can be 15%."
    )
    if item.structure:
        message += f" Its volume changed by {change:+z.0%}. To keep your cell, set relax to false."
    notices += [Notice(code="dft_cell", message=message)] * bool(change or not item.structure)
    notices += (notice for notice in relaxed.warnings if notice.code not in _OF_VERDICTS)
    return relaxed.formula, relaxed.to_pymatgen(), relaxed, notices


def _found(context: Context, request: MaterialRequest) -> tuple[RelaxedStructure, list[Notice]]:
    """The first of the formula's structures."""
    if request.relax is False or request.point_group or request.crystal_system:
        detail = "A formula's structure is searched for, and only a space_group can narrow that."
        raise InputError("invalid_request", detail)
    asked = request_from(StructuresRequest, dict(request), limit=1)
    found = predict_structures(context.models, context.hull_references(), asked)
    if not found.structures:
        raise InputError("invalid_request", "A search found no structure for it. Give one.")
    best, notices = found.structures[0], [*found.warnings]
    if best.verdict in UNFAVOURABLE:
        message = (
            f"The best structure that was found lies {best.hull_distance:.2f} eV/atom above the "
            "hull, so it may well not be the real one."
        )
        notices.insert(0, Notice(code="above_hull", message=message))
    is_mixed = any(amount % 1 for amount in count_atoms(found.formula).values())
    return best, notices + [_ORDERED] * is_mixed
