"""`cellconsole new`: a commented protocol, rubric and cell file to start from."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from cellconsole.api.starter import Answers, Kind, listed, protocol_text, schema_files, starter_files
from cellconsole.cli.common import at_terminal, print_lines
from cellconsole.util.errors import InputError
from cellconsole.util.files import write_durably
from cellconsole.util.outputs import check_output
from cellconsole.util.system import shell_word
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
}
_ONLY_FOR = {"margin": ("no-worse", "faster"), "threshold": ("accept",)}
_BY_GOAL = {("accept", "policies"): "candidate", ("no-worse", "trials"): "200", ("faster", "trials"): "200"}
_GRADERS = {
    "operator": "the operator's scores count",
    "independent": "someone else scores the clips later; it takes a camera",
}
_CHOICES = {"goal": _GOALS, "cell": {str(kind): what for kind, what in _KINDS.items()}, "grader": _GRADERS}


def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the three files.")] = Path(),
    *,
    goal: Annotated[
        str | None,
        typer.Option(
            metavar="QUESTION", help=f"One of: {', '.join(_GOALS)}.", autocompletion=lambda: list(_GOALS)
        ),
    ] = None,
    margin: Annotated[
        str | None, typer.Option(metavar="RATE", help="For no-worse and faster. Default: 0.10.")
    ] = None,
    threshold: Annotated[str | None, typer.Option(metavar="RATE", help="For accept. Default: 0.80.")] = None,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="SESSION", help="Copy that session's study instead.")
    ] = None,
    promote: Annotated[
        bool, typer.Option("--promote", help="With --from: its candidate becomes the baseline.")
    ] = False,
    baseline: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --from: this policy becomes the baseline.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The study's name.")] = None,
    policies: Annotated[str | None, typer.Option(metavar="A,B", help="The baseline first.")] = None,
    tasks: Annotated[str | None, typer.Option(metavar="A,B", help="What the robot is to do.")] = None,
    conditions: Annotated[
        str | None, typer.Option(metavar="A,B", help="Such as bright,dim or lighting=bright,lighting=dim.")
    ] = None,
    trials: Annotated[
        str | None, typer.Option(metavar="N", help="The most per policy, task and condition.")
    ] = None,
    grader: Annotated[
        str | None,
        typer.Option(
            metavar="WHO",
            help=f"Whose scores count: {' or '.join(_GRADERS)}.",
            autocompletion=lambda: list(_GRADERS),
        ),
    ] = None,
    cell: Annotated[
        str | None,
        typer.Option(metavar="KIND", help=f"One of: {', '.join(Kind)}.", autocompletion=lambda: list(Kind)),
    ] = None,
) -> None:
    """Write a commented protocol, rubric and cell file. At a terminal, it asks for what is left out."""
    for path in filter(Path.exists, (folder / each for each in ("protocol.yaml", "rubric.md", "cell.yaml"))):
        raise InputError(f"{path} exists already. Name another folder.")
    for path in filter(Path.is_file, (folder, *folder.parents)):
        raise InputError(f"{path} is a file. Name a folder.")
    given = {
        "goal": goal,
        "margin": margin,
        "threshold": threshold,
        "name": name,
        "policies": policies,
        "tasks": tasks,
    }
    given |= {"conditions": conditions, "trials": trials, "grader": grader, "cell": cell}
    if source is None and (promote or baseline):
        raise InputError("--promote and --baseline change a study that is copied. Give --from SESSION.")
    if source is None:
        made = starter_files(_answered(given, folder.resolve().name or "study"))
    elif flags := [flag for flag, value in given.items() if value is not None and flag != "name"]:
        raise InputError(f"--from copies a whole study. Leave out --{flags[0]}, and edit the copy.")
    else:
        from cellconsole.api.copying import copied_files

        made = copied_files(source, name, baseline, promote=promote or baseline is not None)
    _write(folder, made)
    protocol, cell_file = (shell_word(folder / each) for each in ("protocol.yaml", "cell.yaml"))
    print_lines(
        [
            f"Wrote {', '.join(str(folder / each) for each in made)}. Edit them, then:",
            f"  cellconsole plan {protocol}",
            f"  cellconsole doctor {protocol} --cell {cell_file}",
            f"  cellconsole run {protocol} --cell {cell_file}",
        ]
    )


def _write(folder: Path, made: dict[str, bytes]) -> None:
    for name in made:
        check_output(folder / name)
    try:
        for name, content in (made | schema_files()).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_durably(folder / name, content, 0o600 if name == "cell.yaml" and b"@" in content else 0o644)
    except OSError as error:
        raise InputError(f"{folder} cannot be written ({error.strerror}). Name another.") from error


def _answered(given: dict[str, str | None], name: str) -> Answers:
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
        "cell": ("Kind of cell", "plc"),
    }
    answers = Answers()
    # The flags come first, so that a bad one wastes no answers.
    for flag in sorted(questions, key=lambda each: given[each] is None):
        question, default = questions[flag]
        default = _BY_GOAL.get((answers.goal, flag), default)
        if answers.goal not in _ONLY_FOR.get(flag, _GOALS):
            if given[flag] is not None:
                raise InputError(
                    f"Cannot use --{flag} with this goal. Give --goal {' or '.join(_ONLY_FOR[flag])}."
                )
        elif given[flag] is None and at_terminal():
            answers = _ask(answers, flag, question, default)
        else:
            typed = default if given[flag] is None else str(given[flag])
            try:
                answers = _with(answers, flag, typed)
            except InputError as error:
                raise InputError(f"Cannot use --{flag} {typed[:40]!r}: {error}") from None
    return answers


def _ask(answers: Answers, flag: str, question: str, default: str) -> Answers:
    if flag in _CHOICES:
        print_lines([f"  {choice:<18}{what}" for choice, what in _CHOICES[flag].items()])
    while True:
        try:
            return _with(answers, flag, str(typer.prompt(question, default=default)))
        except InputError as error:
            print_lines([f"  Cannot use that: {error}"])


def _with(answers: Answers, flag: str, typed: str) -> Answers:
    """The protocol's own rules check the answer. Their message loses its place in a file not yet written."""
    from cellconsole.spec.protocol import Protocol
    from cellconsole.spec.yamlfile import Source, load

    typed = typed.strip().lower() if flag in _CHOICES else typed.strip()
    if flag in _CHOICES and typed not in _CHOICES[flag]:
        raise InputError(f"choose from {', '.join(_CHOICES[flag])}.")
    if not listed(typed) or inert(typed) != typed:
        raise InputError("it is empty, or cannot be printed. Give plain text.")
    if flag == "trials" and not re.fullmatch("[1-9][0-9]{0,8}", typed):
        raise InputError("give a whole number from 1, such as 50.")
    if flag in ("margin", "threshold") and not re.fullmatch(r"0?\.[0-9]{1,6}", typed):
        raise InputError("give a rate between 0 and 1, such as 0.10.")
    answers = replace(answers, **{flag: typed})
    try:
        load(Source(Path("new"), protocol_text(answers).encode()), Protocol)
    except InputError as error:
        first = re.sub(r"^new:\d+: \w+\[(\d+)\]\S*: ", r"entry \1 ", str(error).splitlines()[0])
        raise InputError(re.sub(r"^new(:\d+: \w+)?: ", "", first)) from None
    return answers
