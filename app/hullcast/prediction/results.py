"""What hullcast answers. Energies are in eV/atom."""

import json
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from hullcast.core.composition import Composition
from hullcast.core.conditions import Conditions
from hullcast.core.errors import ErrorCode, InputError, Notice
from hullcast.core.material import Crystal
from hullcast.io.formulas.grammar import count_atoms
from hullcast.io.items import Source
from hullcast.io.spreadsheet import Tabular, headings_of
from hullcast.io.structures.poscar import list_poscar
from hullcast.io.structures.sites import in_reduced_cell
from hullcast.io.structures.writers import as_in_poscar, write_poscar
from hullcast.models.cards import Basis, Card
from hullcast.models.flags import EFFECTS, Effect
from hullcast.thermo.hull import EnergySource, HullPoint, Phase
from hullcast.thermo.stability import HullMethod, Verdict

if TYPE_CHECKING:
    from ase import Atoms
    from pandas import DataFrame
    from pymatgen.core import Structure

Interval = tuple[float, float]
TableRow = dict[Any, object]
ResultT = TypeVar("ResultT", bound="Result")

# What a withheld chance counts as in a ranking, which puts it after all others.
WITHHELD = -1.0

_STATUSES = {
    "too_large": 413,
    "request_timeout": 408,
    "forbidden": 403,
    "no_such_job": 404,
    "job_unfinished": 409,
}
_UNUSABLE_INPUT = 422
# Where a fresh result keeps its crystal. That is no field, so it is never compared or stored.
_KEPT_CRYSTAL = "_crystal"
# Where a table has these columns, a result's own values say the same or more.
_ECHOED_COLUMNS = ("formula", "space_group")


def unless_null(description: str, **options: Any) -> Any:
    """A field that is left out of the JSON where it is null."""
    return Field(None, description=description, exclude_if=lambda value: value is None, **options)


class Result(BaseModel):
    model_config = ConfigDict(frozen=True)

    def to_json(self, *, with_columns: bool = False) -> str:
        """As the service answers. `with_columns` adds the cells of any table that was given."""
        return self.model_dump_json()

    def recast(self, kind: type[ResultT], **changes: Any) -> ResultT:
        """As another kind of result, with the fields that both kinds have and these changes."""
        own, names = vars(self), kind.model_fields
        result = kind(**{name: own[name] for name in own if name in names} | changes)
        if _KEPT_CRYSTAL in own:
            vars(result)[_KEPT_CRYSTAL] = own[_KEPT_CRYSTAL]
        return result

    def _pick(self, *names: str) -> TableRow:
        return {name: getattr(self, name) for name in names}


class RowResult(Result):
    """The result for one item, which makes one row of a table."""

    source: Source | None = unless_null("The file, and the block or row in it, of the input")
    # The caller's own values by heading, where the item was a row of a table.
    columns: Mapping[Any, object] = Field(default={}, exclude=True, repr=False)

    def to_json(self, *, with_columns: bool = False) -> str:
        """By default without the `columns`, since the `source` has the row's number."""
        text = self.model_dump_json()
        if not (with_columns and self.columns):
            return text
        columns = {str(name): str(cell) for name, cell in self.columns.items()}
        return f'{text[:-1]},"columns":{json.dumps(columns)}}}'

    @property
    def cell(self) -> "RelaxedStructure | None":
        """The relaxed structure that this result has for DFT, if any."""
        return None

    def table_row(self) -> TableRow:
        """Its values by column heading, without the caller's own columns."""
        return self.source.model_dump() if self.source else {}

    def to_dataframe(self) -> "DataFrame":
        return Results([self]).to_dataframe()


RowT = TypeVar("RowT", bound=RowResult)


