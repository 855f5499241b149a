"""What the operator may see. Everything on the console and in `status.json` passes through here.

`sealed` is built from counts that no order affects. `masked` adds complete blocks, under ranks.
"""

from copy import deepcopy
from itertools import islice, pairwise
from statistics import median_high
from typing import NamedTuple

from cellconsole.session.state import State
from cellconsole.session.status import FORMAT, CanaryState, Pair, Panel, PanelRow, Standing
from cellconsole.spec.terms import SAFETY_KINDS
from cellconsole.stats import mcnemar_exact, newcombe_paired, wilson
from cellconsole.status.boundary import expected_boundary
from cellconsole.study.grading import grades_owed
from cellconsole.study.live import LiveStudy
from cellconsole.study.questions.canary import CanaryQuestion
from cellconsole.study.questions.comparison import PairedComparison
from cellconsole.study.shapes import LaterPairs
from cellconsole.study.study import Study
from cellconsole.study.tally import Tally
from cellconsole.study.wording import canary as canary_wording
from cellconsole.study.wording import verdicts
from cellconsole.study.wording.grading import NOT_CONFIRMED, PROVISIONAL

_PATH_POINTS = 150
_PACE_WINDOW = 40


class _Remarks(NamedTuple):
    """What the headline must allow for in the figures under it. All None where the display hides them."""

    riskier: bool | None = None
    later_pairs: LaterPairs | None = None
    unanswered: bool | None = None


class Mask:
    def __init__(self, live: LiveStudy) -> None:
        self._live = live
        self._session = live.session
        self._shown: tuple[tuple[int, ...], Panel, _Remarks] | None = None
        self._owed = (0, 0)  # With the length of the log that it was worked out for.

    def standing(self) -> Standing:
        session, live = self._session, self._live
        state, totals, decision = session.state, session.state.totals, live.decision
        panel, remarks = self._panel()
        owed = self._trials_owed() if decision == "continue" else 0
        grades = 0 if decision == "continue" else self._grades_owed()
        pace = _seconds_per_trial(state)
        explanation = verdicts.blind_explanation(
            decision,
            halted_by=live.halted_by,
            questions_open=bool(panel["comparisons_open"]),
            riskier=remarks.riskier,
            later_pairs=remarks.later_pairs,
            unanswered=remarks.unanswered,
            cut_short=all(each.closure == "policy_left" for each in live.study.comparisons),
        )
        headline = verdicts.headline(decision, remarks.later_pairs, live.halted_by)
        canary, rollback = session.protocol.canary, live.rollback
        if canary and decision != "halted":
            headline = canary_wording.headline(decision, rollback) or headline
            explanation = canary_wording.explanation(decision, rollback)
        if session.protocol.no_worse and decision not in ("continue", "halted"):
            explanation += " Unblinding shows the answer on no worse."
        if decision == "continue" and state.overturned:
            explanation = NOT_CONFIRMED
        elif decision != "halted" and grades:
            explanation = f"{PROVISIONAL} {explanation}"
        return Standing(
            format=FORMAT,
            name=session.protocol.name,
            simulated=state.simulated,
            unblinded=bool(state.unblindings),
            decision=decision,
            headline=headline,
            explanation=explanation,
            trials_done=totals.trials,
            trials_max=totals.trials + owed,
            blocks_done=len(state.completed),
            voids=totals.voids,
            pooled={
                "successes": totals.successes,
                "trials": totals.trials,
                "wilson": wilson(totals.successes, totals.trials),
            },
            safety={
                kind: totals.interventions[kind] + totals.between_episodes[kind] for kind in SAFETY_KINDS
            },
            safety_sampled=any(console.sampled for console in state.consoles),
            results=panel,
            grades_owed=grades,
            canary=self._canary(),
            operator=state.operator,
            seconds_left=None if pace is None else round(pace * owed),
            head=session.log.head,
        )

    def _grades_owed(self) -> int:
        if self._owed[0] != self._session.log.length:
            self._owed = self._session.log.length, grades_owed(self._session)
        return self._owed[1]

    def _canary(self) -> CanaryState | None:
        if (watch := self._live.study.question(CanaryQuestion)) is None:
            return None
        return CanaryState(fraction=watch.canary.fraction, jobs=watch.rule.jobs, rollback=watch.rollback)

    def _trials_owed(self) -> int:
        study, state = self._live.study, self._session.state
        needed = study.needed
        blocks = sum(study.schedule.depth - study.blocks_in[scenario] for scenario in needed)
        begun = sum(len(run.trials) for run in state.unfinished.values() if run.opened.scenario in needed)
        return max(blocks * study.block_size - begun, 0)

    def _panel(self) -> tuple[Panel, _Remarks]:
        state, protocol = self._session.state, self._session.protocol
        moment = (
            state.revision,
            self._live.study.halted,
            len(self._live.study.blocks),
            self._live.decision == "continue",
            self._session.log.length if protocol.display == "open" else 0,
        )
        if self._shown is None or self._shown[0] != moment:
            panel = Panel(
                display=protocol.display,
                endpoint=protocol.endpoint,
                stopping_rule=protocol.stopping_rule,
                concordant=state.totals.concordant,
                discordant=state.totals.discordant,
                rows=[],
                pair=None,
                comparisons=len(protocol.compared_pairs),
                comparisons_open=None,
            )
            # A canary's block is one job, so any figure per policy would tell who has just run.
            hidden = protocol.display == "sealed" or (protocol.canary and protocol.display == "masked")
            self._shown = moment, panel, _Remarks() if hidden else self._fill(panel)
        return self._shown[1:]

    def _fill(self, panel: Panel) -> _Remarks:
        """Add the per-policy figures."""
        study = self._live.study
        named = panel["display"] == "open"
        tallies = self._with_unfinished(study) if named else study.totals
        merit = {policy: _merit(study, policy) for policy in study.policies}
        rows = {policy: _row(study, policy, tallies[policy]) for policy in study.policies}
        # Ties break on every figure shown, so that no row's place follows from the protocol's list.
        ranked = sorted(rows, key=lambda policy: (merit[policy], _figures(rows[policy])), reverse=True)
        for policy in ranked:
            name = study.protocol.policies[policy].name
            rows[policy]["label"] = name if named else _rank(merit[policy], list(merit.values()))
        panel["rows"] = [rows[policy] for policy in (study.policies if named else ranked)]
        panel["comparisons_open"] = sum(comparison.open for comparison in study.comparisons)
        labels = {policy: rows[policy]["label"] for policy in ranked}
        gauges = (gauge for question in study.questions for gauge in question.gauges(labels, named=named))
        panel["gauges"] = list(gauges) if self._live.decision == "continue" else []
        later_pairs = None
        if study.comparisons:
            # One comparison only: a list of those against the baseline would point the baseline out.
            # An open one, or else one that bears out the headline.
            shown = min(
                study.comparisons,
                key=lambda c: (
                    not c.open,
                    c.winner is None,
                    bool(c.later_pairs),
                    sorted(map(ranked.index, (c.a, c.b))),
                ),
            )
            a_leads = ranked.index(shown.a) < ranked.index(shown.b)
            panel["pair"] = _pair(study, shown, a_leads, rows[shown.a]["label"], rows[shown.b]["label"])
            later_pairs = shown.later_pairs
        riskier = study.decision == "difference" and any(
            comparison.winner_is_riskier for comparison in study.comparisons
        )
        return _Remarks(riskier, later_pairs, any("incomplete" in row["acceptance"] for row in rows.values()))

    def _with_unfinished(self, study: Study) -> list[Tally]:
        tallies, session = deepcopy(study.totals), self._session
        for run in session.state.unfinished.values():
            for policy, trial in self._live.block_of(run).trials.items():
                tallies[policy].add(trial)
        return tallies


