"""Structures in JSON, as pymatgen, ASE and OPTIMADE write them.

Only the geometry goes to a library, since pymatgen would import any module that the JSON names.
"""

import ast
import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from pymatgen.core import Lattice, Structure

from hullcast.core.errors import InputError
from hullcast.core.limits import REQUEST_ATOMS
from hullcast.io.json_size import has_more_values
from hullcast.io.structures.cell import refusal
from hullcast.io.structures.deferred import Deferred, reading

if TYPE_CHECKING:
    from ase import Atoms

Fields = Mapping[str, Any]

_VALUES_PER_ATOM = 8
_DEEPEST_STRUCTURE = 6
_SPACE = re.compile(r"\s*")


def list_json(text: str) -> list[Deferred]:
    """Every structure in the document, such as a list of them, an entry, or a search's results."""
    return _some(structures_in(read_json(text)))


def list_dictionary(text: str) -> list[Deferred]:
    """As Python prints one, and as pandas saves it in a table."""
    with reading("dictionary"):
        document = ast.literal_eval(text.strip())
    return _some(structures_in(document))


def read_json(text: str) -> object:
    """Several documents, as in JSON lines, come by their numbers from 1."""
    if has_more_values(text.encode(errors="replace"), _VALUES_PER_ATOM * REQUEST_ATOMS):
        raise InputError("too_large", "The JSON holds too many values. Send it in parts.")
    documents, end, decoder = [], 0, json.JSONDecoder()
    try:
        while (space := _SPACE.match(text, end)) and space.end() < len(text):
            document, end = decoder.raw_decode(text, space.end())
            documents.append(document)
    except (ValueError, RecursionError):
        detail = "The file is not valid JSON. It may be cut short."
        raise InputError("invalid_file", detail) from None
    return documents[0] if len(documents) == 1 else dict(enumerate(documents, 1))


def structures_in(document: object) -> Iterator[Deferred]:
    for place, fields in places_of(document, lambda f: is_entry(f) or bool(_maker(f))):
        entry = fields if is_entry(fields) else None
        cell = entry.get("structure") if entry else fields
        if isinstance(cell, Mapping) and (maker := _maker(cell)):
            with reading("JSON structure"):
                atoms = len(_plain(cell[maker[0]]))
            place = f"{place}/structure".lstrip("/") if entry else place
            yield Deferred("JSON structure", atoms, partial(maker[1], cell), place or None, entry)


def is_entry(fields: Fields) -> bool:
    """Whether it is one of pymatgen's computed entries."""
    return "energy" in fields and isinstance(fields.get("composition"), Mapping)


def places_of(
    value: object, is_wanted: Callable[[Fields], bool], path: tuple[str, ...] = ()
) -> Iterator[tuple[str, Fields]]:
    if isinstance(value, Mapping) and is_wanted(value):
        yield "/".join(path).encode(errors="replace").decode()[:200], value
    elif isinstance(value, Mapping | list) and len(path) < _DEEPEST_STRUCTURE:
        for key, inner in value.items() if isinstance(value, Mapping) else enumerate(value):
            if isinstance(inner, Mapping | list):
                yield from places_of(inner, is_wanted, (*path, str(key)))


def pymatgen_structure(fields: Fields) -> Structure:
    lattice = Lattice(fields["lattice"]["matrix"], tuple(fields["lattice"].get("pbc", [True] * 3)))
    sites = [{"species": site["species"], "abc": site["abc"]} for site in fields["sites"]]
    structure = Structure.from_dict({"lattice": lattice.as_dict(), "sites": sites})
    flags = [(site.get("properties") or {}).get("selective_dynamics") for site in fields["sites"]]
    structure.add_site_property("selective_dynamics", [all(own or ()) for own in flags])
    return structure


def _some(structures: Iterator[Deferred]) -> list[Deferred]:
    if not (found := list(structures)):
        raise refusal("The JSON holds no structure of pymatgen's, ASE's or OPTIMADE's.")
    return found


def _maker(fields: Fields) -> tuple[str, Callable[[Fields], "Structure | Atoms"]] | None:
    """The field that lists the atoms, and what makes a structure of the fields."""
    if "lattice" in fields and isinstance(fields.get("sites"), list):
        return "sites", pymatgen_structure
    if "lattice_vectors" in fields and "species_at_sites" in fields:
        return "species_at_sites", _optimade_structure
    return ("numbers", _ase_atoms) if fields.keys() >= {"numbers", "positions", "cell"} else None


def _optimade_structure(fields: Fields) -> Structure:
    if {"assemblies", "implicit_atoms", "site_attachments"} & {
        *fields.get("structure_features", ())
    }:
        raise refusal("The OPTIMADE structure doesn't give every atom a site of its own.")
    shares = {
        kind["name"]: {
            symbol: share
            for symbol, share in zip(kind["chemical_symbols"], kind["concentration"], strict=True)
            if symbol != "vacancy"
        }
        for kind in fields.get("species") or ()
    }
    periodic: Any = tuple(map(bool, fields.get("dimension_types") or [1] * 3))
    species = [shares.get(name, name) for name in fields["species_at_sites"]]
    lattice, positions = fields["lattice_vectors"], fields["cartesian_site_positions"]
    return Structure(Lattice(lattice, periodic), species, positions, coords_are_cartesian=True)


def _ase_atoms(fields: Fields) -> "Atoms":
    from ase import Atoms
    from ase.constraints import FixAtoms

    positions, cell = (np.reshape(_plain(fields[name]), (-1, 3)) for name in ("positions", "cell"))
    fixed = FixAtoms([0]) if fields.get("constraints") else None  # only whether there are any
    periodic = _plain(fields.get("pbc", True))
    numbers = np.array(_plain(fields["numbers"]), dtype=int)
    return Atoms(numbers=numbers, positions=positions, cell=cell, pbc=periodic, constraint=fixed)


def _plain(value: Any) -> Any:
    """ASE's own decoder would make room for an array of any size that the JSON claims."""
    if isinstance(value, Mapping):
        return _plain(value["array"]) if "array" in value else value["__ndarray__"][2]
    return value
