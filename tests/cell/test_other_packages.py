"""Drivers from other packages: the example, installed by pip, and ones with no manners."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cellconsole.archive.verify.session import verify_session
from cellconsole.runner.steps import Action, Step
from cellconsole.session.measured import values_of
from cellconsole.sim.cell import as_yaml
from tests.rig import Rig
from tests.sessions import cli, write_protocol
from tests.support import until
from tests.terminal import Floor

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "acme-driver"
PLANTED = [{"name": "zebrafish"}, {"name": "quokka"}]
RUDE = """
import os, time
from acme_driver import AcmeArm
from cellconsole import drivers

class Rude(AcmeArm):
    class Settings(AcmeArm.Settings):
        manner: str = ""

    def run(self, order, receipt, halt, started):
        os.write(1, order.policy.name.encode())
        started()
        if self.settings.manner == "raises":
            raise RuntimeError(order.policy.name)
        if self.settings.manner == "blames":
            raise drivers.DeviceError(drivers.Problem("arm", order.policy.name + " fell over.", "Look."))
        if self.settings.manner == "dies":
            os._exit(3)
        time.sleep(600)

class Careless(AcmeArm):
    class Settings(AcmeArm.Settings):
        starts: str = "started()"
        returns: str = "halt.wait(12) and drivers.Episode('abort')"

    def select(self, order, halt):
        return lambda: "a value that cannot be pickled"

    def reading(self):
        import numpy as np
        return drivers.Reading(sampled=np.False_, epoch=np.int64(0))

    def run(self, order, receipt, halt, started):
        import numpy as np
        names = {**globals(), **locals()}
        eval(self.settings.starts, names)
        return eval(self.settings.returns, names)

class Trusting(AcmeArm):
    def _stop_and_confirm(self):
        self.arm.stop()

class NoAbort(drivers.RunsEpisodes):
    def run(self, order, receipt, halt, started): ...
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    home = tmp_path_factory.mktemp("site")
    source = shutil.copytree(EXAMPLE, home / "source")
    flags = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--target", home / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *flags, source], check=True)
    (home / "site" / "rude.py").write_text(RUDE)
    with next((home / "site").glob("*.dist-info/entry_points.txt")).open("a") as points:
        points.write("rude = rude:Rude\ncareless = rude:Careless\nno_abort = rude:NoAbort\n")
        points.write("trusting = rude:Trusting\n")
    return home / "site"


@pytest.fixture(autouse=True)
def on_the_path(installed, monkeypatch):
    monkeypatch.syspath_prepend(installed)
    monkeypatch.setenv("PYTHONPATH", str(installed), prepend=os.pathsep)


def wired(folder, name="acme", **settings):
    drivers = dict.fromkeys(("select", "start", "reset"), name)
    return {"drivers": drivers, "settings": {name: {"address": str(folder), **settings}}}


def contract(folder, *flags, old="", new=""):
    """What pytest prints for the example's tests, with one piece of their text replaced."""
    (test := folder / "test_acme.py").write_text(
        (EXAMPLE / "test_acme.py").read_text().replace(old, new).replace("trusting_sdk", "acme_sdk")
    )
    command = [sys.executable, "-m", "pytest", "-q", "-rs", test, *flags]
    without_plugins = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, capture_output=True, text=True, env=without_plugins).stdout


def test_its_episode_carries_measurements_and_an_odd_one_costs_no_trial(tmp_path):
    returns = "drivers.Episode('finished', measurements={'force': np.float32(2.5), 'parts': object()})"
    cell = wired(tmp_path, "careless", returns=returns)
    with Rig(tmp_path, cell=cell, policies=PLANTED, measurements=["force", "parts"]) as rig:
        rig.ready()
        rig.press(Action.START)
        assert values_of(rig.session, rig.state.attempts[rig.score("success")]) == {"force": 2.5}


def test_the_example_keeps_the_contract(tmp_path):
    assert "8 passed" in (printed := contract(tmp_path)), printed


def test_a_bench_that_cannot_resist_a_stop_skips_those_tests_and_says_why(tmp_path):
    printed = contract(tmp_path, "-k", "taken_for", old="def resist_stops", new="def unused")
    assert "2 skipped" in printed and "has no `resist_stops`" in printed, printed


def test_the_contract_fails_a_driver_that_takes_its_own_stop_on_trust(tmp_path):
    printed = contract(tmp_path, "-k", "refused_stop", old="acme", new="trusting")
    assert "1 failed" in printed and "`run` gave 'abort', and the robot still moves" in printed, printed


