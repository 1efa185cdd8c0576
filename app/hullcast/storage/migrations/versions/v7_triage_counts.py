"""A triage has columns for its own counts, which it had kept in those of a campaign."""

import sqlalchemy as sa
from alembic import op

revision = "7"
down_revision = "6"


def upgrade() -> None:
    for name in ("cells", "cells_relaxed", "tasks_per_round", "tasks_done"):
        op.add_column("jobs", sa.Column(name, sa.Integer, nullable=False, server_default="0"))
    op.execute(
        "UPDATE jobs SET cells = compositions, cells_relaxed = evaluated, "
        "tasks_per_round = systems, tasks_done = systems_done + searches_done "
        "WHERE kind = 'triage'"
    )
    op.execute(
        "UPDATE jobs SET compositions = 0, evaluated = 0, systems = 0, systems_done = 0, "
        "searches = 0, searches_done = 0 WHERE kind = 'triage'"
    )
