"""Measurements from the protocol to the gate: sealing, limits, missing values, the endpoint and a fleet."""

import csv
import json
import math
import re
import statistics

import pytest

from cellconsole import api
from cellconsole.pages.chart import plotted
from cellconsole.results.measurement_sections import measurements_section
from cellconsole.runner import commands
from cellconsole.session import events as ev
from cellconsole.session import measured
from cellconsole.session.status import read_status
from cellconsole.session.store import Session
from cellconsole.spec.plan import load_plan
from cellconsole.util.document import Curve, LineChart
from cellconsole.util.errors import InputError
from tests.fleet.cells import Fleet
from tests.measurements.measured_sessions import FORCE, PARTS, is_candidate, play_measured, unblinded
from tests.sessions import cli, new_session, play, write_protocol

pytestmark = pytest.mark.usefixtures("unsynced")
ON_PARTS = {"measurements": [PARTS], "endpoint": {"measurement": "parts_placed"}}
VOID = ev.Score(outcome="void", void_reason="fixture_fault")


def gentle(order):
    return {"peak_force": 20.0625 + order.attempt}


def blocking(opened):
    judged = opened.results().judgement("candidate")
    return [found for found in judged.doubts if found.blocks and found.kind != "simulated"]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"measurements": ["peak force"]}, "letters, digits and underscores"),
        ({"measurements": ["Success"]}, "uses 'Success' itself"),
        ({"measurements": ["force", "Force"]}, "same name"),
        ({"measurements": [FORCE | {"min": 41}]}, "above `max`"),
        ({"measurements": [PARTS], "endpoint": {"measurement": "parts"}}, "Did you mean 'parts_placed'"),
        ({"measurements": [PARTS], "endpoint": "parts_placed"}, "write {measurement: NAME}"),
        ({"measurements": ["parts"], "endpoint": {"measurement": "parts"}}, "add `better: higher`"),
        (ON_PARTS | {"endpoint": {"measurement": "parts_placed", "tolerance": -1}}, "tolerance"),
        (ON_PARTS | {"comparisons": "none"}, "this protocol has none"),
    ],
)
def test_a_protocol_that_cannot_work_is_refused(tmp_path, keys, said):
    with pytest.raises(InputError, match=re.escape(said)):
        load_plan(write_protocol(tmp_path, **keys))


def test_no_measurement_can_take_the_name_of_a_column(tmp_path):
    play(session := new_session(tmp_path), is_candidate)
    (opened := unblinded(session)).archive(tmp_path / "bag")
    with (tmp_path / "bag/data/tables/per_rollout_log.csv").open(encoding="utf-8-sig") as table:
        columns = {*next(csv.reader(table)), *opened.trials()[0]}
    for column in columns:
        with pytest.raises(InputError, match="Choose another name"):
            load_plan(write_protocol(tmp_path / "other", measurements=[column]))


def test_a_value_is_nowhere_outside_sealed_until_unblinding(tmp_path):
    play_measured(session := new_session(tmp_path, measurements=[FORCE]), gentle)
    blind = api.open_session(session.folder.path)
    blind.report(tmp_path / "masked.html")
    holders = {path.parent.name for path in tmp_path.rglob("*.*") if b".0625" in path.read_bytes()}
    assert holders == {"measurements"} and "peak_force" not in blind.trials()[0]
    rows = unblinded(session).trials()
    assert [row["peak_force"] for row in rows] == [20.0625 + row["attempt"] for row in rows]


def test_the_log_tells_neither_a_value_nor_whether_there_was_one(tmp_path):
    logged = []
    for name, values in (("one", gentle), ("same", gentle), ("none", lambda order: {})):
        play_measured(session := new_session(tmp_path / name, measurements=[FORCE]), values, most=1)
        events = map(json.loads, session.folder.events.read_text().splitlines())
        logged += [event for event in events if event["type"] == "measured"]
    assert len({event["sha256"] for event in logged}) == 3
    assert len({(*event, event["ticket"], event["n"]) for event in logged}) == 1


