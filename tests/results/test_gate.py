"""The gate fails closed. Each of these studies passed in release 0.2.0, or tests what a person may accept."""

import json
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from cellconsole import api
from cellconsole.api.console_run import locked_session
from cellconsole.fleet.reporting import cell_report
from cellconsole.session import events as ev
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
from cellconsole.spec.plan import load_plan
from cellconsole.spec.terms import STOP_KINDS
from cellconsole.spec.wiring import load_wiring
from cellconsole.util.errors import InputError
from tests.evidence.evidence_sessions import filming, grade, trials_of
from tests.fleet.cells import Fleet, second_wins
from tests.sessions import TWO, cli, new_session, play, write_protocol

pytestmark = pytest.mark.usefixtures("unsynced")
NO_WORSE = {"no_worse": {"margin": 0.2}, "comparisons": "none", "trials_per_task_per_condition": 40}
ACCEPTANCE = {"policies": TWO[1:], "pass_rule": {"threshold": 0.5}, "trials_per_task_per_condition": 12}
CRITICAL = "---\nfailure_modes: [{name: collision, severity: critical}]\n---\nIn the tray.\n"
SIGNED = {"by": "qa", "reason": "looked into"}


def always(order):
    return True


def harmed(kind, times, otherwise=always):
    """The candidate has an intervention of this kind in its first trials."""

    def judge(order):
        hit = order.policy.name == "candidate" and order.scene <= times
        return (otherwise(order) and kind not in STOP_KINDS, kind) if hit else otherwise(order)

    return judge


def ran(folder, judge=second_wins, most=None, seconds=lambda order: 2, **keys):
    return play(new_session(folder, **keys), judge, most, seconds=seconds).session


def opened(session):
    return api.open_session(session.folder.path)


def gated(session, **options):
    return opened(session).gate(allow_simulated=True, unblind_by="qa", **options)


def blocking(gate):
    assert gate.passed == (not gate.reasons) == bool(gate) == (gate.exit_status == 0)
    return {doubt.kind for doubt in gate.doubts if doubt.blocks and not doubt.accepted}


def only_blocked_by(kind, session):
    """Every question passed, so only the doubt stands in the way. The results say the same."""
    gate = gated(session)
    assert (gate.exit_status, blocking(gate)) == (1, {kind}) and all(found.passed for found in gate.questions)
    assert opened(session).results().judgement("candidate").reasons == gate.reasons
    return " ".join(gate.reasons)


def amend(session, **keys):
    opened(session).amend(write_protocol(session.folder.path.parent, **keys), **SIGNED)
    return Session(session.folder)


@pytest.mark.parametrize(("keys", "judge"), [({}, second_wins), (NO_WORSE, always), (ACCEPTANCE, always)])
def test_a_clean_study_passes_with_no_flag_and_no_warning_mark(tmp_path, keys, judge):
    session = ran(tmp_path, judge, **keys)
    gate = gated(session)
    assert (gate.passed, gate.doubts, gate.cautions) == (True, [], [])
    done = cli("gate", session.folder.path, "--allow-simulated", "--markdown", tmp_path / "gate.md")
    said = done.stdout + (tmp_path / "gate.md").read_text() + cli("results", session.folder.path).stdout
    assert done.returncode == 0 and said.count("PASS: candidate") == 3 and not set("!✗❌⚠") & set(said)


def test_good_grades_carry_no_warning_mark(tmp_path):
    session = new_session(tmp_path, scoring={"grader": "independent"})
    play(session, second_wins, clips=filming(session))
    grade(session, "first", "grader-1", trials_of(session))
    gate = gated(session)
    assert (gate.passed, gate.doubts) == (True, []) and "graded independently" in gate.verdict[-1]


def test_no_worse_than_a_baseline_that_never_succeeds(tmp_path):
    assert "never succeeds" in only_blocked_by(
        "weak_baseline", ran(tmp_path, lambda order: False, **NO_WORSE)
    )


