"""The table of measured Gibbs energies: FREED, Arthur Morris's edition of the US Bureau of Mines'
tables, as the reaction-network project publishes it (modified BSD licence)."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, TypeAdapter

from hullcast.core.arrays import Floats
from hullcast.core.composition import Composition
from hullcast.core.conditions import COLDEST, HOTTEST
from hullcast.core.limits import FORMULA_CHARACTERS
from hullcast.io.archives import decompressed
from hullcast.io.formulas.grammar import count_atoms
from hullcast.io.formulas.markup import FormulaError
from hullcast.thermo.published import read_published

NAME = "measured-gibbs"
URL = (
    "https://raw.githubusercontent.com/materialsproject/reaction-network/"
    "a20bec691dd1655904a855b6b1537605ffea927d/src/rxn_network/data/freed/compounds.json.gz"
)
SHA256 = "c09da86a7276e04bc41bfade2a35d5a2d308554758add6afa317f95a439630a5"

# In K. Every table of Gibbs energies has a column for each.
TEMPERATURES = np.arange(COLDEST, HOTTEST + 1, 100)
# A compound, its formula's atoms, and its energies in eV/atom, with NaN where there is none.
MeasuredRow = tuple[Composition, float, Floats]

_TABLE = TypeAdapter(dict[str, dict[int, Annotated[float, Field(ge=-1e6, le=1e6)]]])
_DEUTERIUM = re.compile("D(?![a-z])")


class MeasuredTable:
    """Its `text` is JSON, from a formula to the Gibbs energy of formation at each temperature, in
    eV for the formula as written. The database stores that."""

    def __init__(self, text: str) -> None:
        self.text = text

    @classmethod
    def read(cls, content: bytes) -> Self:
        """From the published form, gzipped or not."""
        example = '{"MgO": {"300": -5.9, "400": -5.79}}'
        rows = read_published(content, _TABLE, "a table of measured Gibbs energies", example)
        return cls(_TABLE.dump_json(dict(sorted(rows.items()))).decode())

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:12]

    def __len__(self) -> int:
        return len(_TABLE.validate_json(self.text))

    def rows(self) -> Iterator[MeasuredRow]:
        for formula, energies in _TABLE.validate_json(self.text).items():
            with suppress(FormulaError):  # a few rows are of made-up elements
                amounts = count_atoms(formula[:FORMULA_CHARACTERS])
                if len(amounts) > 1 and not _DEUTERIUM.search(formula):
                    atoms = float(sum(amounts.values()))
                    row = np.array(
                        [energies.get(kelvin, np.nan) for kelvin in TEMPERATURES.tolist()]
                    )
                    yield Composition.of(amounts), atoms, row / atoms


def is_measured_table(content: bytes) -> bool:
    """Whether a file is JSON from formulas to objects. The list of computed phases has lists."""
    start = decompressed(content)[:1000].decode("utf-8-sig", "replace")
    return bool(re.match(r'\s*\{\s*"[^"]*"\s*:\s*\{\s*"\d', start))