def test_results_give_each_policy_its_median_and_its_worst(tmp_path):
    session = new_session(tmp_path, measurements=[FORCE, PARTS, "width"])
    play_measured(session, lambda order: gentle(order) | {"PARTS_placed": order.attempt % 5, "width": 1})
    rows, (force, parts, width) = (opened := unblinded(session)).trials(), opened.results().measurements
    for found, worst in ((force, max), (parts, min)):
        for policy in found.policies:
            own = [row[found.name] for row in rows if row["policy"] == policy.name]
            assert (policy.median, policy.worst, policy.missing) == (statistics.median(own), worst(own), 0)
    assert width.policies[0].worst is None and not blocking(opened)
    printed = cli("results", session.folder.path, check=True).stdout
    assert "peak_force: at most 40 N, lower is better" in printed


@pytest.mark.parametrize("odd", [math.nan, math.inf, None, "high", 10**400])
def test_what_is_no_number_is_missing_and_never_zero(tmp_path, odd):
    session = new_session(tmp_path, measurements=[FORCE | {"min": 1}])
    play_measured(session, lambda order: {"peak_force": odd if is_candidate(order) else 30})
    opened = unblinded(session)
    own = opened.results().measurements[0].policies[1]
    assert (own.measured, own.median, own.past_limit) == (0, None, 0) and own.missing > 0
    (found,) = blocking(opened)
    assert found.kind == "not_measured" and "peak_force" in found.text


@pytest.mark.parametrize(
    ("declared", "missing", "kinds"),
    [
        (FORCE, 1, ["not_measured"]),
        (PARTS, 2, []),
        (PARTS, 3, ["values_missing"]),
    ],
)
def test_a_missing_value_blocks_where_it_has_a_limit(tmp_path, declared, missing, kinds):
    session = new_session(tmp_path, measurements=[declared], stopping_rule="fixed")

    def values(order):
        return {} if is_candidate(order) and order.attempt <= 2 * missing else {declared["name"]: 3}

    play_measured(session, values)
    assert [found.kind for found in unblinded(session).results().doubts if "missing" in found.text] == kinds


@pytest.mark.parametrize(
    ("forces", "kinds"),
    [([None], []), ([80], []), ([None, 80], ["not_measured"]), ([None] * 2, ["not_measured"])],
)
def test_a_missing_value_uses_up_the_allowance_as_one_past_the_limit_does(tmp_path, forces, kinds):
    keys = {"stopping_rule": "fixed", "safety": {"allow": {"measurement_limit": 1}}}
    session, left = new_session(tmp_path, measurements=[FORCE], **keys), iter(forces)
    play_measured(session, lambda order: {"peak_force": next(left, 9) if is_candidate(order) else 9})
    assert [found.kind for found in blocking(unblinded(session))] == kinds


def test_a_value_past_its_limit_blocks_although_the_baseline_had_as_many(tmp_path):
    session = new_session(tmp_path, measurements=[FORCE])
    play_measured(session, lambda order: {"peak_force": 40.001 if order.attempt <= 2 else 40})
    assert read_status(session.folder)["safety"]["measurement_limit"] == 2
    assert "40.001" not in session.folder.events.read_text()
    (found,) = blocking(opened := unblinded(session))
    assert found.text == "The peak_force of candidate was past its limit (at most 40 N) in 1 attempt."
    assert not opened.gate(allow_simulated=True)
    assert "but it went past a measurement's limit." in opened.results().verdict[1]
    assert [row["measurement_limit"] for row in opened.trials()][:3] == [1, 1, 0]
    opened.accept(["past_limit"], by="lead", reason="a wrong gain")
    assert opened.gate(allow_simulated=True)


def test_the_page_to_sign_has_each_limit_and_the_worst_value(tmp_path):
    keys = {"policies": ["candidate"], "acceptance": {"pass_rule": {"threshold": 0.5}}}
    session = new_session(tmp_path, measurements=[FORCE, PARTS], **keys)
    play_measured(
        session, lambda order: {"peak_force": 35.5 if order.attempt == 3 else 20, "parts_placed": 1}
    )
    unblinded(session).report(tmp_path / "report.html")
    signed = (tmp_path / "report.html").read_text("utf-8").split("For the supplier")[0]
    assert "The peak_force must be at most 40 N, and its worst was 35.5 N." in signed
    assert "parts_placed" not in signed


