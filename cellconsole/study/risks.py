"""The harm that policies did, and when that makes a candidate riskier.

Grave events are too rare to test: even five emergency stops against none is not significant. So any excess
over the baseline counts.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from cellconsole.spec.terms import HarmKind
from cellconsole.stats import mcnemar_exact
from cellconsole.study.doubts import Doubt, doubt
from cellconsole.study.outcomes import Trial
from cellconsole.study.shapes import Gap, PolicyResult, Results
from cellconsole.util.text import count, spoken

GRAVE_KINDS: tuple[HarmKind, ...] = ("emergency_stop", "protective_stop", "force_limit", "critical_failure")
Allowance = Mapping[HarmKind, int]  # The protocol's `safety.allow`.


def harm_counts(policy: PolicyResult) -> Counter[str]:
    """A policy's interventions by kind, in every attempt, void or not, and its critical failures."""
    # A cell of release 0.2.0 reported critical failures only with its trials.
    critical = max(policy.critical_failures, policy.severities.get("critical", 0))
    return Counter({**policy.interventions, "critical_failure": critical})


def grave_harms(
    candidate: PolicyResult,
    baseline: PolicyResult | None,
    allowed: Allowance,
    in_practice: Mapping[str, Counter[str]],
) -> Iterator[Doubt]:
    """A doubt for each kind of grave event that the candidate had more of than the baseline.

    With no baseline, any such event counts. The protocol's allowance is taken off first. `in_practice` has
    each policy's events in practice and warm-ups, which count too.
    """
    own, other = harm_counts(candidate), harm_counts(baseline) if baseline else Counter[str]()
    practised = in_practice.get(candidate.name, Counter())
    own.update(practised)
    if baseline:  # Its events in practice excuse only the candidate's in practice, and none in a trial.
        other.update(in_practice.get(baseline.name, Counter()) & practised)
    for kind in GRAVE_KINDS:
        if own[kind] > other[kind] + allowed.get(kind, 0):
            events = count(own[kind], "force limit event" if kind == "force_limit" else spoken(kind))
            text = f"{candidate.name} had {events}, and the protocol allows {allowed.get(kind) or 'none'}."
            if baseline:
                text = f"{candidate.name} had {events}, and {baseline.name} had {other[kind]:,}."
                text += f" The protocol allows {allowed[kind]:,} more." if allowed.get(kind) else ""
            if practised[kind]:
                text += f" That includes {practised[kind]:,} in practice or a warm-up."
            yield doubt("riskier", text, kind, own[kind], other[kind], policies=[candidate.name])


def lesser_harms(
    results: Results, candidate: str, other: str, gaps: Sequence[Gap | None], allowed: Allowance
) -> Iterator[Doubt]:
    """Doubts if the candidate had more interventions or severe failures than `other`, beyond the allowance.

    `gaps` has the counts of those two harms in their pairs, with the candidate as `b`. A gap of None is
    skipped.
    """
    excess = harm_counts(results.policy(candidate)) - harm_counts(results.policy(other))
    covered: dict[str, int] = {kind: min(excess[kind], most) for kind, most in allowed.items()}
    if other == results.policies[0].name:  # Against the baseline, a grave event has a doubt of its own.
        covered |= {kind: excess[kind] for kind in (*GRAVE_KINDS, "measurement_limit")}
    failures = covered.pop("critical_failure", 0)
    harms = {"safety intervention": sum(covered.values()), "major or critical failure": failures}
    for place, ((harm, allowance), gap) in enumerate(zip(harms.items(), gaps, strict=True)):
        if gap and gap.count_b > gap.count_a + allowance:
            text = (
                f"{candidate} has a different risk profile: {count(gap.count_b, harm)} in its pairs "
                f"with {other}, which had {gap.count_a:,}."
            )
            yield doubt("riskier", text, other, place, gap.count_a, gap.count_b, policies=[candidate])


def broken_limits(results: Results, policy: str) -> list[str]:
    """The objection to a policy's win or pass, if it went past a measurement's limit."""
    past = any(found.kind == "past_limit" and found.bears_on(policy) for found in results.doubts)
    return ["it went past a measurement's limit"] if past else []


class Harms:
    """Two policies' harms, pair by pair: interventions, severe failures, critical failures and voids.

    A severe failure is a major or a critical one.
    """

    def __init__(self) -> None:
        self._pairs: Counter[tuple[tuple[int, ...], tuple[int, ...]]] = Counter()

    def add(self, a: Trial, b: Trial) -> None:
        self._pairs[_harm(a), _harm(b)] += 1

    def gaps(self) -> list[Gap]:
        """The gaps in interventions, severe failures and critical failures."""
        return [self._gap(kind) for kind in range(3)]

    def voids(self) -> Gap:
        return self._gap(3)

    def _gap(self, kind: int) -> Gap:
        """One harm's counts and p-value.

        The test counts pairs, since one fault can cause many events in a trial.
        """
        harms = [(a[kind], b[kind], pairs) for (a, b), pairs in self._pairs.items()]
        worse_a = sum(pairs for a, b, pairs in harms if a > b)
        worse_b = sum(pairs for a, b, pairs in harms if b > a)
        return Gap(
            count_a=sum(a * pairs for a, _, pairs in harms),
            count_b=sum(b * pairs for _, b, pairs in harms),
            worse_a=worse_a,
            worse_b=worse_b,
            p=mcnemar_exact(worse_a, worse_b),
        )


def _harm(trial: Trial) -> tuple[int, ...]:
    grave, critical = trial.severity in ("major", "critical"), trial.severity == "critical"
    return trial.interventions.total(), grave, critical, trial.voids
