"""A session and a fleet are built by one path, and say the same in every form."""

import csv
import random

import pytest

from cellconsole import api
from cellconsole.api import fleet
from cellconsole.pages.text import results_lines
from cellconsole.session import events as ev
from tests.evidence.evidence_sessions import filming, grade, trials_of
from tests.fleet.cells import Fleet, second_wins
from tests.results.test_pinned_json import QUESTIONS, judge
from tests.sessions import cli, new_session, play

pytestmark = pytest.mark.usefixtures("unsynced")
GRADED = {"scoring": {"grader": "independent"}, "blind_check_fraction": 1, "tasks": ["tray", "lid"]}
SIGNED = {"by": "qa", "reason": "finished"}
OF_ONE_LOG = {"head", "event", "minutes", "minutes_in", "minutes_per_trial", "minutes_saved"}


def with_a_void_and_a_stop():
    first = iter([ev.Score(outcome="void", void_reason="fixture_fault"), (False, "shield_veto")])
    return lambda order: next(first, None) or judge(order)


def run_cell(cell, judge):
    """To the end, filmed, and with a guess after each pair that asks for one."""
    while cell.talk():
        play(cell.session, judge, 1, clips=filming(cell.session), answer=lambda run: 0, trial_log=cell.log)


def without_places(value):
    """Two logs have different hashes, line numbers and times of day."""
    if isinstance(value, dict):
        return {key: without_places(part) for key, part in value.items() if key not in OF_ONE_LOG}
    return list(map(without_places, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("keys", [*(keys for keys in QUESTIONS.values() if "canary" not in keys), GRADED])
@pytest.mark.slow
def test_a_session_and_a_fleet_of_one_cell_give_equal_results(tmp_path, keys):
    session = new_session(tmp_path / "alone", b"cell", **keys)
    play(session, with_a_void_and_a_stop(), clips=filming(session), answer=lambda run: 0)
    shared = Fleet(tmp_path / "shared", str(tmp_path / "fleet.db"), **keys)
    run_cell(cell := shared.join("cell"), with_a_void_and_a_stop())
    for own in (session, cell.session) if keys is GRADED else ():
        grade(own, "first", "grader-1", trials_of(own))
    fleet.sync([cell.session], shared.url)
    found = []
    for study in (api.open_session(session.folder.path), shared.opened(verified=True)):
        study.unblind(**SIGNED)
        trials = [
            {key: row[key] for key in ("ticket", "policy", "pair", "success")} for row in study.trials()
        ]
        found.append(
            [
                without_places(study.results().to_dict()),
                without_places(study.gate("candidate").to_dict()),
                trials,
            ]
        )
    assert found[0] == found[1] and found[0][0]["deviations"]


def test_a_fleets_results_keep_the_blind_check_the_gradings_caveats_and_a_withdrawn_stop(tmp_path):
    study = Fleet(tmp_path, str(tmp_path / "fleet.db"), **GRADED | {"tasks": ["tray"]})
    cells = [study.join("east"), study.join("west")]
    while busy := [cell for cell in cells if cell.talk()]:
        for cell in busy:
            play(
                cell.session,
                second_wins,
                1,
                clips=filming(cell.session),
                answer=lambda run: 0,
                trial_log=cell.log,
            )
    for cell in cells:
        trials = trials_of(cell.session)
        grade(
            cell.session, "first", "grader-1", trials, flipping=[trial for trial in trials if trial.success]
        )
    api.sync_fleet([cell.session.folder.path for cell in cells])
    found = study.results()
    assert (
        found.blind_check.all_pairs.trials == found.comparisons[0].pairs == found.grading.overall.graded / 2
    )
    assert [seen.kind for seen in found.deviations] == ["early_unblinding", "stop_withdrawn"]
    assert "Grader and operator disagreed" in " ".join(found.verdict) and found.grading.stop_withdrawn


def unblinded(folder, judge, most=None, **keys):
    session = new_session(folder, folder.name.encode(), **keys)
    play(session, judge, most, clips=filming(session))
    study = api.open_session(session.folder.path)
    if most:
        study.close(by="qa", reason="no floor time")
    study.unblind(**SIGNED)
    return study


def test_eight_policies_get_one_ranked_table_and_an_overall_winner(tmp_path):
    draw, names = random.Random(1), [f"p{number}" for number in range(8)]
    study = unblinded(
        tmp_path,
        lambda order: order.policy.name == "p5" or draw.random() < 0.2,
        policies=names,
        trials_per_task_per_condition=30,
    )
    lines = results_lines(study.results())
    assert lines[0].startswith("PASS: p5") and len(lines) < 60 and "FAIL: p0" not in "".join(lines)
    assert (
        "p5 is the overall winner" in " ".join(lines)
        and " ".join(lines).count("No difference was shown") == 1
    )
    assert lines[lines.index("Policies") + 2].split()[0] == "p5"


def test_eight_tasks_fit_sixty_lines_and_the_full_form_has_the_rest(tmp_path):
    tasks = [f"task-{number}" for number in range(8)]
    session = new_session(
        tmp_path,
        tasks=tasks,
        trials_per_task_per_condition=5,
        scoring={"grader": "independent", "qa_rescore_fraction": 0.2},
    )
    play(session, judge, clips=filming(session))
    grade(session, "first", "grader-1", trials_of(session))
    grade(session, "second", "grader-2", trials_of(session))
    api.open_session(session.folder.path).unblind(**SIGNED)
    short, full = (cli("results", session.folder.path, *flags).stdout for flags in ((), ("--full",)))
    assert len(short.splitlines()) <= 60 and max(map(len, full.splitlines())) <= 80
    assert all(task in short for task in tasks) and "Kappa" in full and "Kappa" not in short


def test_a_pool_keeps_no_worse_and_each_sessions_history(tmp_path):
    keys = {"no_worse": {"margin": 0.2}, "comparisons": "none", "trials_per_task_per_condition": 50}
    studies = [
        unblinded(tmp_path / "east", lambda order: True, **keys),
        unblinded(tmp_path / "west", lambda order: True, 30, **keys),
    ]
    found = api.analyze([study.path for study in studies])
    said = " ".join(found.verdict)
    assert found.no_worse[0].baseline_rate.trials == sum(
        study.results().policies[0].trials for study in studies
    )
    assert "no worse than" in said and "Halted. The study was closed" in said and "for safety" not in said
    assert [seen.kind for seen in found.deviations] == ["closed"] and "halted" in {
        doubt.kind for doubt in found.doubts
    }


def test_the_archives_table_is_the_table_of_trials(tmp_path):
    study = unblinded(tmp_path, judge)
    study.archive(tmp_path / "bag")
    with (tmp_path / "bag/data/tables/per_rollout_log.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    columns = ("ticket", "policy", "too_slow", "success")
    assert [[row[key] for key in columns] for row in rows] == [
        [str(int(row[key]) if isinstance(row[key], bool) else row[key]) for key in columns]
        for row in study.trials()
    ]


def test_a_report_where_a_policy_has_no_graded_trial_in_a_task_with_its_own_questions(tmp_path):
    for task in ("tray", "lid"):
        (tmp_path / f"{task}.md").write_text(f"---\nquestions: [Was the {task} moved?]\n---\nDone.\n")
    session = new_session(
        tmp_path,
        tasks=[{"name": task, "rubric": f"{task}.md"} for task in ("tray", "lid")],
        blocks_per_visit=1,
    )
    play(session, judge, 4, clips=filming(session))
    grades = tuple(
        ev.Grade(ticket=trial.ticket, outcome="success", answers=(True,)) for trial in trials_of(session)[:3]
    )
    session.record(
        ev.BundleExported(bundle=1, stage="second", trials=3, key="0" * 64),
        ev.Graded(bundle=1, grader="grader-1", grades=grades, counts=False),
    )
    (study := api.open_session(session.folder.path)).unblind(**SIGNED)
    study.report(tmp_path / "report.html")
    answers = (
        (tmp_path / "report.html").read_text().partition("Was the lid moved?")[2].partition("</table>")[0]
    )
    assert "no trials" in answers and "1 of 1" in answers
