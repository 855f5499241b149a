"""A snapshot of every screen, and users' text on each. `pytest --snapshot-update` accepts a change."""

import re

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from cellconsole.results.status_text import panel_lines
from tests.gallery import SCREENS, SIZES, TASK, Still, showing
from tests.screen import strips, text

pytestmark = pytest.mark.slow


class AsText(SingleFileSnapshotExtension):
    _write_mode = WriteMode.TEXT
    file_extension = "txt"


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", SCREENS)
async def test_screen(tmp_path, snapshot, name, size):
    async with showing(name, tmp_path, SIZES[size]) as keys:
        assert text(keys.app).startswith(" SIMULATED") or name.startswith("start")
        assert text(keys.app) + "\n" == snapshot.use_extension(AsText)


ODD = "[b]x[/]\x1b[2J\u202e🦾שלום[/oops]"
OBEYED = re.compile("[\x00-\x09\x0b-\x1f\u202e]")


@pytest.mark.parametrize(
    "name",
    ["changeover", "void", "history", "rubric", "handover", "results", "watch-unblinded", "start"],
)
async def test_markup_escapes_emoji_and_right_to_left_text_stay_text(tmp_path, name):
    protocol = {
        "name": ODD,
        "display": "open",
        "policies": [{"name": ODD, "slot": 1}, {"name": "b", "slot": 2}],
        "tasks": [TASK | {"name": ODD, "instruction": ODD, "start_states": [ODD]}],
        "void_reasons": [ODD],
        "rubric": f"---\nmilestones: [reached]\n---\nlet go {ODD}",
    }
    ended = name in ("results", "watch-unblinded")
    still = Still(tmp_path, None if ended else 4, protocol, operator=ODD, note=ODD)
    async with showing(name, tmp_path, (160, 48), still) as keys:
        assert "[b]x[/]\ufffd[2J\ufffd🦾שלום[/oops]" in text(keys.app)
        assert not OBEYED.search(text(keys.app))
        assert {strip.cell_length for strip in strips(keys.app)} == {160}


def colours(app):
    styles = (style for strip in strips(app) for _, style, _ in strip if style)
    return {each.get_truecolor() for style in styles for each in (style.color, style.bgcolor) if each}


async def test_no_color_leaves_only_greys_and_the_same_words(tmp_path, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    async with showing("fault", tmp_path / "colour", (80, 24)) as keys:
        coloured, words = colours(keys.app), text(keys.app)
    monkeypatch.setenv("NO_COLOR", "1")
    async with showing("fault", tmp_path / "plain", (80, 24)) as keys:
        assert text(keys.app) == words
        assert all(len(set(colour)) == 1 for colour in colours(keys.app))
    assert any(len(set(colour)) > 1 for colour in coloured)


async def test_f2_changes_between_dark_and_light(tmp_path):
    async with showing("reset", tmp_path, (80, 24)) as keys:
        dark = keys.app.screen.styles.background.brightness
        await keys.press("f2")
        await keys.rest()
        assert dark < 0.2 < 0.8 < keys.app.screen.styles.background.brightness


async def test_a_narrow_panel_gives_the_worst_standing_whole(tmp_path):
    async with showing("changeover", tmp_path, (80, 24)) as keys:
        status = keys.app.shown.status
    for row in status["results"]["rows"]:
        row["acceptance"] = {"open": 3, "cannot_pass": 1}
    narrow, wide = (panel_lines(status, width) for width in (78, 120))
    assert narrow[0].endswith("1/4 cannot pass") and wide[0].endswith("3 open, 1 cannot pass")
    assert narrow[8].endswith("acceptance in 4 scenarios") and max(map(len, narrow[:9])) <= 78
