import pytest

from tests.fleet.postgres import Postgres


@pytest.fixture(scope="session")
def postgres():
    with Postgres("-c fsync=off") as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def new_url(request, tmp_path, unsynced):
    names = iter("abc")
    if request.param == "sqlite":
        return lambda: str(tmp_path / f"{next(names)}.db")
    return request.getfixturevalue("postgres").new_database


@pytest.fixture
def url(new_url):
    return new_url()