class Results(list[RowT], Tabular):
    """A list of results that turns into a table.

    `passed_over` names the files in folders and archives that held no structure and no table.
    """

    def __init__(
        self,
        results: Iterable[RowT] = (),
        index: Sequence[Hashable] | None = None,
        passed_over: Sequence[str] = (),
        name: str = "results",
    ) -> None:
        super().__init__(results)
        self.passed_over, self._name = passed_over, name
        self._index, self._indexed = index, [] if index is None else list(self)

    @property
    def file_name(self) -> str:
        return self._name

    def to_dataframe(self) -> "DataFrame":
        """A flat row for each result, with the index and columns of any table that was passed."""
        table = super().to_dataframe()
        # Once the list is sorted or cut, the index no longer fits its rows.
        is_unchanged = self and list(map(id, self)) == list(map(id, self._indexed))
        return table.set_axis(self._index) if is_unchanged else table

    def to_json(self, *, with_columns: bool = False, **more: object) -> str:
        """As the /batch routes answer."""
        more |= {"passed_over": self.passed_over} if self.passed_over else {}
        rows = ",\n".join(row.to_json(with_columns=with_columns) for row in self)
        rest = "".join(f',"{name}":{json.dumps(value)}' for name, value in more.items())
        return f'{{"results":[{rows}]{rest}}}'

    def flat_rows(self) -> tuple[list[TableRow], list[Any]]:
        """Each result's row of the table, and the headings of them all.

        The caller's columns come first. One that is named like ours gets the prefix `input_`.
        """
        ours = [result.table_row() for result in self]
        taken = {name for cells in ours for name in cells}
        theirs = {name: None for result in self for name in result.columns}
        renamed = {}
        for name in (taken & theirs.keys()).difference(_ECHOED_COLUMNS):
            renamed[name] = f"input_{name}"
            while renamed[name] in theirs:
                renamed[name] = f"input_{renamed[name]}"
        rows = [
            {renamed.get(name, name): cell for name, cell in result.columns.items()} | cells
            for result, cells in zip(self, ours, strict=True)
        ]
        headings = [*(renamed.get(name, name) for name in theirs), *headings_of(ours)]
        return rows, list(dict.fromkeys(headings))


class Version(Result):
    name: str
    version: str = Field(description="The start of a checksum, which changes with the contents")

    @classmethod
    def of(cls, card: Card) -> Self:
        return cls(name=card.name, version=card.version)

    @classmethod
    def of_sets(cls, versions: Mapping[str, str]) -> list[Self]:
        return [cls(name=name, version=version) for name, version in versions.items()]


class StatedConditions(Result):
    """The temperature and the atmosphere that an answer is for."""

    temperature: float = Field(description="In K")
    atmosphere: str | dict[str, float] | None = Field(
        description="Its name, or its gases' pressures in bar. Null is a closed vessel"
    )
    pressures: dict[str, float] = Field(description="In bar, the gases that come and go freely")

    @classmethod
    @lru_cache(maxsize=64)
    def of(cls, conditions: Conditions | None) -> Self | None:
        if conditions is None:
            return None
        temperature, name, supplied = conditions
        atmosphere = dict(supplied) if name == "given" else name
        return cls(temperature=temperature, atmosphere=atmosphere, pressures=dict(supplied))

    @property
    def plain(self) -> Conditions:
        name = "given" if isinstance(self.atmosphere, dict) else self.atmosphere
        return Conditions(self.temperature, name, tuple(self.pressures.items()))

    def columns(self) -> TableRow:
        gases = ",".join(f"{gas}={bar:g}" for gas, bar in self.pressures.items())
        name = gases if isinstance(self.atmosphere, dict) else self.atmosphere
        return {"temperature": self.temperature, "atmosphere": name or "closed"}


def conditions_field() -> Any:
    return unless_null("The temperature and the atmosphere. Left out at 0 K")


class Relaxation(Result):
    """How the cell got from the one that was given to the one that the answer is for."""

    converged: bool = Field(description="Whether the forces and stress fell within tolerance")
    steps: int = Field(description="How many steps the optimiser took")
    energy_change: float = Field(description="The relaxed energy less the given cell's, in eV/atom")
    volume_change: float = Field(description="The relative change in volume: -0.11 is 11% less")
    space_group: int | None = Field(description="The relaxed cell's space group number")
    space_group_symbol: str | None
    soft_mode_gain: float | None = unless_null(
        "How far following soft modes lowered the energy, in eV/atom. 0 means that no mode which "
        "was tried gained over 0.005, and not that none was soft"
    )


class ReferenceEntry(Result):
    """The lowest phase that the reference sets hold at a composition."""

    formula: str
    formation_energy_per_atom: float = Field(description="DFT's value, in eV/atom")
    energy_above_hull: float = Field(description="In eV/atom above the references' hull")
    is_stable: bool = Field(description="Whether it lies on the references' hull")
    set: str = Field(description="The name of the reference set that holds it")


