"""A connection to PostgreSQL or SQLite, and the tables. The same SQL serves both."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from cellconsole.util.errors import CheckError, InputError, needs_extra
from cellconsole.util.outputs import refuse_inside_record

VERSION = 1
# Only the first three may be read by a role that watches.
_TABLES = (
    "cellconsole_schema (version INTEGER NOT NULL)",
    "cellconsole_status (study TEXT PRIMARY KEY, revision BIGINT NOT NULL, standing TEXT NOT NULL)",
    """cellconsole_states (study TEXT, cell TEXT, name TEXT NOT NULL, state TEXT NOT NULL,
        blocks INTEGER NOT NULL, idle INTEGER NOT NULL, expires DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (study, cell))""",
    """cellconsole_studies (study TEXT PRIMARY KEY, instance TEXT NOT NULL, revision BIGINT NOT NULL,
        acts INTEGER NOT NULL, charter TEXT NOT NULL)""",
    """cellconsole_cells (study TEXT, cell TEXT, revision BIGINT NOT NULL, summary TEXT NOT NULL,
        record TEXT NOT NULL, PRIMARY KEY (study, cell))""",
    """cellconsole_leases (study TEXT, number BIGINT, cell TEXT, revision BIGINT NOT NULL,
        lease TEXT NOT NULL, head TEXT, PRIMARY KEY (study, number, cell))""",
)
_TIMEOUTS = {"connect_timeout": 5, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 10_000}


class DatabaseError(CheckError):
    """The database is unreachable or refused a request. The last transaction may or may not have happened."""


def is_server(url: str) -> bool:
    """Whether the address is PostgreSQL's, as a URL or as `host=... dbname=...`, and not an SQLite file."""
    return bool(re.match(r"\s*(postgres(ql)?://|\w+\s*=)", url))


class Database:
    """A connection for one thread at a time. It connects when first used, and again after any failure."""

    def __init__(self, url: str, *, create: bool = False) -> None:
        self._url, self._create, self._server = url, create, is_server(url)
        self._link: Any = None
        self._errors: tuple[type[Exception], ...] = (sqlite3.Error,)
        if self._server:
            with needs_extra("fleet"):
                import psycopg
            self._errors = (psycopg.Error,)
            try:
                given = psycopg.conninfo.conninfo_to_dict(url.strip())
            except psycopg.Error:
                raise InputError(
                    "Cannot read the database's address. Write postgresql://USER@HOST/NAME. "
                    "For an SQLite file with = in its name, begin the path with ./"
                ) from None
            # What the user gave, in the address or the environment, comes before our timeouts.
            self._settings: dict[str, Any] = _TIMEOUTS | given
            if "connect_timeout" not in given and "PGCONNECT_TIMEOUT" in os.environ:
                del self._settings["connect_timeout"]
            for secret in ("sslpassword", "oauth_client_secret", "scram_client_key", "scram_server_key"):
                given.pop(secret, None)
            self._password = str(given.pop("password", ""))
            self.address = "postgresql://?" + urlencode(given, quote_via=quote)  # Safe to store and to show.
        elif "://" in url:
            raise InputError("A database is postgresql://USER@HOST/NAME, or the path of an SQLite file.")
        else:
            if create:
                refuse_inside_record(Path(url))
            self.address, self._password = str(Path(url).absolute()), ""

    def close(self) -> None:
        if link := self._link:
            self._link = None
            with suppress(*self._errors):
                link.close()

    @contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[None]:
        try:
            if self._link is None:
                self._connect()
            self._begin(writes=writes)
            yield
            self.run("COMMIT")
        except self._errors as error:
            self.close()
            cause = " ".join(str(error).split()).replace(self._password or "\0", "***")
            raise DatabaseError(f"The database cannot be used: {cause[:300]}") from None
        except BaseException:
            self.close()
            raise

    def run(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        """Run one statement.

        `NOW` stands for the database's clock in seconds. `FOR UPDATE` locks the rows read.
        """
        if self._server:
            statement = statement.replace("?", "%s").replace("NOW", "date_part('epoch', clock_timestamp())")
        else:
            statement = statement.replace(" FOR UPDATE", "").replace("NOW", "(julianday('now') * 86400)")
        cursor = self._link.execute(statement, values)
        return list(cursor.fetchall()) if cursor.description else []

    def _begin(self, *, writes: bool) -> None:
        if not self._server:
            self.run("BEGIN IMMEDIATE" if writes else "BEGIN")
            return
        # A writer that waited for the study's row must see what was written meanwhile, whatever the
        # database's default isolation. And a console that freezes must not keep that row locked.
        level = "READ COMMITTED" if writes else "REPEATABLE READ READ ONLY"
        self.run(f"BEGIN ISOLATION LEVEL {level}; SET LOCAL idle_in_transaction_session_timeout = '10s'")

    def _connect(self) -> None:
        if self._server:
            import psycopg

            # Behind PgBouncer, other clients share the server's session. So nothing is prepared or set there.
            self._link = psycopg.connect(autocommit=True, prepare_threshold=None, **self._settings)
            exists = self.run("SELECT to_regclass('cellconsole_schema')")[0][0]
        elif not (self._create or Path(self._url).is_file()):
            raise InputError(f"There is no database {self._url}. `cellconsole fleet create` makes one.")
        else:
            with suppress(OSError):  # It exists, or SQLite will say why it cannot.
                Path(self._url).touch(0o600, exist_ok=False)  # It holds outcomes by policy.
            self._link = sqlite3.connect(self._url, 10, isolation_level=None, check_same_thread=False)
            exists = self.run("SELECT 1 FROM sqlite_master WHERE name = 'cellconsole_schema'")
        if not exists and not self._create:
            raise InputError("The database holds no study. `cellconsole fleet create` begins one.")
        if not exists:
            self._begin(writes=True)
            for table in _TABLES:
                self.run(f"CREATE TABLE {table}")
            self.run("CREATE INDEX cellconsole_changes ON cellconsole_leases (study, revision)")
            self.run("INSERT INTO cellconsole_schema VALUES (?)", VERSION)
            self.run("COMMIT")
        if self.run("SELECT version FROM cellconsole_schema") != [(VERSION,)]:
            raise InputError("The database was set up by a later cellconsole. Upgrade this one.")
