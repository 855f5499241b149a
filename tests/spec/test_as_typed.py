"""Wherever a YAML value is text it stays as typed, and wherever it is a number it is one."""

import json
import pickle

import pytest
from pydantic import BaseModel, StrictInt

from cellconsole.fleet.shared import Charter, encoded
from cellconsole.session import store
from cellconsole.session.folder import Folder
from cellconsole.session.schedule import Schedule
from cellconsole.spec.cellfile import CellFile
from cellconsole.spec.plan import load_plan, without_passwords
from cellconsole.spec.yamlfile import Document, Source, load
from cellconsole.util.errors import InputError

LOOKALIKES = [
    "4.10",
    "00417",
    "1e3",
    "0x1F",
    "0o17",
    "1_000",
    "+5",
    "12",
    "0.5",
    "true",
    "2031-02-03",
    ".inf",
]


def planned(folder, policies="[old, new]", tasks="[lid]", trials="3", more=""):
    text = (
        f"name: study\npolicies: {policies}\ntasks: {tasks}\ntrials_per_task_per_condition: {trials}\n{more}"
    )
    (folder / "protocol.yaml").write_text(text, "utf-8")
    return load_plan(folder / "protocol.yaml")


@pytest.mark.parametrize("typed", LOOKALIKES)
def test_text_stays_as_typed_and_is_frozen_so(tmp_path, typed):
    policies = f"[{typed}, {{name: b, checkpoint: {typed}, command: [run, {typed}], env: {{SEED: {typed}}}}}]"
    more = f"contract_clause: {typed}\nacceptance:\n  cell_serial: {typed}\nvoid_reasons: [{typed}]\n"
    plan = planned(tmp_path, policies, f"[{{name: {typed}}}]", more=more)
    assert (plan.protocol.policies[1].command, plan.protocol.policies[1].env) == (
        ("run", typed),
        {"SEED": typed},
    )
    for protocol in (plan.protocol, without_passwords(plan).protocol):
        first, second = protocol.policies
        texts = [first.name, second.checkpoint, protocol.tasks[0].name, *protocol.void_reasons]
        assert {*texts, protocol.contract_clause, protocol.cell_serial} == {typed}


def test_a_condition_prints_as_typed_and_is_still_a_number_for_a_driver(tmp_path):
    more = "conditions:\n- {firmware: 1.10, lot: 007}\n- {firmware: 1.1, lot: 007}\n- 2.50\n"
    plan = planned(tmp_path, "[{name: a, command: [run, x]}]", more=more)
    for protocol in (
        plan.protocol,
        without_passwords(plan).protocol,
        pickle.loads(pickle.dumps(plan.protocol)),
    ):
        labels = [scenario.label for scenario in Schedule(protocol).scenarios]
        assert labels == ["lid (firmware 1.10, lot 007)", "lid (firmware 1.1, lot 007)", "lid (2.50)"]
        assert json.dumps(protocol.conditions[0]) == '{"firmware": 1.1, "lot": 7}'


@pytest.mark.parametrize(
    ("software", "label"), [("0.2.0", "lid (speed 0.5, lot 7)"), ("0.3.0", "lid (speed 0.50, lot 007)")]
)
def test_a_stored_session_keeps_the_labels_that_its_archive_has(tmp_path, monkeypatch, software, label):
    plan = planned(tmp_path, more="conditions: [{speed: 0.50, lot: 007}]\ncontract_clause: 4.10\n")
    monkeypatch.setattr(store, "__version__", software)
    session = store.create_session(Folder(tmp_path / "session"), plan, {}, simulated=True)
    session.require_plan(plan)
    assert session.schedule.scenarios[0].label == label
    session.amend(plan, {}, "engineer-1", "again", reach=False)
    assert session.schedule.scenarios[0].label == label


def test_so_does_a_fleets_study_that_names_no_release(tmp_path):
    files = encoded(planned(tmp_path, more="conditions: [{speed: 0.50}]").files)
    stored = {"name": "s", "id": "1", "lease_seconds": 60, "rule_version": 1, "files": files}
    charters = Charter(**stored), Charter(**stored, software="0.3.0")
    labels = [charter.versions[0].schedule.scenarios[0].label for charter in charters]
    assert labels == ["lid (speed 0.5)", "lid (speed 0.50)"]