@pytest.mark.parametrize("kind", ["emergency_stop", "protective_stop", "force_limit"])
def test_any_excess_of_grave_events_is_riskier(tmp_path, kind):
    said = only_blocked_by("riskier", ran(tmp_path, harmed(kind, 1), **NO_WORSE))
    assert f"candidate had 1 {kind.replace('_', ' ')}" in said and "incumbent had 0" in said


def test_a_critical_failure_is_a_grave_event(tmp_path):
    crash = ev.Score(outcome="failure", failure_mode="collision")
    session = ran(tmp_path, lambda order: crash if order.scene == 1 else True, rubric=CRITICAL, **ACCEPTANCE)
    assert "1 critical failure" in only_blocked_by("riskier", session)


def test_an_acceptance_allows_no_grave_event_whatever_another_policy_did(tmp_path):
    keys = ACCEPTANCE | {"policies": TWO, "comparisons": "none"}
    assert "allows none" in only_blocked_by(
        "riskier", ran(tmp_path, lambda order: (True, "force_limit"), **keys)
    )


@pytest.mark.parametrize(("keys", "judge"), [({}, second_wins), (NO_WORSE, always), (ACCEPTANCE, always)])
@pytest.mark.parametrize("events", [2, 3])
def test_the_protocol_may_state_an_allowance(tmp_path, keys, judge, events):
    gate = gated(
        ran(tmp_path, harmed("force_limit", events, judge), safety={"allow": {"force_limit": 2}}, **keys)
    )
    assert blocking(gate) == ({"riskier"} if events > 2 else set())
    assert "safety_events" in {doubt.kind for doubt in gate.doubts}


def test_as_many_grave_events_as_the_baseline_is_only_a_caution(tmp_path):
    assert gated(ran(tmp_path, lambda order: (True, "force_limit"), **NO_WORSE)).passed


def put_back(session, lines):
    log = session.folder.events
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:lines]))
    api.recover(session.folder.path, **SIGNED)
    return Session(session.folder)


def test_a_halt_is_not_undone_by_putting_an_older_log_back(tmp_path):
    session = ran(tmp_path, always, 3, safety={"halt_on": {"emergency_stop": 1}}, **ACCEPTANCE)
    before = session.log.length
    play(session, lambda order: (False, "emergency_stop"))
    play(session := put_back(session, before), always)
    gate = gated(session)
    assert {"halted", "events_lost"} <= blocking(gate) and session.state.totals.trials == 3
    assert "1 safety event where the log has 0" in " ".join(gate.reasons)
    assert "candidate 0. The log lost events, so there may have been more." in " ".join(gate.verdict)


def test_failures_that_a_log_lost(tmp_path):
    before = (session := ran(tmp_path, always, 3, **ACCEPTANCE)).log.length
    play(session, lambda order: False, 2)
    play(session := put_back(session, before), always)
    only_blocked_by("events_lost", session)


def commanded(checkpoint):
    return [
        {"name": "incumbent", "command": ["run", "old"]},
        {"name": "candidate", "command": ["run", checkpoint], "weights": "weights.bin"},
    ]


@pytest.mark.parametrize("trials", [0, 4])
def test_a_command_that_points_elsewhere_midway(tmp_path, trials):
    (tmp_path / "weights.bin").write_bytes(b"first")
    session = ran(
        tmp_path, lambda order: order.policy.name == "candidate", trials, policies=commanded("first")
    )
    play(session := amend(session, policies=commanded("second")), second_wins)
    gate = gated(session)
    assert blocking(gate) == ({"reach_changed"} if trials else set())
    assert gate.policies[1].sha256_checked == ("hashed here" in gate.policies[1].described) == (not trials)


@pytest.mark.parametrize("trials", [0, 3])
def test_a_task_that_is_amended_away(tmp_path, trials):
    session = ran(
        tmp_path,
        lambda order: False,
        trials,
        tasks=["lid", "tray"],
        **ACCEPTANCE | {"trials_per_task_per_condition": 30},
    )
    play(session := amend(session, **ACCEPTANCE | {"trials_per_task_per_condition": 30}), always)
    if trials:
        assert "lid was dropped after it had trials" in only_blocked_by("task_dropped", session)
    else:
        assert gated(session).passed


