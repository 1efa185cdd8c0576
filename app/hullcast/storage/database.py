"""The database: its connections and its migrations."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from hullcast.core.errors import SetupError
from hullcast.storage.tables import FORMAT, VERSION_TABLE

_CONNECT_SECONDS = 3
_SQLITE_LOCK_SECONDS = 30
_MIGRATION_LOCK = int.from_bytes(b"hull")
# Alembic keeps its state in globals.
_MIGRATING = threading.Lock()


class DatabaseError(SetupError):
    """The database can't be reached or used."""


class Database:
    """Reading never creates or migrates, so hullcast runs where it has nowhere to write."""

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

    def read(
        self, query: sa.Executable | Callable[[int], sa.Executable], *, since_format: int = 1
    ) -> list[Any]:
        """The query's rows; none from a database older than the format that added its tables.

        A query that differs between formats is a function of the stored one.
        """
        with self._translating_errors():
            if self._is_sqlite and not Path(self._url.database or "").is_file():
                return []
            with self._engine.begin() as connection:
                if (stored := _stored_format(connection)) < since_format:
                    return []
                return list(connection.execute(query(stored) if callable(query) else query))

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self._translating_errors():
            if self._is_sqlite:
                Path(self._url.database or "").parent.mkdir(parents=True, exist_ok=True)
            with self._engine.execution_options(writes=True).begin() as connection:
                if _stored_format(connection) < FORMAT:
                    _migrate(connection)
                yield connection

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.SQLAlchemyError, OSError) as error:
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


def _stored_format(connection: sa.Connection) -> int:
    if not connection.dialect.has_table(connection, VERSION_TABLE):
        return 0
    stored = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar() or "0"
    if not stored.isdecimal() or int(stored) > FORMAT:
        raise DatabaseError("A newer hullcast wrote this database. Upgrade hullcast.")
    return int(stored)


def _migrate(connection: sa.Connection) -> None:
    from alembic import command, config  # slow to import, and seldom needed

    if connection.dialect.name == "postgresql":
        # Processes take turns, as SQLite's write lock makes them.
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "hullcast.storage:migrations")
    with _MIGRATING:
        command.upgrade(settings, "head")
