"""Every kind of damage is caught and named, in a session and in its archive."""

import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from cellconsole.archive.bag import Bag
from cellconsole.archive.export import write_archive
from cellconsole.archive.verify.path import verify_path
from cellconsole.results.status_refresh import refresh_status
from cellconsole.session.log import EventLog
from cellconsole.util.errors import InputError
from tests.evidence.evidence_sessions import graded_session
from tests.sessions import cli, new_session, play

pytestmark = pytest.mark.slow

SAMPLE = Path(__file__).parents[1] / "samples/1/archive.zip"


class Copy:
    """A session or an archive to damage. An archive's manifests are made again, as a forger would."""

    def __init__(self, kind, original, home):
        self.kind, self.root = kind, home / "copy"
        shutil.copytree(original / ("session" if kind == "session" else "bag"), self.root)
        self.session = self.root if kind == "session" else self.root / "data/session"
        self.log = self.session / "events.jsonl"
        self.lines = self.log.read_bytes().splitlines(keepends=True)
        self.head = json.loads(self.lines[-1])["hash"]

    def verify(self, head=None, forged=True):
        if forged and self.kind != "session":
            self._bag_again()
        if self.kind == "zip":
            return verify_path(Path(shutil.make_archive(self.root, "zip", self.root.parent, "copy")), head)
        return verify_path(self.root, head)

    def problems(self, head=None, forged=True):
        return "\n".join(self.verify(head, forged).problems)

    def rebuild(self, change):
        """A sound chain over other events, with nothing left that remembers the old head."""
        events = []
        EventLog(self.log, self.root.parent / "lock", events.append).catch_up()
        (outside := self.root.parent / "rebuilt.jsonl").write_bytes(b"")  # Nothing logs inside an archive.
        log = EventLog(outside, self.root.parent / "lock", lambda event: None)
        log.append(change(events))
        outside.replace(self.log)
        (self.session / "status.json").unlink(missing_ok=True)
        if self.kind != "session":
            self.edit("archive.json", lambda index: index.update(head=log.head))

    def edit(self, name, change):
        path = self.session / name if self.kind == "session" else self.root / "data" / name
        content = json.loads(path.read_bytes())
        change(content)
        path.write_text(json.dumps(content))

    def _bag_again(self):
        data, bag = self.root / "data", Bag(lambda name: (self.root / name).open("wb"))
        for path in files(data):
            bag.add(path.relative_to(data).as_posix(), [path.read_bytes()])
        bag.finish({})


def files(root):
    return sorted(path for path in root.rglob("*") if path.is_file())


def replaced(events, kind, **fields):
    first = next(event for event in events if event.type == kind)
    return [replace(event, **fields) if event is first else event for event in events]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    home = tmp_path_factory.mktemp("original")
    session = graded_session(home, trials_per_task_per_condition=2, stopping_rule="fixed")
    refresh_status(session)
    write_archive(session, home / "bag", lambda done, total: None)
    return home


@pytest.fixture(params=["session", "folder", "zip"])
def copy(request, original, tmp_path):
    return Copy(request.param, original, tmp_path)


@pytest.fixture
def archive(original, tmp_path):
    return Copy("folder", original, tmp_path)


def test_a_sound_copy_passes_with_nothing_skipped(copy):
    found = copy.verify(copy.head)
    assert (found.problems, found.not_checked, found.head) == ([], [], copy.head)