class ComputedPhase(Result):
    """One of the Materials Project's phases."""

    space_group: int
    energy_above_hull: float | None = Field(
        description="In eV/atom above the Materials Project's own hull. Null where it has none"
    )
    formation_energy_per_atom: float | None = Field(
        description="In eV/atom: the energy above the hull, plus the energy of the public table's "
        "hull there. Null without that table, or where its hull is in doubt"
    )


class Prediction(RowResult):
    formula: str = Field(description="As it was written. A structure's formula is reduced")
    composition: dict[str, float] = Field(description="Each element's atomic fraction")
    space_group: int | None = Field(description="The number that was given, or the given cell's")
    basis: Basis = Field(description="The most detailed part of the input that the answer rests on")
    formation_energy_per_atom: float = Field(
        description="In eV/atom, on the Materials Project's GGA/GGA+U scale with MP2020 corrections"
    )
    formation_energy_interval: Interval | None = Field(
        description="In eV/atom. It holds DFT's value 90% of the time. Null unless predicted"
    )
    model: Version | None = Field(description="The model that predicted the energy, if one did")
    warnings: list[Notice]
    relaxation: Relaxation | None = unless_null("How the cell changed, where it was relaxed")
    dft_formation_energy_per_atom: float | None = Field(
        default=None,
        description="DFT's lowest value for this formula and symmetry, in eV/atom. Null where none "
        "is loaded",
    )
    reference: ReferenceEntry | None = Field(
        default=None,
        description="The reference sets' entry for this composition. Null doesn't mean that the "
        "compound is new",
    )
    computed: list[ComputedPhase] | None = Field(
        default=None,
        description="The Materials Project's phases of the composition, lowest first. Null until "
        "their list is fetched",
    )
    is_computed: bool | None = Field(
        default=None,
        description="Whether DFT has computed this formula, in the symmetry that it was given or "
        "relaxed to. Null where that can't be told",
    )

    def table_row(self) -> TableRow:
        last = {
            **self._pick("dft_formation_energy_per_atom", "is_computed"),
            "computed_phases": None if self.computed is None else len(self.computed),
            "warning_codes": " ".join(notice.code for notice in self.warnings),
            "warnings": " ".join(notice.message for notice in self.warnings),
        }
        fields = self.relaxation.model_dump() if self.relaxation else {}
        relaxation = {f"relaxation_{name}": value for name, value in fields.items()}
        return super().table_row() | self._values() | relaxation | last

    def _values(self) -> TableRow:
        low, high = self.formation_energy_interval or (None, None)
        return {
            **self._pick("formula", "space_group", "basis", "formation_energy_per_atom"),
            "formation_energy_low": low,
            "formation_energy_high": high,
            "model": self.model.name if self.model else None,
        }


class FormationEnergy(Prediction):
    formation_energy_interval: Interval = Field(
        description="In eV/atom. It holds DFT's value 90% of the time"
    )
    model: Version

    def _values(self) -> TableRow:
        # If the table is sent back, this keeps the energy from passing for DFT's.
        return super()._values() | {"energy_source": "predicted"}


class Product(Result):
    """One phase of the mixture that lies on the hull at some composition."""

    formula: str
    fraction: float = Field(description="The share of the mixture's atoms that are in this phase")
    formation_energy_per_atom: float = Field(description="In eV/atom")
    estimated: bool = Field(default=False, description="True if its energy is not DFT's own")
    gibbs_energy_per_atom: float | None = unless_null("Of formation in eV/atom, at a temperature")

    @classmethod
    def all_of(cls, point: HullPoint) -> list[Self]:
        """The phases at a point of the hull, the largest share first. No gas that was taken up."""
        made = [(phase, share) for phase, share in point.products if share > 0]
        atoms = sum(share for _, share in made)
        return [
            cls(
                formula=phase.composition.as_written,
                fraction=round(share / atoms, 9),
                formation_energy_per_atom=round(phase.formation_energy, 9),
                estimated=phase.is_estimated,
                gibbs_energy_per_atom=phase.gibbs_energy and round(phase.gibbs_energy, 9),
            )
            for phase, share in sorted(made, key=lambda product: -round(product[1], 9))
        ]


def in_words(products: Sequence[Product] | None) -> str:
    return " + ".join(f"{product.fraction:.3f} {product.formula}" for product in products or ())