def _merit(study: Study, policy: int) -> float:
    """What ranks a policy: with two, the pairs that it won; with more, its rate on the endpoint."""
    if len(study.policies) == 2 and study.comparisons:
        return study.comparisons[0].wins_b if policy else study.comparisons[0].wins_a
    tally = study.totals[policy]
    return (tally.mean_progress or 0) if study.protocol.endpoint == "milestones" else tally.rate


def _rank(own: float, merits: list[float]) -> str:
    ahead, sharing = sum(each > own for each in merits), merits.count(own)
    place = {0: "1st", 1: "2nd", 2: "3rd"}.get(ahead, f"{ahead + 1}th")
    if sharing == len(merits):
        return "tied" if sharing > 1 else "policy"
    if sharing > 1:
        return f"tied {place}"
    return {0: "leading", len(merits) - 1: "trailing"}.get(ahead, place)


def _row(study: Study, policy: int, tally: Tally) -> PanelRow:
    return PanelRow(
        label="",
        successes=tally.successes,
        trials=tally.trials,
        wilson=wilson(tally.successes, tally.trials),
        interventions=tally.interventions.total(),
        progress=tally.mean_progress,
        acceptance=dict(sorted(study.standings(policy).items())),
        left=policy in study.departures,
    )


def _figures(row: PanelRow) -> tuple[object, ...]:
    standings = list(row["acceptance"].items())
    return (
        row["successes"],
        -row["interventions"],
        row["progress"] or 0,
        row["trials"],
        row["left"],
        standings,
    )


def _pair(study: Study, comparison: PairedComparison, a_leads: bool, label_a: str, label_b: str) -> Pair:
    table = comparison.table if a_leads else comparison.table.mirrored()
    turn = 1 if a_leads else -1
    first, second = (label_a, label_b)[::turn]
    wins = (comparison.wins_a, comparison.wins_b)[::turn]
    # Up is whoever led last. Any fixed side would be an alias.
    up = -1 if comparison.last_lead < 0 else 1
    return Pair(
        a=first,
        b=second,
        both=table.both,
        only_a=table.only_a,
        only_b=table.only_b,
        neither=table.neither,
        wins_a=wins[0],
        wins_b=wins[1],
        mcnemar_p=mcnemar_exact(*wins),
        difference=table.difference,
        interval=newcombe_paired(*table.counts),
        open=comparison.open,
        wins_needed=comparison.wins_needed(),
        max_pairs=study.schedule.planned_blocks,
        expected=expected_boundary(study, sum(wins) / max(table.pairs, 1)),
        path=[(pairs, up * lead, boundary) for pairs, lead, boundary in comparison.path(_PATH_POINTS)],
    )


def _seconds_per_trial(state: State) -> float | None:
    """The median time from one start to the next, which breaks and nights do not skew."""
    recent = islice(reversed(state.attempts.values()), _PACE_WINDOW)
    starts = [attempt.started_at for attempt in recent if attempt.started_at]
    gaps = [(later - earlier).total_seconds() for later, earlier in pairwise(starts)]
    return max(median_high(gaps), 0.0) if len(gaps) >= 3 else None
