"""A fleet as its users run it: several processes, each with a simulated cell."""

import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from cellconsole.cli.next_command import fleet_flags
from tests.fleet.cells import Fleet
from tests.sessions import cli, write_protocol

pytestmark = pytest.mark.slow


def test_from_create_to_an_archive_that_verifies(tmp_path, url):
    protocol, db, cells = write_protocol(tmp_path), ("--db", url), [tmp_path / "east", tmp_path / "west"]
    assert cli("fleet", "create", protocol, *db).stdout == "study\n"
    assert cli("fleet", "gate", *db).returncode == 3
    with ThreadPoolExecutor() as pool:
        ran = list(
            pool.map(
                lambda cell: cli("simulate", protocol, "--fleet", url, "--session", cell, "--rates", "0,1"),
                cells,
            )
        )
    assert [each.returncode for each in ran] == [0, 0], ran
    hinted = shlex.split(ran[0].stdout.partition("Next: cellconsole")[2])
    status = json.loads(cli(*hinted, "--json", check=True).stdout)
    assert (
        status["decision"] == "difference" and [each["state"] for each in status["cells"]] == ["closed"] * 2
    )
    assert status["trials_done"] == 2 * sum(each["blocks"] for each in status["cells"])
    assert "candidate" not in json.dumps(status) and cli("fleet", "results", *db).returncode == 2
    gate = cli("fleet", "gate", *db, *cells, "--unblind", "--by", "ci", "--allow-simulated", "--json")
    assert gate.returncode == 0, gate
    assert cli("fleet", "report", *db, "--out", tmp_path / "report.html").returncode == 0
    assert "2 cells shared the study" in (tmp_path / "report.html").read_text()
    assert cli("fleet", "archive", *db, *cells, "--out", tmp_path / "study.zip").returncode == 0
    head = json.loads(gate.stdout)["head"]
    assert "candidate" in cli("verify", tmp_path / "study.zip", "--head", head, check=True).stdout
    rows = json.loads(cli("history", tmp_path, "--json").stdout)["rows"]
    assert [(each["trials"] * 2, each["verdict"]) for each in rows] == [
        (status["trials_done"], verdict) for verdict in ("lost", "won")
    ]


def test_a_hint_has_the_databases_address_and_never_its_password(tmp_path, postgres):
    study = Fleet(tmp_path, postgres.new_database().replace("admin@", "admin:hunter2@"))
    flags = fleet_flags(folder := study.join("east").session.folder)
    assert f"port={postgres.port}" in flags and "hunter2" not in flags + fleet_flags(folder, study.url)
    (folder.sealed / "database.json").unlink()
    assert fleet_flags(folder) == "--db YOUR_DATABASE"


def test_a_database_that_cannot_be_used_is_no_answer_and_leaves_no_old_pass(tmp_path):
    (tmp_path / "fleet.db").write_text("no database" * 100)
    (page := tmp_path / "gate.md").write_text("### PASS")
    gate = cli("fleet", "gate", "--db", tmp_path / "fleet.db", "--markdown", page)
    assert gate.returncode == 3 and page.read_text().startswith("### NO ANSWER")


def test_amend_says_beforehand_that_a_changed_command_stops_the_cells(tmp_path):
    def protocol(checkpoint):
        policies = [{"name": "old", "command": ["run", "a"]}, {"name": "new", "command": ["run", checkpoint]}]
        return write_protocol(tmp_path, policies=policies)

    cli("fleet", "create", protocol("b"), "--db", tmp_path / "fleet.db", check=True)
    shown = cli("fleet", "amend", protocol("c"), "--db", tmp_path / "fleet.db", "--dry-run", check=True)
    assert "every cell stops" in shown.stdout


def test_the_demo_with_three_cells(tmp_path):
    done = cli("demo", "--cells", 3, "--session", tmp_path / "demo", "--seed", 1)
    assert "3 cells shared the study" in done.stdout, done.stderr


def test_a_single_cell_imports_nothing_of_the_fleet(tmp_path):
    script = "import sys; from cellconsole import api; api.simulate(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", script, write_protocol(tmp_path, trials_per_task_per_condition=1)]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not [each for each in loaded if "fleet" in each or each == "psycopg"]
