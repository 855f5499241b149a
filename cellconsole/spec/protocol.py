"""The protocol: the plan of an evaluation, frozen before its first trial."""

from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from cellconsole.spec.measurements import MAX_MEASUREMENTS, MeasuredEndpoint, Measurement
from cellconsole.spec.model import AnyCase, KeyProblem, Model, Name, Named, Proportion, nearest, plain_key
from cellconsole.spec.task import Task, Values, read_values
from cellconsole.spec.terms import SAFETY_KINDS, Display, Endpoint, HarmKind, SafetyKind
from cellconsole.util.passwords import names_variable

MAX_POLICIES = 8
MAX_RACED = 32  # The candidates of a race, which its baseline may join.
MAX_SCENARIOS = 500
MAX_TRIALS = 20_000

# The one condition axis that the console acts on; every other axis is a label for the operator.
START_AXIS = "start_state"

# The two policies of a canary, by their places in the list.
INCUMBENT, CANDIDATE = 0, 1

Positive = Annotated[float, Field(gt=0, le=86_400)]
WholeCount = Annotated[int, Field(ge=1, strict=True)]
EventLimits = dict[Annotated[SafetyKind | Literal["any"], AnyCase], WholeCount]
Label = Annotated[str, Field(max_length=500, coerce_numbers_to_str=True)]
Artifact = Literal["per_rollout_log", "rubric_scores", "qa_discrepancy", "wilson_bounds"]
Incident = Literal["abort", "policy_error", "safety_stop", "human_help"]


def _endpoint(written: Any) -> Any:
    """Told apart here, since a union would add one message for each of its members."""
    if isinstance(written, dict | MeasuredEndpoint):
        return MeasuredEndpoint.model_validate(written)
    if plain_key(written) not in get_args(Endpoint):
        hint = nearest(plain_key(written), get_args(Endpoint))
        raise ValueError(f"unknown endpoint. {hint} For a measurement, write {{measurement: NAME}}.")
    return plain_key(written)


def _variable(written: str) -> str:
    if not names_variable(written):
        raise ValueError('name the environment variable that holds it, such as "${OPENPI_API_KEY}".')
    return written


ApiKey = Annotated[str, AfterValidator(_variable)]
Environment = dict[
    Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")],
    Annotated[str, Field(coerce_numbers_to_str=True)],
]


class Policy(Named):
    """A policy and how the cell reaches it. `checkpoint` and `settings` only identify it in reports."""

    slot: Annotated[int, Field(ge=0, le=65535, strict=True)] | None = None
    command: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    env: Environment | None = None  # Added to the command's environment.
    folder: str | None = None  # Where the command runs, relative to the protocol.
    url: str | None = None
    api_key: ApiKey | None = None
    checkpoint: str | None = None
    settings: str | None = None
    weights: str | None = None  # A file or folder on this PC, relative to the protocol. It is hashed.
    sha256: Annotated[str, AnyCase, Field(pattern=r"^[0-9a-f]{64}$")] | None = None  # As declared.

    @property
    def marks(self) -> list[str]:
        """The words by which someone could tell it from the others."""
        return [str(each) for each in (self.name, self.slot, self.url, self.checkpoint) if each]


class PassRule(Model):
    statistic: Literal["wilson_lower_bound"] = "wilson_lower_bound"
    confidence: Annotated[float, Field(ge=0.5, lt=1)] = 0.95
    threshold: Proportion
    sided: Literal["two", "one"] = "two"
    early: bool = False  # An exact sequential test decides, and may pass before the full count.


class NoWorse(Model):
    """Each candidate must be shown to succeed at most `margin` less often than the baseline."""

    margin: float

    @model_validator(mode="after")
    def _sensible(self) -> Self:
        if not 0 < self.margin < 0.5:
            raise KeyProblem("must be above 0 and below 0.5. For 10 points, write 0.10.", "margin")
        return self


class Elimination(Model):
    """A short screen. It rejects a policy whose upper bound is under the floor, and selects none."""

    floor: Proportion
    confidence: Annotated[float, Field(ge=0.5, lt=1)] = 0.95


class Canary(Model):
    """The second policy does a random share of the jobs, until it is seen to do worse."""

    fraction: Annotated[float, Field(gt=0, le=0.5)]
    rollback_on: EventLimits = Field(default_factory=dict)


class RaceSettings(Model):
    """The candidates race for one place. The protocol's questions are then asked of the pick."""

    trials: WholeCount  # For all the candidates together.
    baseline: bool = True  # Whether the first policy sits the race out, and then meets the pick.

    @property
    def finalists(self) -> int:
        return 2 if self.baseline else 1


