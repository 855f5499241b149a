"""The log, the frozen files, the allocation and the schedule."""

import hashlib
import json
import subprocess
import sys
from collections import Counter

import pytest
from scipy.stats import chisquare

from cellconsole.session.allocation import Allocation
from cellconsole.session.events import Maintenance
from cellconsole.session.folder import Folder
from cellconsole.session.log import BrokenLog
from cellconsole.session.schedule import Schedule
from cellconsole.session.store import Session, prepare_folder
from cellconsole.spec.plan import load_plan
from cellconsole.util.errors import CheckError, InputError
from tests.sessions import new_session, play, write_protocol


def test_the_chain_is_as_the_format_documents(tmp_path):
    session, head = new_session(tmp_path), ""
    play(session, lambda order: True, 2)
    for number, line in enumerate(session.folder.events.read_bytes().splitlines(), 1):
        head = hashlib.sha256(head.encode() + line[: line.rindex(b',"hash"')]).hexdigest()
        assert (json.loads(line)["hash"], json.loads(line)["n"]) == (head, number)
    assert head == session.log.head
    assert session.started.commitment == hashlib.sha256(b"secret").hexdigest()


def test_a_log_cut_anywhere_opens_with_its_whole_lines_and_goes_on(tmp_path):
    session = new_session(tmp_path)
    play(session, lambda order: True, 1)
    whole = session.folder.events.read_bytes()
    session.folder.status.unlink()  # It would show that the log is behind.
    for cut in range(whole.index(b"\n") + 1, len(whole), 37):
        session.folder.events.write_bytes(whole[:cut])
        Session(session.folder).record(Maintenance(note="after"))
        assert Session(session.folder).log.length == whole[:cut].count(b"\n") + 1


@pytest.mark.slow
def test_writers_in_several_processes_keep_one_chain(tmp_path):
    session = new_session(tmp_path)
    program = (
        "import sys, pathlib; from cellconsole.session import events, folder, store\n"
        "session = store.Session(folder.Folder(pathlib.Path(sys.argv[1])))\n"
        "for _ in range(100): session.record(events.Maintenance(note='other'))"
    )
    with subprocess.Popen([sys.executable, "-c", program, session.folder.path]) as other:
        own = 0
        while other.poll() is None and own < 3000:
            own += session.record(Maintenance(note="own")) or 1
    notes = Counter(each.note for each in Session(session.folder).state.remarks)
    assert notes == {"own": own, "other": 100}


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("events.jsonl", '"success"', '"failure"', r"events.jsonl:7: the hash chain breaks"),
        ("events.jsonl", '"format":1', '"format":2', "from a later cellconsole"),
        ("frozen/protocol.yaml", "20", "21", "is not the file that was frozen"),
        ("sealed/secret", "73", "74", "is not the secret that the log commits to"),
    ],
)
def test_a_changed_file_is_refused(tmp_path, file, old, new, message):
    folder = play(new_session(tmp_path), lambda order: True, 2).session.folder
    (folder.path / file).write_bytes((folder.path / file).read_bytes().replace(old.encode(), new.encode(), 1))
    with pytest.raises(CheckError, match=message):
        _ = Session(folder).allocation


def test_a_session_goes_on_only_under_its_own_plan(tmp_path):
    session = new_session(tmp_path)
    with pytest.raises(InputError, match="protocol differs from the one frozen"):
        session.require_plan(load_plan(write_protocol(tmp_path, alpha=0.2)))


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        prepare_folder(Folder(tmp_path))
    assert [each.name for each in tmp_path.iterdir()] == ["thesis.tex"]


def test_orders_are_uniform_and_independent_from_block_to_block():
    orders = [tuple(Allocation(b"secret", 3).order(block, 0)) for block in range(7200)]
    pairs = Counter(zip(orders[::2], orders[1::2], strict=True))
    assert len(pairs) == 36
    assert chisquare(list(pairs.values())).pvalue > 0.01


def schedule(folder, **keys):
    return Schedule(load_plan(write_protocol(folder, **keys)).protocol)


def test_rounds_are_balanced_and_conditions_change_rarely(tmp_path):
    found = schedule(
        tmp_path, tasks=["a", "b"], conditions=["x", "y"], trials_per_task_per_condition=5, blocks_per_visit=2
    )
    places = {found.number(scenario, index): scenario for scenario in range(4) for index in range(5)}
    assert "".join(str(places[number]) for number in range(1, 21)) == "00112233" + "33221100" + "0123"
    assert found.round_ends(0) == [8, 16, 20]


def test_ranges_are_covered_evenly_and_nominal_stays_in_the_middle(tmp_path):
    task = {"name": "tray", "start_states": {"x": [-40, 40], "yaw": [0, 8]}}
    found = schedule(
        tmp_path, tasks=[task], conditions=[{"start_state": "nominal"}, {"start_state": "perturbed"}]
    )
    assert {str(found.start_state(0, index)) for index in range(20)} == {"(1, {'x': 0.0, 'yaw': 4.0})"}
    states = [found.start_state(1, index)[1] for index in range(16)]
    assert len({((each["x"] + 40) // 20, each["yaw"] // 2) for each in states}) == 16


def test_a_session_that_moves_as_its_lock_is_taken_leaves_no_folder_behind(tmp_path, monkeypatch):
    session = new_session(tmp_path)
    acquire = session.log._lock.acquire

    def late():
        session.folder.path.rename(tmp_path / "moved")
        return acquire()

    monkeypatch.setattr(session.log._lock, "acquire", late)
    with pytest.raises(BrokenLog, match="was moved"):
        session.record(Maintenance(note="oiled"))
    assert not session.folder.path.exists()
