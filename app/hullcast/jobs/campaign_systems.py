"""The systems of a campaign, each of them once."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations, product
from math import prod

from hullcast.core.elements import ATOMIC_NUMBERS, SYMBOLS
from hullcast.core.errors import InputError, check_limit
from hullcast.core.limits import JOB_COMPOSITIONS, JOB_SYSTEMS
from hullcast.discovery.screen import bounded_candidates
from hullcast.io.element_choices import read_choice
from hullcast.io.requests import CampaignRequest
from hullcast.io.systems import MOST_ELEMENTS
from hullcast.models.registry import Registry

_SPLIT_IT = "Narrow the choices, or split the campaign."


@dataclass(frozen=True)
class CampaignSystems:
    systems: list[tuple[int, ...]]
    compositions: int
    left_out: list[str]  # members of groups that the model doesn't support


def campaign_systems(models: Registry, request: CampaignRequest) -> CampaignSystems:
    card = models.composition.card
    if not 2 <= len(request.elements) <= MOST_ELEMENTS:
        detail = f"`elements` needs 2 to {MOST_ELEMENTS} choices, one for each element of a system."
        raise InputError("invalid_system", detail)
    supported = {ATOMIC_NUMBERS[symbol] for symbol in card.supported_elements}
    choices = [read_choice(typed) for typed in request.elements]
    for choice in choices:
        card.check_elements(sorted(choice.named))
    options = [choice.named | choice.grouped & supported for choice in choices]
    check_limit(prod(map(len, options)), JOB_SYSTEMS, "The campaign", "combinations", _SPLIT_IT)
    whole = {tuple(sorted(c)) for c in product(*options) if len(set(c)) == len(options)}
    if not whole:
        detail = f"The choices give no system of {len(options)} different, supported elements."
        raise InputError("invalid_system", detail)

    # A subsystem becomes a system of its own, since many may share it.
    sizes = range(2 if request.include_subsystems else len(options), len(options) + 1)
    systems: list[tuple[int, ...]] = []
    for size in sizes:
        systems += sorted({part for system in whole for part in combinations(system, size)})
        check_limit(len(systems), JOB_SYSTEMS, "The campaign", "systems or more", _SPLIT_IT)

    alone = request.model_copy(update={"include_subsystems": False})
    compositions = sum(
        count * bounded_candidates(models, systems[-1][:size], alone).count()
        for size, count in Counter(map(len, systems)).items()
    )
    if not compositions:
        raise InputError("invalid_request", "No composition has so few atoms. Raise max_atoms.")
    remedy = f"Lower max_subscript or max_atoms. {_SPLIT_IT}"
    check_limit(compositions, JOB_COMPOSITIONS, "The campaign", "compositions", remedy)
    left_out = {z for choice in choices for z in choice.grouped} - supported
    return CampaignSystems(systems, compositions, [SYMBOLS[z] for z in sorted(left_out)])
