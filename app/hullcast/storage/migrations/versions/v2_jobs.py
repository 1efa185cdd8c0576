"""Jobs, their remaining systems and their best candidates."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("request", sa.Text, nullable=False),
        sa.Column("model_version", sa.String(64), nullable=False),
        sa.Column("left_out", sa.Text, nullable=False),
        sa.Column("most_kept", sa.Integer, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("ended_at", sa.Double),
        sa.Column("systems", sa.Integer, nullable=False),
        sa.Column("systems_done", sa.Integer, nullable=False),
        sa.Column("compositions", sa.BigInteger, nullable=False),
        sa.Column("evaluated", sa.BigInteger, nullable=False),
        sa.Column("matched", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "job_tasks",
        sa.Column("job_id", sa.String(32), sa.ForeignKey("jobs.id"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True, index=True),
        sa.Column("system", sa.String(32), nullable=False),
        sa.Column("claimed_until", sa.Double, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
    )
    op.create_table(
        "job_candidates",
        sa.Column("job_id", sa.String(32), sa.ForeignKey("jobs.id"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("rank", sa.Integer, primary_key=True),
        sa.Column("probability_stable", sa.Double, nullable=False),
        sa.Column("hull_distance", sa.Double, nullable=False),
        sa.Column("candidate", sa.Text, nullable=False),
        sa.Index("ix_job_candidates_probability", "job_id", "probability_stable"),
    )
