"""`cellconsole new`: a commented protocol, rubric and cell file to start from."""

import json
import re
import shlex
from dataclasses import dataclass, replace
from enum import StrEnum
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import at_terminal, print_lines, write_new
from cellconsole.errors import InputError
from cellconsole.text import inert


class Kind(StrEnum):
    """Each is the name of an example in `devices/cells/`."""

    PLC = "plc"
    PLC_BITS = "plc-bits"
    UNIVERSAL_ROBOTS = "universal-robots"
    COMMANDS = "commands"
    LEROBOT = "lerobot"
    OPENPI = "openpi"
    MANUAL = "manual"


_KINDS = {
    Kind.PLC: "a PLC that can run the console's handshake, over Modbus",
    Kind.PLC_BITS: "a PLC that cannot be reprogrammed, with plain start and done bits",
    Kind.UNIVERSAL_ROBOTS: "a Universal Robots arm whose program runs the handshake",
    Kind.COMMANDS: "no PLC: each policy is a command, run once for each episode",
    Kind.LEROBOT: "a LeRobot arm: each policy is a lerobot-rollout command",
    Kind.OPENPI: "each policy is an openpi server",
    Kind.MANUAL: "no wiring: people do every step when prompted",
}
_PROFILE = "profile.yaml"
_GRADERS = {
    "operator": "the operator's scores count",
    "independent": "someone else scores the clips later; it takes a camera",
}
_CHOICES = {"cell": {str(kind): what for kind, what in _KINDS.items()}, "grader": _GRADERS}


@dataclass(frozen=True)
class Answers:
    """As typed, by flag. The defaults are the smallest study, so that each answer can be checked alone."""

    name: str = "study"
    policies: str = "policy"
    tasks: str = "task"
    conditions: str = "none"
    trials: str = "1"
    grader: str = "operator"
    cell: str = "plc"


def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the three files.")] = Path(),
    *,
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
    paths = [folder / each for each in ("protocol.yaml", "rubric.md", "cell.yaml")]
    for path in filter(Path.exists, paths):
        raise InputError(f"{path} exists already. Name another folder.")
    for path in filter(Path.is_file, (folder, *folder.parents)):
        raise InputError(f"{path} is a file. Name a folder.")
    questions = {
        "name": (name, "Name of the study", folder.resolve().name or "study"),
        "policies": (policies, "Policies, the baseline first", "incumbent,candidate"),
        "tasks": (tasks, "Tasks", "tray_load"),
        "conditions": (conditions, "Conditions, such as lighting=bright,lighting=dim", "none"),
        "trials": (trials, "Most trials per policy, task and condition", "50"),
        "grader": (grader, "Grader", "operator"),
        "cell": (cell, "Kind of cell", "plc"),
    }
    answers = Answers()
    # The flags come first, so that a bad one wastes no answers.
    for flag, (given, question, default) in sorted(questions.items(), key=lambda each: each[1][0] is None):
        if given is None and at_terminal():
            answers = _ask(answers, flag, question, default)
            continue
        typed = default if given is None else given
        try:
            answers = _with(answers, flag, typed)
        except InputError as error:
            raise InputError(f"Cannot use --{flag} {typed[:40]!r}: {error}") from None
    rubric = (files("cellconsole.protocols") / "rubric.md").read_text("utf-8")
    wiring = (files("cellconsole.devices") / "cells" / f"{answers.cell}.yaml").read_text("utf-8")
    texts = [_protocol(answers), rubric, wiring]
    if answers.cell == Kind.PLC_BITS:
        texts[2] = wiring.replace("profile: generic-plc-bits", f"profile: {_PROFILE}")
        texts.append((files("cellconsole.devices") / "generic-plc-bits.yaml").read_text("utf-8"))
        paths.append(folder / _PROFILE)
    for path, text in reversed(list(zip(paths, texts, strict=True))):
        write_new(path, text)
    protocol, _, cell_file = (shlex.quote(str(path)) for path in paths[:3])
    print_lines(
        [
            f"Wrote {', '.join(map(str, paths))}. Edit them, then:",
            f"  cellconsole plan {protocol}",
            f"  cellconsole doctor {protocol} --cell {cell_file}",
            f"  cellconsole run {protocol} --cell {cell_file}",
        ]
    )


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
    if not _listed(typed) or inert(typed) != typed:
        raise InputError("it is empty, or cannot be printed. Give plain text.")
    if flag == "trials" and not re.fullmatch("[1-9][0-9]{0,8}", typed):
        raise InputError("give a whole number from 1, such as 50.")
    answers = replace(answers, **{flag: typed})
    try:
        load(Source(Path("new"), _protocol(answers).encode()), Protocol)
    except InputError as error:
        first = re.sub(r"^new:\d+: \w+\[(\d+)\]\S*: ", r"entry \1 ", str(error).splitlines()[0])
        raise InputError(re.sub(r"^new(:\d+: \w+)?: ", "", first)) from None
    return answers


