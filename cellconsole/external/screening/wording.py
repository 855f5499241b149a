"""The sentences of a screen in simulation."""

from collections.abc import Iterator

from cellconsole.external.recorded.wording import ONE_BY_ONE, pairing, shortened
from cellconsole.external.screening.powered import Powered
from cellconsole.external.screening.results import Candidate, Gain, Screened
from cellconsole.study.wording.figures import counted_rate, p_value, points, points_span, span
from cellconsole.util.text import count, percent, some, spoken

SIMULATED = "SIMULATED: a screen can reject a policy. It never certifies one: only trials in the cell can."
POWERED = (
    "A prediction-powered interval holds only if the real trials' start states are a random sample of those "
    "simulated. It is for one policy alone, and has no part in any rejection."
)
_SAMPLED = 20  # The fewest real trials at which coverage was measured.


def verdict(found: Screened) -> list[str]:
    if len(found.candidates) == 1 and found.floor is None:
        return [SIMULATED, "With one policy and no --floor, nothing was screened."]
    sentences = [SIMULATED, *shortened(found), _remaining(found)]
    apart = {each.name for each in _told_apart(found)}
    sentences += filter(
        None, (_candidate(each, found) for each in found.candidates if each.name not in apart)
    )
    for standing in ("rejected", "set_aside"):
        if names := [each.name for each in _told_apart(found) if each.standing == standing]:
            sentences.append(f"{spoken(standing).capitalize()}: {some(names)}.")
    return [*sentences, *_grounds(found)]


def others(found: Screened) -> Iterator[str]:
    """The candidates that the verdict only names."""
    return filter(None, (_candidate(each, found) for each in _told_apart(found)))


def _told_apart(found: Screened) -> list[Candidate]:
    many = len(found.candidates) > ONE_BY_ONE
    return [each for each in found.candidates if many and each.standing in ("rejected", "set_aside")]


def _remaining(found: Screened) -> str:
    if not found.remaining:
        which = "candidate" if found.policies_found == len(found.policies) else "candidate that was analysed"
        return f"Every {which} is rejected, so none goes on to the cell."
    names = [f"{name} (the baseline)" if name == found.baseline else name for name in found.remaining]
    return f"On to the cell: {', '.join(names)}."


def _candidate(each: Candidate, found: Screened) -> str | None:
    reasons = []
    if each.under_floor and found.floor:
        floor = f"the floor of {found.floor * 100:g}%"
        reasons.append(f"Its upper bound, {percent(each.upper_bound)}, is under {floor}.")
    if each.gain:
        reasons.append(_gain(each.gain, found.reference))
    elif each.standing != "baseline" and len(found.candidates) > 1:
        reasons.append("It has the highest rate, which luck tends to flatter.")
    if each.standing == "baseline":
        return f"{each.name} is the baseline, and is never rejected. {reasons[0]}" if reasons else None
    standing = {"kept": "is not rejected", "rejected": "is rejected", "set_aside": "is set aside"}
    return " ".join([f"{each.name} {standing[each.standing]}.", *reasons])


def _gain(gain: Gain, reference: str) -> str:
    ends = points_span(gain.interval)
    figures = f"({points(gain.difference)} points, interval {ends}, {p_value(gain.p, gain.alpha)})"
    if gain.finding == "gain":
        return f"Its gain on {reference} is beyond noise {figures}."
    if gain.finding == "loss":
        return f"It succeeds less often than {reference} {figures}."
    if not gain.difference:
        return f"It is level with {reference}, within noise {figures}."
    what = "apparent gain on" if gain.difference > 0 else "apparent loss to"
    stricter = not gain.interval.low <= 0 <= gain.interval.high
    why = " The exact test decides, and here it is stricter than the interval." if stricter else ""
    return f"Its {what} {reference} is within noise {figures}.{why}"


def _grounds(found: Screened) -> Iterator[str]:
    if any(each.standing == "set_aside" for each in found.candidates):
        yield (
            f"Set aside is not rejected: the {count(len(found.remaining), 'place')} went by rate, and "
            "that order may be noise. --keep N makes more places."
        )
    if gains := [each.gain for each in found.candidates if each.gain]:
        if not found.baseline:
            yield "There is no baseline, so each policy met the leader. --baseline NAME names the one in use."
        if len(gains) > 1:
            yield (
                f"Each comparison and its interval used alpha {gains[0].alpha:.3g}, so the chance of any "
                f"false gain or loss is at most {found.alpha:g}."
            )
        yield "A rejection holds in this simulator. The robot may rank the policies otherwise."
    if found.comparisons:
        basis = pairing(found)
        yield f"Rollouts {basis} were assumed to share a start state. If they did not, use --unpaired."
    elif found.unpaired:
        yield "Rollouts were not paired. If the policies ran the same seeds, give --pair COLUMN."
    if found.partial_credit:
        yield "Only a score of 1 counted as a success. `cellconsole analyze` compares partial credit."


def real_rate(each: Powered) -> Iterator[str]:
    """A heading, and then its lines."""
    further = count(each.rollouts, "further rollout")
    yield f"{each.name}, from {count(each.real.trials, 'real trial')} and {further}"
    yield f"Real trials alone: {counted_rate(each.real)}"
    yield f"Prediction-powered: {percent(each.estimate)} (95% interval {span(each.interval)})"
    ends = points_span(each.bias_interval)
    yield f"The simulator's bias, simulated less real: {points(each.bias)} points (95% interval {ends})"
    if not each.alike:
        yield (
            "Real trials saved: none. Do not use the prediction-powered interval: the paired rollouts score "
            "unlike the others, so their start states do not seem to be a random sample."
        )
    elif each.trials_saved:
        alone = f"Without simulation, an interval as narrow takes {each.real.trials + each.trials_saved:,}."
        yield f"Real trials saved: about {each.trials_saved:,}. {alone}"
    else:
        yield "Real trials saved: none. These rollouts tell too little of which real trials succeed."
    if each.real.trials < _SAMPLED:
        yield f"Its coverage was not measured with fewer than {_SAMPLED} real trials."


def real_notes(found: Screened) -> Iterator[str]:
    if found.real_simulated:
        yield "SIMULATED: the file of real trials is itself marked as simulated."
    if found.powered:
        yield POWERED
