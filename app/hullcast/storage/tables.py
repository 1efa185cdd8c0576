"""The tables, as the newest migration leaves them. Times are in seconds since 1970."""

import sqlalchemy as sa

VERSION_TABLE = "hullcast_schema_version"
FORMAT = 8

metadata = sa.MetaData()

reference_sets = sa.Table(
    "reference_sets",
    metadata,
    sa.Column("name", sa.String(100), primary_key=True),
    sa.Column("version", sa.String(64), nullable=False),
    sa.Column("source", sa.Text, nullable=False),
)
reference_phases = sa.Table(
    "reference_phases",
    metadata,
    sa.Column("set_name", sa.String(100), sa.ForeignKey(reference_sets.c.name), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("formula", sa.Text, nullable=False),
    sa.Column("formation_energy_per_atom", sa.Double, nullable=False),
    sa.Column("spelling", sa.Text),
)
# Each has one row at most, whose `lines` are the `text` of a `ComputedPhases` or a `MeasuredTable`.
computed_lists, measured_tables = (
    sa.Table(
        name,
        metadata,
        sa.Column("name", sa.String(100), primary_key=True),
        sa.Column("version", sa.String(64), nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("phases", sa.Integer, nullable=False),
        sa.Column("lines", sa.Text, nullable=False),
    )
    for name in ("computed_lists", "measured_tables")
)

# `StoredJob` says what the columns hold.
jobs = sa.Table(
    "jobs",
    metadata,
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
    sa.Column("structures", sa.Integer, nullable=False),
    sa.Column("searches", sa.Integer, nullable=False),
    sa.Column("searches_done", sa.Integer, nullable=False),
    sa.Column("reference_versions", sa.Text),
    sa.Column("warning", sa.Text),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("cells", sa.Integer, nullable=False),
    sa.Column("cells_relaxed", sa.Integer, nullable=False),
    sa.Column("tasks_per_round", sa.Integer, nullable=False),
    sa.Column("tasks_done", sa.Integer, nullable=False),
)
# What is left to do. A campaign's systems come first, and then its structure searches.
job_tasks = sa.Table(
    "job_tasks",
    metadata,
    sa.Column("job_id", sa.String(32), sa.ForeignKey(jobs.c.id), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True, index=True),
    sa.Column("system", sa.String(32), nullable=False),
    sa.Column("claimed_until", sa.Double, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
)
job_candidates = sa.Table(
    "job_candidates",
    metadata,
    sa.Column("job_id", sa.String(32), sa.ForeignKey(jobs.c.id), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("rank", sa.Integer, primary_key=True),
    sa.Column("probability_stable", sa.Double, nullable=False),  # -1 where it is withheld
    sa.Column("hull_distance", sa.Double, nullable=False),
    sa.Column("candidate", sa.Text, nullable=False),
    sa.Column("is_listed", sa.Boolean, nullable=False),
    sa.Column("may_search", sa.Boolean, nullable=False),
    sa.Column("search_task", sa.Integer),
    sa.Column("is_new", sa.Boolean, nullable=False),
    sa.Column("is_outcompeted", sa.Boolean, nullable=False),
    sa.Index("ix_job_candidates_probability", "job_id", "probability_stable"),
)
job_cells = sa.Table(
    "job_cells",
    metadata,
    sa.Column("job_id", sa.String(32), sa.ForeignKey(jobs.c.id), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("task", sa.Integer),  # that takes it next; null once it is finished
    sa.Column("is_stable", sa.Boolean),
    sa.Column("is_unique", sa.Boolean),
    sa.Column("is_new", sa.Boolean),
    sa.Column("survives", sa.Boolean),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("is_likely_stable", sa.Boolean),
    sa.Column("is_on_hull", sa.Boolean),
    # Survivors are ranked by these.
    sa.Column("stays_ordered", sa.Boolean),
    sa.Column("is_outcompeted", sa.Boolean),
    sa.Column("probability_stable", sa.Double),
    sa.Column("hull_distance", sa.Double),
    sa.Index("ix_job_cells_task", "job_id", "task", "position"),
)
