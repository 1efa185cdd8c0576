"""The database: its connections and its migrations."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from hullcast.core.errors import SetupError
from hullcast.storage.migrations.older_formats import query_for
from hullcast.storage.tables import FORMAT, VERSION_TABLE

_CONNECT_SECONDS = 3
_SQLITE_LOCK_SECONDS = 10
# A suspended worker's transaction is ended after this, which frees its job for the rest.
_IDLE_TRANSACTION_SECONDS = 8
_ADVISORY_LOCK = int.from_bytes(b"hull")
# Alembic keeps its state in globals.
_MIGRATING = threading.Lock()


class DatabaseError(SetupError):
    """The database can't be reached or used. `cause` says why, and names no host or file."""

    def __init__(self, message: str, cause: str) -> None:
        super().__init__(message, cause)
        self.cause = cause

    def __str__(self) -> str:
        return str(self.args[0])


class Database:
    """Reading never creates or migrates, so hullcast runs where it has nowhere to write."""

    def __init__(self, url: str) -> None:
        self._has_held_tables = False
        try:
            self._url = sa.make_url(url)
            self._is_sqlite = self._url.get_backend_name() == "sqlite"
            if self._is_sqlite:
                self._url = _with_sqlite_file(self._url)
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

    def read(self, query: sa.Executable) -> list[Any]:
        """The query's rows, in today's format whichever is stored. A new database has none."""
        with self._translating_errors():
            if self._lacks_file():
                return []
            with self._engine.begin() as connection:
                if not (stored := self._stored_format(connection)):
                    return []
                suited = query if stored == FORMAT else query_for(stored, query)
                return list(connection.execute(suited))

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self._translating_errors():
            if self._lacks_file():
                Path(self._url.database or "").parent.mkdir(parents=True, exist_ok=True)
            with self._engine.execution_options(writes=True).begin() as connection:
                if self._stored_format(connection) < FORMAT:
                    _migrate(connection)
                elif connection.dialect.name == "postgresql":
                    limit = f"idle_in_transaction_session_timeout = '{_IDLE_TRANSACTION_SECONDS}s'"
                    connection.exec_driver_sql(f"SET LOCAL {limit}")
                yield connection

    def close(self) -> None:
        self._engine.dispose()

    def _lacks_file(self) -> bool:
        is_missing = self._is_sqlite and not Path(self._url.database or "").exists()
        if is_missing and self._has_held_tables:
            raise self._error("Its file is gone. Put it back, or restart hullcast.")
        return is_missing

    def _stored_format(self, connection: sa.Connection) -> int:
        """A database that has vanished must not pass for a new and empty one."""
        has_held_tables = self._has_held_tables
        if not connection.dialect.has_table(connection, VERSION_TABLE):
            if has_held_tables:
                raise self._error("Its tables are gone. Put them back, or restart hullcast.")
            return 0
        stored = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
        if not (stored or "").isdecimal() or int(stored or 0) > FORMAT:
            raise self._error("A newer hullcast wrote it. Upgrade hullcast.")
        self._has_held_tables = True
        return int(stored or 0)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.SQLAlchemyError, OSError) as error:
            original = getattr(error, "orig", error)
            cause = str(original).strip().partition("\n")[0]
            # Only the database's own verdicts are sure to name no host or file.
            is_verdict = isinstance(original, sqlite3.Error) or getattr(original, "sqlstate", None)
            raise self._error(
                f"{cause}.", None if is_verdict else "It can't be reached."
            ) from error

    def _error(self, cause: str, public_cause: str | None = None) -> DatabaseError:
        place = self._url.set(query={}).render_as_string(hide_password=True)
        return DatabaseError(
            f"The database {place} can't be used: {cause}",
            f"The database can't be used: {public_cause or cause}",
        )


def take_turns(connection: sa.Connection) -> None:
    """Until the transaction ends, others that call this wait. SQLite's write lock does the same."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))


def _server_engine(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(
        url,
        pool_pre_ping=True,
        # Connections that hang in an outage must not keep new ones waiting once it is over.
        max_overflow=-1,
        connect_args={"connect_timeout": _CONNECT_SECONDS},
    )
    if engine.dialect.driver == "psycopg":
        from hullcast.storage.postgres import ImpatientConnection

        @sa.event.listens_for(engine, "do_connect")
        def connect(_: object, __: object, arguments: Any, options: Any) -> ImpatientConnection:
            return ImpatientConnection.connect(*arguments, **options)

    return engine


def _with_sqlite_file(url: sa.URL) -> sa.URL:
    if url.database in (None, "", ":memory:") or url.query.get("mode") == "memory":
        raise SetupError(
            "HULLCAST_DATABASE_URL names a database in memory, which would keep nothing. "
            "Name a file, as in sqlite:///path/to/file.db."
        )
    return url.set(database=os.path.expanduser(url.database or ""))  # noqa: PTH111 (never raises)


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
    from alembic import command, config  # slow to import, and seldom needed

    take_turns(connection)
    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "hullcast.storage:migrations")
    with _MIGRATING:
        command.upgrade(settings, "head")
