"""Damaged files, given to our readers and to what first uses their result: a result or a clear error."""

import json
import random
import signal
import subprocess
import sys
import traceback
from collections import Counter
from pathlib import Path

from pydantic import TypeAdapter

from cellconsole.archive.verify.session import verify_session
from cellconsole.grading.grades.files import read_grades
from cellconsole.grading.grades.rows import BadRow, as_grade
from cellconsole.pages.report.content import session_report
from cellconsole.results.masking import Mask
from cellconsole.results.status_text import status_lines
from cellconsole.session import events as ev
from cellconsole.session.schedule import Schedule
from cellconsole.session.status import read_status
from cellconsole.session.store import Session
from cellconsole.spec.plan import load_plan
from cellconsole.spec.rubric import Questions, read_rubric
from cellconsole.spec.yamlfile import Source
from cellconsole.study.live import LiveStudy
from cellconsole.tui.keys import Keymap
from cellconsole.util.errors import ConsoleError
from tests.evidence.evidence_sessions import filming, grade
from tests.sessions import new_session, play
from tests.torture.children import ROOT, in_child
from tests.torture.mutants import altered, chained, damaged, damaged_json, reordered
from tests.torture.size import scaled

_CASES = 2000
_HANG = 20  # CPU seconds for one file.
_OTHERS = ("tests/cell/test_device_fuzz.py", "tests/importers/test_records_fuzz.py")
_PROTOCOLS = ROOT / "protocols"
_ASKS = Questions(milestones=("grasp", "lift"), failure_modes=("drop",), questions=("Gentle?",))
_KEYS = b'# For a pedal.\nnext = "f5"\nabort = ["x", "0"]\n"Human Help" = 7\nstart = []\n'
_SHEET = (
    b"clip,outcome: success / failure,milestones,failure_mode,q1: Gentle?,note,grader,bundle,rubric,format\n"
    b'abc,success,,,yes,,grader-1,b1,rubric-1,1\nabd,failure,1,drop,no,"It fell, late.",,b1,rubric-1,1\n'
)
_SAVED = {"clip": "abd", "outcome": "failure", "milestones": 1, "failure_mode": "drop", "answers": [False]}


