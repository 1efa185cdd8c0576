"""Candidates have verdicts, new compounds are told from known ones, and a job may be a triage."""

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"


def upgrade() -> None:
    column = sa.Column("is_new", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("job_candidates", column)
    op.add_column("jobs", sa.Column("kind", sa.String(16), nullable=False, server_default="screen"))
    op.create_table(
        "job_cells",
        sa.Column("job_id", sa.String(32), sa.ForeignKey("jobs.id"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("task", sa.Integer),
        *(sa.Column(name, sa.Boolean) for name in ("is_stable", "is_unique", "is_new", "survives")),
        sa.Column("text", sa.Text, nullable=False),
    )
    op.create_index("ix_job_cells_task", "job_cells", ["job_id", "task", "position"])