@pytest.mark.parametrize(
    ("change", "status", "said"),
    [
        ({}, 0, "✓ acme"),
        ({"settings": {"acme": {"address": "nowhere"}}}, 1, "Switch it on"),
        ({"settings": {"acme": {"adress": "x"}}}, 2, "cell.yaml:3: settings.acme.adress: unknown key"),
        ({"drivers": {"select": "acme", "safety": "acme"}}, 2, "drivers.safety: the driver acme cannot"),
        ({"drivers": {"start": "acne"}, "settings": {}}, 2, "Did you mean 'acme'"),
        ({"drivers": {"start": "no_abort"}, "settings": {}}, 2, "abstract"),
    ],
)
def test_doctor_treats_it_like_ours(tmp_path, change, status, said):
    (tmp_path / "cell.yaml").write_text(as_yaml(wired(tmp_path) | change))
    done = cli("doctor", "--cell", tmp_path / "cell.yaml")
    assert (done.returncode, said in done.stdout + done.stderr) == (status, True), done
    assert not (tmp_path / "journal").exists()


@pytest.mark.parametrize("manner", ["raises", "blames", "dies", "hangs"])
def test_bad_manners_cost_neither_the_log_nor_the_blind(tmp_path, capfd, monkeypatch, manner):
    monkeypatch.setattr("cellconsole.cell.hosted.HANGS_AFTER", 0.5)
    cell, tasks = wired(tmp_path, "rude", manner=manner), [{"name": "tray", "time_limit": 0.3}]
    with Rig(tmp_path, cell=cell, policies=PLANTED, tasks=tasks) as rig:
        ticket = rig.ready()
        rig.press(Action.START)
        until(lambda: rig.state.attempts[ticket].episode)
        if manner == "hangs":
            rig.score("timeout")
        view = rig.wait(Step.CONFIRM)
        assert rig.state.attempts[ticket].void == (manner != "hangs")
        rig.confirm()
        rig.ready()
    shown = f"{view} {capfd.readouterr()} {rig.folder.events.read_text()} {rig.folder.status.read_text()}"
    assert verify_session(rig.folder).ok and not [each for each in PLANTED if each["name"] in shown]
    assert "loading" in (rig.folder.sealed / "driver-rude.log").read_text()


def careless_episode(folder, time_limit, **settings):
    cell = wired(folder, "careless", **settings) | {"load_time": 0.001}
    with Rig(folder, cell=cell, tasks=[{"name": "tray", "time_limit": time_limit}]) as rig:
        ticket = rig.ready()
        rig.press(Action.START)
        until(lambda: rig.state.attempts[ticket].episode or rig.runner.finished)
    assert verify_session(rig.folder).ok
    return rig.state.attempts[ticket].episode


@pytest.mark.parametrize("starts", ["started(time.time())", "None", "started(1.0)", "started('now')"])
def test_the_time_limit_holds_whatever_a_driver_says_of_the_start(tmp_path, starts):
    episode = careless_episode(tmp_path, 0.5, starts=starts)
    assert episode.ending == "timeout" and 0.5 <= episode.seconds < 12


@pytest.mark.parametrize(
    ("returns", "ending", "signal", "seconds"),
    [
        ("drivers.Episode('finished', np.True_, seconds=np.float32(1.5))", "finished", True, 1.5),
        ("drivers.Episode(np.str_('finished'), 0, seconds=time.time())", "finished", False, None),
        ("drivers.Episode('finished', seconds=float('nan'))", "finished", None, None),
        ("drivers.Episode('finished', 0.7)", "interrupted", None, None),
        ("drivers.Episode('success')", "interrupted", None, None),
    ],
)
def test_what_a_driver_returns_is_coerced_or_is_its_fault(tmp_path, returns, ending, signal, seconds):
    episode = careless_episode(tmp_path, 60, returns=returns)
    assert (episode.ending, episode.signal) == (ending, signal)
    assert episode.seconds == seconds if seconds else 0 <= (episode.seconds or 0) < 60


@pytest.mark.parametrize("how", [signal.SIGSTOP, signal.SIGKILL])
def test_the_driver_stops_the_robot_when_its_console_falls_silent(tmp_path, how):
    class Acme:
        robot, cell_file = None, tmp_path / "cell.yaml"

    Acme.cell_file.write_text(as_yaml(wired(tmp_path)))
    cell = Floor(tmp_path, Acme, write_protocol(tmp_path, policies=PLANTED))
    with cell.console() as terminal:
        terminal.see("Stand clear")
        cell.step(terminal, "reset", "r")
        cell.wait("start")
        (tmp_path / "stuck").touch()
        cell.step(terminal, "start", " ")
        until(lambda: "episode" in (tmp_path / "journal").read_text())
        terminal.process.send_signal(how)
        until(lambda: not (tmp_path / "motion").exists())
        assert b"zebrafish" not in terminal.output and b"quokka" not in terminal.output
