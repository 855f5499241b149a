"""The one gate: a candidate may ship if every question passed and no doubt blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from cellconsole.results.answer import AcceptedDoubts, GateOutcome, Judgement, StudyResults
from cellconsole.results.doubts import unverified
from cellconsole.results.earlier_tries import EarlierTry
from cellconsole.session.weights import Weights, WeightsCheck
from cellconsole.spec.model import nearest
from cellconsole.study.coverage import Coverage
from cellconsole.study.doubts import DOUBT_KINDS, Doubt, doubt, effect
from cellconsole.study.shapes import Finding, PolicyResult, Results
from cellconsole.study.slice_shapes import GuardResult
from cellconsole.study.study import Study
from cellconsole.study.wording import figures
from cellconsole.util.document import Statement
from cellconsole.util.errors import InputError
from cellconsole.util.jsonable import NOT_IN_JSON, Jsonable
from cellconsole.util.text import spoken

STILL_BLIND = "The study has ended, and is still blind. --unblind --by NAME opens it."
_EXITS = {"pass": 0, "fail": 1, "no_answer": 3}
_MOST_NAMED = 3


@dataclass(frozen=True)
class Checkpoint:
    """Which weights a policy ran, and how it did."""

    name: str
    checkpoint: str | None
    settings: str | None
    sha256: str | None
    sha256_checked: bool  # False too where the policy was reached in another way after trials had begun.
    successes: int
    trials: int
    described: str


@dataclass(frozen=True, kw_only=True)
class GateResult(Judgement, Jsonable):
    """What a release pipeline reads.

    It is true only for a pass. With no answer, it holds nothing by policy.
    """

    format: int = 1
    name: str
    passed: bool = False
    simulated: bool = False
    cautions: list[str] = field(default_factory=list)  # The text of each doubt that withholds no pass.
    acceptances: list[AcceptedDoubts] = field(default_factory=list)
    earlier_tries: list[EarlierTry] = field(default_factory=list)
    coverage: list[Coverage] = field(default_factory=list)  # Of each task's listed start states.
    task_guard: list[GuardResult] = field(default_factory=list)  # This candidate's, if it has one.
    policies: list[Checkpoint] = field(default_factory=list)
    checkpoint: str | None = None  # These two are the candidate's, for a pipeline to ship.
    sha256: str | None = None
    verdict: list[str] = field(default_factory=list)
    head: str | None = None
    statements: list[Statement] = field(default_factory=list, repr=False, metadata=NOT_IN_JSON)

    def __bool__(self) -> bool:
        return self.passed

    @property
    def exit_status(self) -> int:
        return _EXITS[self.result]

    @property
    def headline(self) -> str:
        return self.headline_in(self.name, simulated=self.simulated)


def judge(results: Results, study: Study, candidate: str, waiting: str | None) -> Judgement:
    """Decide whether one candidate passes. `waiting` is the reason why there is no answer yet, if any."""
    doubts = [doubt for doubt in results.doubts if doubt.bears_on(candidate)]
    if waiting:
        return Judgement(candidate=candidate, result="no_answer", reasons=[waiting], doubts=doubts)
    questions = [finding for question in study.questions for finding in question.findings(results, candidate)]
    voids = [found for found in doubts if found.kind == "voids"]
    if voids and all(found.accepted for found in voids):
        questions = [replace(found, passed=found.passed or found.but_for_voids) for found in questions]
    # Until a race has picked, its own finding fails, and the questions that could pass have not been asked.
    if not study.is_selecting and not any(
        finding.question == asked.kind for finding in questions for asked in study.questions if asked.can_pass
    ):
        asked = " and a ".join(question.kind for question in study.questions if not question.can_pass)
        why = f"A {asked} can only find harm" if asked else "The protocol asks no question of it"
        if study.selection:
            why = "A pick passes only against a baseline or a pass_rule"
        doubts.insert(
            0,
            doubt(
                "nothing_to_pass", f"Nothing can show that {candidate} is good. {why}.", policies=[candidate]
            ),
        )
    return _decided(candidate, questions, doubts)


def _decided(candidate: str, questions: list[Finding], doubts: list[Doubt]) -> Judgement:
    reasons = [*failed_questions(questions), *(doubt.text for doubt in doubts if doubt.withholds_a_pass)]
    result: GateOutcome = "fail" if reasons else "pass"
    return Judgement(candidate=candidate, result=result, reasons=reasons, questions=questions, doubts=doubts)


def failed_questions(questions: Sequence[Finding]) -> Iterator[str]:
    """A sentence for each finding that did not pass. Many that failed alike share one sentence."""
    alike: dict[tuple[str, str], list[str]] = {}
    for finding in (finding for finding in questions if not finding.passed):
        alike.setdefault((finding.question, finding.standing), []).append(finding.subject)
    for (kind, standing), subjects in alike.items():
        question = spoken(kind).capitalize()
        if len(subjects) <= _MOST_NAMED:
            yield from (f"{question}, {subject}: {spoken(standing)}." for subject in subjects)
        else:
            asked = sum(finding.question == kind for finding in questions)
            yield (
                f"{question}, {subjects[0]} and {len(subjects) - 1:,} more of {asked:,}: {spoken(standing)}."
            )


def gate_of(results: StudyResults, candidate: str, *, allow_simulated: bool) -> GateResult:
    """One candidate's judgement, as a pipeline gets it."""
    judged = results.judgement(candidate)
    if results.simulated and not allow_simulated:
        rehearsal = doubt("simulated", "The session is simulated. --allow-simulated lets it pass.")
        judged = _decided(candidate, judged.questions, [rehearsal, *judged.doubts])
    is_pick = results.race is None or results.race.pick == candidate
    return GateResult(
        **vars(judged),
        name=results.name,
        passed=judged.result == "pass",
        simulated=results.simulated,
        cautions=[doubt.text for doubt in judged.doubts if not doubt.withholds_a_pass],
        acceptances=results.acceptances,
        earlier_tries=results.earlier_tries,
        coverage=results.coverage,
        task_guard=[guard for guard in results.task_guard if guard.candidate == candidate],
        policies=list(map(_checkpoint, results.policies)),
        checkpoint=results.policy(candidate).checkpoint if is_pick else None,
        sha256=results.policy(candidate).sha256 if is_pick else None,
        verdict=results.verdict,
        statements=results.statements,
        head=results.head,
    )