class Stability(Prediction):
    """A material's distance to the convex hull, and whether it is likely to be stable."""

    verdict: Verdict = Field(
        description="`stable`, `nearly_stable` (within 0.025 eV/atom) or `unstable` where nothing "
        "is predicted, and otherwise `likely_stable`, `uncertain` or `likely_unstable`. A warning "
        "says why one is `withheld`"
    )
    energy_source: EnergySource = Field(
        description="Whether the energy is a model's, the caller's, a reference set's, or from the "
        "list of computed phases"
    )
    energy_above_hull: float = Field(description="The hull distance in eV/atom, or 0 if negative")
    hull_distance: float = Field(description="In eV/atom above the hull, and negative below it")
    hull_distance_interval: Interval | None = Field(
        description="The hull distance's 90% interval in eV/atom. Null unless predicted, or at a "
        "temperature"
    )
    hull_method: HullMethod = Field(
        description="`convex-hull` is built from DFT's phases, and `learned` is a model's estimate"
    )
    hull_model: Version | None = Field(description="The model that estimated a learned hull")
    probability_stable: float | None = Field(
        description="The chance that DFT puts it within 0.025 eV/atom of the hull, or below it. "
        "Null where the verdict is withheld"
    )
    decomposition: list[Product] | None = Field(
        description="The phases on the hull at this composition. Null where those aren't known"
    )
    reference_sets: list[Version] = Field(description="The sets of phases that make up the hull")
    stability_margin: float | None = Field(
        default=None,
        description="In eV/atom, how far a compound that DFT or a given energy shows to be stable "
        "lies below the hull of all other compositions",
    )
    predicted_formation_energy_per_atom: float | None = unless_null(
        "The model's energy in eV/atom, where the caller gave one of their own"
    )
    entropy_temperature: float | None = unless_null(
        "For a disordered structure: the temperature in K at which ideal mixing entropy would "
        "bring it down to the hull"
    )
    conditions: StatedConditions | None = conditions_field()
    gibbs_energy_per_atom: float | None = unless_null(
        "At a temperature: the Gibbs energy of formation in eV/atom, from the elements at 1 bar"
    )
    gibbs_energy_interval: Interval | None = unless_null("Its 90% interval in eV/atom")
    structure: "PredictedStructure | None" = unless_null(
        "The best structure that a search found. The answer is for it where `basis` is `structure`"
    )

    @property
    def cell(self) -> "RelaxedStructure | None":
        return self.structure

    @property
    def phase(self) -> Phase:
        """As it would compete on a hull."""
        composition = Composition.of(count_atoms(self.formula), self.formula)
        energy, bounds = self.formation_energy_per_atom, self.formation_energy_interval
        half_width = energy - bounds[0] if bounds else 0.0
        return Phase(
            composition, energy, self.energy_source, half_width, self.gibbs_energy_per_atom
        )

    @property
    def is_usable(self) -> bool:
        """Whether its energy may stand for a bulk crystal's, on a hull or in a count."""
        is_ruled_out = any(EFFECTS.get(n.code) is Effect.RULES_OUT for n in self.warnings)
        return self.verdict != "withheld" and not is_ruled_out

    @property
    def rank(self) -> tuple[float, ...]:
        """A key for `sorted`, which puts the most promising first and the withheld last."""
        return -sortable_chance(self.probability_stable), self.hull_distance

    def _values(self) -> TableRow:
        low, high = self.hull_distance_interval or (None, None)
        optional = (
            "predicted_formation_energy_per_atom",
            "entropy_temperature",
            "gibbs_energy_per_atom",
        )
        return super()._values() | {
            **(self.conditions.columns() if self.conditions else {}),
            **self._pick("verdict", "energy_source", "energy_above_hull", "hull_distance"),
            "hull_distance_low": low,
            "hull_distance_high": high,
            **self._pick("hull_method", "probability_stable"),
            "decomposition": in_words(self.decomposition),
            "in_references": self.reference is not None,
            "stability_margin": self.stability_margin,
            **{name: value for name in optional if (value := getattr(self, name)) is not None},
            **(self.structure.found_values() if self.structure else {}),
        }

    def table_row(self) -> TableRow:
        """A table that is sent back is read by its CIF, so only the answer's own cell has one."""
        cell = self.cell if self.relaxation else None
        return super().table_row() | ({"cif": cell.cif} if cell else {})


