"""Who runs which block, and what counts. Each test runs on SQLite and on PostgreSQL."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import psycopg
import pytest

from cellconsole import api
from cellconsole.api import fleet
from cellconsole.archive.fleet_export import write_fleet_archive
from cellconsole.archive.verify.fleet import verify_fleet
from cellconsole.fleet.database import Database
from cellconsole.fleet.store import open_store
from cellconsole.runner.commands import Correct
from cellconsole.runner.steps import Step
from cellconsole.session import events as ev
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
from cellconsole.spec.plan import load_plan
from cellconsole.util.errors import InputError
from tests.fleet.cells import Fleet, quietly, second_wins
from tests.sessions import TWO, cli, new_session, pairings, play, write_protocol
from tests.stacks.links import Relay

pytestmark = pytest.mark.slow


def always(outcome):
    return lambda order: outcome


def test_cells_stop_at_the_pair_where_one_cell_would_and_end_their_blocks(tmp_path, url):
    alone = pairings(play(new_session(tmp_path / "alone"), second_wins).live.study)[0].closed_at
    study = Fleet(tmp_path, url)
    cells = [study.join(name) for name in "abcd"]
    study.finish()
    status, found = study.store.standing(), study.results()
    (pair,) = found.comparisons
    assert (pair.winner, pair.closed_at) == ("candidate", alone) and alone <= pair.pairs < alone + 4
    assert (status["decision"], status["trials_done"]) == ("difference", 2 * pair.pairs)
    assert sum(each.blocks for each in found.cells) == pair.pairs == sum(c["blocks"] for c in status["cells"])
    assert all(each.session.state.decision == "difference" and not each.member.in_hand for each in cells)


def test_the_rule_waits_for_a_slow_cells_block(tmp_path, url):
    study = Fleet(tmp_path, url)
    slow, quick = study.join("slow"), study.join("quick")
    slow.run()
    quick.run(trials=24)
    status = study.store.standing()
    assert (status["decision"], status["trials_done"], status["results"]["rows"][0]["trials"]) == (
        "continue",
        25,
        0,
    )
    slow.run()
    assert study.store.standing()["decision"] == "difference"


@pytest.mark.parametrize("first_outcome", [True, False])
def test_a_silent_cells_block_is_run_again_and_the_later_run_counts_whatever_the_outcomes(
    tmp_path, url, first_outcome
):
    study = Fleet(tmp_path, url, trials_per_task_per_condition=2, stopping_rule="fixed")
    gone, other = study.join("gone"), study.join("other")
    gone.run(always(first_outcome))
    assert other.run(trials=3) == 2 and "Waiting for a block" in other.scheduler.waits_on_others()
    study.expire(gone)
    other.run(trials=2)
    gone.run(always(first_outcome), talks=False)
    gone.talk()
    found = study.results()
    assert [(each.successes, each.trials, each.voids) for each in found.policies] == [
        (0, 2, not first_outcome),
        (2, 2, not first_outcome),
    ]
    assert found.attempts == {"total": 6, "counted": 4, "replaced_or_not_yet_reached": 2}
    assert "the later run by other counts" in found.deviations[0].text


def test_a_paused_or_closed_cell_hands_back_a_block_that_it_has_not_begun(tmp_path, url):
    study = Fleet(tmp_path, url)
    resting, busy = study.join("resting"), study.join("busy")
    assert resting.talk(Step.PAUSED) == 1
    assert (busy.talk(), resting.talk(Step.PAUSED)) == (1, 2)


def test_each_cell_gets_an_even_share_of_the_scenarios_that_it_can_run(tmp_path, url):
    keys = {"tasks": ["tray", "lid", "cable"], "trials_per_task_per_condition": 12, "blocks_per_visit": 2}
    study = Fleet(tmp_path, url, stopping_rule="fixed", **keys)
    cells = [study.join("a"), study.join("b"), study.join("c", tasks=("tray", "lid"))]
    study.finish()
    shares = [Counter(run.opened.scenario for run in cell.session.state.completed) for cell in cells]
    assert sum(shares, Counter()) == {0: 12, 1: 12, 2: 12} and set(shares[2]) == {0, 1}
    assert all(max(each.values()) - min(each.values()) <= 3 for each in shares), shares
    assert study.results().comparisons[0].winner == "candidate"


def test_a_correction_and_a_grade_reach_the_shared_verdict(tmp_path, url):
    study = Fleet(tmp_path, url)
    first, second = study.join("a"), study.join("b")
    study.finish()
    won = [each.ticket for each in first.session.state.attempts.values() if each.success]
    first.log.file(Correct(won[0], ev.Score(outcome="failure"), "slip"))
    first.talk()
    assert study.store.standing()["pooled"]["successes"] == study.store.standing()["blocks_done"] - 1
    grades = tuple(ev.Grade(ticket=ticket, outcome="failure") for ticket in won)
    first.session.record(
        ev.BundleExported(bundle=1, stage="first", trials=len(won), key="0"),
        ev.Graded(bundle=1, grader="g", grades=grades, counts=True),
    )
    fleet.sync([first.session], None)
    assert study.store.standing()["decision"] == "continue" and second.talk()


def test_a_safety_limit_counts_every_cell_and_halts_them_all_at_once(tmp_path, url):
    study = Fleet(tmp_path, url, safety={"halt_on": {"protective_stop": 2}})
    cells = [study.join("a"), study.join("b")]
    for cell in cells:
        cell.run(always((ev.Score(outcome="failure"), "protective_stop")))
    assert [(cell.talk(), cell.session.state.decision) for cell in cells] == [(None, "halted")] * 2
    assert study.results().halted_by == "protective_stop"


def test_an_amendment_and_a_closing_reach_every_cell_even_one_that_joins_late(tmp_path, url):
    three = [*TWO, {"name": "third", "slot": 3}]
    study = Fleet(tmp_path, url, policies=three, tasks=["tray", "lid"])
    early = study.join("early")
    early.run(trials=6)
    edited = write_protocol(tmp_path / "edited", tasks=["tray"])
    study.opened().amend(edited, by="qa", reason="the lid broke")
    for cell in (early, study.join("late")):
        cell.run(trials=2)
        last = cell.session.state.completed[-1].opened
        assert (last.size, last.scenario, len(cell.session.versions)) == (2, 0, 2)
    study.opened().close(by="qa", reason="no floor time")
    assert not early.talk()
    found = study.results()
    assert (found.decision, found.policies[2].left, found.amendments[0].after_trial) == (
        "halted",
        "withdrawn",
        6,
    )


def test_cells_that_disagree_are_said_to(tmp_path, url):
    study = Fleet(tmp_path, url, stopping_rule="fixed")
    east, west = study.join("east"), study.join("west")
    while east.run() + west.run(lambda order: not second_wins(order)):
        pass
    found = study.results()
    assert found.disagreements[0].p < 0.001 and "The cells disagree" in " ".join(found.verdict)
    assert [[rate.successes for rate in cell.policies] for cell in found.cells] == [[0, 10], [10, 0]]


def test_a_lost_database_is_rebuilt_from_the_folders_and_the_study_goes_on(tmp_path, new_url):
    study = Fleet(tmp_path, new_url())
    cells = [study.join("a"), study.join("b")]
    study.opened().amend(write_protocol(tmp_path, trials_per_task_per_condition=30), by="qa", reason="more")
    for cell in cells:
        cell.run(trials=5)
    before, study.url = study.store.standing(), new_url()
    study.store = fleet.sync([cell.session for cell in cells], study.url)
    after = study.store.standing()
    assert {key for key in before if before[key] != after[key]} <= {"cells", "seconds_left"}
    study.cells = [type(cell)(cell.session, fleet.FleetCell(), study.url) for cell in cells]
    study.finish()
    found = study.results()
    assert found.comparisons[0].winner == "candidate" and found.attempts["total"] == found.attempts["counted"]


def test_an_older_copy_of_a_folder_cannot_overwrite_what_the_cell_reported(tmp_path, url):
    cell = Fleet(tmp_path, url).join("a")
    cell.run()
    old = shutil.copytree(cell.session.folder.path, tmp_path / "old")
    cell.run(trials=3)
    with pytest.raises(InputError, match="reported events that its log lacks"):
        fleet.sync([Session(Folder(old))], url)


def test_verify_and_the_archive_cover_the_whole_study_and_notice_a_change(tmp_path, url):
    study = Fleet(tmp_path, url)
    folders = [study.join(name).session.folder for name in "ab"]
    study.finish()
    verdict = study.results().verdict

    def problems(given):
        store = open_store(url, None)
        return " ".join(verify_fleet(store.read()[0], store.heads(), given).problems)

    assert not problems(folders) and "was not given" in problems(folders[:1])
    write_fleet_archive(list(map(Session, folders)), tmp_path / "bag", quietly)
    assert api.verify(tmp_path / "bag").verdict == verdict[:-1] and "not verified" in verdict[-1]
    shutil.rmtree(next((tmp_path / "bag" / "data" / "cells").iterdir()))
    assert not api.verify(tmp_path / "bag").ok
    with study.store.database.transaction():
        study.store.database.run(
            "UPDATE cellconsole_leases SET lease = replace(lease, ?, ?)", '"success":false', '"success":true'
        )
    assert "is not as its log has it" in problems(folders)


def test_a_member_does_not_pass_for_a_study(tmp_path):
    study = Fleet(tmp_path, str(tmp_path / "fleet.db"))
    study.join("a"), study.join("b")
    study.finish()
    study.results()
    member = api.open_session(tmp_path / "a")
    calls = [
        member.results,
        member.gate,
        lambda: member.close(by="x", reason="y"),
        lambda: member.unblind(by="x", reason="y"),
    ]
    for call in [*calls, lambda: api.analyze([tmp_path / "a", tmp_path / "b"])]:
        with pytest.raises(InputError, match="only one cell's part"):
            call()
    assert api.history(tmp_path).rows and not api.history(tmp_path / "a").rows
    assert api.verify(tmp_path / "a").ok and member.trials()[0]["policy"]
    assert cli("report", tmp_path / "a", "--out", tmp_path / "r.html").returncode == 2


def test_other_checkpoints_rubrics_or_weights_cannot_join_but_other_slots_can(tmp_path, url):
    def joining(name, weights=b"same", rubric="Tray is full.", **second):
        policies = [TWO[0], TWO[1] | {"checkpoint": "v2", "weights": "model"} | second]
        path = write_protocol(tmp_path / name, rubric, policies=policies)
        (path.parent / "model").write_bytes(weights)
        if name == "study":
            fleet.create_study(load_plan(path), url, 60, quietly)
        return fleet.Joining.of(url, None, load_plan(path), any_reach=True).attachments(quietly)

    assert joining("study") and joining("slot", slot=7)
    for changed in ({"checkpoint": "v3"}, {"rubric": "Anything goes."}, {"weights": b"other"}):
        with pytest.raises(InputError, match=r"not the protocol|not the study's"):
            joining("other", **changed)


def test_a_later_schema_is_refused(tmp_path, url):
    database = Fleet(tmp_path, url).store.database
    with database.transaction():
        database.run("UPDATE cellconsole_schema SET version = 2")
    with pytest.raises(InputError, match="later cellconsole"):
        open_store(url, None)


def test_without_the_database_the_block_is_finished_and_reported_later(tmp_path, postgres):
    study, relay = Fleet(tmp_path, postgres.new_database()), Relay(postgres.port)
    cell = study.join("a", study.url.replace(str(postgres.port), str(relay.port)))
    cell.run()
    relay.close()
    while not cell.member.trouble:
        cell.talk()
    assert cell.run(trials=3) == 1 and "Waiting for the study's database" in cell.scheduler.waits_on_others()
    assert study.store.standing()["trials_done"] == 1
    assert type(cell)(cell.session, fleet.FleetCell(), None).talk() == 2
    assert study.store.standing()["trials_done"] == 2


def test_a_watcher_with_the_manuals_grants_reads_nothing_that_the_display_hides(tmp_path, postgres):
    study = Fleet(tmp_path, postgres.new_database(), display="sealed")
    study.join("a").run(trials=5)
    manual = (Path(__file__).parents[2] / "docs" / "how-to" / "run-several-cells.md").read_text()
    with psycopg.connect(study.url, autocommit=True) as admin:
        admin.execute(re.search(r"```sql\n(.+?)```", manual, re.S)[1])
        tables = [
            name for (name,) in admin.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        ]
    watcher, readable = study.url.replace("admin", "watcher"), {}
    with psycopg.connect(watcher, autocommit=True) as link:
        for table in tables:
            if link.execute("SELECT has_table_privilege(%s, 'SELECT')", [table]).fetchone()[0]:
                readable[table] = link.execute(f"SELECT * FROM {table}").fetchall()
    assert len(readable) == 3 and not re.search('candidate|incumbent|success":(true|false)', str(readable))
    status = json.loads(cli("fleet", "status", "--db", watcher, "--json").stdout)
    assert (status["trials_done"], status["results"]["rows"], status["cells"][0]["name"]) == (5, [], "a")
    assert (
        "permission denied" in cli("fleet", "unblind", "--db", watcher, "--by", "x", "--reason", "y").stderr
    )
    study.url = study.url.replace("admin", "console:hunter2")
    assert study.join("b", study.url).run() == 1
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]
    assert "hunter2" not in Database(study.url).address


def test_an_unsafe_policy_leaves_although_the_rule_waits_for_a_slow_cell(tmp_path, url):
    three, limit = [*TWO, {"name": "third", "slot": 3}], {"drop_policy_on": {"protective_stop": 1}}
    study, ran = Fleet(tmp_path, url, policies=three, safety=limit), Counter()
    slow, quick = study.join("slow"), study.join("quick")

    def judge(order):
        ran[order.policy.name] += 1
        return (ev.Score(outcome="failure"), "protective_stop") if order.policy.slot == 2 else True

    slow.run(always(True))
    quick.run(judge, 12)
    assert set(ran.values()) == {1}
    study.finish(always(True))
    assert [each.left for each in study.results().policies] == [None, "unsafe", None]


def test_only_its_owner_can_read_an_sqlite_file(tmp_path):
    Fleet(tmp_path, str(tmp_path / "fleet.db"))
    assert (tmp_path / "fleet.db").stat().st_mode & 0o077 == 0
