"""Secrets that no pattern finds are planted in commands, and everything that is shared is searched."""

import base64

import pytest

from cellconsole import api
from cellconsole.api import fleet
from cellconsole.api.copying import copied_files
from cellconsole.archive.verify.fleet import verify_fleet
from cellconsole.archive.verify.path import verify_path
from cellconsole.fleet.reporting import adopt
from cellconsole.fleet.store import open_store
from cellconsole.session import store
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session, create_session
from cellconsole.spec.plan import load_plan, without_passwords
from cellconsole.spec.protocol import Policy
from cellconsole.spec.redacted import shared_policy
from cellconsole.spec.wiring import load_wiring
from cellconsole.util.errors import InputError
from tests.evidence.evidence_sessions import finish
from tests.evidence.test_archive import archived
from tests.evidence.test_passwords import PLANTED, holders, open_to_others
from tests.fleet.cells import quietly

PROTOCOL = f"""\
name: study
policies:
  - name: a
    # command: [old, --password, {PLANTED}]
    command: &first [env, HF_TOKEN={PLANTED}, run, "{{instruction}}"]
  - Name: b
    Command:
      - HF_TOKEN={PLANTED} run   # Was -p {PLANTED}
      - --api-key={PLANTED}
    env: {{KEY: {PLANTED}}}
tasks: [{{name: tray, instruction: "no"}}]
trials_per_task_per_condition: 2
"""
AMENDED = PROTOCOL.replace("--api-key", "--fast, --api-key")


def planned(folder, text=PROTOCOL):
    (folder / "protocol.yaml").write_text(text)
    return load_plan(folder / "protocol.yaml")


def locked(folder):
    return create_session(Folder(folder / "s"), planned(folder), {}, simulated=True)


def amend(session, text):
    planned(session.folder.path.parent, text)
    api.open_session(session.folder.path).amend(
        session.folder.path.parent / "protocol.yaml", by="qa", reason="moved"
    )
    return Session(session.folder)


def commands(holder):
    return [(each.command, each.env) for each in holder.protocol.policies]


def command_cell(folder):
    (folder / "cell.yaml").write_text("drivers: {select: command, start: command}")
    return load_wiring(folder / "cell.yaml")


def as_release_2(patch):
    """It froze commands as they were written."""
    patch.setattr(store, "__version__", "0.2.0")
    patch.setattr(store, "keep_passwords", lambda *_: None)
    for module in (store, fleet):
        patch.setattr(module, "without_passwords", lambda plan: plan)


@pytest.mark.parametrize("release_2", [False, True])
def test_no_report_or_archive_has_an_argument_and_both_still_verify(tmp_path, monkeypatch, release_2):
    with monkeypatch.context() as patch:
        if release_2:
            as_release_2(patch)
        session = amend(locked(tmp_path), AMENDED)
    home = finish(session, lambda order: True).folder.path
    bag = archived(session, tmp_path / "out" / "bag")
    found = verify_path(bag, session.log.head)
    assert (holders(tmp_path / "out"), found.problems, verify_path(home).problems) == ([], [], [])
    assert len([each for each in found.not_checked if "protocol.yaml" in each]) == 2 * release_2
    assert len(open_to_others(holders(home))) == 2 * release_2
    assert commands(Session(session.folder)) == commands(load_plan(tmp_path / "protocol.yaml"))
    assert api.open_session(home).results().amendments[0].changes == ["The command of b differs."]


def test_equal_commands_compare_equal_with_or_without_their_arguments(tmp_path):
    written = planned(tmp_path)
    public = without_passwords(written)
    assert list(map(shared_policy, written.protocol.policies)) == list(public.protocol.policies)
    assert without_passwords(public).files == public.files
    assert public.protocol.tasks == written.protocol.tasks
    ways = [
        {"command": ["run", "a", "b"]},
        {"command": ["run", "a b"]},
        {"command": ["run", "a", "b"], "env": {"SEED": "1"}},
        {"command": ["run", "a", "b"], "env": {"SEED": "2"}},
        {"command": ["run", "a", "b"], "folder": "other"},
        {"command": ["run"], "env": {"SEED": "1"}},
        {"command": ["run"]},
    ]
    shared = [shared_policy(Policy(name=name, **way)).command for name in "xy" for way in ways]
    assert shared[: len(ways)] == shared[len(ways) :] and len(set(shared)) == len(ways)
    assert shared[-1] == ("run",)


