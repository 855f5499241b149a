"""The bytes that a terminal sends, and the keys that the screens get from them."""

import pytest
from textual._xterm_parser import XTermParser

from cellconsole.tui.base import BaseApp
from cellconsole.tui.keyboard import key_name
from cellconsole.tui.keys import Keymap
from tests.screen import eventually, running


def keys_of(sent):
    BaseApp()
    parser = XTermParser()
    return [key_name(event) for event in (*parser.feed(sent), *parser.feed(""))]


@pytest.mark.parametrize("character", " \r*/+-.rsfa")
def test_with_alt_no_key_moves_the_robot_confirms_or_scores(character):
    assert [Keymap().action(key) is not None for key in keys_of(character) if key] == [True]
    assert not any(map(Keymap().action, keys_of(f"\x1b{character}")))


def test_the_keys_that_begin_with_an_escape_still_arrive():
    assert keys_of("\x1b[A\x1bOP\x1b[15~\x1b") == ["up", "f1", "f5", "escape"]


async def test_a_screen_that_cannot_read_its_terminal_closes_as_a_failure():
    app = BaseApp()
    with pytest.raises(RuntimeError, match="input could not be read"):
        async with running(app):
            app.call_later(app.panic, "As Textual's input thread does.")
            await eventually(lambda: not app.is_running or app.failure)
