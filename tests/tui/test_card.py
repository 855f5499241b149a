"""The job comes first: the card is whole at every size, and says what has changed."""

import re

import pytest

from cellconsole.results.status_text import panel_lines
from cellconsole.runner.scene import StartValue, scene_of
from cellconsole.runner.steps import Step
from cellconsole.session.events import BlockOpened
from cellconsole.session.schedule import Schedule
from cellconsole.spec.plan import load_plan
from cellconsole.stats import successes_needed
from cellconsole.tui.pictures import Picture
from tests.gallery import FULL_TASK, LAYOUT, SIZES, Still, showing
from tests.rig import Rig
from tests.screen import console, text
from tests.sessions import write_protocol
from tests.video.mjpeg import scene

VALUES = ["layout 7", "mug x 13 cm", "mug y -4.5 cm", "mug yaw 90 deg", "rack x 31 cm", "rack y 12 cm"]
VALUES += ["handle towards the window", "lid on yes"]


@pytest.fixture
def schedule(tmp_path):
    conditions = [{"lighting": "dim"}, {"lighting": "bright"}]
    return Schedule(load_plan(write_protocol(tmp_path, tasks=["a", "b"], conditions=conditions)).protocol)


def block(start_state, number=1, scenario=0):
    return BlockOpened(block=number, run=0, scenario=scenario, size=2, scene=1, start_state=start_state)


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("x_cm", 13, "x 13 cm"),
        ("x_cm", 13.0, "x 13 cm"),
        ("x_mm", -0.0, "x 0 mm"),
        ("grip_n", 0.25, "grip 0.25 N"),
        ("torque_Nm", 2, "torque 2 Nm"),
        ("plug_in", False, "plug in no"),
        ("mug_in", "sink", "mug in sink"),
        ("m", 3, "m 3"),
        ("bolt_count", 100, "bolt count 100"),
        ("name", "007", "007"),
    ],
)
def test_a_value_is_worded_with_its_unit(schedule, key, value, said):
    assert scene_of(block({key: value}), None, schedule).values == (StartValue(said),)


@pytest.mark.parametrize(
    ("now", "last", "change"),
    [
        (block({"x": 1}), block({"x": 1}), "same scene"),
        (block({"x": 1}, 2), block({"x": 1}), "same scene"),
        (block({"x": 2}, 2), block({"x": 1}), "1 value changed"),
        (block({"x": 1}, 2), block({"x": 1, "decoy": "cup"}), "no decoy"),
        (block({"x": 1}, 2, scenario=1), block({"x": 1}), "new task"),
        (block({"x": 1}, 2, scenario=2), block({"x": 1}), "new setup"),
        (block({}), block({}), "same scene"),
        (block({}, 2), block({}), None),
        (block({"x": 1}), None, None),
    ],
)
def test_only_a_scene_that_is_the_same_is_called_so(schedule, now, last, change):
    assert scene_of(now, last, schedule).change == change


def words(screen):
    return " ".join(screen.split())


@pytest.mark.slow
@pytest.mark.parametrize("size", SIZES.values())
@pytest.mark.parametrize("name", ["full-ready", "full-score"])
async def test_the_instruction_and_eight_values_are_whole_beside_the_pictures(tmp_path, name, size):
    async with showing(name, tmp_path, size) as keys:
        screen = text(keys.app)
        assert sum(picture.size.width >= 20 for picture in keys.app.query(Picture)) == 1 + ("ready" in name)
    assert FULL_TASK["instruction"] in words(screen)
    first = next(at for at, line in enumerate(screen.splitlines()) if line.lstrip().startswith("Start"))
    lines = [re.split(r" ◀|\s*▀", line)[0].removeprefix(" ").strip() for line in screen.splitlines()[first:]]
    assert lines[1:8] == [VALUES[1].replace("13", "10") if "layout 8" in lines[0] else VALUES[1], *VALUES[2:]]
    for figure in ("CONTINUE", "95% Wilson", "20/26", "McNemar p = 0.146", "Safety"):
        assert figure in screen


@pytest.mark.slow
@pytest.mark.parametrize(("sentences", "values"), [(4, 8), (7, 8), (2, 24), (12, 8)])
async def test_a_card_too_tall_for_one_column_is_still_whole(tmp_path, sentences, values):
    instruction = " ".join(
        f"Step {step:02}: take the part from the nest, and wipe it." for step in range(sentences)
    )
    state = {f"p{place:02}_mm": place for place in range(values)}
    still = Still(
        tmp_path, 4, {"tasks": [{"name": "t", "instruction": instruction, "start_states": [state]}]}
    )
    async with showing("full-ready", tmp_path, (80, 24), still) as keys:
        screen = words(text(keys.app))
    assert instruction in screen
    assert all(f"p{place:02} {place} mm" in screen for place in range(values))
    assert all(figure in screen for figure in ("CONTINUE", "Wilson", "McNemar", "Safety", "X abort"))


@pytest.mark.slow
async def test_a_card_that_no_screen_of_this_size_holds_says_where_the_rest_is(tmp_path):
    task = {"name": "t", "instruction": "Wipe it well. " * 70 + "Then stop.", "start_states": [LAYOUT]}
    async with showing("ready", tmp_path, (80, 24), Still(tmp_path, 4, {"tasks": [task]})) as keys:
        await keys.see("B shows it all", *VALUES[:6])
        await keys.press("b")
        await keys.see("stop.")


