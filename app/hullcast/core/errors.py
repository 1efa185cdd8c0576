"""What hullcast says of an input: errors that stop an answer, and warnings beside one."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

ErrorCode = Literal[
    "invalid_request",
    "invalid_formula",
    "invalid_symmetry",
    "invalid_structure",
    "invalid_file",
    "invalid_system",
    "invalid_references",
    "missing_references",
    "unsupported_element",
    "unknown_model",
    "unsuitable_model",
    "model_not_installed",
    "too_large",
    "no_such_job",
    "job_unfinished",
    "no_such_route",
    "unauthorized",
    "forbidden",
    "request_timeout",
    "overloaded",
    "out_of_memory",
    "database_unavailable",
    "internal_error",
]
WarningCode = Literal[
    "possible_typo",
    "label_ignored",
    "partial_occupancy",
    "missing_hydrogen",
    "input_ignored",
    "rare_element",
    "rare_space_group",
    "unlikely_space_group",
    "unusual_composition",
    "strained_cell",
    "close_contact",
    "sparse_cell",
    "not_converged",
    "collapsed",
    "fell_apart",
    "unresolved_disorder",
    "unknown_hull",
    "constraints_ignored",
    "estimated_phase",
    "unsettled",
    "outcompeted",
    "chance_disagrees",
    "known_types_only",
    "trapped_molecules",
    "no_structure_found",
    "differs_from_dft",
    "suspect_reference",
    "above_hull",
    "predicted_energy",
    "no_references",
    "references_unreadable",
    "reference_gap",
    "energy_scale",
    "unsound_run",
    "rounded_formula",
    "open_window",
    "dft_cell",
    "equilibrium_only",
    "unanchored",
    "never_stable",
    "unstable_here",
    "needs_low_oxygen",
    "needs_high_oxygen",
    "no_route",
    "untested_ranking",
]

OUT_OF_MEMORY = "hullcast ran out of memory. Try again, with fewer or smaller cells."
_QUOTED_CHARACTERS = 60


class InputError(ValueError):
    """Input that can't be used. The message names the cause and, where there is one, the remedy."""

    def __init__(self, code: ErrorCode, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class SetupError(RuntimeError):
    """A setting or an installed part keeps hullcast from working."""


class UnavailableError(RuntimeError):
    """The same request may succeed later."""

    def __init__(self, code: ErrorCode, detail: str, retry_seconds: int) -> None:
        super().__init__(code, detail, retry_seconds)
        self.code, self.detail, self.retry_seconds = code, detail, retry_seconds

    def __str__(self) -> str:
        return self.detail


class Notice(BaseModel):
    """A warning beside an answer. Its `code` is for programs, and its `message` for people."""

    model_config = ConfigDict(frozen=True)

    code: WarningCode
    message: str


def quote(text: object) -> str:
    """A user's text for a message: short, and with control characters spelt out."""
    text = str(text)
    return repr(text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "…")


def references_error(detail: str) -> InputError:
    return InputError("invalid_references", detail)


def check_limit(amount: int, limit: int, subject: str, unit: str, remedy: str) -> None:
    if amount > limit:
        detail = f"{subject} has {amount:,} {unit}, and the limit is {limit:,}. {remedy}"
        raise InputError("too_large", detail)