def test_an_edited_copy_of_the_frozen_protocol_amends_and_keeps_the_commands(tmp_path):
    session = locked(tmp_path)
    before, frozen = commands(session), (session.folder.frozen / "protocol.yaml").read_text()
    with pytest.raises(InputError, match="it is the policies' prompt"):
        amend(session, frozen.replace("instruction: no", "instruction: other"))
    session = amend(session, frozen.replace("condition: 2", "condition: 3"))
    assert (session.protocol.trials_per_task_per_condition, commands(session)) == (3, before)
    (tmp_path / "next.yaml").write_bytes(
        copied_files(session.folder.path, None, None, promote=False)["protocol.yaml"]
    )
    assert commands(load_plan(tmp_path / "next.yaml")) == before


def test_a_session_runs_no_arguments_but_those_that_were_frozen(tmp_path):
    folder, wiring = locked(tmp_path).folder, command_cell(tmp_path)
    (folder.sealed / "protocol.yaml").write_text(AMENDED)
    with pytest.raises(InputError, match="Name the protocol"):
        wiring.check_protocol(Session(folder).protocol)
    with pytest.raises(InputError, match="protocol differs"):
        Session(folder).require_plan(planned(tmp_path, AMENDED))
    Session(folder).require_plan(planned(tmp_path))
    assert commands(Session(folder)) == commands(planned(tmp_path))


def join(folder, url, plan):
    joining = fleet.Joining.of(url, None, plan)
    session = create_session(
        Folder(folder), joining.charter.plan(0), {}, simulated=True, joins=joining.event(folder.name)
    )
    joining.enter(session)
    return session


def test_a_fleets_database_has_no_argument_and_its_cells_have_them(tmp_path):
    url, plan, wiring = str(tmp_path / "fleet.db"), planned(tmp_path), command_cell(tmp_path)
    fleet.create_study(plan, url, 60, quietly)
    with pytest.raises(InputError, match="Name the protocol"):
        wiring.check_protocol(fleet.Joining.of(url, None, None).protocol)
    wiring.check_protocol(fleet.Joining.of(url, None, plan).protocol)
    east, shared = join(tmp_path / "east", url, plan), open_store(url, None)
    planned(tmp_path, PROTOCOL.replace("n: 2", "n: 3"))
    api.open_fleet(url).amend(tmp_path / "protocol.yaml", by="qa", reason="more")
    adopt(east, shared.read()[0].charter)
    assert commands(east) == commands(Session(east.folder)) == commands(plan)

    moved = planned(tmp_path, AMENDED.replace("n: 2", "n: 3"))
    api.open_fleet(url).amend(tmp_path / "protocol.yaml", by="qa", reason="moved")
    adopt(east, charter := shared.read()[0].charter)
    with pytest.raises(InputError, match="Name the protocol"):
        wiring.check_protocol(east.protocol)
    fleet.Joining.of(url, None, moved).enter(east)
    west = join(tmp_path / "west", url, moved)
    assert commands(Session(east.folder)) == commands(Session(west.folder)) == commands(moved)
    assert not any(PLANTED.encode() in base64.b64decode(each) for each in charter.files.values())
    assert open_to_others(holders(tmp_path / "east")) == []
    fleet.sync([east, west], url)
    assert verify_fleet(shared.read()[0], shared.heads(), [east.folder, west.folder]).problems == []


def test_a_cell_still_joins_a_study_that_release_2_created(tmp_path, monkeypatch):
    url, plan = str(tmp_path / "fleet.db"), planned(tmp_path)
    with monkeypatch.context() as patch:
        as_release_2(patch)
        fleet.create_study(plan, url, 60, quietly)
    east, shared = join(tmp_path / "east", url, None), open_store(url, None)
    command_cell(tmp_path).check_protocol(east.protocol)
    fleet.sync([east], url)
    assert verify_fleet(shared.read()[0], shared.heads(), [east.folder]).problems == []


def test_an_api_key_is_only_ever_named(tmp_path):
    with pytest.raises(InputError, match="environment variable") as raised:
        planned(tmp_path, PROTOCOL.replace("name: a", f"name: a\n    api_key: {PLANTED}"))
    assert PLANTED not in str(raised.value)


def test_a_copy_of_a_study_has_its_commands_for_the_owner_alone(tmp_path):
    session = locked(tmp_path)
    copy = api.new(tmp_path / "next", source=session.folder.path)[0]
    assert commands(load_plan(copy)) == commands(session) and open_to_others(holders(copy.parent)) == []
