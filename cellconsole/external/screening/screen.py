"""Which candidates are not worth floor time, judged on simulated rollouts."""

from collections.abc import Sequence
from dataclasses import replace
from math import nextafter

import numpy as np

from cellconsole.external.readers.labels import Codes, Scores, crossed
from cellconsole.external.readers.trials import Trials
from cellconsole.external.recorded.results import RecordedResults
from cellconsole.external.recorded.shortlist import chosen, place
from cellconsole.external.recorded.summary import Choices, analyse
from cellconsole.external.screening.results import Candidate, Gain, Screened, ScreeningStanding
from cellconsole.stats import newcombe_paired, newcombe_unpaired, wilson
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import key
from cellconsole.util.text import percent

_BASELINES = ("incumbent", "baseline", "production")
_MIX_EFFECT = 0.01  # The most of a gap in success that uneven mixes of scenarios may account for.


def screen(rollouts: Trials, choices: Choices, floor: float | None, keep: int) -> Screened:
    """Each candidate meets the baseline or, where there is none, the leader. The verdict is left empty."""
    if rollouts.preferred is not None:
        raise InputError("A screen needs successes, not preferences. `cellconsole analyze` ranks those.")
    rollouts = chosen(rollouts, choices.only)
    partial = bool(((rollouts.score > 0) & (rollouts.score < 1)).any())
    rollouts = replace(rollouts, score=(rollouts.score == 1).astype(np.float64))
    names = rollouts.policy.names
    baseline = _baseline(rollouts, choices.baseline)
    reference = baseline or names[int(_rates(rollouts, rollouts.policy.codes).argmax())]
    # The leader is picked after the fact, so every pair that might have been compared is paid for.
    share = 1 if baseline else min(2 / len(names), 1)
    results = analyse(rollouts, replace(choices, only=(), baseline=reference), share)
    _require_even_mix(rollouts)
    gains = _gains(results)
    confidence = _confidence(choices.alpha / max(len(names) - bool(baseline), 1))
    candidates: list[Candidate] = []
    places = keep - bool(baseline)
    for policy in sorted(results.policies, key=lambda each: -each.successes / each.trials):
        gain, most = gains.get(policy.name), wilson(policy.successes, policy.trials, confidence).high
        under = floor is not None and most < floor
        standing: ScreeningStanding = "kept" if places > 0 else "set_aside"
        if policy.name == baseline:
            standing = "baseline"
        elif under or (gain and gain.finding == "loss"):
            standing = "rejected"
        places -= standing == "kept"
        candidates.append(
            Candidate(name=policy.name, standing=standing, gain=gain, upper_bound=most, under_floor=under)
        )
    kept = [each.name for each in candidates if each.standing == "kept"]
    return Screened(
        **vars(replace(results, simulated=True, alpha=choices.alpha, verdict=[], statements=[], doubts=[])),
        baseline=baseline,
        reference=reference,
        floor=floor,
        partial_credit=partial,
        candidates=candidates,
        remaining=[baseline, *kept] if baseline and kept else kept,
        tasks=[name for name in rollouts.task.names if name],
        conditions=[name for name in rollouts.condition.names if name],
    )


def _rates(rollouts: Trials, groups: Codes) -> Scores:
    return np.bincount(groups, rollouts.score * rollouts.repeats) / np.bincount(groups, rollouts.repeats)


def _confidence(alpha: float) -> float:
    return min(1 - alpha, nextafter(1, 0))


def _baseline(rollouts: Trials, named: str | None) -> str | None:
    names = rollouts.policy.names
    if named is not None:
        found: Sequence[str] = [names[place(rollouts, named)]]
    else:
        found = [name for name in names if set(key(name).split("_")) & {*_BASELINES}]
    if len(found) > 1:
        raise InputError(f"The baseline could be {' or '.join(found[:8])}. Choose with --baseline NAME.")
    return found[0] if found and len(names) > 1 else None


def _require_even_mix(rollouts: Trials) -> None:
    """Give every rollout its scenario's rate: what then differs between policies is only their mix."""
    scenarios, policies = crossed(rollouts.task.codes, rollouts.condition.codes), rollouts.policy.codes
    expected = _rates(replace(rollouts, score=_rates(rollouts, scenarios)[scenarios]), policies)
    if (effect := float(np.ptp(expected))) > _MIX_EFFECT:
        easy, hard = (rollouts.policy.names[int(at)] for at in (expected.argmax(), expected.argmin()))
        raise InputError(
            f"{easy} and {hard} ran different mixes of tasks and conditions, which alone could make a gap of "
            f"{percent(effect)}. Give each policy the same rollouts in each, or choose some with --only NAME."
        )


def _gains(results: RecordedResults) -> dict[str, Gain]:
    """By candidate. In each comparison `a` is the reference."""
    policies = {policy.name: policy for policy in results.policies}
    gains = {}
    for each in results.comparisons:
        ends = newcombe_paired(each.both, each.only_b, each.only_a, each.neither, _confidence(each.alpha))
        gains[each.b] = Gain.of(-each.difference, ends, each.mcnemar_p, each.alpha)
    for other in results.unpaired:
        a, b = policies[other.a], policies[other.b]
        ends = newcombe_unpaired(b.successes, b.trials, a.successes, a.trials, _confidence(other.alpha))
        gains[other.b] = Gain.of(-other.difference, ends, other.fisher_p, other.alpha)
    return gains