class RelaxedStructure(Stability):
    """A relaxed cell, with its stability."""

    relaxation: Relaxation
    cif: str = Field(description="The relaxed cell, as the text of a CIF", repr=False)
    poscar: str = Field(description="The same cell, for VASP", repr=False)
    orderings: "list[RelaxedStructure] | None" = unless_null(
        "For a disordered structure: its relaxed random orderings, lowest first. The `cif` and "
        "`poscar` are the first one's, and the energy is the mean of all",
        repr=False,
    )
    shared_sites: list[list[str]] | None = unless_null(
        "For a disordered structure: each set of elements, or vacancies, that share sites"
    )

    @property
    def cell(self) -> Self:
        return self

    @classmethod
    def of(cls, crystal: Crystal, **fields: Any) -> Self:
        """With the crystal's POSCAR. It keeps the crystal, to spare `crystal()` from parsing."""
        result = cls(poscar=write_poscar(crystal), **fields)
        vars(result)[_KEPT_CRYSTAL] = replace(crystal, orbits=None)
        return result

    def crystal(self) -> Crystal:
        """The POSCAR's atoms in their reduced cell, the same for a fresh result as a stored one."""
        if kept := vars(self).get(_KEPT_CRYSTAL):
            return in_reduced_cell(as_in_poscar(kept))
        return next(list_poscar(self.poscar)).read().atoms

    def to_pymatgen(self) -> "Structure":
        """The POSCAR's cell, as pymatgen's `Structure`."""
        from pymatgen.core import Structure

        return Structure.from_str(self.poscar, fmt="poscar")

    def to_ase(self) -> "Atoms":
        """The same cell, as ASE's `Atoms`."""
        from ase import Atoms

        cell = self.to_pymatgen()
        return Atoms(cell.atomic_numbers, cell.cart_coords, cell=cell.lattice.matrix, pbc=True)


class Ordering(Result):
    """The pair of elements that would mix most easily on each other's sites."""

    elements: list[str] = Field(description="The symbols of the two elements")
    temperature: float = Field(
        description="Above this temperature in K they would mix. The estimate tends to be high"
    )


def ordering_columns(ordering: Ordering | None) -> TableRow:
    return {
        "ordering_elements": ordering and " ".join(ordering.elements),
        "ordering_temperature": ordering and ordering.temperature,
    }


class PredictedStructure(RelaxedStructure):
    """A structure that a search found. Its CIF has the space group, on the conventional cell."""

    structure_type: str = Field(
        description="The name of its prototype, or else a label such as `AB2C4 oP28 (62)`"
    )
    ordering: Ordering | None = Field(
        default=None,
        description="How easily its sites would disorder. Null unless it is likely stable and two "
        "elements could share sites",
    )

    def _values(self) -> TableRow:
        own = {"structure_type": self.structure_type, **ordering_columns(self.ordering)}
        return super()._values() | own

    def found_values(self) -> TableRow:
        """The columns that a searched formula's row takes from its best structure."""
        return {
            "structure_type": self.structure_type,
            "structure_verdict": self.verdict,
            "structure_hull_distance": self.hull_distance,
            **ordering_columns(self.ordering),
        }


# Each may hold a `PredictedStructure`, which is defined after them.
Stability.model_rebuild()
RelaxedStructure.model_rebuild()


class Problem(Result):
    """An error, as RFC 9457 has it."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause and, where there is one, the remedy")
    code: ErrorCode

    @classmethod
    def of(cls, code: ErrorCode, detail: str, status: int | None = None) -> Self:
        status = status or _STATUSES.get(code, _UNUSABLE_INPUT)
        return cls(title=HTTPStatus(status).phrase, status=status, detail=detail, code=code)


class Failure(RowResult):
    """Stands in for the result of an item that can't be used."""

    error: Problem

    def table_row(self) -> TableRow:
        return super().table_row() | {"error_code": self.error.code, "error": self.error.detail}


class Batch(Result):
    passed_over: list[str] = Field(
        default=[],
        description="The files in archives that held no structure and no table",
        exclude_if=lambda names: not names,
    )


PredictionT = TypeVar("PredictionT", bound=Prediction)


def raise_if_failed(result: PredictionT | Failure) -> PredictionT:
    """For a request of one material, whose failure is an error."""
    if isinstance(result, Failure):
        raise InputError(result.error.code, result.error.detail)
    return result


def sortable_chance(chance: float | None) -> float:
    """The chance of being stable, or -1 where it is withheld."""
    return WITHHELD if chance is None else chance


def interval(centre: float, half_width: float) -> Interval:
    return round(float(centre - half_width), 6), round(float(centre + half_width), 6)