def _listed(written: str) -> list[str]:
    return [each.strip() for each in written.split(",") if each.strip()]


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _reach(kind: Kind, name: str, number: int) -> dict[str, object]:
    rollout = [
        "lerobot-rollout",
        "--strategy.type=base",
        "--interactive=true",
        f"--policy.path=checkpoints/{name}",
    ]
    ways: dict[Kind, dict[str, object]] = {
        Kind.COMMANDS: {"command": ["python", "rollout.py", f"checkpoints/{name}", "{instruction}"]},
        Kind.LEROBOT: {
            "command": [*rollout, "--robot.type=so101_follower", "--task={instruction}", "--duration=30"]
        },
        Kind.OPENPI: {"url": f"ws://127.0.0.1:{8000 + number}"},
        Kind.MANUAL: {},
    }
    return ways.get(kind, {"slot": number})


def _conditions(typed: str) -> str:
    if typed.lower() == "none":
        return (
            "# conditions:                # Every task runs under each.\n"
            "#   - {lighting: bright}\n"
            "#   - {lighting: dim}\n"
        )
    lines = ["conditions:                  # Every task runs under each.\n"]
    for each in _listed(typed):
        axis, equals, value = map(str.strip, each.partition("="))
        if equals and (not axis or not value or "=" in value):
            raise InputError("write each as a name, or as one axis and its value, such as lighting=dim.")
        lines.append(f"  - {_quoted({axis: value} if equals else each)}\n")
    return "".join(lines)


def _protocol(answers: Answers) -> str:
    policies, tasks, kind = _listed(answers.policies), _listed(answers.tasks), Kind(answers.cell)
    listed = "".join(
        f"  - name: {_quoted(each)}\n"
        + "".join(f"    {key}: {_quoted(value)}\n" for key, value in _reach(kind, each, number).items())
        for number, each in enumerate(policies, 1)
    )
    described = "".join(
        f"  - name: {_quoted(each)}\n"
        '    instruction: ""          # What the operator and the grader are told.\n'
        "    time_limit: 120          # Seconds.\n"
        "    # min_seconds: 5         # The cell's success signal is not trusted before this.\n"
        "    # start_states: [left, centre, right]        # A list, or\n"
        "    # start_states: {x_mm: [-40, 40], yaw_deg: [-30, 30]}   # ranges to cover evenly.\n"
        for each in tasks
    )
    return f"""\
# The plan of one evaluation. It is frozen when the session begins.
format: 1
name: {_quoted(answers.name)}
policies:                    # The first is the baseline.
{listed}tasks:
{described}{_conditions(answers.conditions)}\
trials_per_task_per_condition: {answers.trials}   # Per policy: the most that will be run.
stopping_rule: sequential    # Stops as soon as the evidence allows. Or: fixed.
alpha: 0.05                  # The chance of naming a false winner.
display: masked              # Results by rank. Or: sealed, which shows less; open, which is not blind.
# pass_rule: {{statistic: wilson_lower_bound, confidence: 0.95, threshold: 0.80}}
scoring:
  rubric: rubric.md
  grader: {answers.grader:<19}# The operator, or an independent grader who scores the clips afterwards.
"""
