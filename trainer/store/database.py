"""Open a store: an SQLite file, or PostgreSQL by URL."""

import fcntl
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Table, create_engine, event, func, inspect, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from streetnose.edge.linux.extras import needs_extra
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.store import schema

DEFAULT_STORE = "fleet.db"

_LOCKS = 0x736E6F73  # our share of PostgreSQL's advisory locks
# A batch touches a page of every node, so the cache is large and checkpoints wait for several.
_WRITING = "PRAGMA synchronous=FULL; PRAGMA cache_size=-65536; PRAGMA wal_autocheckpoint=20000"


class StoreError(StreetnoseError):
    """The database has failed, perhaps only for now."""


class Store:
    """Only the collector's can be written, and only that one is made if it is absent."""

    def __init__(self, place: str | Path | None = None, writable: bool = False) -> None:
        url = _url(str(place or DEFAULT_STORE))
        self.is_shared = url.get_backend_name() == "postgresql"
        self.name = url.set(query={}).render_as_string() if self.is_shared else str(url.database)
        if not (self.is_shared or writable or Path(self.name).is_file()):
            raise StreetnoseError(f"there is no store {self.name}; name it with --store")
        if self.is_shared:
            with needs_extra("postgres"):
                self._engine = create_engine(
                    url.set(drivername="postgresql+psycopg"),
                    pool_pre_ping=not writable,
                    execution_options={"postgresql_readonly": not writable},
                )
        else:
            self._engine = create_engine(url, connect_args={"timeout": 30})
            settings = _WRITING if writable else "PRAGMA query_only=1"
            event.listen(self._engine, "connect", lambda link, _: link.executescript(settings))
        with self.transaction() as database:
            if writable:
                self._make_tables(database)
            self.id = self._checked_id(database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.dispose()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            with self._engine.begin() as database:
                yield database
        except DBAPIError as error:
            cause = str(error.orig).strip().splitlines()[0]
            raise StoreError(f"cannot use the store {self.name}: {cause}") from None

    @contextmanager
    def seat(self) -> Iterator[int]:
        """The lowest number that no running collector has, so that a restart gets its session."""
        if self.is_shared:
            with self.transaction() as database:
                tries = ((n, func.pg_try_advisory_lock(_LOCKS, n)) for n in count(1))
                seat = next(n for n, lock in tries if database.scalar(select(lock)))
                database.exec_driver_sql("COMMIT")  # an open transaction would hold up vacuuming
                try:
                    yield seat
                finally:
                    database.invalidate()
            return
        with Path(f"{Path(self.name).resolve()}-collector").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise StreetnoseError(
                    f"another collector is writing {self.name}; several need PostgreSQL"
                ) from None
            yield 1

    def put(
        self, database: Connection, table: Table, rows: Sequence[tuple[Any, ...]], known: str
    ) -> None:
        """A row whose key is `known` is "kept", "replaced", or "added" to."""
        if rows:
            database.exec_driver_sql(_insert(self.is_shared, table, known), list(rows))

    def append(self, database: Connection, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
        """For rows that are known to be new."""
        if not (self.is_shared and rows):
            self.put(database, table, rows, "kept")
            return
        cursor: Any = database.connection.cursor()
        try:
            with cursor, cursor.copy(f"COPY {table.name} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        except self._engine.dialect.loaded_dbapi.Error as error:
            raise DBAPIError(None, None, error) from None

    def _make_tables(self, database: Connection) -> None:
        if self.is_shared:
            database.execute(select(func.pg_advisory_xact_lock(_LOCKS, 0)))
        present = inspect(database).get_table_names()
        if schema.about.name in present or (present and not self.is_shared):
            return
        if not self.is_shared:
            database.exec_driver_sql("PRAGMA journal_mode=WAL")
            database.exec_driver_sql("BEGIN")
        schema.tables.create_all(database, checkfirst=False)
        first = {"version": schema.VERSION, "id": os.urandom(6).hex()}
        database.execute(schema.about.insert(), first)

    def _checked_id(self, database: Connection) -> str:
        if not inspect(database).has_table(schema.about.name):
            raise StreetnoseError(f"{self.name} is no store that `streetnose collect` has made")
        version, own_id = database.execute(select(*schema.about.c["version", "id"])).one()
        if version > schema.VERSION:
            raise StreetnoseError(
                f"{self.name} is a store of version {version}; upgrade streetnose"
            )
        return str(own_id)


def _url(place: str) -> URL:
    # A mistyped URL must not pass for a file's name, which messages show.
    if not re.search(r"://|^postgres(ql)?:|password=|:.*@", place):
        return URL.create(
            "sqlite", database=str(Path(place).absolute() if place[0] == ":" else place)
        )
    try:
        url = make_url(place.replace("postgres://", "postgresql://"))
        if (
            url.get_backend_name() in ("sqlite", "postgresql")
            and url.database
            and "@" not in f"{url.host}{url.database}"
        ):
            return url
    except (ArgumentError, ValueError):
        pass
    raise StreetnoseError(
        "a store is a file, or a URL like postgresql://user@host/database, "
        "with any @ in a password as %40"
    )


@cache
def _insert(is_shared: bool, table: Table, known: str) -> str:
    """As the driver takes it, since binding rows by name costs more than storing them."""
    if is_shared:
        from sqlalchemy.dialects.postgresql import insert, psycopg

        statement: Any = insert(table)
        dialect: Any = psycopg.dialect(paramstyle="format")  # type: ignore[no-untyped-call]
    else:
        from sqlalchemy.dialects import sqlite

        statement, dialect = sqlite.insert(table), sqlite.dialect()
    new, others = statement.excluded, [own for own in table.c if not own.primary_key]
    changes = {own: own + new[own.name] if known == "added" else new[own.name] for own in others}
    if known == "kept":
        return str(statement.on_conflict_do_nothing().compile(dialect=dialect))
    statement = statement.on_conflict_do_update(index_elements=table.primary_key, set_=changes)
    return str(statement.compile(dialect=dialect))
