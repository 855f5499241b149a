"""What differs between two versions of a protocol, and whether a study that has begun can bear it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from cellconsole.session.versions import Version
from cellconsole.spec.plan import Plan
from cellconsole.spec.protocol import Policy, Protocol, Task
from cellconsole.spec.redacted import shared_policy
from cellconsole.util.text import spoken

ChangeKind = Literal["wording", "reach", "deferral", "drop", "withdrawal", "budget", "refused"]

EFFECTS: dict[ChangeKind, str] = {
    "wording": "No figure changes.",
    "reach": "No figure changes. It must be the same checkpoint.",
    "deferral": "Only the schedule changes. The rules look at complete rounds, so their looks wait.",
    "drop": "The rules are replayed without its pairs. The verdict shows both, and a larger chance of error.",
    "withdrawal": (
        "Its open questions end undecided. Their share of alpha is not handed on. A masked display is sealed."
    ),
    "budget": (
        "The planned verdict stands. Later pairs give a second one; together they err at most twice alpha."
    ),
    "refused": "That needs a new study.",
}
_WORDING = {"name", "planning", "artifacts", "customer", "site", "cell_serial", "contract_clause", "warm_up"}
_TASK_WORDING = {"instruction", "photo", "photos"}
_REACH = {"slot", "command", "env", "folder", "url", "api_key", "weights"}


@dataclass(frozen=True)
class Change:
    kind: ChangeKind
    text: str
    masked: str | None = None  # In its place, where the text names a policy.
    why: str = ""  # It is refused, where that is not plain.


def changed_prompts(before: Version, edited: Plan, cell_files: Iterable[bytes]) -> list[str]:
    """An instruction is mere wording only while no policy is given it."""
    was = {task.name: task.instruction for task in before.written.protocol.tasks}
    commands = (word for policy in edited.protocol.policies for word in shared_policy(policy).command or ())
    given = any(b"{instruction}" in text for text in (*cell_files, *map(str.encode, commands)))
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
            yield Change("wording" if key in _WORDING else "refused", f"`{key}` differs.")


def _budget(old: Protocol, new: Protocol) -> Change:
    was, now = old.trials_per_task_per_condition, new.trials_per_task_per_condition
    text = f"The budget goes from {was:,} to {now:,} trials per task and condition."
    if now < was:
        return Change("refused", text, why=" It can only grow; `cellconsole close` ends a study early.")
    if new.pass_rule or new.screen or new.canary:
        return Change("refused", text, why=" The count is part of a pass rule, a screen and a canary.")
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
            yield from (_entry(now[name], key) for key in _differing(each, now[name]))


def _entry(entry: Policy | Task, key: str) -> Change:
    if isinstance(entry, Policy):
        text = f"The {key} of {entry.name} differs."
        return Change("reach" if key in _REACH else "refused", text, f"The {key} of a policy differs.")
    if key == "deferred":
        return Change(
            "deferral", f"The task {entry.name} is {'deferred' if entry.deferred else 'taken up again'}."
        )
    return Change(
        "wording" if key in _TASK_WORDING else "refused", f"The {spoken(key)} of {entry.name} differs."
    )
