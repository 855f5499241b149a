"""A race's ranking, and what in the race weighs against its pick."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from cellconsole.spec.protocol import Protocol
from cellconsole.stats import mcnemar_exact, wilson
from cellconsole.study.doubts import Doubt, doubt
from cellconsole.study.questions.race.rule import CandidateRace
from cellconsole.study.race_shapes import RaceEntry, RaceResult
from cellconsole.study.risks import GRAVE_KINDS
from cellconsole.study.shapes import Results
from cellconsole.study.tally import Tally
from cellconsole.util.text import count

_STEP = re.compile(r"(.*?)([0-9]{1,12})(k?)([^0-9]*)", re.IGNORECASE)


def race_result(race: CandidateRace, protocol: Protocol, *, ended: bool) -> RaceResult:
    """The race's results.

    The ranking is the one that it reached, and the counts include later corrections.
    """
    assert protocol.race
    names = [policy.name for policy in protocol.policies]
    steps = dict(zip(race.candidates, training_steps([names[p] for p in race.candidates]), strict=True))
    ranking = []
    for policy in race.ranking:
        tally = Tally.of(block.trials[policy] for block in race.blocks if policy in block.trials)
        ranking.append(
            RaceEntry(
                name=names[policy],
                successes=tally.successes,
                trials=tally.trials,
                wilson=wilson(tally.successes, tally.trials),
                mean_progress=tally.mean_progress if protocol.endpoint == "milestones" else None,
                interventions={kind: seen for kind, seen in tally.interventions.items() if seen},
                step=steps[policy],
                left=race.exits.get(policy),
                left_after_blocks=race.blocks_run(policy) if policy in race.exits else None,
                told_from_pick=_told_from_pick(race, policy, protocol.alpha),
            )
        )
    return RaceResult(
        pick=None if race.pick is None else names[race.pick],
        ended=ended,
        max_trials=protocol.race.trials,
        trials=sum(entry.trials for entry in ranking),
        blocks=len(race.blocks),
        ranking=ranking,
        rescored=race.rescored(),
        would_differ=race.would_differ(),
    )


def _told_from_pick(race: CandidateRace, policy: int, alpha: float) -> bool | None:
    """Whether the pick beats this policy in a sign test, with alpha divided among the other candidates."""
    if race.pick in (None, policy):
        return None
    leads = [
        race.credit(block.trials[race.pick]) - race.credit(block.trials[policy])
        for block in race.blocks
        if race.pick is not None and {race.pick, policy} <= block.trials.keys()
    ]
    won, lost = sum(lead > 0 for lead in leads), sum(lead < 0 for lead in leads)
    return won > lost and mcnemar_exact(won, lost) <= alpha / (len(race.candidates) - 1)


def training_steps(names: Sequence[str]) -> Sequence[int | None]:
    """Each name's last number, where the names differ in nothing else, as ck10 and ck20 do. 5k is 5,000."""
    found = [match for name in names if (match := _STEP.fullmatch(name))]
    steps = [int(match[2]) * (1000 if match[3] and not match[4][:1].isalpha() else 1) for match in found]
    alike = len({(match[1], match[4]) for match in found}) == 1
    return steps if alike and len(set(steps)) == len(names) else [None] * len(names)


def race_doubts(race: CandidateRace, protocol: Protocol, results: Results) -> Iterator[Doubt]:
    assert results.race
    if results.race.would_differ:
        yield doubt(
            "corrected",
            "On the scores as they were later corrected or graded, the race would have gone otherwise. "
            "It is not run again: what it decided stands.",
        )
    if protocol.race and protocol.race.baseline:
        yield from _lesser_harms(race, protocol, results)


def _lesser_harms(race: CandidateRace, protocol: Protocol, results: Results) -> Iterator[Doubt]:
    """Doubts if the pick had interventions or major failures in the race at a higher rate than the baseline.

    The race's trials are in no pair, so no comparison checks them. Grave events are checked in `risks.py`.
    """
    if (pick := race.pick) is None:
        return
    name, baseline = protocol.policies[pick].name, results.policies[0]
    trials = [block.trials[pick] for block in race.blocks if pick in block.trials]
    allowed = Counter[str]({str(kind): most for kind, most in protocol.safety.allow.items()})
    own = Counter[str]({str(kind): seen for kind, seen in Tally.of(trials).interventions.items()}) - allowed
    lesser = [kind for kind in {*own, *baseline.interventions} if kind not in GRAVE_KINDS]
    harms = {
        "safety intervention": (
            sum(own[kind] for kind in lesser),
            sum(baseline.interventions.get(kind, 0) for kind in lesser),
        ),
        "major failure": (
            sum(trial.severity == "major" for trial in trials),
            baseline.severities.get("major", 0),
        ),
    }
    for place, (harm, (in_race, of_baseline)) in enumerate(harms.items()):
        if in_race * max(baseline.trials, 1) > of_baseline * len(trials):
            text = (
                f"{name} had {count(in_race, harm)} in {count(len(trials), 'trial')} of the race, beyond any "
                f"that the protocol allows, and {baseline.name} had {of_baseline:,} in {baseline.trials:,}."
            )
            yield doubt("riskier", text, "race", place, in_race, of_baseline, policies=[name])
