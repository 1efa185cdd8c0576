"""Each reference phase's formula as its source spelt it. Older rows have none."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("reference_phases", sa.Column("spelling", sa.Text))