def test_a_changed_byte_in_any_file_is_named(copy):
    # Only the figures in status.json follow from the log, and they have a test of their own.
    # Locks and the protocol's folder are this PC's state. They are no evidence, and no archive has them.
    local = [path for path in files(copy.root) if path.suffix == ".lock" or path.name == "protocol-folder"]
    assert copy.kind == "session" or not local
    recorded = [path for path in files(copy.root) if path not in local and path.name != "status.json"]
    assert len(recorded) >= 11
    for path in recorded:
        whole = path.read_bytes()
        for place, flip in ((0, 1), (len(whole) // 2, 0x80), (len(whole) - 1, 0x2A))[copy.kind == "zip" :]:
            path.write_bytes(whole[:place] + bytes([whole[place] ^ flip]) + whole[place + 1 :])
            said = copy.problems(forged=False)
            # Nothing has the tag manifest's hash, so a change shows as a quarrel with a file that it lists.
            assert path.name in said or (path.name.startswith("tagmanifest") and ".txt" in said), place
        path.write_bytes(whole)


def test_a_changed_byte_in_the_zip_itself_is_named(tmp_path):
    with zipfile.ZipFile(SAMPLE) as packed:
        entry = next(each for each in packed.infolist() if each.filename.endswith(".mp4"))
        whole, clip = SAMPLE.read_bytes(), packed.read(entry)
    (tmp_path / "bad.zip").write_bytes(whole.replace(clip, clip[::-1]))
    assert entry.filename in verify_path(tmp_path / "bad.zip").problems[0]
    (tmp_path / "bad.zip").write_bytes(whole[:-100])
    assert "cannot be unpacked" in verify_path(tmp_path / "bad.zip").problems[0]


@pytest.mark.parametrize("middle", [[], [6, 5], [5, 5, 6]], ids=["dropped", "reordered", "repeated"])
def test_a_dropped_or_moved_event_is_named_by_its_line(copy, middle):
    copy.log.write_bytes(b"".join([*copy.lines[:5], *(copy.lines[n] for n in middle), *copy.lines[7:]]))
    assert f"events.jsonl:{7 if len(middle) == 3 else 6}: the hash chain breaks" in copy.problems()


def test_a_log_that_was_cut_short_is_caught(copy):
    copy.log.write_bytes(b"".join(copy.lines[:-1]))
    assert "cut short" in copy.problems()
    (copy.session / "status.json").unlink(missing_ok=True)
    assert f"No event has the hash {copy.head}" in copy.problems(copy.head)


def test_a_rebuilt_log_is_caught_by_the_head(copy):
    copy.rebuild(lambda events: replaced(events, "signed_in", operator="operator-2"))
    if copy.kind == "session":
        found = copy.verify()
        assert found.ok
        assert any("needs --head" in each for each in found.not_checked)
    assert f"No event has the hash {copy.head}" in copy.problems(copy.head)


def test_an_earlier_head_vouches_only_for_the_events_up_to_it(copy):
    found = copy.verify(json.loads(copy.lines[-3])["hash"])
    assert (found.problems, found.not_checked) == ([], ["the 2 later events: that needs a later head"])


def test_a_wrong_secret_is_named(copy):
    (copy.session / "sealed/secret").write_text("ab" * 32 + "\n")
    assert "sealed/secret is not the secret that the log commits to" in copy.problems()


def test_a_policy_that_ran_out_of_its_order_is_named(copy):
    copy.rebuild(lambda events: replaced(events, "attempt_opened", seal="0" * 16))
    assert "did not run the policy that the secret gives" in copy.problems()


def test_events_that_no_console_writes_give_a_message(copy):
    copy.rebuild(lambda events: replaced(events, "block_opened", scenario=99))
    assert "the frozen protocol has no such block" in copy.problems()


def test_a_changed_or_lost_clip_is_named(copy):
    changed, lost = files(copy.session / "clips")[:2]
    changed.write_bytes(lost.read_bytes())
    lost.unlink()
    said = copy.problems()
    assert f"clips/{changed.name} has been changed." in said
    assert f"clips/{lost.name} is missing." in said


def test_a_changed_status_is_named(original, tmp_path):
    copy = Copy("session", original, tmp_path)
    copy.edit("status.json", lambda status: status.update(trials_done=40))
    assert copy.problems() == "status.json: $.trials_done is 40, but the log gives 4."
    (copy.root / "status.json").write_text("{")
    assert "status.json has been changed" in copy.problems()


def test_a_file_that_was_slipped_into_an_archive_is_named(archive):
    (archive.root / "data/extra.txt").write_text("more")
    assert archive.problems(forged=False) == "data/extra.txt is not listed in manifest-sha256.txt."


@pytest.mark.parametrize("software", [None, "0.0.1"])
def test_forged_figures_are_named_whichever_release_wrote_them(archive, software):
    archive.edit("archive.json", lambda index: index.update(software=software or index["software"]))
    archive.edit("report.json", lambda report: report["lines"][1].update(successes=47))
    archive.edit("report.json", lambda report: report["results"]["comparisons"][0].update(winner="candidate"))
    table = archive.root / "data/tables/per_rollout_log.csv"
    table.write_bytes(table.read_bytes().replace(b",success,1,", b",failure,0,", 1))
    said = archive.problems()
    assert "report.json: $.lines[1].successes is 47, but the log gives" in said
    assert '$.results.comparisons[0].winner is "candidate", but the log gives null' in said
    assert 'outcome is "failure", but the log gives "success"' in said


def test_other_words_pass_only_from_another_release_and_are_then_not_vouched_for(archive):
    archive.edit("report.json", lambda report: report.update(verdict=["All is well."]))
    archive.edit("report.json", lambda report: report.pop("deviations"))
    (archive.root / "data/report.html").write_text("All is well.")
    said = archive.problems()
    assert all(each in said for each in ("$.verdict", "$.deviations is missing", "report.html does not"))
    archive.edit("archive.json", lambda index: index.update(software="0.0.1"))
    found = archive.verify()
    assert found.ok
    assert any(each.startswith("report.html, and the sentences") for each in found.not_checked)
    assert found.verdict[1].startswith("No difference was shown")


def test_an_archive_of_a_later_format_asks_for_an_upgrade(archive):
    archive.edit("archive.json", lambda index: index.update(format=3))
    with pytest.raises(InputError, match="Upgrade"):
        archive.verify()


def test_the_sample_of_format_1_still_verifies():
    """Never write the sample again to make this pass: archives like it are in auditors' hands."""
    done = cli("verify", SAMPLE, "--json", "--head", SAMPLE.with_suffix(".head").read_text())
    found = json.loads(done.stdout)
    assert (done.returncode, found["problems"]) == (0, [])
    assert "every value in 4 tables, recomputed from the log" in found["passed"]


def test_a_bundle_is_recognised_and_takes_no_head(tmp_path):
    (tmp_path / "bundle.json").write_text("{}")
    assert "SHA256SUMS is missing" in verify_path(tmp_path).problems[0]
    with pytest.raises(InputError, match="holds no log"):
        verify_path(tmp_path, "0" * 64)


def test_the_command_fails_with_1_refuses_with_2_and_names_no_policy(tmp_path):
    session = new_session(tmp_path)
    play(session, lambda order: True, 3)
    done = cli("verify", session.folder.path, "--head", "0" * 64)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "Not verified.")
    assert not any(policy.name in done.stdout for policy in session.protocol.policies)
    for arguments in ([session.folder.path, "--head", "abc"], [tmp_path / "protocol.yaml"]):
        done = cli("verify", *arguments)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