def with_weights_checked(gate: GateResult, weights: Weights | None) -> GateResult:
    """A fail with no `checkpoint`, if other weights now lie where the candidate's were hashed.

    A pipeline that reads only the exit status would ship those. Weights that are not on this machine cannot
    be checked.
    """
    if weights is None or not Path(weights.path).exists():
        return gate
    if WeightsCheck().vouch({gate.candidate: weights}, unload=lambda: None):
        return gate
    text = (
        f"{weights.path} no longer holds the weights that {gate.candidate} ran with. "
        "Put those back, or move these away, and ask again."
    )
    changed = doubt("weights_changed", text, policies=[gate.candidate])
    judged = _decided(gate.candidate, gate.questions, [changed, *gate.doubts])
    return replace(gate, **vars(judged), passed=False, checkpoint=None)


def unverifiable(gate: GateResult, problems: Sequence[str]) -> GateResult:
    """The answer for a record that does not verify, and that is blind or gives no results."""
    doubts = list(unverified(problems))
    return replace(gate, result="fail", doubts=doubts, reasons=[doubt.text for doubt in doubts])


def _checkpoint(policy: PolicyResult) -> Checkpoint:
    identity = (
        policy.checkpoint,
        policy.settings,
        policy.sha256,
        policy.sha256_checked and not policy.rerouted,
    )
    return Checkpoint(policy.name, *identity, policy.successes, policy.trials, figures.identity(policy))


def gate_candidate(study: Study, given: str | None, *, unblinded: bool) -> str:
    """The candidate that the gate is asked about.

    While blind, neither it nor an error reveals a race's pick.
    """
    if study.selection is None:
        return candidate_of(study.names, study.candidates, given)
    names, (pick,) = [policy.name for policy in study.as_written.policies], study.candidates
    named = None if given is None else candidate_of(names, names, given)
    if not unblinded:
        return named or "the pick"
    if named not in (None, pick):
        raise InputError(f"{named} is not the pick, so nothing was asked of it. The candidate is {pick}.")
    return pick


def candidate_of(
    names: Sequence[str], candidates: Sequence[str], given: str | None, flag: str = "--candidate"
) -> str:
    """The candidate with the `given` name, in any letter case.

    With two policies, the default is the second.
    """
    if given is None and len(names) <= 2:
        return names[-1]
    known = {name.casefold(): name for name in names}
    if (name := known.get((given or "").casefold())) and name in candidates:
        return name
    fault = "There are several candidates" if given is None else f"No policy is called {given!r}"
    if name:
        fault = f"{name} is the baseline, which the candidates are compared with"
    raise InputError(f"{fault}. Give {flag} one of: {', '.join(candidates)}.")


def doubts_to_accept(gate: GateResult, kinds: Sequence[str]) -> list[Doubt]:
    """The doubts of these kinds that still block. Nothing can be accepted before it is in the record."""
    acceptable = [kind for kind in DOUBT_KINDS if effect(kind) == "blocks"]
    for kind in kinds:
        if kind not in DOUBT_KINDS:
            raise InputError(f"No doubt is called {kind!r}. {nearest(kind, acceptable)}")
        if effect(kind) != "blocks":
            why = "always fails the gate" if effect(kind) == "fails" else "is a caution, and blocks nothing"
            raise InputError(f"`{kind}` {why}, so it cannot be accepted. Nothing was logged.")
        if not any(doubt.kind == kind for doubt in gate.doubts):
            raise InputError(
                f"The record holds no doubt `{kind}` about {gate.candidate}. Nothing was logged."
            )
    return [doubt for doubt in gate.doubts if doubt.kind in kinds and not doubt.accepted]
