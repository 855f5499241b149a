"""What the operator may see. Everything on the console and in `status.json` passes through here.

`display: sealed` shows only counts that do not depend on the secret order. `display: masked` adds each
policy's figures from complete blocks, labelled by rank.
"""

from copy import deepcopy

from cellconsole.session.events import Verdict
from cellconsole.session.status import FORMAT, Panel, PanelRow, Standing
from cellconsole.stats import wilson
from cellconsole.study.live import CLOSED
from cellconsole.study.outcomes import Block
from cellconsole.study.overview import Overview, RunningStudy
from cellconsole.study.questions.base import Announcement, Ranking
from cellconsole.study.study import Study
from cellconsole.study.tally import Tally
from cellconsole.study.wording import verdicts
from cellconsole.study.wording.grading import NOT_CONFIRMED, PROVISIONAL

_MOST_COURSES = 4

_OWED = "Trials are still owed."


class Mask:
    """Builds the masked status of a running study. It caches the figures until a block changes."""

    def __init__(self, live: RunningStudy) -> None:
        self._live = live
        self._shown: tuple[tuple[int, ...], Panel, Ranking | None] | None = None
        self._owed = (-1, 0)  # With the moment that it was worked out for.

    def standing(self) -> Standing:
        live, seen = self._live, self._live.overview()
        totals, decision, protocol = seen.totals, live.decision, live.study.protocol
        panel, ranking = self._panel(seen)
        owed = self._trials_owed(seen) if decision == "continue" else 0
        grades = 0 if decision == "continue" else self._grades_owed(seen)
        pace = seen.seconds_per_trial
        successes, trials = _pooled(live.study, seen)
        announced = [question.announcement(decision, ranking) for question in live.study.questions]
        headline, explanation = _words(decision, live.halted_by, ranking, announced)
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
            pooled={"successes": successes, "trials": trials, "wilson": wilson(successes, trials)},
            safety={
                kind: totals.interventions[kind] + totals.between_episodes[kind]
                for kind in protocol.safety_kinds
            },
            safety_sampled=seen.sampled,
            results=panel,
            grades_owed=grades,
            canary=next((said.canary for said in announced if said.canary), None),
            operator=seen.operator,
            seconds_left=None if pace is None else round(pace * owed),
            head=seen.head,
        )
        if decision == "continue" and (selection := live.study.selection):
            standing["stage"] = stage = selection.stage(owed)
            stage["still_in"] -= seen.unloaded
            news = "" if explanation == _OWED else explanation
            standing["explanation"] = f"{verdicts.stage(stage)} {news}".strip()
        if seen.cells:
            standing["cells"] = seen.cells
        return standing

    def _grades_owed(self, seen: Overview) -> int:
        if self._owed[0] != seen.moment:
            self._owed = seen.moment, seen.grades_owed()
        return self._owed[1]

    def _trials_owed(self, seen: Overview) -> int:
        study = self._live.study
        needed = study.needed
        if study.selection and study.is_selecting:
            return max(study.selection.trials_owed() - sum(seen.begun.values()), 0)
        blocks = sum(study.schedule.depth - study.spent[scenario] for scenario in needed)
        begun = sum(seen.begun.get(scenario, 0) for scenario in needed)
        return max(blocks * study.block_size - begun, 0)

    def _panel(self, seen: Overview) -> tuple[Panel, Ranking | None]:
        """The figures, and the ranking that they show. That is None where the display hides the policies."""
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
                endpoint=protocol.endpoint_name,
                stopping_rule=protocol.stopping_rule,
                concordant=seen.totals.concordant,
                discordant=seen.totals.discordant,
                rows=[],
                pair=None,
                comparisons=len(protocol.compared_pairs),
                comparisons_open=None,
            )
            # Anyone can read which policy was withdrawn, and its row would be the one that stopped changing.
            study = self._live.study
            telling = study.withdrawn or study.is_selecting or any(q.hides_policies for q in study.questions)
            hidden = protocol.display == "sealed" or (telling and protocol.display == "masked")
            self._shown = moment, panel, None if hidden else self._fill(panel, seen)
        return self._shown[1:]

    def _fill(self, panel: Panel, seen: Overview) -> Ranking:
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
        ranking = Ranking(
            labels={policy: rows[policy]["label"] for policy in ranked},
            named=named,
            unanswered=any("incomplete" in row["acceptance"] for row in rows.values()),
        )
        parts = [question.panel(ranking) for question in study.questions]
        running = self._live.decision == "continue"
        panel["comparisons_open"] = sum(part.comparisons_open for part in parts)
        # The other questions' gauges stand still while one question has the blocks to itself.
        moving = [owner.panel(ranking)] if (owner := study.next_owner) else parts
        panel["gauges"] = [gauge for part in moving for gauge in part.gauges if running]
        if courses := [course for part in parts for course in part.courses]:
            panel["courses"] = courses[:_MOST_COURSES]
        panel["pair"] = next((part.pair for part in parts if part.pair), None)
        return ranking


def _words(
    decision: Verdict, halted_by: str | None, ranking: Ranking | None, announced: list[Announcement]
) -> tuple[str, str]:
    """The headline and the explanation under it. After a halt, the questions' own words are not used."""
    if halted_by:
        return "STOP: CLOSED" if halted_by == CLOSED else verdicts.HEADLINES[decision], verdicts.halt(
            halted_by
        )
    if decision == "continue":
        usual = _OWED
    elif ranking is None:
        usual = verdicts.NO_MORE_TRIALS
    elif ranking.unanswered:
        usual = "A policy's question ended unanswered."
    else:
        usual = "Every declared question is answered."
    headline = next((said.headline for said in announced if said.headline), verdicts.HEADLINES[decision])
    explanation = next((said.explanation for said in announced if said.explanation), usual)
    return headline, " ".join([explanation, *(said.addition for said in announced if said.addition)])


def _pooled(study: Study, seen: Overview) -> tuple[int, int]:
    """The successes and trials of all policies together.

    Once there are pooled blocks, those that a question has to itself are left out, as in the results.
    """
    apart: list[Block] = []
    if study.blocks_done and (study.owners or study.next_owner):
        apart += (block for block in study.blocks if block.number in study.owners)
        apart += (block for block in seen.unfinished() if block.owner)
    outcomes = [trial.success for block in apart for trial in block.trials.values()]
    return seen.totals.successes - sum(outcomes), seen.totals.trials - len(outcomes)


def _with_unfinished(study: Study, seen: Overview) -> list[Tally]:
    tallies = deepcopy(study.totals)
    for policy, trial in (each for block in seen.unfinished() for each in block.trials.items()):
        tallies[policy].add(trial)
    return tallies


def _merit(study: Study, policy: int) -> float:
    """What ranks a policy: whatever a question says, or else its rate on the endpoint."""
    for question in study.questions:
        if (merit := question.merit(policy)) is not None:
            return merit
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