@pytest.mark.slow
async def test_the_card_marks_what_changed_since_the_last_trial_in_the_protocols_order(tmp_path):
    states = [{"z_cm": 1, "a_cm": 5}, {"z_cm": 2, "a_cm": 5}]
    tasks = [{"name": "t", "start_states": states, "order": "listed", "props": ["red mug"]}]
    with Rig(tmp_path, tasks=tasks) as rig:
        async with console(rig) as keys:
            await keys.trial("s")
            await keys.see("same scene", "Start  z 1 cm\n        a 5 cm\n")
            await keys.trial("s")
            await keys.see("1 value changed", "Start  z 2 cm ◀ was 1 cm\n        a 5 cm\n")


@pytest.mark.slow
async def test_the_second_row_of_a_long_value_does_not_pass_for_a_value(tmp_path):
    state = {"handle": "towards the window and a little away from the door", "x_cm": 3}
    still = Still(tmp_path, 4, {"tasks": [{"name": "t", "start_states": [state]}]})
    async with showing("full-ready", tmp_path, (80, 24), still) as keys:
        screen = text(keys.app)
    assert re.search(r"^ Start  handle .*\n {10}\w.*door.*\n {8}x 3 cm", screen, re.MULTILINE)


@pytest.mark.slow
async def test_a_frame_from_a_wider_layout_stays_inside_its_picture(tmp_path):
    async with showing("full-ready", tmp_path, (80, 24)) as keys:
        picture = keys.app.query(Picture).last()
        picture.draw(lambda width, height: scene(1, 160, 90)[:height, : width + 5])
        assert len(picture.render_line(0).text) == picture.size.width


@pytest.mark.slow
async def test_a_long_message_is_whole_where_the_card_leaves_room(tmp_path):
    async with showing("confirm", tmp_path, (80, 24), still := Still(tmp_path, 4, {})) as keys:
        still.change(alert="The night halted, and this is its account. " * 8 + "That is all.")
        keys.app.on_changed()
        await keys.see("all.", "Put the yellow part in the blue tray.", "yaw", "Wilson", "McNemar", "Safety")


@pytest.mark.slow
async def test_a_changeover_lists_the_props(tmp_path):
    with Rig(tmp_path, tasks=[{"name": "a", "props": ["red mug", "rack"]}, "b"]) as rig:
        async with console(rig) as keys:
            await keys.see("Change over", "Props  red mug, rack")
            await keys.press("enter")
            await keys.at(Step.RESET)
            assert "red mug" not in await keys.see("Stand clear")


@pytest.mark.slow
@pytest.mark.parametrize("size", SIZES.values())
@pytest.mark.parametrize("question", [{}, {"no_worse": {"margin": 0.1}}, {"pass_rule": {"threshold": 0.3}}])
async def test_how_near_the_decision_is_shows_only_under_the_evidence_key(tmp_path, question, size):
    async with showing("score", tmp_path, size, Still(tmp_path, 12, question)) as keys:
        assert not re.search("away|Boundary|×", text(keys.app))
        await keys.press("g", "end")
        await keys.see(" away")


def test_no_figure_is_a_negative_zero_and_many_policies_give_way(tmp_path):
    status = Still(tmp_path, 12, {}).view.status
    status["results"]["pair"] |= {"difference": -0.001, "interval": (-0.004, 0.3)}
    assert "Difference 0 pts, 95% CI 0 to +30" in "\n".join(panel_lines(status, 78))
    status["results"]["rows"] *= 16
    assert "… and 29 more" in panel_lines(status, 78, most_rows=3)[3]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "caption"),
    [
        ({"no_worse": {"margin": 0.2}, "comparisons": "none"}, "worse by the margin"),
        ({"pass_rule": {"threshold": 0.3}, "comparisons": "none"}, "Failures of leading"),
    ],
)
async def test_no_worse_and_acceptance_have_a_chart(tmp_path, question, caption):
    async with showing("chart", tmp_path, (80, 24), Still(tmp_path, 30, question)) as keys:
        assert re.search("[\u2801-\u28ff]", await keys.see(caption, "•", "×"))


def test_the_charts_end_at_the_counts_and_the_acceptance_limit_is_the_rules(tmp_path):
    question = {"no_worse": {"margin": 0.2}, "pass_rule": {"threshold": 0.3}, "display": "open"}
    panel = Still(tmp_path, 30, question).view.status["results"]
    (baseline, candidate), courses = panel["rows"], {c["caption"].split(".")[0]: c for c in panel["courses"]}
    lead = courses["Lead of candidate"]
    assert lead["path"][-1] == (15, candidate["successes"] - baseline["successes"])
    assert lead["limits"] == [[(0, 0), (60, -12)]]
    failures, too_many = courses["Failures of candidate"], 60 - successes_needed(60, 0.3) + 1
    assert failures["path"][-1] == (15, 15 - candidate["successes"])
    assert failures["limits"][0] == [(0, too_many), (60, too_many)]