def test_a_start_state_has_a_name_and_numbers(tmp_path):
    listed = "{name: lid, start_states: [{name: 007, x: 0.50}, {name: b}], photos: {007: a.jpg, 02: b.jpg}}"
    lid, cap = planned(
        tmp_path, tasks=f"[{listed}, {{name: cap, start_states: {{x: [-0.10, 010]}}}}]"
    ).protocol.tasks
    assert repr(lid.start_states[0]) == "{'name': '007', 'x': 0.5}"
    assert [lid.photo_of(at, state) for at, state in enumerate(lid.start_states, 1)] == ["a.jpg", "b.jpg"]
    assert cap.start_states == {"x": (-0.1, 10)}


def test_numbers_are_plain_however_they_were_typed(tmp_path):
    protocol = planned(
        tmp_path, '[{name: a, slot: 0x10}, {name: b, slot: "7"}]', trials='"20"', more="alpha: 0.10"
    ).protocol
    found = [
        protocol.trials_per_task_per_condition,
        protocol.alpha,
        *(policy.slot for policy in protocol.policies),
    ]
    assert repr(found) == "[20, 0.1, 16, 7]"
    cell = load(
        Source(
            tmp_path, b"cameras: [{name: top, source: 00}]\ncontroller: {profile: x, host: h, port: 0502}"
        ),
        CellFile,
    )
    assert repr([cell.cameras[0].source, cell.controller.port]) == "[0, 502]"


def test_one_anchor_can_be_a_number_and_an_argument(tmp_path):
    protocol = planned(tmp_path, "[{name: a, slot: &n 020, command: [run, *n, null]}]", trials="*n").protocol
    assert (protocol.policies[0].command, protocol.max_trials) == (("run", "020", "null"), 20)


@pytest.mark.parametrize(
    ("trials", "says"), [('"twenty"', "twenty"), ("true", "integer"), ('"0"', "equal to 1"), ("", "empty")]
)
def test_what_is_no_count_is_still_refused(tmp_path, trials, says):
    with pytest.raises(InputError, match=f":4: trials_per_task_per_condition: .*{says}"):
        planned(tmp_path, trials=trials)


@pytest.mark.parametrize("typed", ["1.10", "01"])
def test_a_rubrics_version(tmp_path, typed):
    (tmp_path / "rubric.md").write_text(f"---\nversion: {typed}\n---\nSeated.")
    assert planned(tmp_path, more="scoring: {rubric: rubric.md}").rubric.asks.version == typed


def test_another_packages_settings_follow_the_same_rule(tmp_path):
    class Settings(BaseModel):
        serial: str
        axes: StrictInt

    document = Document.parse(Source(tmp_path, b"settings:\n  acme: {serial: 0042, axes: '6'}\n"))
    assert document.part(Settings, "settings", "acme") == Settings(serial="0042", axes=6)


@pytest.mark.parametrize(
    "line",
    [
        "alpha:\xa00.05",
        "conditions:\n- light:\xa0dim",
        "conditions:\n-\xa0dim",
        "planning: {correlation:\xa00}",
        "planning:\n\xa0\xa0correlation: 0",
    ],
)
def test_a_no_break_space_is_named_with_its_line(tmp_path, line):
    with pytest.raises(InputError, match=rf":{5 + line.count(chr(10))}: this line has a no-break space"):
        planned(tmp_path, more=line + "\nfutility: true\n")


def test_a_no_break_space_inside_text_is_kept(tmp_path):
    plan = planned(tmp_path, tasks="\n- name: lid\n  instruction: Lift it by 5\xa0mm:\xa0gently")
    assert plan.protocol.tasks[0].instruction == "Lift it by 5\xa0mm:\xa0gently"


def test_thousands_of_values_are_retyped_together(tmp_path):
    env = ", ".join(f"A{at}: true" for at in range(3000))
    plan = planned(tmp_path, f"[{{name: a, command: [run], env: {{{env}}}}}]")
    assert list(plan.protocol.policies[0].env.values()) == ["true"] * 3000
