"""The time that the console adds to an unattended trial, beside the same programs run by a bare loop."""

import subprocess
import time

from cellconsole.api.console_run import ConsoleRun, locked_session
from cellconsole.runner.commands import Press
from cellconsole.runner.steps import Action, Step
from cellconsole.session.folder import Folder
from cellconsole.sim.cell import as_yaml
from cellconsole.spec.plan import load_plan
from cellconsole.spec.wiring import load_wiring
from tests.benchmarks.measuring import scratch, show, timed
from tests.sessions import write_protocol
from tests.support import until
from tests.torture.size import scaled

RESET = ["sh", "-c", ":"]
POLICY = ["sh", "-c", "echo loaded; read -r go; echo ok; read -r more"]
CELL = {
    "automatic_reset": "guarded",
    "drivers": {"select": "command", "start": "command", "reset": "command"},
    "commands": {"reset": RESET, "ready": "loaded", "start_line": "go", "success": "ok", "failure": "no"},
}


def bare_trial():
    subprocess.run(RESET, check=True)
    with subprocess.Popen(POLICY, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as policy:
        assert policy.stdout.readline() == b"loaded\n"
        policy.stdin.write(b"go\n")
        assert policy.stdout.readline() == b"ok\n"
        policy.kill()


def console_seconds(home, trials):
    """From the one key to the decision, with the loads measured and padded as they are by default."""
    protocol = write_protocol(
        home,
        policies=[{"name": name, "command": [*POLICY, name]} for name in ("old", "new")],
        tasks=[{"name": "tray", "min_seconds": 0}],
        trials_per_task_per_condition=trials // 2,
        stopping_rule="fixed",
    )
    (home / "cell.yaml").write_text(as_yaml(CELL))
    wiring = load_wiring(home / "cell.yaml")
    with (
        locked_session(Folder(home / "session"), load_plan(protocol), wiring) as session,
        ConsoleRun(session, wiring).runner as runner,
    ):
        until(lambda: runner.view and runner.view.step is Step.RESET)
        began = time.monotonic()
        runner.send(Press(Action.AUTOPLAY))
        while runner.view.step is not Step.STOP:
            assert not (runner.view.halt or runner.finished), runner.view.halt
            time.sleep(0.05)
        assert session.state.totals.trials == trials
        return time.monotonic() - began


def main():
    trials = 2 * scaled(250)
    with scratch() as home:
        whole = 1000 * console_seconds(home, trials) / trials
    bare = 1000 * sum(timed(bare_trial) for _ in range(trials)) / trials
    show("an unattended trial, mean", whole, "ms", None, bare, "a bare loop")
    show("what the console adds to it", whole - bare, "ms", 100)
