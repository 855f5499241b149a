"""The commented files that a new study starts from."""

import json
from dataclasses import dataclass, field, replace
from enum import StrEnum
from importlib.resources import files
from pathlib import Path

from cellconsole.util.errors import InputError

SCHEMAS = ".schemas"
_PROFILE, _ROLLOUT = "profile.yaml", "rollout.py"
RACE_TRIALS_EACH = 15


class Kind(StrEnum):
    """The kinds of cell that `new` can write. Each names an example in `devices/cells/`."""

    PLC = "plc"
    PLC_BITS = "plc-bits"
    UNIVERSAL_ROBOTS = "universal-robots"
    COMMANDS = "commands"
    LEROBOT = "lerobot"
    OPENPI = "openpi"
    MUJOCO = "mujoco"
    OPCUA = "opcua"
    ROS2 = "ros2"
    MANUAL = "manual"


@dataclass(frozen=True)
class Answers:
    """The answers to `new`, as typed.

    The defaults make a valid study, so each answer can be checked alone.
    """

    name: str = "study"
    policies: str = "incumbent,candidate"
    tasks: str = "task"
    conditions: str = "none"
    trials: str = "1"
    grader: str = "operator"
    cell: str = "plc"
    goal: str = "better"
    margin: str = "0.10"  # Empty for a race whose pick must be better.
    threshold: str = "0.80"
    has_baseline: bool = True  # Only a race may have none.
    weights: dict[str, Path] = field(default_factory=dict)  # By policy, where they are known.


def starter_files(answers: Answers) -> dict[str, bytes]:
    """A new study's files, by name. The protocol is the first."""
    wiring = (files("cellconsole.devices") / "cells" / f"{answers.cell}.yaml").read_text("utf-8")
    made = {
        "protocol.yaml": protocol_text(answers).encode(),
        "rubric.md": (files("cellconsole.protocols") / "rubric.md").read_bytes(),
        "cell.yaml": (
            _schema_line("cell") + wiring.replace("profile: generic-plc-bits", f"profile: {_PROFILE}")
        ).encode(),
    }
    if answers.cell == Kind.PLC_BITS:
        made[_PROFILE] = (files("cellconsole.devices") / "generic-plc-bits.yaml").read_bytes()
    if answers.cell == Kind.COMMANDS:
        made[_ROLLOUT] = (files("cellconsole.devices") / "cells" / _ROLLOUT).read_bytes()
    return made


def schema_files() -> dict[str, bytes]:
    """The JSON Schemas, by path, with which editors complete and check the YAML files."""
    shipped = files("cellconsole.spec") / "schemas"
    return {
        f"{SCHEMAS}/{name}.json": (shipped / f"{name}.json").read_bytes() for name in ("protocol", "cell")
    }


def _schema_line(name: str) -> str:
    return f"# yaml-language-server: $schema={SCHEMAS}/{name}.json\n"


def _race(answers: Answers) -> str:
    trials = RACE_TRIALS_EACH * (len(listed(answers.policies)) - answers.has_baseline)
    if not answers.has_baseline:
        return (
            f"race: {{trials: {trials}, baseline: false}}   # All the policies share these.\n"
            "# pass_rule: {threshold: 0.80, early: true}   # Without this, the gate has nothing to pass.\n"
        )
    race = f"race: {{trials: {trials}}}".ljust(29)
    return f"{race}# All but the first share these. The pick then meets the first afresh.\n"


def _question(answers: Answers) -> str:
    if answers.goal == "best":
        return _race(answers) + (_question(replace(answers, goal="no-worse")) if answers.margin else "")
    return {
        "better": "",
        "no-worse": (
            f"no_worse: {{margin: {answers.margin}}}     # The candidate may succeed this much less "
            "often than the baseline.\n"
            "comparisons: none            # Remove this to ask as well whether it is better.\n"
        ),
        "faster": (
            "endpoint: time               # A success beats a failure, and of two successes the faster "
            "wins,\n"
            "time_tolerance: 0.5          # unless they lie within this many seconds.\n"
            f"no_worse: {{margin: {answers.margin}}}     # It must also succeed nearly as often as the "
            "baseline.\n"
        ),
        "accept": (
            f"pass_rule: {{threshold: {answers.threshold}, early: true}}   # Remove `early` where a "
            "contract asks for a Wilson bound.\n"
            "comparisons: none\n"
            '# acceptance: {customer: "", site: "", cell_serial: "", contract_clause: ""}\n'
        ),
    }[answers.goal]


