"""Starting a study: writing its protocol, rubric and cell file, from a few answers or from a session."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cellconsole.api.arguments import AnyPath
from cellconsole.api.checkpoints import LEROBOT_WEIGHTS, find_checkpoints, with_baseline
from cellconsole.api.copying import copied_files
from cellconsole.api.starter import Answers, Kind, listed, protocol_text, schema_files, starter_files
from cellconsole.spec.protocol import Protocol
from cellconsole.spec.redacted import shared_policy
from cellconsole.spec.yamlfile import Source, load
from cellconsole.util.errors import InputError
from cellconsole.util.files import write_durably
from cellconsole.util.outputs import check_output
from cellconsole.util.text import inert

_KINDS = {
    Kind.PLC: "a PLC that can run the console's handshake, over Modbus",
    Kind.PLC_BITS: "a PLC that cannot be reprogrammed, with plain start and done bits",
    Kind.UNIVERSAL_ROBOTS: "a Universal Robots arm whose program runs the handshake",
    Kind.COMMANDS: "no PLC: each policy is a command, run once for each episode",
    Kind.LEROBOT: "a LeRobot arm: each policy is a lerobot-rollout command",
    Kind.OPENPI: "each policy is an openpi server",
    Kind.MUJOCO: "a simulated arm with physics, to rehearse a protocol",
    Kind.OPCUA: "a PLC that can run the console's handshake, over OPC UA",
    Kind.ROS2: "a ROS 2 robot, through rosbridge",
    Kind.MANUAL: "no wiring: people do every step when prompted",
}
_GOALS = {
    "better": "Does the candidate succeed more often than the baseline?",
    "no-worse": "Can it replace the baseline without succeeding much less often?",
    "faster": "Is it faster, and no worse?",
    "accept": "Does it clear a success rate that a customer asks for?",
    "best": "Which of many checkpoints should replace the baseline?",
}
_ONLY_FOR = {"margin": ("no-worse", "faster", "best"), "threshold": ("accept",)}
_BY_GOAL = {
    ("accept", "policies"): "candidate",
    ("no-worse", "trials"): "200",
    ("faster", "trials"): "200",
    ("best", "policies"): "incumbent,step-10k,step-20k,step-30k",
    ("best", "trials"): "100",
}
_GRADERS = {
    "operator": "the operator's scores count",
    "independent": "someone else scores the clips later; it takes a camera",
}
CHOICES = {"goal": _GOALS, "cell": {str(kind): what for kind, what in _KINDS.items()}, "grader": _GRADERS}


@dataclass(frozen=True)
class Question:
    """Something that `new` was not told."""

    text: str
    default: str
    choices: dict[str, str]  # With what each means. Empty where the answer is free.
    refusal: str | None = None  # Why the last answer to it could not be used.


Asker = Callable[[Question], str]


def new(
    folder: AnyPath,
    *,
    goal: str | None = None,
    margin: float | str | None = None,
    threshold: float | str | None = None,
    name: str | None = None,
    policies: str | Sequence[str] | None = None,
    tasks: str | Sequence[str] | None = None,
    conditions: str | Sequence[str] | None = None,
    trials: int | str | None = None,
    grader: str | None = None,
    cell: str | None = None,
    source: AnyPath | None = None,
    promote: bool = False,
    baseline: str | None = None,
    checkpoints: AnyPath | None = None,
    ask: Asker | None = None,
) -> list[Path]:
    """Write a commented protocol, rubric and cell file, and give their paths, the protocol's first.

    The arguments are the flags of `cellconsole new`, with `source` for `--from`. What is left out takes its
    default, or is put to `ask`. No file is written over.
    """
    home = Path(folder)
    for path in filter(Path.exists, map(home.joinpath, ("protocol.yaml", "rubric.md", "cell.yaml"))):
        raise InputError(f"{path} exists already. Name another folder.")
    for path in filter(Path.is_file, (home, *home.parents)):
        raise InputError(f"{path} is a file. Name a folder.")
    values = {
        "goal": goal,
        "margin": margin,
        "threshold": threshold,
        "name": name,
        "policies": policies,
        "tasks": tasks,
        "conditions": conditions,
        "trials": trials,
        "grader": grader,
        "cell": cell,
    }
    given = {flag: _as_typed(flag, value) for flag, value in values.items()}
    if source is None and (promote or (baseline and checkpoints is None)):
        raise InputError(
            "--promote and --baseline change a study that is copied. Give --from SESSION. "
            "For a race, --baseline goes with --checkpoints."
        )
    if source is None:
        known = Answers()
        if checkpoints is not None:
            known, given = _racing(str(checkpoints), baseline, given)
        made = starter_files(_answered(known, given, home.resolve().name or "study", ask))
    elif checkpoints is not None and not (promote or baseline):
        raise InputError("With --from, --checkpoints needs a baseline. Add --promote, or --baseline NAME.")
    elif flags := [flag for flag, value in given.items() if value is not None and flag != "name"]:
        raise InputError(f"--from copies a whole study. Leave out --{flags[0]}, and edit the copy.")
    else:
        raced = None if checkpoints is None else find_checkpoints(str(checkpoints))
        made = copied_files(
            Path(source), name, baseline, promote=promote or baseline is not None, raced=raced
        )
    _write(home, made, copied=source is not None)
    return [home / file for file in made]


def _racing(
    pattern: str, baseline: str | None, given: dict[str, str | None]
) -> tuple[Answers, dict[str, str | None]]:
    """What --checkpoints settles, and the flags with it. A baseline may be one of the matches."""
    if given["policies"] or (given["goal"] or "best").strip().lower() != "best":
        raise InputError("--checkpoints lists the policies of --goal best. Give no other policies or goal.")
    if given["margin"] and not baseline:
        raise InputError("--margin needs a baseline to compare with. Give --baseline NAME.")
    weights = find_checkpoints(pattern)
    if baseline:
        baseline, weights = with_baseline(baseline.strip(), weights)
        if "," in baseline:
            raise InputError("--baseline names one policy, with no comma in its name.")
    names = dict.fromkeys([baseline, *weights] if baseline else weights)
    is_lerobot = all(path.name == LEROBOT_WEIGHTS for path in weights.values())
    kind = Kind.LEROBOT if is_lerobot else Kind.COMMANDS
    known = Answers(has_baseline=bool(baseline), weights=weights, cell=kind)
    return known, given | {"goal": "best", "policies": ",".join(names)}


def _as_typed(flag: str, value: object) -> str | None:
    if isinstance(value, str) or not isinstance(value, Sequence):
        return None if value is None else str(value)
    if any("," in str(entry) for entry in value):
        raise InputError(f"One of the {flag} has a comma in its name. Add it in the file afterwards.")
    return ",".join(map(str, value))


def _write(folder: Path, made: dict[str, bytes], *, copied: bool) -> None:
    """Write the files. Any that holds passwords or commands is readable by its owner alone."""
    policies = (
        load(Source(folder / "protocol.yaml", made["protocol.yaml"]), Protocol).policies if copied else ()
    )
    secret = {
        "protocol.yaml": any(policy != shared_policy(policy) for policy in policies),
        "cell.yaml": b"@" in made["cell.yaml"] or (copied and b"command" in made["cell.yaml"]),
    }
    for name in made:
        check_output(folder / name)
    try:
        for name, content in (made | schema_files()).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_durably(folder / name, content, 0o600 if secret.get(name) else 0o644)
    except OSError as error:
        raise InputError(f"{folder} cannot be written ({error.strerror}). Name another.") from error


def _answered(answers: Answers, given: dict[str, str | None], name: str, ask: Asker | None) -> Answers:
    questions = {
        "goal": ("What do you want to know", "better"),
        "margin": ("How much less often may it succeed? 0.10 is 10 points", "0.10"),
        "threshold": ("Which success rate must it be shown to beat", "0.80"),
        "name": ("Name of the study", name),
        "policies": ("Policies, the baseline first", "incumbent,candidate"),
        "tasks": ("Tasks", "tray_load"),
        "conditions": ("Conditions, such as lighting=bright,lighting=dim", "none"),
        "trials": ("Most trials per policy, task and condition", "50"),
        "grader": ("Grader", "operator"),
        "cell": ("Kind of cell", answers.cell),
    }
    # The flags come first, so that a bad one wastes no answers.
    for flag in sorted(questions, key=lambda each: given[each] is None):
        question, default = questions[flag]
        goal = "no-worse" if flag == "trials" and given["margin"] else answers.goal
        default = _BY_GOAL.get((goal, flag), default)
        if answers.goal not in _ONLY_FOR.get(flag, _GOALS):
            if given[flag] is not None:
                raise InputError(
                    f"Cannot use --{flag} with this goal. Give --goal {' or '.join(_ONLY_FOR[flag])}."
                )
        elif (answers.goal, flag, given[flag]) == ("best", "margin", None):
            continue  # With none, the pick must be better.
        elif given[flag] is None and ask:
            answers = _asked(answers, flag, Question(question, default, CHOICES.get(flag, {})), ask)
        else:
            typed = default if given[flag] is None else str(given[flag])
            try:
                answers = _with(answers, flag, typed)
            except InputError as error:
                raise InputError(f"Cannot use --{flag} {typed[:40]!r}: {error}") from None
    return answers


def _asked(answers: Answers, flag: str, question: Question, ask: Asker) -> Answers:
    while True:
        typed = ask(question)
        try:
            return _with(answers, flag, typed)
        except InputError as error:
            question = replace(question, refusal=str(error))


def _with(answers: Answers, flag: str, typed: str) -> Answers:
    """The answers with this one added, after checking it by loading the protocol that they make.

    An error's file and line are removed, since the file is not written yet.
    """
    typed = typed.strip().lower() if flag in CHOICES else typed.strip()
    if flag in CHOICES and typed not in CHOICES[flag]:
        raise InputError(f"choose from {', '.join(CHOICES[flag])}.")
    if not listed(typed) or inert(typed) != typed:
        raise InputError("it is empty, or cannot be printed. Give plain text.")
    if flag == "trials" and not re.fullmatch("[1-9][0-9]{0,8}", typed):
        raise InputError("give a whole number from 1, such as 50.")
    if flag in ("margin", "threshold") and not re.fullmatch(r"0?\.[0-9]{1,6}", typed):
        raise InputError("give a rate between 0 and 1, such as 0.10.")
    changed: dict[str, Any] = {flag: typed}
    if (flag, typed) == ("goal", "best"):
        few = answers.policies == Answers.policies
        changed |= {"margin": "", "policies": _BY_GOAL["best", "policies"] if few else answers.policies}
    answers = replace(answers, **changed)
    try:
        load(Source(Path("new"), protocol_text(answers).encode()), Protocol)
    except InputError as error:
        first = re.sub(r"^new:\d+: \w+\[(\d+)\]\S*: ", r"entry \1 ", str(error).splitlines()[0])
        raise InputError(re.sub(r"^new(:\d+: \w+)?: ", "", first)) from None
    return answers
