"""Reference sets and their phases."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "reference_sets",
        sa.Column("name", sa.String(100), primary_key=True),
        sa.Column("version", sa.String(64), nullable=False),
        sa.Column("source", sa.Text, nullable=False),
    )
    op.create_table(
        "reference_phases",
        sa.Column(
            "set_name", sa.String(100), sa.ForeignKey("reference_sets.name"), primary_key=True
        ),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("formula", sa.Text, nullable=False),
        sa.Column("formation_energy_per_atom", sa.Double, nullable=False),
    )
