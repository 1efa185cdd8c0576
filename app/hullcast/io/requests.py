"""The fields of a request, which the routes, the commands and the Python calls share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from hullcast.core.conditions import Conditions
from hullcast.core.errors import InputError, quote
from hullcast.core.limits import FORMULA_STRUCTURES, SCREEN_RESULTS, SCREEN_SEARCHES, SEARCHES
from hullcast.io.conditions import read_conditions
from hullcast.io.element_choices import read_fractions, read_replacements

_MOST_REPORTED_FAULTS = 5
_LARGEST_BOUND = 10_000
_MOST_FIELDS = 30  # more than any request has, so some of them are always unknown
_SEARCHES = "How many of the best candidates outside the references get a structure search"
_SOFT_MODES = "Lets a relaxed structure distort, where that lowers its energy"
_POTENTIAL = "The potential that gives the energies. By default, hullcast's own"


@dataclass(frozen=True)
class Words:
    """Marks a field that a command line or a query spells as several words."""

    read: Callable[[list[str]], object]
    example: str


# On the command line, the false side of such a field is spelt --not-…, and that of others --no-….
Filter = Annotated[bool | None, "filter"]


class Request(BaseModel):
    """An unknown field is an error, so that a misspelt one cannot be ignored."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _few_fields(cls, fields: object) -> object:
        """Each unknown one costs an error of its own, so a flood of them is cut short."""
        if isinstance(fields, dict) and len(fields) > _MOST_FIELDS:
            return dict(islice(fields.items(), _MOST_FIELDS))
        return fields

    @field_validator("*", mode="before")
    @classmethod
    def _plain_numbers(cls, value: object) -> object:
        """Numbers from NumPy and pandas, where a column of space groups may hold 225.0."""
        value = value.item() if isinstance(value, np.generic) else value
        return int(value) if isinstance(value, float) and value.is_integer() else value


class ConditionsRequest(Request):
    """A temperature and an atmosphere. Without them, an answer is for 0 K."""

    temperature: float | str | None = Field(
        None, description="In kelvin, from 300 to 2000, or in Celsius, as in 900C"
    )
    atmosphere: str | dict[str, float] | None = Field(
        None,
        description="air, oxygen, inert, or partial pressures in bar, as in O2=1e-15,CO2=4e-4. "
        "Without one, the vessel is closed and a gas forms at 1 bar",
    )


def conditions_of(request: Request) -> Conditions | None:
    if isinstance(request, ConditionsRequest):
        return read_conditions(request.temperature, request.atmosphere)
    return None


class MaterialRequest(Request):
    """A formula, with or without its symmetry, or a CIF."""

    formula: str | None = Field(
        None, description="Such as Fe2O3. Alone, it means its lowest-energy polymorph"
    )
    space_group: int | str | None = Field(
        None, description="A formula's space group, such as 167 or R-3c"
    )
    point_group: int | str | None = Field(None, description="A formula's point group, such as -3m")
    crystal_system: str | None = Field(
        None, description="A formula's crystal system, such as trigonal"
    )
    cif: str | None = Field(None, description="The text of a CIF with one structure")
    model: str | None = Field(
        None, description="A model's name. By default, the most accurate one for the input"
    )
    relax: bool | None = Field(
        None, description="Whether a structure is relaxed first, as it is by default"
    )
    follow_soft_modes: bool | None = Field(None, description=_SOFT_MODES)

    @property
    def is_searched(self) -> bool:
        """Whether it asks for a formula's structure search."""
        return False


class EnergyRequest(MaterialRequest):
    """A material, and perhaps the caller's own energy for it."""

    formation_energy_per_atom: float | None = Field(
        None,
        ge=-100,
        le=100,
        description="Replaces the predicted energy. In eV/atom, on the Materials Project's "
        "GGA/GGA+U scale with MP2020 corrections",
    )


class StabilityRequest(ConditionsRequest, EnergyRequest):
    """A material, and perhaps the caller's own energy for it or a search for its structure."""

    search: bool | None = Field(
        None, description="Answers a formula by the best structure that a search finds"
    )

    @property
    def is_searched(self) -> bool:
        return bool(self.search and self.formula)


class RelaxationRequest(EnergyRequest):
    """A structure, and how its relaxed cell is to be written."""

    symmetric_cif: bool | None = Field(
        None, description="Gives the CIF its space group, on the conventional cell"
    )


Effort = Literal["library", "auto", "thorough"]


class StructuresRequest(Request):
    """A formula whose crystal structures are sought."""

    formula: str = Field(description="Such as MgAl2O4")
    space_group: int | str | None = Field(None, description="Keeps the search to this space group")
    limit: int = Field(5, ge=1, le=FORMULA_STRUCTURES, description="The most structures to return")
    model: str | None = Field(None, description=_POTENTIAL)
    effort: Effort = Field(
        "auto",
        description="When random cells are tried too: never, where known types fail, or always",
    )
    follow_soft_modes: bool = Field(True, description=_SOFT_MODES)


Share = Annotated[float, Field(gt=0, le=1)]
Bound = Annotated[int, Field(ge=1, le=_LARGEST_BOUND)]


