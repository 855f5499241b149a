"""Where the fold keeps its runs and attempts. A console packs the old ones, so that it does not grow."""

import pickle
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TypeVar

from cellconsole.session.records import Attempt, Run

PAGE = 64  # The fewest attempts that are packed together. As many of the newest never are.

_Key = TypeVar("_Key")
_Kept = TypeVar("_Kept")
_Contents = tuple[dict[int, Run], dict[str, Attempt]]


def _unpacked(page: bytes) -> _Contents:
    runs: list[Run] = pickle.loads(zlib.decompress(page))
    return {run.opened.block: run for run in runs}, {each.ticket: each for each in _attempts_of(runs)}


_read = lru_cache(maxsize=4)(_unpacked)


def _attempts_of(runs: list[Run]) -> Iterator[Attempt]:
    return (attempt for latest in runs for run in latest.with_earlier for attempt in run.attempts)


def _run_in(page: bytes, block: int) -> Run:
    return _read(page)[0][block]


def _attempt_in(page: bytes, ticket: str) -> Attempt:
    return _read(page)[1][ticket]


class Index(Mapping[_Key, _Kept]):
    """In the order of arrival. What is packed comes as a copy, which is for reading only."""

    def __init__(self, find: Callable[[bytes, _Key], _Kept]) -> None:
        self.slots: dict[_Key, _Kept | bytes] = {}
        self._find = find

    def __getitem__(self, key: _Key) -> _Kept:
        slot = self.slots[key]
        return self._find(slot, key) if isinstance(slot, bytes) else slot

    def __contains__(self, key: object) -> bool:
        return key in self.slots

    def __iter__(self) -> Iterator[_Key]:
        return iter(self.slots)

    def __len__(self) -> int:
        return len(self.slots)

    def newest_first(self) -> Iterator[_Kept]:
        return map(self.__getitem__, reversed(self.slots))

    def at_hand(self) -> Iterator[_Kept]:
        return (slot for slot in self.slots.values() if not isinstance(slot, bytes))


class Shelf:
    """Only `run` and `attempt` give what may be changed."""

    def __init__(self) -> None:
        self.runs = Index(_run_in)  # The latest run of each block.
        self.attempts = Index(_attempt_in)
        self.completed: list[int] = []  # Blocks, in the order of completion.
        self.pages_packed = 0
        self._loose: dict[int, Run] = {}  # Complete and not packed.

    def add_run(self, run: Run) -> None:
        self.runs.slots[run.opened.block] = run

    def add_attempt(self, attempt: Attempt) -> None:
        self.attempts.slots[attempt.ticket] = attempt

    def run(self, block: int) -> Run:
        return self._taken(self.runs, block)

    def attempt(self, ticket: str) -> Attempt:
        return self._taken(self.attempts, ticket)

    def complete(self, run: Run) -> None:
        self.completed.append(run.opened.block)
        self._loose[run.opened.block] = run

    def reopen(self, run: Run) -> None:
        self.completed.remove(run.opened.block)
        del self._loose[run.opened.block]

    def pack(self, busy: Attempt | None) -> bool:
        """Pack one page, if there is one to spare. `busy` is an attempt that others hold on to."""
        if not (runs := self._spare(busy)):
            return False
        page = zlib.compress(pickle.dumps(runs, pickle.HIGHEST_PROTOCOL))
        for run in runs:
            self.runs.slots[run.opened.block] = page
            del self._loose[run.opened.block]
        self.attempts.slots.update((each.ticket, page) for each in _attempts_of(runs))
        for run in (each for latest in runs for each in latest.with_earlier):
            run.attempts, run.latest = [], []  # Their cycles would wait long for the collector.
        self.pages_packed += 1
        return True

    def unpack_all(self) -> None:
        """For what goes through the whole session many times."""
        for block in self.completed:
            self.run(block)

    def _spare(self, busy: Attempt | None) -> list[Run]:
        newest = len(self.attempts) - PAGE
        held = busy.run.opened.block if busy and busy.run else None
        runs, attempts = [], 0
        for block, run in self._loose.items():
            if block != held and run.attempts[-1].number <= newest:
                runs.append(run)
                attempts += len(run.attempts)
                if attempts >= PAGE:
                    return runs
        return []

    def _taken(self, index: Index[_Key, _Kept], key: _Key) -> _Kept:
        if isinstance(page := index.slots[key], bytes):
            runs, attempts = _unpacked(page)
            self.runs.slots.update(runs)
            self.attempts.slots.update(attempts)
            self._loose.update(runs)
        return index[key]


class Completed(Sequence[Run]):
    """The complete runs, in the order of completion."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf

    def __getitem__(self, place: int) -> Run:  # type: ignore[override]  # It has no slices.
        return self._shelf.runs[self._shelf.completed[place]]

    def __iter__(self) -> Iterator[Run]:
        return map(self._shelf.runs.__getitem__, self._shelf.completed)

    def __len__(self) -> int:
        return len(self._shelf.completed)
