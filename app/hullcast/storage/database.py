"""The database: its tables, its connections and its migrations."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from hullcast.problems import SetupError

VERSION_TABLE = "hullcast_schema_version"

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
)

_CONNECT_SECONDS = 3
_SQLITE_LOCK_SECONDS = 30
# Alembic keeps its state in globals.
_MIGRATING = threading.Lock()


class DatabaseError(SetupError):
    """The database can't be reached or used."""


class Database:
    """Reading never creates anything, so hullcast runs where it has nowhere to write."""

    def __init__(self, url: str) -> None:
        try:
            self._url = sa.make_url(url)
            self._is_sqlite = self._url.get_backend_name() == "sqlite"
            self._engine = (
                _sqlite_engine(self._url) if self._is_sqlite else _server_engine(self._url)
            )
        except (sa.exc.ArgumentError, ValueError):
            raise SetupError(
                "HULLCAST_DATABASE_URL must look like sqlite:///path/to/file.db "
                "or postgresql://user:password@host/name."
            ) from None
        except ImportError as error:
            detail = (
                f"The database needs {error.name}. For PostgreSQL, install the `postgres` extra."
            )
            raise SetupError(detail) from None
        self._is_migrated = False

    def read(self, query: sa.Executable) -> list[Any]:
        """The query's rows; none where nothing was ever stored."""
        with self._translating_errors():
            if self._is_sqlite and not Path(self._url.database or "").is_file():
                self._is_migrated = False
                return []
            with self._engine.begin() as connection:
                if not self._is_migrated:
                    if not sa.inspect(connection).has_table(VERSION_TABLE):
                        return []
                    _migrate(connection)
                rows = list(connection.execute(query))
            self._is_migrated = True
            return rows

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self._translating_errors():
            if self._is_sqlite:
                Path(self._url.database or "").parent.mkdir(parents=True, exist_ok=True)
            with self._engine.execution_options(writes=True).begin() as connection:
                _migrate(connection)
                yield connection

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.SQLAlchemyError, OSError) as error:
            self._is_migrated = False
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            place = self._url.set(query={}).render_as_string(hide_password=True)
            raise DatabaseError(f"The database {place} can't be used: {cause}") from error


def _server_engine(url: sa.URL) -> sa.Engine:
    return sa.create_engine(
        url, pool_pre_ping=True, connect_args={"connect_timeout": _CONNECT_SECONDS}
    )


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    # With no pool, a file that was replaced is seen at once.
    arguments = {"isolation_level": None, "timeout": _SQLITE_LOCK_SECONDS}
    engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=arguments)

    # Left to itself, the driver would run migrations outside the transaction.
    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        writes = connection.get_execution_options().get("writes")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine


def _migrate(connection: sa.Connection) -> None:
    from alembic import command, config, util  # slow to import, and idle without references

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "hullcast.storage:migrations")
    try:
        with _MIGRATING:
            command.upgrade(settings, "head")
    except util.CommandError:
        raise DatabaseError("A newer hullcast wrote this database. Upgrade hullcast.") from None
