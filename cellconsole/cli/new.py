"""`cellconsole new`: a commented protocol, rubric and cell file to start from."""

import json
from enum import StrEnum
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import at_terminal, print_lines, write_new
from cellconsole.errors import InputError


class Kind(StrEnum):
    """Each is the name of an example in `devices/cells/`."""

    PLC = "plc"
    PLC_BITS = "plc-bits"
    UNIVERSAL_ROBOTS = "universal-robots"
    COMMANDS = "commands"
    LEROBOT = "lerobot"
    OPENPI = "openpi"
    MANUAL = "manual"


def new(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write the three files.")] = Path(),
    name: Annotated[str | None, typer.Option(help="The study's name.")] = None,
    policies: Annotated[str | None, typer.Option(metavar="A,B", help="The baseline first.")] = None,
    tasks: Annotated[str | None, typer.Option(metavar="A,B")] = None,
    trials: Annotated[int | None, typer.Option(help="The most per policy, task and condition.")] = None,
    cell: Annotated[Kind | None, typer.Option(case_sensitive=False, help="The kind of cell.")] = None,
) -> None:
    """Write a commented protocol, rubric and cell file. At a terminal, it asks for what is left out."""
    from cellconsole.spec.protocol import Protocol
    from cellconsole.spec.yamlfile import Source, load

    paths = [folder / each for each in ("protocol.yaml", "rubric.md", "cell.yaml")]
    for path in filter(Path.exists, paths):
        raise InputError(f"{path} exists already. Name another folder.")
    name = name or _ask("Name of the study", folder.resolve().name or "study")
    names = _listed(policies or _ask("Policies, the baseline first", "incumbent,candidate"))
    task_names = _listed(tasks or _ask("Tasks", "tray_load"))
    most = _ask("Most trials per policy and task", "50") if trials is None else str(trials)
    kind = cell or _ask(f"Kind of cell ({', '.join(Kind)})", "plc").strip().lower()
    if kind not in tuple(Kind):
        raise InputError(f"'{kind}' is no kind of cell. Choose from: {', '.join(Kind)}.")
    protocol = _protocol(name, names, task_names, most, Kind(kind))
    load(Source(paths[0], protocol.encode()), Protocol)
    rubric = (files("cellconsole.protocols") / "rubric.md").read_text("utf-8")
    wiring = (files("cellconsole.devices") / "cells" / f"{kind}.yaml").read_text("utf-8")
    for path, text in zip(paths, (protocol, rubric, wiring), strict=True):
        write_new(path, text)
    print_lines(
        [
            f"Wrote {', '.join(map(str, paths))}. Edit them, then:",
            f"  cellconsole plan {paths[0]}",
            f"  cellconsole doctor {paths[0]} --cell {paths[2]}",
            f"  cellconsole run {paths[0]} --cell {paths[2]}",
        ]
    )


def _ask(question: str, default: str) -> str:
    return str(typer.prompt(question, default=default)) if at_terminal() else default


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


def _protocol(name: str, policies: list[str], tasks: list[str], trials: str, kind: Kind) -> str:
    listed = "".join(
        f"  - name: {_quoted(each)}\n"
        + "".join(f"    {key}: {_quoted(value)}\n" for key, value in _reach(kind, each, number).items())
        for number, each in enumerate(policies, 1)
    )
    described = "".join(
        f"  - name: {_quoted(each)}\n"
        '    instruction: ""          # What the operator and the grader are told.\n'
        "    time_limit: 120          # Seconds.\n"
        "    # start_states: [left, centre, right]        # A list, or\n"
        "    # start_states: {x_mm: [-40, 40], yaw_deg: [-30, 30]}   # ranges to cover evenly.\n"
        for each in tasks
    )
    return f"""\
# The plan of one evaluation. It is frozen when the session begins.
format: 1
name: {_quoted(name)}
policies:                    # The first is the baseline.
{listed}tasks:
{described}# conditions:                # Every task runs under each.
#   - {{lighting: bright}}
#   - {{lighting: dim}}
trials_per_task_per_condition: {trials}   # Per policy: the most that will be run.
stopping_rule: sequential    # Stops as soon as the evidence allows. Or: fixed.
alpha: 0.05                  # The chance of naming a false winner.
display: masked              # Results by rank. Or: sealed, which shows less; open, which is not blind.
# pass_rule: {{statistic: wilson_lower_bound, confidence: 0.95, threshold: 0.80}}
scoring:
  rubric: rubric.md
  grader: operator           # Or: independent, who scores the clips afterwards.
"""