def listed(written: str) -> list[str]:
    return [each.strip() for each in written.split(",") if each.strip()]


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _reach(kind: Kind, name: str, number: int, weights: Path | None) -> dict[str, object]:
    path = str(weights or f"checkpoints/{name}")
    rollout = [
        "lerobot-rollout",
        "--strategy.type=base",
        "--interactive=true",
        f"--policy.path={path}",
        "--return_to_initial_position=false",
        "--robot.type=so101_follower",
        "--robot.port=/dev/ttyACM0",
        "--robot.id=follower",
        "--robot.disable_torque_on_disconnect=false",
        "--robot.cameras={front: {type: opencv, index_or_path: 0, width: 640, height: 480, fps: 30}}",
    ]
    ways: dict[Kind, dict[str, object]] = {
        Kind.COMMANDS: {"command": ["python3", _ROLLOUT, path]},
        Kind.LEROBOT: {"command": [*rollout, "--task={instruction}", "--duration=30"]},
        Kind.OPENPI: {"url": f"ws://127.0.0.1:{8000 + number}"},
        Kind.MUJOCO: {"settings": f"noise_mm={8 if number > 1 else 25}"},
        Kind.ROS2: {"checkpoint": name},
        Kind.MANUAL: {},
    }
    return ways.get(kind, {"slot": number}) | ({"checkpoint": path, "weights": path} if weights else {})


def _policy(answers: Answers, name: str, number: int) -> str:
    keys = _reach(Kind(answers.cell), name, number, answers.weights.get(name))
    lines = [f"  - name: {_quoted(name)}", *(f"    {key}: {_quoted(value)}" for key, value in keys.items())]
    if "weights" not in keys:
        lines.append(f"    # weights: {_quoted(f'checkpoints/{name}')}   # Hashed, to record what ran.")
    return "\n".join([*lines, ""])


def _conditions(typed: str) -> str:
    if typed.lower() == "none":
        return (
            "# conditions:                # Every task runs under each.\n"
            "#   - {lighting: bright}\n"
            "#   - {lighting: dim}\n"
        )
    lines = ["conditions:                  # Every task runs under each.\n"]
    for each in listed(typed):
        axis, equals, value = map(str.strip, each.partition("="))
        if equals and (not axis or not value or "=" in value):
            raise InputError("write each as a name, or as one axis and its value, such as lighting=dim.")
        lines.append(f"  - {_quoted({axis: value} if equals else each)}\n")
    return "".join(lines)


def protocol_text(answers: Answers) -> str:
    policies, tasks = listed(answers.policies), listed(answers.tasks)
    entries = "".join(_policy(answers, name, number) for number, name in enumerate(policies, 1))
    described = "".join(
        f"  - name: {_quoted(each)}\n"
        '    instruction: ""          # What the operator and the grader are told.\n'
        "    time_limit: 120          # Seconds.\n"
        "    # min_seconds: 5         # The cell's success signal is not trusted before this.\n"
        "    # start_states: [left, centre, right]        # A list, or\n"
        "    # start_states: layouts.csv                  # a sheet with a row for each, or\n"
        "    # start_states: {x_mm: [-40, 40], yaw_deg: [-30, 30]}   # ranges to cover evenly.\n"
        for each in tasks
    )
    return f"""\
{_schema_line("protocol")}# The plan of one evaluation. It is frozen when the session begins.
# Paths are relative to this file's folder, and the policies' commands run there.
format: 1
name: {_quoted(answers.name)}
policies:                    # {"The first is the baseline." if answers.has_baseline else "All of them race."}
{entries}tasks:
{described}{_conditions(answers.conditions)}\
trials_per_task_per_condition: {answers.trials}   # Per policy: the most that will be run.
stopping_rule: sequential    # Stops as soon as the evidence allows. Or: fixed.
alpha: 0.05                  # The chance of naming a false winner.
{_question(answers)}\
# masked shows results by rank, sealed none, and open is not blind.
display: {"sealed" if answers.goal == "accept" else "masked"}
warm_up: 1                   # Each policy runs once, uncounted, to find a broken set-up.
scoring:
  rubric: rubric.md
  grader: {answers.grader:<19}# The operator, or an independent grader who scores the clips afterwards.
"""
