"""The size limits. Each is checked before the work that it guards."""

from typing import NamedTuple


class Limits(NamedTuple):
    materials: int
    atoms: int
    bytes: int  # as sent, and once unpacked
    files: int  # in an archive


FORMULA_CHARACTERS = 200
BRACKET_DEPTH = 5
NAME_CHARACTERS = 1_000  # of a file with its path, beyond which the middle is left out
TABLE_COLUMNS = 2_000
TABLE_CELLS = 5_000_000
BLANK_CELLS = 50_000_000  # where tables with different columns come back as one
WORKBOOK_CELLS = 2_000_000

STRUCTURE_FILE_BYTES = 2 * 1024**2
SYMMETRY_OPERATORS = 192
CELL_ATOMS = 2_000
SMALLEST_CELL_WIDTH = 1.0  # Å
LONGEST_CELL_EDGE = 300.0  # Å
CLOSEST_SITES = 0.5  # Å

DISORDERED_ATOMS = 130  # in the supercell of a structure with partly occupied sites
DOPED_ATOMS = 500  # in the supercell of a partial substitution
RELAXATION_STEPS = 300
SOFT_MODE_ATOMS = 100  # in the primitive cell
# Nequix needs about 75 kB for each bond.
NEQUIX_ATOMS = 600
NEQUIX_BONDS = 60_000

REQUEST_BYTES = 50 * 1024**2
REQUEST_MATERIALS = 10_000
REQUEST_ATOMS = 500_000
REQUEST = Limits(REQUEST_MATERIALS, REQUEST_ATOMS, REQUEST_BYTES, files=30_000)
# Of a triage, as a job or from a user's own files.
JOB = Limits(materials=250_000, atoms=10_000_000, bytes=300 * 1024**2, files=300_000)

SUBSTITUTIONS = 500
SUBSTITUTED_ATOMS = 60_000  # in all their orderings

SCREEN_COMPOSITIONS = 200_000
SCREEN_RESULTS = 10_000
SCREEN_SEARCHES = 100
SEARCHES = 1_000  # in a batch, or asked of a campaign
FORMULA_STRUCTURES = 20
DIAGRAM_ELEMENTS = 8

JOB_SYSTEMS = 100_000
JOB_COMPOSITIONS = 200_000_000
UNFINISHED_JOBS = 50
