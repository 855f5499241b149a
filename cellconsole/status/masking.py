"""What the operator may see. Everything on the console and in `status.json` passes through here.

`sealed` is built from counts that no order affects. `masked` adds complete blocks, under ranks.
"""

from copy import deepcopy
from itertools import islice, pairwise
from statistics import median_high
from typing import NamedTuple

from cellconsole.results.shapes import LaterPairs
from cellconsole.results.unblinded import grades_owed
from cellconsole.results.wording import canary as canary_wording
from cellconsole.results.wording import verdicts
from cellconsole.results.wording.grading import NOT_CONFIRMED, PROVISIONAL
from cellconsole.session.state import State
from cellconsole.session.status import FORMAT, CanaryState, Pair, Panel, PanelRow, Standing
from cellconsole.spec.terms import SAFETY_KINDS
from cellconsole.stats import mcnemar_exact, newcombe_paired, wilson
from cellconsole.study.live import LiveStudy
from cellconsole.study.outcomes import open_block
from cellconsole.study.questions.comparison import PairedComparison
from cellconsole.study.risks import risk_gaps, winner_is_riskier
from cellconsole.study.study import Study
from cellconsole.study.tally import Tally

_PATH_POINTS = 150
_PACE_WINDOW = 40


class _Remarks(NamedTuple):
    """What the headline must allow for in the figures under it. All None where the display hides them."""

    riskier: bool | None = None
    later_pairs: LaterPairs | None = None
    unanswered: bool | None = None


class Mask:
    def __init__(self, replay: LiveStudy) -> None:
        self._replay = replay
        self._session = replay.session
        self._shown: tuple[tuple[int, ...], Panel, _Remarks] | None = None
        self._owed = (0, 0)  # With the length of the log that it was worked out for.

    def standing(self) -> Standing:
        session, replay = self._session, self._replay
        state, totals, decision = session.state, session.state.totals, replay.decision
        panel, remarks = self._panel()
        owed = self._trials_owed() if decision == "continue" else 0
        grades = 0 if decision == "continue" else self._grades_owed()
        pace = _seconds_per_trial(state)
        explanation = verdicts.blind_explanation(
            decision,
            halted_by=replay.halted_by,
            questions_open=bool(panel["comparisons_open"]),
            riskier=remarks.riskier,
            later_pairs=remarks.later_pairs,
            unanswered=remarks.unanswered,
            cut_short=all(each.closure == "policy_left" for each in replay.study.contests),
        )
        headline = verdicts.headline(decision, remarks.later_pairs)
        canary, rollback = session.protocol.canary, replay.rollback
        if canary and decision != "halted":
            headline = canary_wording.headline(decision, rollback) or headline
            explanation = canary_wording.explanation(decision, rollback)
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
        canary, watch = self._session.protocol.canary, self._replay.study.canary
        if canary is None or watch is None:
            return None
        return CanaryState(fraction=canary.fraction, jobs=watch.rule.jobs, rollback=self._replay.rollback)

    def _trials_owed(self) -> int:
        study, state = self._replay.study, self._session.state
        needed = study.needed
        blocks = sum(study.schedule.depth - study.blocks_in[scenario] for scenario in needed)
        begun = sum(len(run.trials) for run in state.unfinished.values() if run.opened.scenario in needed)
        return max(blocks * study.block_size - begun, 0)

    def _panel(self) -> tuple[Panel, _Remarks]:
        state, protocol = self._session.state, self._session.protocol
        moment = (
            state.revision,
            self._replay.study.halted,
            len(state.completed),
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
        study, rubric = self._replay.study, self._session.plan.rubric.asks
        named = panel["display"] == "open"
        tallies = self._with_unfinished(study) if named else study.totals
        merit = {policy: _merit(study, policy) for policy in study.policies}
        rows = {
            policy: _row(study, policy, tallies[policy], len(rubric.milestones)) for policy in study.policies
        }
        # Ties break on every figure shown, so that no row's place follows from the protocol's list.
        ranked = sorted(rows, key=lambda policy: (merit[policy], _figures(rows[policy])), reverse=True)
        for policy in ranked:
            name = study.protocol.policies[policy].name
            rows[policy]["label"] = name if named else _rank(merit[policy], list(merit.values()))
        panel["rows"] = [rows[policy] for policy in (study.policies if named else ranked)]
        panel["comparisons_open"] = sum(contest.open for contest in study.contests)
        later_pairs = None
        if study.contests:
            # One comparison only: a list of those against the baseline would point the baseline out.
            # An open one, or else one that bears out the headline.
            shown = min(
                study.contests,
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
            winner_is_riskier(contest, risk_gaps(contest, rubric))
            for contest in study.contests
            if contest.winner is not None
        )
        return _Remarks(riskier, later_pairs, any("incomplete" in row["acceptance"] for row in rows.values()))

    def _with_unfinished(self, study: Study) -> list[Tally]:
        tallies, session = deepcopy(study.totals), self._session
        for run in session.state.unfinished.values():
            for policy, trial in open_block(run, session.allocation, session.plan.rubric.asks).trials.items():
                tallies[policy].add(trial)
        return tallies


def _merit(study: Study, policy: int) -> float:
    """What ranks a policy: with two, the pairs that it won; with more, its rate on the endpoint."""
    if len(study.policies) == 2 and study.contests:
        return study.contests[0].wins_b if policy else study.contests[0].wins_a
    tally = study.totals[policy]
    return tally.milestones / max(tally.trials, 1) if study.protocol.endpoint == "milestones" else tally.rate


def _rank(own: float, merits: list[float]) -> str:
    ahead, sharing = sum(each > own for each in merits), merits.count(own)
    place = {0: "1st", 1: "2nd", 2: "3rd"}.get(ahead, f"{ahead + 1}th")
    if sharing == len(merits):
        return "tied" if sharing > 1 else "policy"
    if sharing > 1:
        return f"tied {place}"
    return {0: "leading", len(merits) - 1: "trailing"}.get(ahead, place)


def _row(study: Study, policy: int, tally: Tally, milestones: int) -> PanelRow:
    screen = study.screen(policy)
    standings: dict[str, int] = {screen: 1} if screen else dict(sorted(study.standings(policy).items()))
    return PanelRow(
        label="",
        successes=tally.successes,
        trials=tally.trials,
        wilson=wilson(tally.successes, tally.trials),
        interventions=tally.interventions.total(),
        progress=tally.milestones / (milestones * tally.trials) if milestones and tally.trials else None,
        acceptance=standings,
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


def _pair(study: Study, contest: PairedComparison, a_leads: bool, label_a: str, label_b: str) -> Pair:
    table = contest.table if a_leads else contest.table.mirrored()
    turn = 1 if a_leads else -1
    first, second = (label_a, label_b)[::turn]
    wins = (contest.wins_a, contest.wins_b)[::turn]
    # Up is whoever led last. Any fixed side would be an alias.
    up = -1 if contest.last_lead < 0 else 1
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
        open=contest.open,
        wins_needed=contest.wins_needed(),
        max_pairs=study.protocol.max_blocks,
        path=[(pairs, up * lead, boundary) for pairs, lead, boundary in contest.path(_PATH_POINTS)],
    )


def _seconds_per_trial(state: State) -> float | None:
    """The median time from one start to the next, which breaks and nights do not skew."""
    recent = islice(reversed(state.attempts.values()), _PACE_WINDOW)
    starts = [attempt.started_at for attempt in recent if attempt.started_at]
    gaps = [(later - earlier).total_seconds() for later, earlier in pairwise(starts)]
    return max(median_high(gaps), 0.0) if len(gaps) >= 3 else None
