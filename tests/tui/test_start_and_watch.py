"""The start screen and `watch`, on real files."""

import pytest

from cellconsole.cli.results import follow_unblinded
from cellconsole.cli.start import start_app
from cellconsole.session.folder import Folder, sessions_home
from cellconsole.session.status import read_status
from cellconsole.session.store import Session
from cellconsole.sim.cell import SimulatedCell
from cellconsole.sim.robot import INSTANT, SimPolicy
from cellconsole.tui.start import Choice
from cellconsole.tui.watch import WatchApp
from tests.screen import eventually, running, text
from tests.sessions import new_session, play, write_protocol

pytestmark = pytest.mark.slow


async def test_a_plan_is_locked_only_once_the_devices_pass(tmp_path):
    protocol, cell = write_protocol(tmp_path), tmp_path / "cell.yaml"
    cell.write_text("controler: {}\ncameras: []\n")
    with SimulatedCell({1: SimPolicy(1)}, 1, INSTANT, cameras=0) as sim:
        async with running(start_app(tmp_path), (120, 60)) as keys:
            for words in ("New session", "which protocol", "which cell file"):
                await keys.see(words)
                await keys.press("enter")
            await keys.see("cannot be locked", "controler:", "unknown", "'controller'?")  # It may wrap.
            await keys.press("l")
            assert keys.app.return_value is None
            cell.write_text(sim.cell_file.read_text())
            await keys.press("r")
            await keys.see("L locks this plan", "Plan for study")
            await keys.press("l")
            assert await eventually(lambda: keys.app.return_value) == Choice("new", (protocol, cell))
        assert sim.robot.motions == []


async def test_the_newest_session_is_one_key_away(tmp_path):
    play(new_session(sessions_home()), lambda order: True, 3)
    async with running(start_app(tmp_path)) as keys:
        await keys.see("3 of ≤40 trials")
        await keys.press("enter")
        assert await eventually(lambda: keys.app.return_value) == Choice(
            "resume", (sessions_home() / "session",)
        )


async def test_watch_follows_the_session_and_writes_nothing(tmp_path):
    folder = play(session := new_session(tmp_path), lambda order: order.policy.slot == 2, 4).session.folder
    async with running(WatchApp(lambda: read_status(folder))) as keys:
        await keys.see("Boundary: 5 wins away")
        play(session, lambda order: order.policy.slot == 2)
        before = {each: each.stat().st_mtime_ns for each in folder.path.rglob("*")}
        await keys.app.look()
        await keys.see("A DIFFERENCE IS SHOWN", "Finished")
        assert "candidate" not in text(keys.app)
        assert before == {each: each.stat().st_mtime_ns for each in folder.path.rglob("*")}
        folder.status.unlink()
        await keys.app.look()
        await keys.see("No data.")


async def test_watching_unblinded_is_logged(tmp_path):
    folder = Folder(play(new_session(tmp_path), lambda order: True, 4).session.folder.path)
    app = WatchApp(lambda: read_status(folder), follow_unblinded(folder.path, "engineer", "a look"))
    async with running(app, (100, 40)) as keys:
        await keys.see("incumbent against candidate is undecided", "UNBLINDED")
    assert [(each.event.by, each.early) for each in Session(folder).state.unblindings] == [("engineer", True)]
