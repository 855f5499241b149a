"""JSON that is keyed by policy or task, such as {"old": {"successes": 9, "trials": 20}, "new": {...}}."""

from typing import Any

from cellconsole.external.readers import spellings as words
from cellconsole.external.readers.flags import Columns
from cellconsole.external.readers.question import Reading
from cellconsole.util.tables.cells import fold, key
from cellconsole.util.tables.records import holds_records
from cellconsole.util.text import some

KEY = "key"  # The column that the keys become if the user asks for it, with --policy or --task.
_DEEPEST = 3


class KeyedResults:
    """Turns an object of like results into a list of records, if it is known what its keys are."""

    def __init__(self, flags: Columns) -> None:
        self._flags = flags
        self.readings: list[Reading] = []  # To offer, if the keys were not known and the file is in doubt.

    def __call__(self, value: Any, depth: int = _DEEPEST) -> Any:
        if not isinstance(value, dict) or not depth:
            return value
        if _are_alike(entries := list(value.values())) and _has_results(_records(entries[0])):
            return self._as_records(value)
        if any(holds_records(entry) and _has_results(entry) for entry in entries):
            return value  # Beside a list of results, an object only sums them up.
        return {name: self(entry, depth - 1) for name, entry in value.items()}

    def _as_records(self, keyed: dict[str, Any]) -> Any:
        flags = self._flags
        if not {*map(fold, keyed)}.isdisjoint(fold(flags.sheet or "").split(".")):
            return keyed  # --sheet chooses one of them.
        if KEY in (flags.policy, flags.task):
            column = KEY
        elif flags.policy in (None, "policy") and all(map(words.names_policy, keyed)):
            column = "policy"
        else:
            self.readings = self.readings or [
                Reading(f"Each of the keys {some(list(keyed))} is a {role}.", {role: KEY})
                for role in ("policy", "task")
                if getattr(flags, role) is None
            ]
            return keyed
        return [record | {column: name} for name, entry in keyed.items() for record in _records(entry)]


def _are_alike(entries: list[Any]) -> bool:
    """Lists of outcomes are columns if they are equally long. Records with a policy need no key for one."""
    if len(entries) < 2 or not all(isinstance(entry, dict | list) and entry for entry in entries):
        return False
    if all(isinstance(entry, list) and isinstance(entry[0], int | float) for entry in entries):
        return len({*map(len, entries)}) > 1
    firsts = [entry if isinstance(entry, dict) else entry[0] for entry in entries]
    shared = set.intersection(*({*first} if isinstance(first, dict) else set() for first in firsts))
    return bool(shared) and shared.isdisjoint(words.POLICY) and not all(map(str.isdigit, shared))


def _has_results(value: Any, depth: int = _DEEPEST) -> bool:
    """Whether it has a key that speaks of an outcome, or a list that begins with one."""
    if isinstance(value, list) and value:
        return value[0] in (0, 1) or _has_results(value[0], depth)
    if not isinstance(value, dict) or not depth:
        return False
    return any(key(name) in words.RESULTS or _has_results(inner, depth - 1) for name, inner in value.items())


def _records(entry: Any) -> list[dict[str, Any]]:
    """An entry that is itself keyed, as by task, has a record for each key."""
    if isinstance(entry, list):
        return entry if all(isinstance(record, dict) for record in entry) else [{"success": entry}]
    inner = list(entry.values())
    if all(isinstance(value, dict) for value in inner) and _are_alike(inner):
        return [value | {"entry": name} for name, value in entry.items()]
    return [entry]
