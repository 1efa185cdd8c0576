"""Structure searches in jobs, and the list of computed phases."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    for name in ("structures", "searches", "searches_done"):
        op.add_column("jobs", sa.Column(name, sa.Integer, nullable=False, server_default="0"))
    for name in ("reference_versions", "warning"):
        op.add_column("jobs", sa.Column(name, sa.Text))
    for name, default in (("is_listed", sa.true()), ("may_search", sa.false())):
        column = sa.Column(name, sa.Boolean, nullable=False, server_default=default)
        op.add_column("job_candidates", column)
    op.add_column("job_candidates", sa.Column("search_task", sa.Integer))
    op.create_table(
        "computed_lists",
        sa.Column("name", sa.String(100), primary_key=True),
        sa.Column("version", sa.String(64), nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("phases", sa.Integer, nullable=False),
        sa.Column("lines", sa.Text, nullable=False),
    )
