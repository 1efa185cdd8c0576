"""The operations that start a job. They are declared here, since they need the database."""

from hullcast.io.files import FileReader
from hullcast.io.objects import material_items
from hullcast.io.requests import CampaignRequest, RelaxationRequest, TriageOptions, request_from
from hullcast.jobs import campaigns, triage
from hullcast.jobs.results import Job, TriageJob
from hullcast.operations.declaration import operation
from hullcast.operations.examples import TWO_SALTS
from hullcast.operations.triage import TriageRequest
from hullcast.storage.backend import Backend

_CATHODES = {"elements": ["Li", "3d metals", ["P", "Si", "S"], "O"], "max_subscript": 4}


@operation(
    "/jobs/screen",
    CampaignRequest,
    lane="records",
    tag="jobs",
    examples={"New lithium cathodes": _CATHODES | {"in_references": False, "charge_neutral": True}},
)
def start_campaign(context: Backend, **fields: object) -> Job:
    """Start a campaign.

    It screens every system that takes one element from each choice, and keeps the best of all.
    """
    return campaigns.submit(context, request_from(CampaignRequest, fields))


@operation(
    "/jobs/triage",
    TriageRequest,
    lane="structure_batches",
    tag="jobs",
    examples=TWO_SALTS,
    materials=("structures", "known"),
)
def start_triage(
    context: Backend, structures: object, known: object, **fields: object
) -> TriageJob:
    """Start a triage.

    It is as /triage, but runs in the background, and takes many more cells.
    """
    options = request_from(TriageOptions, fields)
    reader = FileReader(RelaxationRequest, options.how)
    own, others = (material_items(given, reader)[0] for given in (structures, known))
    return triage.submit(context, own, others, options, reader.passed_over)
