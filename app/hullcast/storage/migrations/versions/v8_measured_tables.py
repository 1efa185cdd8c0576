"""The table of measured Gibbs energies."""

import sqlalchemy as sa
from alembic import op

revision = "8"
down_revision = "7"


def upgrade() -> None:
    op.create_table(
        "measured_tables",
        sa.Column("name", sa.String(100), primary_key=True),
        sa.Column("version", sa.String(64), nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("phases", sa.Integer, nullable=False),
        sa.Column("lines", sa.Text, nullable=False),
    )
