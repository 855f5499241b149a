"""A study of many tasks: its sheet through the study's life, tasks that differ, and its rehearsal."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from cellconsole import api
from cellconsole.session.events import Score
from cellconsole.session.schedule import Schedule
from cellconsole.session.store import Session
from cellconsole.session.versions import photo_file
from cellconsole.sim.rates_for import rates_by_scenario
from cellconsole.spec.plan import load_plan
from cellconsole.spec.protocol import Protocol
from cellconsole.util.errors import InputError
from tests.fleet.cells import Fleet, second_wins
from tests.sessions import cli, new_session, play, write_protocol

TASKS = [{"name": name, "start_states": "sheets/layouts.csv"} for name in ("tray", "cable")]
STUDY = {"tasks": TASKS, "trials_per_task_per_condition": 6, "stopping_rule": "fixed"}
COMMANDS = [{"name": name, "command": ["run", f"--key={name}"]} for name in ("incumbent", "candidate")]


def write_sheet(folder, photo="a.png", y="1,5"):
    (sheets := folder / "sheets").mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(sheets / photo), np.full((20, 30, 3), ord(photo[0]), np.uint8))
    rows = (
        f"{task[0]}{n};{task};{y};{n};{photo * (n == 0)}\n" for task in ("tray", "cable") for n in range(6)
    )
    (sheets / "layouts.csv").write_text("name;task;y_mm;x_mm;photo\n" + "".join(rows), "utf-8")


def states(protocol):
    return [[list(state.items()) for state in task.start_states] for task in protocol.tasks]


@pytest.mark.parametrize("keys", [{}, {"policies": COMMANDS}])
def test_a_sheet_survives_resuming_amending_archiving_and_copying(tmp_path, keys):
    write_sheet(tmp_path)
    session, protocol = new_session(tmp_path, **STUDY, **keys), tmp_path / "protocol.yaml"
    first = states(session.protocol)
    play(session, second_wins, most=5)
    session.require_plan(load_plan(protocol))

    write_sheet(tmp_path, y="2,5")
    opened = api.open_session(session.folder.path)
    with pytest.raises(InputError, match="The sheet of start states differs"):
        session.require_plan(load_plan(protocol))
    with pytest.raises(InputError, match="start states of tray differs"):
        opened.amend(protocol, by="lead", reason="moved")
    write_sheet(tmp_path, photo="b.png")
    changes = opened.amend(protocol, by="lead", reason="a better photo").changes
    assert {change.kind for change in changes} == {"wording"}

    shutil.rmtree(tmp_path / "sheets")
    play(session := Session(session.folder), second_wins)
    assert states(session.protocol) == first
    assert [version.plan.protocol.tasks[0].photos for version in session.versions] == [
        {"t0": "sheets/a.png"},
        {"t0": "sheets/b.png"},
    ]
    ran = [run.opened.start_state for run in session.state.completed]
    assert len({state["name"] for state in ran}) == 12 and list(ran[0]) == ["name", "y_mm", "x_mm"]
    opened.unblind(by="qa", reason="done")
    assert opened.gate(allow_simulated=True).passed
    opened.archive(tmp_path / "archive")
    assert not api.verify(tmp_path / "archive").problems

    copy = load_plan(api.new(tmp_path / "next", source=session.folder.path)[0]).protocol
    assert states(copy) == first and copy.policies[1].command == session.protocol.policies[1].command
    photo = session.attachment(photo_file("sheets/b.png")).read_bytes()
    assert (tmp_path / "next" / copy.tasks[1].photos["c0"]).read_bytes() == photo
    assert not (tmp_path / "next" / "start-states.json").exists()


def test_a_fleets_cells_get_the_sheet_from_the_database_and_share_one_order(tmp_path):
    write_sheet(tmp_path)
    fleet = Fleet(tmp_path, str(tmp_path / "fleet.db"), **STUDY)
    fleet.join("one").run(trials=4)
    write_sheet(tmp_path, photo="b.png")
    fleet.opened().amend(tmp_path / "protocol.yaml", by="lead", reason="a better photo")
    shutil.rmtree(tmp_path / "sheets")
    fleet.join("two")
    fleet.finish()
    ran = [[run.opened.start_state["name"] for run in cell.session.state.completed] for cell in fleet.cells]
    assert all(ran) and len({*ran[0], *ran[1]}) == len(ran[0] + ran[1]) == 12
    assert all(cell.session.attachment(photo_file("sheets/b.png")) for cell in fleet.cells)
    assert list(map(str, fleet.results().coverage)) == ["6 of 6 start states"] * 2
    opened = fleet.opened(verified=True)
    assert not opened.verify().problems
    opened.archive(tmp_path / "archive")
    assert not api.verify(tmp_path / "archive").problems


def test_a_fleet_of_rule_version_1_keeps_its_order_and_is_blocked(tmp_path, monkeypatch):
    tasks = [{"name": "tray", "start_states": [f"L{n}" for n in range(20)]}]
    with monkeypatch.context() as earlier:
        earlier.setattr("cellconsole.api.fleet.RULE_VERSION", 1)
        fleet = Fleet(tmp_path, str(tmp_path / "fleet.db"), tasks=tasks)
    cells = [fleet.join("one"), fleet.join("two")]
    fleet.finish()
    ran = [run.opened for cell in cells for run in cell.session.state.completed]
    assert len(ran) >= 7 and all(block.scene == block.block for block in ran)
    (judged,) = fleet.results().gate
    assert [doubt.kind for doubt in judged.doubts if doubt.blocks] == ["stopped_mid_list"]


def test_a_task_without_milestones_is_pass_or_fail_beside_one_with_thirty(tmp_path):
    (tmp_path / "long.md").write_text(f"---\nmilestones: {[f'm{n}' for n in range(30)]}\n---\nAll done.")
    tasks = [{"name": "tray", "rubric": "long.md", "props": ["tray", "part"]}, "cable"]
    session = new_session(tmp_path, **STUDY | {"tasks": tasks}, endpoint="milestones", display="open")

    def judge(order):
        if order.task == "cable":
            return second_wins(order)
        return Score(outcome="failure", milestones=27 if second_wins(order) else 12)

    play(session, judge)
    results = api.open_session(session.folder.path).results()
    assert (results.comparisons[0].wins_b, results.comparisons[0].winner) == (12, "candidate")
    assert [policy.mean_progress for policy in results.policies] == pytest.approx([0.2, 0.95])
    (tmp_path / "long.md").write_text(f"---\nmilestones: {[f'm{n}' for n in range(31)]}\n---\n")
    with pytest.raises(InputError, match="at most 30"):
        load_plan(tmp_path / "protocol.yaml")


def test_rates_for_names_a_task_or_a_condition_and_the_last_holds():
    conditions = [{"light": "dim", "part": "a"}, {"light": "bright", "part": "cable"}]
    keys = {"name": "s", "policies": ["a"], "tasks": ["tray", "cable"], "trials_per_task_per_condition": 1}
    scenarios = Schedule(Protocol(**keys, conditions=conditions)).scenarios

    def covered(*names):
        return rates_by_scenario({name: name for name in names}, scenarios)

    assert covered("Tray", "dim") == {0: "dim", 1: "dim", 2: "Tray"}
    assert list(covered("part=cable")) == list(covered("light bright")) == [2, 3]
    assert list(covered("task=cable")) == [1, 3] and list(covered(scenarios[3].label)) == [3]
    with pytest.raises(InputError, match="could mean task=cable or part=cable"):
        covered("cable")
    with pytest.raises(InputError, match="Did you mean 'tray'"):
        covered("trey")


@pytest.mark.slow
def test_simulate_gives_a_task_and_a_condition_rates_of_their_own(tmp_path):
    keys = {"tasks": ["tray", "cable"], "conditions": [{"light": "dim"}, {"light": "bright"}]}
    protocol = write_protocol(tmp_path, **keys, trials_per_task_per_condition=2, stopping_rule="fixed")
    simulate = ["simulate", protocol, "--session", tmp_path / "s", "--rates", "1,1"]
    for wrong in ("cable", "cable=1", "cable=1,2", "cabel=1,0"):
        refused = cli(*simulate, "--rates-for", wrong)
        assert refused.returncode == 2 and "--rates-for" in refused.stderr and not (tmp_path / "s").exists()
    assert cli(*simulate, "--rates-for", "light=dim=0,1", "--rates-for", "cable=1,0").returncode == 0
    (opened := api.open_session(tmp_path / "s")).unblind(by="qa", reason="done")
    won = {(row["task"], row["light"], row["policy"]) for row in opened.trials() if row["success"]}
    assert won == {
        ("tray", "bright", "incumbent"),
        ("tray", "bright", "candidate"),
        ("tray", "dim", "candidate"),
        ("cable", "dim", "incumbent"),
        ("cable", "bright", "incumbent"),
    }


def test_the_example_gives_each_task_its_own_layouts():
    planned = api.plan(Path(__file__).parents[2] / "protocols" / "generalist.yaml")
    assert list(map(str, planned.coverage)) == ["5 of 5 start states"] * 4