def test_a_void_does_not_hide_it(tmp_path):
    session = new_session(tmp_path, measurements=[FORCE])
    play_measured(session, gentle, most=0)
    voided = []

    def judge(order):
        if is_candidate(order) and not voided:
            voided.append(order.ticket)
            return VOID
        return is_candidate(order)

    play_measured(session, lambda order: {"peak_force": 90 if order.ticket in voided else 9}, judge)
    own = (opened := unblinded(session)).results().measurements[0].policies[1]
    assert (own.median, own.worst, own.past_limit) == (9, 90, 1)
    assert "past_limit" in [found.kind for found in blocking(opened)]


def test_the_protocol_can_allow_some(tmp_path):
    session = new_session(tmp_path, measurements=[FORCE], safety={"allow": {"measurement_limit": 1}})
    play_measured(
        session, lambda order: {"peak_force": 50 if is_candidate(order) and order.attempt < 3 else 9}
    )
    assert not blocking(unblinded(session))


@pytest.mark.parametrize("kind", ["measurement_limit", "any"])
def test_it_counts_toward_halt_on(tmp_path, kind):
    session = new_session(tmp_path, measurements=[FORCE], safety={"halt_on": {kind: 3}})
    play_measured(session, lambda order: {"peak_force": 50})
    assert (session.state.totals.trials, unblinded(session).results().halted_by) == (3, kind)


def test_a_value_that_comes_after_its_score_counts_too(tmp_path):
    traced = FORCE | {"trace": {"column": "force", "take": "max"}}
    play(session := new_session(tmp_path, measurements=[traced]), is_candidate)
    for ticket in session.state.attempts:
        measured.record_measurements(session, ticket, "trace", {"peak_force": 41})
    assert [found.kind for found in blocking(unblinded(session))] == ["past_limit"]


def test_the_operator_gives_a_value_with_the_score_and_can_correct_it(tmp_path):
    session = new_session(tmp_path, measurements=[PARTS | {"ask": True, "min": 2}, FORCE])
    typed = ev.Score(outcome="success", measured={"parts_placed": 1, "peak_force": 99})
    trial_log = play_measured(session, lambda order: {"parts_placed": 7}, lambda order: typed, 1)
    (ticket,), opened = session.state.attempts, api.open_session(session.folder.path)

    def seen():
        row = opened.trials()[0]
        return row["parts_placed"], row["measurement_limit"], session.state.totals.interventions.total()

    assert seen() == (1, 1, 1)
    trial_log.file(commands.Correct(ticket, ev.Score(outcome="failure"), "wrong key"))
    assert seen() == (1, 1, 1)
    trial_log.file(
        commands.Correct(ticket, ev.Score(outcome="failure", measured={"parts_placed": 4}), "typo")
    )
    assert seen() == (4, 0, 0)


def test_values_sealed_before_a_crash_are_logged_after_it(tmp_path, monkeypatch):
    play(session := new_session(tmp_path, measurements=[FORCE]), is_candidate, 1)
    (ticket,) = session.state.attempts
    monkeypatch.setattr(session, "record", lambda *events: None)
    measured.record_measurements(session, ticket, "episode", {"peak_force": 55})
    assert api.verify(session.folder.path).ok
    measured.record_measurements(resumed := Session(session.folder), ticket, "episode", {})
    attempt = resumed.state.attempts[ticket]
    assert (measured.values_of(resumed, attempt), attempt.past_limit) == ({"peak_force": 55}, ("peak_force",))


def test_a_file_that_cannot_be_written_costs_only_the_number(tmp_path):
    session = new_session(tmp_path, measurements=[FORCE])
    (session.folder.sealed / "measurements").touch()
    play_measured(session, lambda order: {"peak_force": 55}, most=2)
    assert (session.state.totals.trials, session.state.totals.interventions.total()) == (2, 2)