class Scoring(Model):
    rubric: str | None = None
    grader: Literal["operator", "independent"] = "operator"
    qa_rescore_fraction: Annotated[float, Field(ge=0, le=1)] = 0
    max_grader_discrepancy: Annotated[float, Field(ge=0, le=1)] | None = None


class Safety(Model):
    halt_on: EventLimits = Field(default_factory=dict)
    drop_policy_on: EventLimits = Field(default_factory=dict)
    # How many more of each than the baseline a candidate may have, or how many in all in an acceptance.
    allow: dict[Annotated[HarmKind, AnyCase], Annotated[int, Field(ge=0, strict=True)]] = Field(
        default_factory=dict
    )


class Planning(Model):
    """What `plan` assumes. None of it affects a result."""

    rates: tuple[Proportion, ...] | None = None  # Two, or with a race, one for each policy.
    seconds: tuple[Positive, Positive] | None = None  # Typical times to success: baseline, candidate.
    correlation: Annotated[float, Field(ge=0, lt=1)] = 0
    minutes_per_trial: Annotated[float, Field(gt=0, le=1440)] | None = None


class Protocol(Model):
    format: Literal[1] = 1
    name: Name
    policies: Annotated[tuple[Policy, ...], Field(min_length=1)]
    tasks: Annotated[tuple[Task, ...], Field(min_length=1, max_length=MAX_SCENARIOS)]
    conditions: Annotated[
        tuple[Annotated[Values, PlainValidator(read_values)], ...],
        Field(min_length=1, max_length=MAX_SCENARIOS),
    ] = ({},)
    trials_per_task_per_condition: WholeCount
    blocks_per_visit: WholeCount = 5
    measurements: Annotated[tuple[Measurement, ...], Field(max_length=MAX_MEASUREMENTS)] = ()
    endpoint: Annotated[Endpoint | MeasuredEndpoint, BeforeValidator(_endpoint)] = "success"
    time_tolerance: Annotated[float, Field(ge=0, le=86_400)] = 0  # Seconds within which two successes tie.
    comparisons: Literal["all_pairs", "against_baseline", "none"] = "all_pairs"
    stopping_rule: Literal["sequential", "fixed"] = "sequential"
    futility: bool = True
    alpha: Annotated[float, Field(ge=1e-6, le=0.5)] = 0.05
    drop_beaten: bool = False
    display: Display = "masked"
    pass_rule: PassRule | None = None
    no_worse: NoWorse | None = None
    screen: Elimination | None = None
    canary: Canary | None = None
    race: RaceSettings | None = None
    safety: Safety = Field(default_factory=Safety)
    scoring: Scoring = Field(default_factory=Scoring)
    artifacts: tuple[Annotated[Artifact, AnyCase], ...] = ()
    void_reasons: Annotated[tuple[Name, ...], Field(min_length=1, max_length=9)] = (
        "wrong_start_state",
        "fixture_fault",
        "camera_fault",
        "outside_disturbance",
    )
    operator_judges: tuple[Annotated[Incident, AnyCase], ...] = ()
    operator_ends_episode: bool = False
    max_block_gap: Annotated[float, Field(gt=0)] = 30  # minutes
    blind_check_fraction: Annotated[float, Field(ge=0, le=1)] = 0
    warm_up: Annotated[int, Field(ge=0, le=20, strict=True)] = 0  # Uncounted runs of each policy.
    # What an acceptance report says of its contract.
    customer: Label | None = None
    site: Label | None = None
    cell_serial: Label | None = None
    contract_clause: Label | None = None
    retest_of: str | None = None  # The folder of the failed session, relative to the protocol.
    planning: Planning = Field(default_factory=Planning)

    @classmethod
    def expand(cls, written: Any) -> Any:
        """Lift the keys of a contract's `acceptance:` clause to the top level."""
        if not isinstance(written, dict):
            return written
        lifted = {key: value for key, value in written.items() if plain_key(key) != "acceptance"}
        for clause in (value for key, value in written.items() if key not in lifted):
            if not isinstance(clause, dict):
                raise KeyProblem("expected the clause's keys, indented below it.", "acceptance")
            for key in clause.keys() & lifted.keys():
                raise KeyProblem("also given outside the clause. Keep one.", "acceptance", str(key))
            return lifted | clause
        return written

    @property
    def endpoint_name(self) -> str:
        """That of the endpoint, or of the measurement that is one."""
        return self.endpoint if isinstance(self.endpoint, str) else self.endpoint.measurement

    @property
    def deciding_measurement(self) -> Measurement | None:
        return next((found for found in self.measurements if found.name == self.endpoint_name), None)

    @property
    def safety_kinds(self) -> tuple[SafetyKind, ...]:
        """The kinds of safety event that its attempts can have."""
        limited = any(measurement.has_limit for measurement in self.measurements)
        return (*SAFETY_KINDS, "measurement_limit") if limited else SAFETY_KINDS

    @property
    def scenario_count(self) -> int:
        return len(self.tasks) * len(self.conditions)

    @property
    def max_blocks(self) -> int:
        return self.scenario_count * self.trials_per_task_per_condition

    @property
    def max_trials(self) -> int:
        if self.race:
            return self.race.trials + self.confirming_blocks * self.race.finalists
        return self.max_blocks * self.block_size(len(self.policies))

    @property
    def confirming_blocks(self) -> int:
        """The most blocks that follow a race. A study that only picks has none."""
        return self.max_blocks if self.compared_pairs or self.no_worse or self.pass_rule else 0

    def narrowed(self, places: Iterable[int]) -> Self:
        """The study that follows a race: the same questions, asked of these policies alone."""
        return self.model_copy(update={"policies": tuple(self.policies[at] for at in places), "race": None})

    def block_size(self, present: int) -> int:
        """A canary's block is one job."""
        return 1 if self.canary else present

    @property
    def compared_pairs(self) -> list[tuple[int, int]]:
        """The declared comparisons, as indices of policies. Screens and canaries have none.

        With a race, they are those of the study that follows it.
        """
        if self.screen or self.canary or self.comparisons == "none":
            return []
        pairs = combinations(range(self.race.finalists if self.race else len(self.policies)), 2)
        return [pair for pair in pairs if self.comparisons == "all_pairs" or pair[0] == 0]

    @property
    def comparison_alpha(self) -> float:
        """Bonferroni: each comparison's share of alpha."""
        return self.alpha / max(len(self.compared_pairs), 1)

    @model_validator(mode="after")
    def _race_fits(self) -> Self:
        if (rates := self.planning.rates) and len(rates) != (len(self.policies) if self.race else 2):
            wanted = f"a rate for each of the {len(self.policies)} policies" if self.race else "two rates"
            raise KeyProblem(f"needs {wanted}, the baseline's first.", "planning", "rates")
        if self.race is None:
            return self
        candidates = len(self.policies) - self.race.baseline
        if candidates < 2:
            remedy = "List more, or race the first policy too with `baseline: false`."
            raise KeyProblem(f"needs two candidates or more. {remedy}", "race")
        if candidates > MAX_RACED:
            raise KeyProblem(f"{candidates:,} candidates is over a race's limit of {MAX_RACED}.", "policies")
        if not 2 * candidates <= self.race.trials <= MAX_TRIALS:
            need = f"two blocks of {candidates} candidates take {2 * candidates} trials"
            raise KeyProblem(f"{need}. Give from that up to {MAX_TRIALS:,}.", "race", "trials")
        clashes = {
            "canary": self.canary and "a canary watches one candidate at work. Pick it in a study of its own",
            "endpoint": self.endpoint == "preference" and "a preference needs just two policies. Use success",
            "screen": self.screen and "the race already drops weak candidates. Remove it",
            "drop_beaten": self.drop_beaten and "the race already drops beaten candidates. Remove it",
            "blind_check_fraction": self.blind_check_fraction
            and "the blind check needs just two policies. Remove it",
            "no_worse": self.no_worse and not self.race.baseline and "this one has no baseline. Remove it",
        }
        for key in filter(clashes.get, clashes):
            raise KeyProblem(f"does not go with a race: {clashes[key]}.", key)
        return self

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if len(self.policies) > MAX_POLICIES and not self.race:
            raise KeyProblem(
                f"a study compares at most {MAX_POLICIES} policies, and this has {len(self.policies):,}. "
                f"To pick the best of up to {MAX_RACED}, add `race: {{trials: 150}}`.",
                "policies",
            )
        if self.scenario_count > MAX_SCENARIOS:
            raise KeyProblem(
                f"{self.scenario_count:,} scenarios is over the limit of {MAX_SCENARIOS}. Split the study.",
                "conditions",
            )
        if self.max_trials > MAX_TRIALS:
            raise KeyProblem(
                f"{self.max_trials:,} trials in all is over the limit of {MAX_TRIALS:,}. Split the study.",
                "trials_per_task_per_condition",
            )
        return self

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        _refuse_repeats("policies", "name", (policy.name.casefold() for policy in self.policies))
        _refuse_repeats("tasks", "name", (task.name.casefold() for task in self.tasks))
        _refuse_repeats("conditions", "values", (repr(sorted(each.items())) for each in self.conditions))
        return self

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        policies = len(self.policies)
        if self.endpoint == "preference" and policies != 2:
            raise KeyProblem("a preference is between two policies. List two, or use success.", "endpoint")
        if self.blind_check_fraction and (policies != 2 or self.display == "open"):
            raise KeyProblem("needs two policies and a blinded display. Remove it.", "blind_check_fraction")
        if self.drop_beaten and policies < 3:
            raise KeyProblem("a policy can leave only a session of three or more. Remove it.", "drop_beaten")
        if self.safety.drop_policy_on and policies < 3:
            raise KeyProblem(
                "a policy can leave only a session of three or more. Use halt_on.", "safety", "drop_policy_on"
            )
        if self.screen and self.pass_rule:
            raise KeyProblem("a screen never passes a policy. Remove screen or pass_rule.", "screen")
        for index, condition in enumerate(self.conditions):
            if START_AXIS not in condition:
                continue
            where = ("conditions", index, START_AXIS)
            if plain_key(condition[START_AXIS]) not in ("nominal", "perturbed"):
                raise KeyProblem("must be 'nominal' or 'perturbed'.", *where)
            if not all(task.start_states for task in self.tasks):
                raise KeyProblem("needs start_states on every task. Add them.", *where)
        return self

    @model_validator(mode="after")
    def _questions_fit(self) -> Self:
        if self.no_worse and len(self.policies) < 2:
            raise KeyProblem("needs a baseline and a candidate. List the baseline first.", "no_worse")
        if self.no_worse and self.screen:
            raise KeyProblem("a screen never passes a policy. Remove screen or no_worse.", "no_worse")
        if self.time_tolerance and self.endpoint != "time":
            raise KeyProblem("applies only to `endpoint: time`. Add that, or remove this.", "time_tolerance")
        if self.endpoint == "time" and not (self.compared_pairs or self.canary):
            raise KeyProblem(
                "time decides a comparison, and this protocol has none. Use success.", "endpoint"
            )
        if self.retest_of and not self.pass_rule:
            raise KeyProblem("only an acceptance is retested. Add pass_rule, or remove this.", "retest_of")
        for index, task in enumerate(self.tasks):
            if task.threshold and not self.pass_rule:
                raise KeyProblem(
                    "needs a pass_rule, whose threshold it replaces.", "tasks", index, "threshold"
                )
        return self

    @model_validator(mode="after")
    def _measurements_fit(self) -> Self:
        names = [measurement.name for measurement in self.measurements]
        _refuse_repeats("measurements", "name", map(str.lower, names))
        if isinstance(self.endpoint, str):
            return self
        if (deciding := self.deciding_measurement) is None:
            hint = nearest(self.endpoint_name, names) if names else "Add it."
            raise KeyProblem(f"is not under `measurements`. {hint}", "endpoint", "measurement")
        if deciding.direction is None:
            message = "it decides pairs, so add `better: higher` or `better: lower`."
            raise KeyProblem(message, "measurements", names.index(deciding.name))
        if not (self.compared_pairs or self.canary):
            raise KeyProblem("it decides a comparison, and this protocol has none. Use success.", "endpoint")
        return self

    @model_validator(mode="after")
    def _canary_alone(self) -> Self:
        if self.canary is None:
            return self
        if len(self.policies) != 2:
            raise KeyProblem("needs two policies, the incumbent first. List two.", "canary")
        clashes = {
            "pass_rule": self.pass_rule,
            "screen": self.screen,
            "no_worse": self.no_worse,
            "blind_check_fraction": self.blind_check_fraction,
            "endpoint": self.endpoint != "success",
            "stopping_rule": self.stopping_rule != "sequential",
        }
        for key in filter(clashes.get, clashes):
            raise KeyProblem("does not apply to a canary, whose own rule watches every job. Remove it.", key)
        return self


def _refuse_repeats(key: str, what: str, labels: Iterable[str]) -> None:
    seen: Counter[str] = Counter()
    for index, label in enumerate(labels):
        seen[label] += 1
        if seen[label] > 1:
            raise KeyProblem(f"has the same {what} as an earlier entry. Make each differ.", key, index)
