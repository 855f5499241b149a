"""What the operator may see. Everything on the console and in `status.json` passes through here.

`sealed` is built from counts that no order affects. `masked` adds complete blocks, under ranks.
"""

from copy import deepcopy
from typing import NamedTuple

from cellconsole.results.boundary import expected_boundary
from cellconsole.session.status import FORMAT, CanaryState, Pair, Panel, PanelRow, Standing
from cellconsole.spec.terms import SAFETY_KINDS
from cellconsole.stats import mcnemar_exact, newcombe_paired, wilson
from cellconsole.study.overview import Overview, RunningStudy
from cellconsole.study.questions.canary import CanaryQuestion
from cellconsole.study.questions.comparison import PairedComparison
from cellconsole.study.shapes import LaterPairs
from cellconsole.study.study import Study
from cellconsole.study.tally import Tally
from cellconsole.study.wording import canary as canary_wording
from cellconsole.study.wording import verdicts
from cellconsole.study.wording.grading import NOT_CONFIRMED, PROVISIONAL

_PATH_POINTS = 150


class _Remarks(NamedTuple):
    """What the headline must allow for in the figures under it. All None where the display hides them."""

    riskier: bool | None = None
    later_pairs: LaterPairs | None = None
    unanswered: bool | None = None


class Mask:
    def __init__(self, live: RunningStudy) -> None:
        self._live = live
        self._shown: tuple[tuple[int, ...], Panel, _Remarks] | None = None
        self._owed = (-1, 0)  # With the moment that it was worked out for.

    def standing(self) -> Standing:
        live, seen = self._live, self._live.overview()
        totals, decision, protocol = seen.totals, live.decision, live.study.protocol
        panel, remarks = self._panel(seen)
        owed = self._trials_owed(seen) if decision == "continue" else 0
        grades = 0 if decision == "continue" else self._grades_owed(seen)
        pace, watch = seen.seconds_per_trial, self._canary()
        explanation = verdicts.blind_explanation(
            decision,
            halted_by=live.halted_by,
            questions_open=bool(panel["comparisons_open"]),
            riskier=remarks.riskier,
            later_pairs=remarks.later_pairs,
            unanswered=(remarks.unanswered or None) if protocol.no_worse else remarks.unanswered,
            cut_short=all(each.closure == "policy_left" for each in live.study.comparisons),
        )
        headline = verdicts.headline(decision, remarks.later_pairs, live.halted_by)
        canary, rollback = protocol.canary, watch["rollback"] if watch else None
        if canary and decision != "halted":
            headline = canary_wording.headline(decision, rollback) or headline
            explanation = canary_wording.explanation(decision, rollback)
        if protocol.no_worse and decision not in ("continue", "halted"):
            explanation += " Unblinding shows whether the candidate passed as no worse."
        if decision == "continue" and seen.overturned:
            explanation = NOT_CONFIRMED
        elif decision != "halted" and grades:
            explanation = f"{PROVISIONAL} {explanation}"
        standing = Standing(
            format=FORMAT,
            name=protocol.name,
            simulated=seen.simulated,
            unblinded=seen.unblinded,
            decision=decision,
            headline=headline,
            explanation=explanation,
            trials_done=totals.trials,
            trials_max=totals.trials + owed,
            blocks_done=seen.blocks,
            voids=totals.voids,
            pooled={
                "successes": totals.successes,
                "trials": totals.trials,
                "wilson": wilson(totals.successes, totals.trials),
            },
            safety={
                kind: totals.interventions[kind] + totals.between_episodes[kind] for kind in SAFETY_KINDS
            },
            safety_sampled=seen.sampled,
            results=panel,
            grades_owed=grades,
            canary=watch,
            operator=seen.operator,
            seconds_left=None if pace is None else round(pace * owed),
            head=seen.head,
        )
        if seen.cells:
            standing["cells"] = seen.cells
        return standing

    def _grades_owed(self, seen: Overview) -> int:
        if self._owed[0] != seen.moment:
            self._owed = seen.moment, seen.grades_owed()
        return self._owed[1]

    def _canary(self) -> CanaryState | None:
        if (watch := self._live.study.question(CanaryQuestion)) is None:
            return None
        return CanaryState(fraction=watch.canary.fraction, jobs=watch.rule.jobs, rollback=watch.rollback)

    def _trials_owed(self, seen: Overview) -> int:
        study = self._live.study
        needed = study.needed
        blocks = sum(study.schedule.depth - study.blocks_in[scenario] for scenario in needed)
        begun = sum(seen.begun.get(scenario, 0) for scenario in needed)
        return max(blocks * study.block_size - begun, 0)

    def _panel(self, seen: Overview) -> tuple[Panel, _Remarks]:
        protocol = self._live.study.protocol
        moment = (
            seen.revision,
            seen.blocks,
            self._live.study.halted,
            len(self._live.study.blocks),
            self._live.decision == "continue",
            seen.moment if protocol.display == "open" else 0,
        )
        if self._shown is None or self._shown[0] != moment:
            panel = Panel(
                display=protocol.display,
                endpoint=protocol.endpoint,
                stopping_rule=protocol.stopping_rule,
                concordant=seen.totals.concordant,
                discordant=seen.totals.discordant,
                rows=[],
                pair=None,
                comparisons=len(protocol.compared_pairs),
                comparisons_open=None,
            )
            # A canary's block is one job, so any figure per policy would tell who has just run.
            # Anyone can read who was withdrawn, and that policy's row would stand still.
            telling = protocol.canary or self._live.study.withdrawn
            hidden = protocol.display == "sealed" or (telling and protocol.display == "masked")
            self._shown = moment, panel, _Remarks() if hidden else self._fill(panel, seen)
        return self._shown[1:]

    def _fill(self, panel: Panel, seen: Overview) -> _Remarks:
        """Add the per-policy figures."""
        study = self._live.study
        named = panel["display"] == "open"
        tallies = _with_unfinished(study, seen) if named else study.totals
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


def _with_unfinished(study: Study, seen: Overview) -> list[Tally]:
    tallies = deepcopy(study.totals)
    for policy, trial in (each for block in seen.unfinished() for each in block.trials.items()):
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