@pytest.mark.parametrize("damage", ["changed", "lost"])
def test_the_archive_carries_the_values_and_verify_checks_them(tmp_path, damage):
    play_measured(session := new_session(tmp_path, measurements=[FORCE]), gentle)
    (opened := unblinded(session)).archive(bag := tmp_path / "bag")
    assert api.verify(bag).ok
    with (bag / "data/tables/per_rollout_log.csv").open(encoding="utf-8-sig") as table:
        assert next(csv.DictReader(table))["peak_force"] == "21.0625"
    for folder, checked in ((session.folder.path, session.folder.path), (bag / "data/session", bag)):
        path = min((folder / "sealed/measurements").iterdir())
        path.write_text(path.read_text().replace(".0625", ".0")) if damage == "changed" else path.unlink()
        assert f"measurements/{path.name}" in " ".join(api.verify(checked).problems)
    measured._read.cache_clear()  # As in a new process.
    assert opened.results(verify=False).judgement("candidate").result == "fail"
    assert "does_not_verify" in [found.kind for found in opened.results(verify=False).doubts]


def test_verify_finds_a_limit_that_the_log_kept_quiet(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(measured, "past_limits", lambda *_: ())
        play_measured(
            session := new_session(tmp_path, measurements=[FORCE]), lambda _: {"peak_force": 55}, most=1
        )
    assert "the log does not say so" in " ".join(api.verify(session.folder.path).problems)


@pytest.mark.parametrize(
    ("better", "tolerance", "baseline", "candidate", "wins"),
    [
        ("higher", 0, (True, 3), (True, 4), (0, 1)),
        ("lower", 0, (True, 3), (True, 4), (1, 0)),
        ("higher", 0, (False, 1), (False, 2), (0, 1)),
        ("higher", 0, (True, 1), (False, 9), (1, 0)),
        ("higher", 0.1, (True, 0.3), (True, 0.4), (0, 0)),
        ("higher", 0.1, (True, 0.3), (True, 0.41), (0, 1)),
        ("lower", 0, (True, None), (True, 4), (0, 0)),
        ("higher", 0, (True, None), (True, 4), (0, 0)),
    ],
)
def test_who_wins_a_pair(tmp_path, better, tolerance, baseline, candidate, wins):
    endpoint = {"measurement": "parts_placed", "tolerance": tolerance}
    session = new_session(tmp_path, measurements=[PARTS | {"better": better}], endpoint=endpoint)
    both = (baseline, candidate)
    play_measured(
        session, lambda o: {"parts_placed": both[is_candidate(o)][1]}, lambda o: both[is_candidate(o)][0], 2
    )
    (found,) = unblinded(session).results().comparisons
    assert (found.wins_a, found.wins_b) == wins


def test_a_winner_that_succeeds_less_is_blocked(tmp_path):
    session = new_session(tmp_path, **ON_PARTS)
    play_measured(
        session,
        lambda order: {"parts_placed": 3 + is_candidate(order)},
        lambda order: not (is_candidate(order) and order.attempt <= 2),
    )
    opened = unblinded(session)
    assert "candidate wins more pairs on parts_placed than incumbent, but" in opened.results().verdict[1]
    assert [found.kind for found in blocking(opened)] == ["succeeds_less"]


@pytest.mark.parametrize("display", ["masked", "sealed"])
def test_the_status_does_not_depend_on_what_the_display_hides(tmp_path, display):
    """The same values in turn, under other hidden orders. Masked, only the open block's order differs."""
    shown, first = set(), set()
    for secret in range(6):
        session = new_session(tmp_path / str(secret), bytes([secret + 1]), display=display, **ON_PARTS)

        def values(order):
            by_policy = display == "masked" and order.attempt <= 6
            first.add(order.policy.name if order.attempt == 7 else None)
            return {"parts_placed": is_candidate(order) if by_policy else order.attempt}

        play_measured(session, values, lambda order: True, 7)
        status = read_status(session.folder)
        shown.add(json.dumps(status | dict.fromkeys(("head", "heartbeat", "seconds_left"))))
    assert len(shown) == 1 and len(first) == 3


@pytest.mark.parametrize(
    "values", [[0.0], [-3.0, -1.0], [0.0021, 0.0024], [*[20.0] * 999, 95.0], [1e90, -1e90]]
)
def test_the_plot_ends_at_the_worst_value_and_stays_in_its_frame(values):
    shares = {value: sum(other >= value for other in values) / len(values) for value in sorted(values)}
    plot = plotted(LineChart([Curve(list(shares.items()), "tail")], "force", "tail", "", limit=max(values)))
    curve, limit = plot.curves
    assert curve.points[-1][0] == limit.points[0][0] and len(plot.across) <= 10
    assert all(0 <= x <= 100 and plot.up[0].at <= y < plot.up[-1].at for x, y in curve.points)


def test_the_plot_counts_the_trials_that_went_at_least_that_far(tmp_path):
    session = new_session(tmp_path, measurements=[FORCE])
    play_measured(session, lambda order: {"peak_force": 30 if order.attempt <= 2 else 10}, most=8)
    parts = measurements_section(unblinded(session).results().measurements).parts
    (chart,) = (part for part in parts if isinstance(part, LineChart))
    assert (chart.curves[1].points, chart.limit) == ([(10, 1), (30, 0.25)], 40)


def test_after_a_race_the_figures_are_the_picks_own(tmp_path):
    policies = [{"name": name, "slot": slot} for slot, name in enumerate(("prod", "other", "candidate"), 1)]
    session = new_session(tmp_path, policies=policies, race={"trials": 20}, measurements=[FORCE])
    forces = {"prod": 10, "other": 99, "candidate": 30}
    play_measured(session, lambda order: {"peak_force": forces[order.policy.name]})
    results = (opened := unblinded(session)).results()
    assert [(own.name, own.worst) for own in results.measurements[0].policies] == [
        ("prod", 10),
        ("candidate", 30),
    ]
    assert not blocking(opened)
    ran, floor = [row["policy"] for row in opened.trials()], results.workload.floor_time
    assert results.workload.policies[1].robot_hours * 3600 == pytest.approx(2 * ran.count("candidate"))
    assert (floor.trials_budgeted, floor.trials_saved) == (60, 60 - len(ran))


def test_pooled_sessions_keep_the_endpoint_and_the_doubt(tmp_path):
    for name in ("east", "west"):
        session = new_session(tmp_path / name, name.encode(), **ON_PARTS | {"measurements": [PARTS, FORCE]})
        play_measured(session, lambda o: {"parts_placed": is_candidate(o), "peak_force": 50}, lambda o: True)
        unblinded(session)
    pooled = api.analyze([tmp_path / name / "session" for name in ("east", "west")])
    assert "candidate wins more pairs on parts_placed than incumbent" in " ".join(pooled.verdict)
    assert [found.kind for found in pooled.doubts].count("past_limit") == 3  # The pool, and each cell.


def test_a_fleet_decides_on_it_and_blocks_on_a_limit(tmp_path):
    fleet = Fleet(tmp_path, str(tmp_path / "fleet.db"), **ON_PARTS | {"measurements": [PARTS, FORCE]})
    east, west = fleet.join("east"), fleet.join("west")

    def values(order, cell):
        hard = cell is west and is_candidate(order) and order.attempt <= 2
        return {"parts_placed": 3.0625 + is_candidate(order), "peak_force": 77 if hard else 9}

    while east.talk() or west.talk():
        for cell in fleet.cells:
            cell.talk()
            play_measured(cell.session, lambda o, c=cell: values(o, c), lambda o: True, 1, trial_log=cell.log)
            cell.talk()
    assert ".0625" not in json.dumps(fleet.store.standing())
    results = fleet.results()
    parts, force = (found.policies[1] for found in results.measurements)
    assert (results.comparisons[0].winner, parts.median, force.worst) == ("candidate", 4.0625, 77)
    assert "past_limit" in [found.kind for found in results.doubts]
    assert results.workload.policies[1].robot_hours == pytest.approx(results.attempts["total"] / 3600)
    (opened := fleet.opened(verified=True)).archive(tmp_path / "bag")
    assert api.verify(tmp_path / "bag").ok and 77 in [row["peak_force"] for row in opened.trials()]
