"""What differs between two versions of a protocol, and which differences an amendment may make."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from cellconsole.session.versions import Version
from cellconsole.spec.model import Model
from cellconsole.spec.plan import Plan
from cellconsole.spec.protocol import Policy, Protocol
from cellconsole.spec.redacted import shared_policy
from cellconsole.spec.task import Task
from cellconsole.util.text import spoken

ChangeKind = Literal["wording", "reach", "deferral", "drop", "withdrawal", "budget", "refused"]

EFFECTS: dict[ChangeKind, str] = {
    "wording": "No figure changes.",
    "reach": (
        "No figure changes. Once trials have run, "
        "the gate needs someone to accept that it is the same policy."
    ),
    "deferral": (
        "Only the schedule changes. The rules need whole rounds, "
        "so they cannot decide while a task is deferred."
    ),
    "drop": (
        "Its pairs stop counting. The verdict is given with and without them, "
        "and states a larger chance of error. "
        "If it had trials, the gate blocks until someone accepts that."
    ),
    "withdrawal": (
        "Its open questions end undecided. The other questions do not get their share of "
        "alpha. A masked display becomes sealed."
    ),
    "budget": (
        "The planned verdict stands. The added pairs give a second verdict, "
        "so the chance of error is at most twice alpha."
    ),
    "refused": "That needs a new study.",
}
_WORDING = {"name", "planning", "artifacts", "customer", "site", "cell_serial", "contract_clause", "warm_up"}
_TASK_WORDING = {"instruction", "photo", "photos", "props"}
_REACH = {"slot", "command", "env", "folder", "url", "api_key", "weights"}


@dataclass(frozen=True)
class Change:
    """One difference between two versions of a protocol."""

    kind: ChangeKind
    text: str
    masked: str | None = None  # The text to show while blind, if `text` names a policy.
    why: str = ""  # Why it is refused, if that is not obvious.
    # The policy whose slot, command or address changed, so that it may be a different policy.
    rerouted: str | None = None


def changed_prompts(before: Version, edited: Plan, *, cell_sends_it: bool) -> list[str]:
    """A refusal for each changed instruction, if the policies are given it as their prompt."""
    was = {task.name: task.instruction for task in before.written.protocol.tasks}
    commands = (word for policy in edited.protocol.policies for word in shared_policy(policy).command or ())
    given = cell_sends_it or any("{instruction}" in word for word in commands)
    differing = (task.name for task in edited.protocol.tasks if task.instruction != was.get(task.name))
    return [
        f"The instruction of {name} differs, and it is the policies' prompt." for name in differing if given
    ]


def changes(before: Version, edited: Plan) -> list[Change]:
    old, new = before.written.protocol, edited.protocol
    found = [
        *_settings(old, new),
        *_listed("policy", tuple(map(shared_policy, old.policies)), tuple(map(shared_policy, new.policies))),
        *_listed("task", old.tasks, new.tasks),
    ]
    if any(before.plan.rubric_of(task.name) != edited.rubric_of(task.name) for task in new.tasks):
        found.append(Change("refused", "The rubric differs."))
    return found


def _differing(old: Protocol | Policy | Task, new: Protocol | Policy | Task) -> list[str]:
    return [key for key, value in old if value != getattr(new, key)]


def _settings(old: Protocol, new: Protocol) -> Iterator[Change]:
    for key in _differing(old, new):
        if key == "trials_per_task_per_condition":
            yield _budget(old, new)
        elif key not in ("policies", "tasks"):
            yield Change("wording" if key in _WORDING else "refused", _difference(f"`{key}`", old, new, key))


def _budget(old: Protocol, new: Protocol) -> Change:
    was, now = old.trials_per_task_per_condition, new.trials_per_task_per_condition
    text = f"The budget goes from {was:,} to {now:,} trials per task and condition."
    if now < was:
        return Change("refused", text, why=" It can only grow; `cellconsole close` ends a study early.")
    if new.pass_rule or new.screen or new.canary:
        return Change(
            "refused", text, why=" A pass rule, a screen or a canary depends on the number of trials."
        )
    return Change("budget", text)


def _listed(what: str, old: tuple[Policy | Task, ...], new: tuple[Policy | Task, ...]) -> Iterator[Change]:
    was, now = ({each.name: each for each in listed} for listed in (old, new))
    for name in (name for name in now if name not in was):
        yield Change("refused", f"The {what} {name} is new, renamed, or was left out before.")
    if [name for name in was if name in now] != [name for name in now if name in was]:
        yield Change("refused", f"The order of the {what} list differs.")
    for name, each in was.items():
        if name not in now and isinstance(each, Policy):
            yield Change("withdrawal", f"The policy {name} is withdrawn.", "A policy is withdrawn.")
        elif name not in now:
            yield Change("drop", f"The task {name} is dropped.")
        else:
            yield from (_entry(each, now[name], key) for key in _differing(each, now[name]))


def _entry(old: Policy | Task, entry: Policy | Task, key: str) -> Change:
    if isinstance(entry, Policy):
        text = f"The {key} of {entry.name} differs."
        # Weights that move are hashed again, and a key opens the same server.
        rerouted = entry.name if key in _REACH - {"weights", "api_key"} else None
        kind: ChangeKind = "reach" if key in _REACH else "refused"
        return Change(kind, text, f"The {key} of a policy differs.", rerouted=rerouted)
    if key == "deferred":
        return Change(
            "deferral", f"The task {entry.name} is {'deferred' if entry.deferred else 'taken up again'}."
        )
    return Change(
        "wording" if key in _TASK_WORDING else "refused",
        _difference(f"The {spoken(key)} of {entry.name}", old, entry, key),
    )


def _difference(subject: str, old: Model, new: Model, key: str) -> str:
    """Says that a key differs, with its old and new values where those are short enough to read."""
    was, now = (model.model_dump(mode="json", include={key}, warnings=False)[key] for model in (old, new))
    if isinstance(was, dict) and isinstance(now, dict):
        differing = [part for part in was | now if was.get(part) != now.get(part)]
        values = "; ".join(
            f"{part} from {_value(was.get(part))} to {_value(now.get(part))}" for part in differing
        )
    else:
        values = f"from {_value(was)} to {_value(now)}"
    return f"{subject} differs: {values}." if 0 < len(values) <= 200 else f"{subject} differs."


def _value(value: object) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return "none" if value is None else json.dumps(value, ensure_ascii=False)