def test_a_task_that_is_dropped_after_half_a_block(tmp_path):
    play(session := amend(ran(tmp_path, lambda order: False, 1, tasks=["lid", "tray"])), second_wins)
    only_blocked_by("task_dropped", session)


def test_grades_that_are_rewritten_after_unblinding(tmp_path):
    session = new_session(tmp_path, scoring={"grader": "independent"}, **ACCEPTANCE)
    play(session, always, clips=filming(session))
    grade(session, "first", "grader-1", trials_of(session), flipping=trials_of(session))
    assert gated(session).exit_status == 1
    session.log.catch_up()
    grade(session, "first", "grader-1", trials_of(session))
    only_blocked_by("changed_after_unblinding", session)


@pytest.mark.parametrize("unblinded", [False, True])
def test_a_budget_that_is_raised(tmp_path, unblinded):
    session = ran(tmp_path, trials_per_task_per_condition=3)
    if unblinded:
        assert gated(session).exit_status == 1
    play(session := amend(session, trials_per_task_per_condition=40), second_wins)
    assert blocking(gated(session)) == ({"changed_after_unblinding"} if unblinded else set())


@pytest.mark.parametrize("margin", [None, 0.3])
def test_faster_but_succeeds_less_needs_a_margin(tmp_path, margin):
    def judge(order):
        return (order.policy.name, order.scene) != ("candidate", 1)

    keys = {"endpoint": "time", "trials_per_task_per_condition": 40} | (
        {"no_worse": {"margin": margin}} if margin else {}
    )
    session = ran(tmp_path, judge, seconds=lambda order: 9 - 2 * order.policy.slot, **keys)
    gate = gated(session)
    assert "faster, but succeeds less" in " ".join(gate.verdict)
    assert blocking(gate) == (set() if margin else {"succeeds_less"})


@pytest.mark.parametrize(
    "keys", [{"screen": {"floor": 0.3}}, {"canary": {"fraction": 0.1}}, {"comparisons": "none"}]
)
def test_a_protocol_with_no_question_that_can_pass(tmp_path, keys):
    session = ran(
        tmp_path, lambda order: order.policy.name != "candidate", trials_per_task_per_condition=3, **keys
    )
    only_blocked_by("nothing_to_pass", session)


def test_two_policies_that_are_the_same_thing(tmp_path):
    twins = [{"name": name, "command": ["run", "--weights", "a.pt"]} for name in ("incumbent", "candidate")]
    assert "same policy" in only_blocked_by("same_policy", ran(tmp_path, always, policies=twins, **NO_WORSE))
    assert "same policy" in api.plan(tmp_path / "protocol.yaml").warnings[0]


def test_independent_grading_with_nothing_filmed(tmp_path):
    assert "no clip" in only_blocked_by("not_graded", ran(tmp_path, scoring={"grader": "independent"}))


def test_a_record_that_does_not_verify_fails_in_the_results_and_the_report_too(tmp_path):
    session = new_session(tmp_path)
    play(session, second_wins, clips=filming(session))
    assert gated(session).passed
    next(session.folder.clips.iterdir()).write_bytes(b"another film")
    only_blocked_by("does_not_verify", session)
    opened(session).report(tmp_path / "report.html")
    assert "FAIL: candidate" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("keys", [NO_WORSE, ACCEPTANCE])
def test_the_report_shows_nothing_green_beside_a_fail(tmp_path, keys):
    gated(session := ran(tmp_path, harmed("emergency_stop", 1), **keys))
    opened(session).report(tmp_path / "report.html")
    body = (tmp_path / "report.html").read_text().partition("<body>")[2]
    assert body.index("FAIL: candidate") < body.index("Verdict on") and "good" not in body