def run(home, seed):
    counts, failures = in_child(fuzz, home, seed, scaled(_CASES), patience=7200)
    assert not failures, "\n".join(failures)
    for path in (each for each in _OTHERS if (ROOT / each).exists()):
        done = subprocess.run(
            [sys.executable, "-m", "pytest", "-q", path], cwd=ROOT, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout[-4000:]
        counts[path] = done.stdout.splitlines()[-1]
    return counts


def fuzz(home, seed, cases):
    """Gives counts, and one failure for each place that raised. The files that did it stay in `home`."""
    home, counts, failures = Path(home), Counter(), {}
    signal.signal(signal.SIGVTALRM, _hangs)
    for reader in (_protocol, _rubric, _log, _status, _keys, _grades):
        name, draw = reader.__name__[1:], random.Random(f"{seed}/{reader.__name__}")
        (home / name).mkdir()
        make, read = reader(home / name)
        for case in range(cases):
            path, content = make(draw)
            path.write_bytes(content)
            signal.setitimer(signal.ITIMER_VIRTUAL, _HANG)
            try:
                read(path)
                counts[f"{name}: read"] += 1
            except ConsoleError:
                counts[f"{name}: refused"] += 1
            except Exception as error:
                (kept := home / f"{name}-{case}{path.suffix}").write_bytes(content)
                where = [
                    each for each in traceback.extract_tb(error.__traceback__) if "site-p" not in each[0]
                ][-1]
                failures.setdefault(where[:2], f"{kept}: {error!r:.120} at {where[0]}:{where[1]}")
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return dict(sorted(counts.items())), list(failures.values())


def _hangs(*_):
    raise RuntimeError("it hangs")


def _protocol(home):
    for rubric in _PROTOCOLS.glob("*.md"):
        (home / rubric.name).write_bytes(rubric.read_bytes())
    # Without their comments, where damage would do nothing.
    texts = [each.read_bytes().splitlines() for each in sorted(_PROTOCOLS.glob("*.yaml"))]
    samples = [b"\n".join(line.partition(b"#")[0].rstrip() for line in lines) for lines in texts]
    whole = [
        load_plan(each).protocol.model_dump_json(exclude_none=True, warnings=False)
        for each in sorted(_PROTOCOLS.glob("*.yaml"))
    ]

    def make(draw):
        if draw.random() < 0.3:
            return home / "protocol.yaml", json.dumps(altered(json.loads(draw.choice(whole)), draw)).encode()
        return home / "protocol.yaml", damaged(draw.choice(samples), draw)

    def read(path):
        protocol = load_plan(path).protocol
        scene, start_state = Schedule(protocol).start_state(0, 0)
        block = ev.BlockOpened(block=1, run=0, scenario=0, size=1, scene=scene, start_state=start_state)
        TypeAdapter(ev.BlockOpened).dump_json(block)
        protocol.model_dump_json(warnings=False)

    return make, read


def _rubric(home):
    samples = [each.read_bytes()[:600] for each in sorted(_PROTOCOLS.glob("*.md"))]
    return (
        lambda draw: (home / "rubric.md", damaged(draw.choice(samples), draw)),
        lambda path: read_rubric(Source.read(path)).asks.model_dump_json(),
    )


def _played(home):
    session = new_session(home, blind_check_fraction=0.5, pass_rule={"threshold": 0.5})
    session.record(ev.SignedIn(operator="operator-1"), ev.ChangedOver(scenario=0))
    void = ev.Score(outcome="void", void_reason="fixture_fault")
    outcomes = iter([True, (False, "shield_veto"), void, True, True, False, True])
    play(session, lambda order: next(outcomes), 6, clips=filming(session), answer=lambda run: 0)
    trials = session.state.completed[0].trials
    session.record(
        ev.Corrected(ticket=trials[0].ticket, score=ev.Score(outcome="failure"), reason="mis-keyed")
    )
    grade(session, "first", "grader-1", trials)
    play(session, lambda order: next(outcomes), 1, answer=lambda run: 1)
    session.record(ev.Unblinded(by="engineer-1", reason="a fault"))
    return session.folder


def _log(home):
    """Most are chained anew, or nothing behind the check of the hashes would be reached."""
    folder = _played(home)
    content = folder.events.read_bytes()
    events = [json.loads(line) for line in content.splitlines()]

    def make(draw):
        if draw.random() < 0.2:
            return folder.events, damaged(content, draw)
        if draw.random() < 0.3:
            return folder.events, chained(reordered(events, draw))
        at = draw.randrange(len(events))
        return folder.events, chained([*events[:at], altered(events[at], draw), *events[at + 1 :]])

    def read(_):
        verify_session(folder).lines()
        session = Session(folder)
        Mask(LiveStudy(session)).standing()
        session_report(session)

    return make, read


def _status(home):
    folder = _played(home)
    content = json.dumps(
        json.loads(folder.status.read_bytes()) | {"console": "running", "heartbeat": 4e9}
    ).encode()

    def read(_):
        status = read_status(folder)
        status_lines(status)
        json.dumps(status, allow_nan=False)

    return lambda draw: (folder.status, damaged_json(content, draw)), read


def _keys(home):
    def read(path):
        keymap = Keymap.load(path)
        return [keymap.label(action) for action in keymap.keys]

    return lambda draw: (home / "keys.toml", damaged(_KEYS, draw)), read


def _grades(home):
    saved = json.dumps({"format": 1, "bundle": "b1", "rubric": "r", "grader": "grader-1", "grades": [_SAVED]})

    def make(draw):
        if draw.random() < 0.5:
            return home / "grades.csv", damaged(_SHEET, draw)
        return home / "grades.json", damaged_json(saved.encode(), draw)

    def read(path):
        for entry in read_grades(path, [_ASKS]).entries:
            try:
                TypeAdapter(ev.Grade).dump_json(as_grade(entry, "K7Q-2M", _ASKS))
            except BadRow as problem:
                raise ConsoleError(str(problem)) from problem

    return make, read
