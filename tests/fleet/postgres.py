"""Debian's PostgreSQL on loopback, in a folder of its own."""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import psycopg

from tests.support import free_port, missing, need, until


class Postgres(ExitStack):
    def __init__(self, *options):
        super().__init__()
        self._bin = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or missing(
            "postgresql"
        )
        self._folder = self.enter_context(tempfile.TemporaryDirectory())
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self._folder, self._user)
        self.port, self._numbers = free_port(), count()
        self._options = " ".join([f"-p {self.port} -h 127.0.0.1 -k ''", *options])
        self._run("initdb", "--no-sync", "-A", "trust", "-U", "admin", "-E", "UTF8")
        self.start()
        self.callback(self.crash)

    def _run(self, program, *arguments):
        command = [self._bin.with_name(program), "-D", f"{self._folder}/data", *arguments]
        return subprocess.run(command, user=self._user, cwd=self._folder, capture_output=True)

    def start(self):
        assert self._run("pg_ctl", "-w", "-l", "log", "-o", self._options, "start").returncode == 0

    def crash(self):
        self._run("pg_ctl", "-m", "immediate", "stop")

    def new_database(self):
        name = f"fleet{next(self._numbers)}"
        with psycopg.connect(f"postgresql://admin@127.0.0.1:{self.port}/postgres", autocommit=True) as link:
            link.execute(f"CREATE DATABASE {name}")
        return f"postgresql://admin@127.0.0.1:{self.port}/{name}"


class PgBouncer(ExitStack):
    """In transaction mode, with so few server sessions that its clients must share them."""

    def __init__(self, postgres, sessions):
        super().__init__()
        program, folder = need("pgbouncer"), Path(self.enter_context(tempfile.TemporaryDirectory()))
        user = "postgres" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)
        self.port = free_port()
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=admin\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = transaction\ndefault_pool_size = {sessions}\nlogfile = log\n"
        )
        process = subprocess.Popen([program, "-q", "pgbouncer.ini"], user=user, cwd=folder)
        self.enter_context(process)
        self.callback(process.kill)
        until(lambda: (folder / "log").exists() and "process up" in (folder / "log").read_text())