def test_an_acceptance_is_logged_and_stands_beside_the_pass_in_every_format(tmp_path):
    session = ran(tmp_path, harmed("emergency_stop", 1), scoring={"grader": "independent"}, **NO_WORSE)
    flags = ["--allow-simulated", "--junit", tmp_path / "gate.xml", "--markdown", tmp_path / "gate.md"]
    gate = ["gate", session.folder.path, *flags]
    refused = cli(*gate, "--unblind", "--by", "qa")
    assert refused.returncode == 1 and "--accept riskier,not_graded --by NAME" in refused.stdout
    assert cli(*gate, "--accept", "riskier", "--by", "lead-1", "--reason", "a cable").returncode == 1
    done = cli(*gate, "--accept", "riskier,not_graded", "--by", "lead-2", "--reason", "no camera")
    found = json.loads(cli(*gate, "--json").stdout)
    assert done.returncode == 0 and done.stdout.startswith(
        "PASS: candidate, in study (SIMULATED), with 2 doubts accepted"
    )
    assert [(doubt["kind"], doubt["blocks"], doubt["accepted"]) for doubt in found["doubts"]] == [
        ("riskier", True, True),
        ("not_graded", True, True),
        ("safety_events", False, False),
    ]
    junit = ElementTree.parse(tmp_path / "gate.xml").getroot()
    assert junit[0].get("failures") == "0"
    opened(session).archive(tmp_path / "bag")
    assert api.verify(tmp_path / "bag").gate[0].startswith("PASS")
    page = (tmp_path / "bag/data/report.html").read_text().replace("&#39;", "'")
    results = cli("results", session.folder.path).stdout
    markdown = (tmp_path / "gate.md").read_text()
    for said in (done.stdout, results, json.dumps(found), "".join(junit.itertext()), markdown, page):
        for words in (
            "lead-1",
            "a cable",
            "lead-2",
            "no camera",
            *(doubt["text"] for doubt in found["doubts"]),
        ):
            assert words in " ".join(said.split())


def test_an_acceptance_covers_only_what_the_record_held(tmp_path):
    gated(session := ran(tmp_path, harmed("emergency_stop", 1), **NO_WORSE))
    study, kinds = opened(session), ["riskier", "changed_after_unblinding"]
    assert study.accept("riskier", allow_simulated=True, **SIGNED).passed
    head = study.head()
    assert study.accept("riskier", allow_simulated=True, **SIGNED).passed and study.head() == head
    for row in [row for row in study.trials() if row["policy"] == "candidate"][-2:]:
        session.log.catch_up()
        session.record(
            ev.SafetyLogged(ticket=row["ticket"], kind="emergency_stop", source="operator", reason="seen")
        )
        assert blocking(gate := gated(session)) == set(kinds) and not gate.acceptances[-1].holds
        assert study.accept(kinds, allow_simulated=True, **SIGNED).passed


@pytest.mark.parametrize(
    ("kind", "refusal"),
    [
        ("weak_baseline", "always fails"),
        ("voids", "holds no doubt"),
        ("risky", "Did you mean 'riskier'"),
        ("amended", "caution"),
    ],
)
def test_what_cannot_be_accepted_logs_nothing(tmp_path, kind, refusal):
    gated(session := ran(tmp_path, harmed("force_limit", 1, lambda order: False), **NO_WORSE))
    head = (study := opened(session)).head()
    with pytest.raises(InputError, match=refusal):
        study.accept(["riskier", kind], allow_simulated=True, **SIGNED)
    assert study.head() == head


def test_nothing_is_accepted_while_the_study_is_blind(tmp_path):
    head = (study := opened(ran(tmp_path, harmed("force_limit", 1), **NO_WORSE))).head()
    gate = study.accept("riskier", allow_simulated=True, **SIGNED)
    assert (gate.exit_status, gate.doubts, study.head()) == (3, [], head)


def test_a_retests_earlier_tries_are_in_every_format(tmp_path):
    gated(ran(tmp_path / "first", lambda order: False, **ACCEPTANCE | {"pass_rule": {"threshold": 0.7}}))
    session = ran(tmp_path / "second", always, retest_of="../first/session", **ACCEPTANCE)
    files = tmp_path / "gate.xml", tmp_path / "gate.md"
    done = cli(
        "gate",
        session.folder.path,
        "--unblind",
        "--by",
        "qa",
        "--allow-simulated",
        "--junit",
        files[0],
        "--markdown",
        files[1],
    )
    assert done.returncode == 0 and len(gated(session).to_dict()["earlier_tries"]) == 1
    for said in (done.stdout, *(file.read_text() for file in files)):
        for words in ("This is try 2", "(bar 70%)", "threshold from 0.7 to 0.5"):
            assert words in " ".join(said.split())


