"""The connection, against PostgreSQL and PgBouncer as sites really set them up."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from cellconsole.fleet.database import Database
from cellconsole.fleet.store import open_store
from cellconsole.runner.steps import Step
from cellconsole.util.errors import InputError
from tests.fleet.cells import Fleet
from tests.fleet.postgres import PgBouncer

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unsynced")]


def test_cells_share_one_server_session_behind_pgbouncer_and_leave_nothing_in_it(tmp_path, postgres):
    with PgBouncer(postgres, sessions=1) as pooler:
        url = postgres.new_database().replace(f":{postgres.port}/", f":{pooler.port}/")
        study = Fleet(tmp_path, url)
        cells = [study.join(name) for name in "abc"]
        for _ in range(30):
            for cell in cells:
                cell.member.tick(Step.RESET)
                cell.member.exchange()
                assert cell.member.trouble is None
        study.finish()
        assert study.store.standing()["decision"] == "difference"
        with psycopg.connect(url, autocommit=True) as neighbour:
            assert neighbour.execute("SHOW idle_in_transaction_session_timeout").fetchone() == ("0",)
            assert neighbour.execute("SELECT count(*) FROM pg_prepared_statements").fetchone() == (0,)
        with study.store.database.transaction():
            assert study.store.database.run("SHOW idle_in_transaction_session_timeout") == [("10s",)]


@pytest.mark.parametrize("isolation", ["serializable", "repeatable read"])
def test_contended_writes_succeed_whatever_the_default_isolation(tmp_path, postgres, isolation):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {admin.info.dbname} SET default_transaction_isolation = '{isolation}'")
    study = Fleet(tmp_path, url)

    def write(_):
        with closing((store := open_store(url, None)).database):
            for _ in range(10):
                store.revise(lambda snapshot: snapshot.charter)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write, range(4)))
    assert study.store.read()[0].revision == 40


@pytest.mark.parametrize(("query", "timeout"), [("", "5"), ("?connect_timeout=40", "40")])
def test_the_addresss_own_timeout_stands(postgres, query, timeout):
    with closing(Database(postgres.new_database() + query, create=True)) as database, database.transaction():
        assert database._link.info.get_parameters()["connect_timeout"] == timeout


def test_an_address_in_keywords_works_and_its_password_is_kept_nowhere(tmp_path, postgres, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = postgres.new_database().rpartition("/")[2]
    study = Fleet(tmp_path, f"dbname={name} password=hunter2 host=127.0.0.1 port={postgres.port} user=admin")
    assert study.join("a").run() == 1 and study.store.standing()["trials_done"] == 1
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not [path for path in files if "hunter2" in path.name or b"hunter2" in path.read_bytes()]


def test_an_address_that_cannot_be_read_is_neither_echoed_nor_made_a_file():
    assert Database("dbname=x password=y sslpassword=z", create=True).address == "postgresql://?dbname=x"
    with pytest.raises(InputError, match="Cannot read") as refused:
        Database("Server=x;Password=hunter2", create=True)
    assert "hunter2" not in str(refused.value)
