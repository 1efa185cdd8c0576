"""Alembic's entry point. `hullcast.storage.database` runs it on an open connection."""

from alembic import context

from hullcast.storage.tables import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
with context.begin_transaction():
    context.run_migrations()