def test_an_older_copy_does_not_hide_a_finished_session_from_the_history(tmp_path):
    session = ran(tmp_path, most=2)
    for name in ("a-copy", "z-copy"):
        shutil.copytree(session.folder.path, tmp_path / name)
    gated(play(session, second_wins).session)
    for name in ("a-copy", "z-copy"):
        (tmp_path / name / "events.jsonl").touch()
        found = api.history(tmp_path)
        assert ({row.session for row in found.rows}, found.blind) == ({str(session.folder.path)}, 0)


def fleet_of(folder, cells=("east", "west"), judge=second_wins, **keys):
    study = Fleet(folder, str(folder / "fleet.db"), **keys)
    for name in cells:
        study.join(name)
    study.finish(judge)
    return study


def test_a_fleet_has_the_same_gate_and_its_acceptances_reach_the_archive(tmp_path):
    study = fleet_of(tmp_path, judge=harmed("force_limit", 1, second_wins))
    assert blocking(study.opened().gate(allow_simulated=True, unblind_by="qa")) == {"riskier"}
    unchecked = study.opened().accept("riskier", allow_simulated=True, **SIGNED)
    checked = study.opened(verified=True).gate(allow_simulated=True)
    assert unchecked.passed and checked.passed
    assert {doubt.kind for doubt in unchecked.doubts} - {doubt.kind for doubt in checked.doubts} == {
        "not_checked"
    }
    study.opened(verified=True).archive(tmp_path / "bag")
    assert api.verify(tmp_path / "bag").gate == [
        "PASS: candidate, in study (SIMULATED), with 1 doubt accepted."
    ]


@pytest.mark.parametrize("hears", [False, True])
def test_a_correction_in_a_cell_that_has_not_heard_of_the_unblinding(tmp_path, hears):
    study = fleet_of(tmp_path, judge=lambda order: order.scene > 3 and second_wins(order))
    cell = study.cells[0]
    study.opened().unblind(**SIGNED)
    cell.session.record(
        ev.Corrected(
            ticket=trials_of(cell.session)[0].ticket, score=ev.Score(outcome="timeout"), reason="late"
        )
    )
    if hears:
        cell.talk()
    else:
        study.store.exchange(cell_report(cell.session), None)
    for verified in (False, True):
        assert blocking(study.opened(verified=verified).gate(allow_simulated=True)) == {
            "changed_after_unblinding"
        }


def test_a_fleet_refuses_to_change_an_instruction_that_a_cell_sends_as_the_prompt(tmp_path):
    study = Fleet(tmp_path, str(tmp_path / "fleet.db"), tasks=[{"name": "tray", "instruction": "Load it."}])
    edited = write_protocol(tmp_path / "edited", tasks=[{"name": "tray", "instruction": "Load it gently."}])
    (cell := study.join("east")).run()
    assert study.opened().amend(edited, dry_run=True, **SIGNED).changes[0].kind == "wording"
    cell.session.adopt_cell({"cell.yaml": b"commands: {episode: [run, '{instruction}']}"})
    cell.run()
    with pytest.raises(InputError, match="the policies' prompt"):
        study.opened().amend(edited, **SIGNED)


@pytest.mark.parametrize("voided", ["candidate", "incumbent"])
def test_a_critical_failure_is_not_undone_by_running_its_block_again(tmp_path, voided):
    crash = iter([ev.Score(outcome="failure", failure_mode="collision")])
    session = ran(tmp_path, lambda order: second_wins(order) and next(crash, True), 2, rubric=CRITICAL)
    (trial,) = (
        trial for trial in trials_of(session) if bool(trial.score.failure_mode) == (voided == "candidate")
    )
    session.record(
        ev.Corrected(
            ticket=trial.ticket, score=ev.Score(outcome="void", void_reason="fixture_fault"), reason="loose"
        )
    )
    play(session, second_wins)
    gate = gated(session)
    assert "riskier" in blocking(gate) and "candidate had 1 critical failure" in " ".join(gate.reasons)