class ScreenOptions(Request):
    """The compositions to try in a system, and which results to keep."""

    max_subscript: Bound | None = Field(
        None, description="The largest in a formula. By default 8, or less for many elements"
    )
    max_atoms: Bound | None = Field(None, description="The most atoms in a reduced formula")
    include_subsystems: bool = Field(False, description="Also tries compounds of fewer elements")
    max_hull_distance: float | None = Field(
        None, description="Keeps the candidates up to this far above the hull, in eV/atom"
    )
    min_probability: float | None = Field(
        None, ge=0, le=1, description="Keeps those with at least this chance of being stable"
    )
    in_references: Filter = Field(
        None, description="Keeps the candidates that are reference phases or, if false, the others"
    )
    charge_neutral: Filter = Field(
        None, description="Keeps those whose usual charges can balance or, if false, the others"
    )
    computed: Filter = Field(
        None, description="Keeps those that the Materials Project has computed or, if false, not"
    )

    @property
    def is_bounded(self) -> bool:
        """If not, the stoichiometries of known structure types and of the references count too."""
        return self.max_subscript is not None or self.max_atoms is not None


class ScreenRequest(ConditionsRequest, ScreenOptions):
    """A chemical system, the compositions to try in it, and which results to keep."""

    system: Annotated[str | list[str], Words(" ".join, "Mn-Ni-O")] = Field(
        description="The 2 to 6 elements of the system"
    )
    limit: int = Field(50, ge=1, le=SCREEN_RESULTS, description="The most candidates to return")
    structures: int = Field(10, ge=0, le=SCREEN_SEARCHES, description=_SEARCHES)


class CampaignRequest(ScreenOptions):
    """Choices of elements, the compositions to try in each system, and which results to keep."""

    elements: Annotated[list[str | list[str]], Words(list, 'Li "3d metals" P,Si,S O')] = Field(
        description="2 to 6 choices. Each is a symbol, a group such as `3d metals`, or a list"
    )
    limit: int = Field(
        1000, ge=1, le=SCREEN_RESULTS, description="The most candidates to keep, in all"
    )
    structures: int = Field(10, ge=0, le=SEARCHES, description=f"{_SEARCHES}, in all")


class _RelaxingRequest(Request):
    model: str | None = Field(None, description=_POTENTIAL)
    follow_soft_modes: bool | None = Field(None, description=_SOFT_MODES)

    @property
    def how(self) -> dict[str, Any]:
        """As fields of each structure's own request."""
        return self.model_dump(include={"model", "follow_soft_modes"}, exclude_none=True)


# Within this many eV/atom of the hull, a triage counts a cell as stable by default.
TRIAGE_HULL_DISTANCE = 0.1


class TriageOptions(_RelaxingRequest):
    max_hull_distance: float = Field(
        TRIAGE_HULL_DISTANCE,
        description="How far above the hull a cell counts as stable, in eV/atom",
    )
    ordering: bool = Field(
        True, description="Estimates how hot each survivor stays ordered, which takes time"
    )


class SubstitutionOptions(_RelaxingRequest):
    replace: Annotated[dict[str, str | list[str]], Words(read_replacements, "Na=K,Rb")] = Field(
        min_length=1,
        max_length=10,
        description="For each element, what takes its place: elements, a group or `vacancy`",
    )
    fractions: Annotated[list[Share], Words(read_fractions, "0.25,0.5,1")] = Field(
        [1],
        min_length=1,
        max_length=100,
        description="The shares of those atoms to replace. By default, all",
    )


RequestT = TypeVar("RequestT", bound=Request)


def validated(kind: type[RequestT], fields: object) -> RequestT:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise invalid_request(error.errors()) from None


def fields_among(kind: type[Request], arguments: Mapping[str, object]) -> dict[str, object]:
    """Those of a call's arguments that were given, and are fields of this kind of request."""
    return {name: arguments[name] for name in kind.model_fields if arguments.get(name) is not None}


def request_from(
    kind: type[RequestT], arguments: Mapping[str, object], **plain: object
) -> RequestT:
    """From a call's `locals()`, and the `plain` forms of any arguments that may be objects."""
    return validated(kind, fields_among(kind, arguments) | plain)


def _field_names(kind: type[Request]) -> Iterator[str]:
    yield from kind.model_fields
    for subclass in kind.__subclasses__():
        yield from _field_names(subclass)


def invalid_request(faults: Sequence[Mapping[str, Any]]) -> InputError:
    """Pydantic's findings as one message, which never repeats the input."""
    sentences = dict.fromkeys(map(_describe, faults[:_MOST_REPORTED_FAULTS]))
    return InputError("invalid_request", " ".join(sentences))


def _describe(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return (
            f"The body is not valid JSON: {fault['ctx']['error']} at character {fault['loc'][-1]}."
        )
    if fault["type"] == "extra_forbidden":
        name = str(fault["loc"][-1])
        known = set(_field_names(Request))
        near = get_close_matches(name[:50], known - {name}, 1, 0.75)
        hint = " It may belong in a material, or the query." * (name in known)
        return f"{quote(name)} is not a field here." + (
            f" Did you mean {near[0]}?" if near else hint
        )
    path = [part for part in fault["loc"] if part not in ("body", "query", "path")]
    if not path:
        return 'A JSON object is needed, such as {"formula": "Fe2O3"}, sent as application/json.'
    return f"{quote(path[0])}: {fault['msg']}."