def test_a_halt_that_is_taken_back(tmp_path):
    session = ran(tmp_path, always, 2, safety={"halt_on": {"emergency_stop": 1}}, **ACCEPTANCE)
    stop = ev.SafetyLogged(ticket=trials_of(session)[0].ticket, kind="emergency_stop", source="operator")
    for event in (stop, replace(stop, count=-1, reason="wrong key")):
        session.record(event)
        play(session, always)
    assert "halted for safety" in only_blocked_by("halt_withdrawn", session)


@pytest.mark.parametrize(
    ("key", "blocked"), [("fleet: {policies: {candidate: {slot: 9}}}", True), ("load_time: 3", False)]
)
def test_a_cell_file_that_points_a_policy_elsewhere_midway(tmp_path, key, blocked):
    study = Fleet(tmp_path, str(tmp_path / "fleet.db"))
    (cell := study.join("east")).run(trials=2)
    cell.session.adopt_cell({"cell.yaml": key.encode()})
    study.finish()
    gate = study.opened().gate(allow_simulated=True, unblind_by="qa")
    assert blocking(gate) == ({"reach_changed"} if blocked else set())


def test_only_a_fleets_cell_may_reach_a_policy_in_its_own_way(tmp_path):
    (tmp_path / "cell.yaml").write_text("fleet: {policies: {candidate: {slot: 9}}}")
    plan, wiring = load_plan(write_protocol(tmp_path)), load_wiring(tmp_path / "cell.yaml")
    with (
        pytest.raises(InputError, match="only for a fleet"),
        locked_session(Folder(tmp_path / "s"), plan, wiring),
    ):
        pass


def test_the_same_weights_under_two_commands_are_a_caution(tmp_path):
    for name in ("old", "new"):
        (tmp_path / name).write_bytes(b"the same")
    policies = [
        {"name": policy["name"], "command": ["run", path], "weights": path}
        for policy, path in zip(TWO, ("old", "new"), strict=True)
    ]
    gate = gated(ran(tmp_path, always, policies=policies, **NO_WORSE))
    assert gate.passed and [doubt.kind for doubt in gate.doubts] == ["same_weights"]


def test_the_history_names_a_copy_that_went_another_way(tmp_path):
    session = ran(tmp_path)
    api.open_session(shutil.copytree(session.folder.path, tmp_path / "copy")).unblind(**SIGNED)
    gated(session)
    assert "with different later events" in "".join(api.history(tmp_path).unreadable)


@pytest.mark.parametrize("in_a_fleet", [False, True])
def test_an_emergency_stop_in_the_candidates_warm_up_blocks(tmp_path, in_a_fleet):
    def judge(order):
        return (False, "emergency_stop") if second_wins(order) and order.attempt <= 2 else second_wins(order)

    if in_a_fleet:
        (fleet := Fleet(tmp_path, str(tmp_path / "fleet.db"), warm_up=1)).join("east")
        fleet.finish(judge)
        gate = fleet.opened(verified=True).gate(allow_simulated=True, unblind_by="qa")
    else:
        gate = gated(ran(tmp_path, judge, warm_up=1))
    assert blocking(gate) == {"riskier"} and "1 in practice or a warm-up" in " ".join(gate.reasons)


def test_a_stop_in_the_baselines_warm_up_excuses_none_in_the_candidates_trials(tmp_path):
    def judge(order):
        stopped = order.attempt in ((3, 4) if second_wins(order) else (1, 2))
        return (False, "emergency_stop") if stopped else second_wins(order)

    gate = gated(ran(tmp_path, judge, warm_up=1))
    assert blocking(gate) == {"riskier"}
    assert "candidate had 1 emergency stop, and incumbent had 0" in " ".join(gate.reasons)
