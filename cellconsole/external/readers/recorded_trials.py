"""The trials that were read from result files, as arrays."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellconsole.external.readers.labels import Codes, Flags, Labels, Scores, crossed, in_order
from cellconsole.external.readers.reading import SHAPES, ReadingAccount
from cellconsole.util.text import count, some


class RecordedTrial(NamedTuple):
    policy: str
    score: float
    task: str
    condition: str
    pair: str


@dataclass(frozen=True, kw_only=True)
class Trials:
    """In the order of the files. A label that a file does not give is ""."""

    policy: Labels
    score: Scores  # 1 is a success, and a fraction partial credit. NaN where only a preference is known.
    repeats: Scores  # The number of like trials that an entry stands for. Only counts have more than one.
    task: Labels
    condition: Labels
    pair: Labels  # The pair columns' text, or the row that held several outcomes. Not checked for repeats.
    preferred: Scores | None  # 1 for the preferred trial of a pair, 0 for the other, a half for a tie.
    file: Codes  # Its place in `readings`.
    row: Codes
    readings: list[ReadingAccount]  # Each has `lines()`, which say how its file was read.
    passed_over: Sequence[str] = ()  # The files below a folder that were left out, each with the reason.

    def __len__(self) -> int:
        return len(self.score)

    def __iter__(self) -> Iterator[RecordedTrial]:
        for at, score in enumerate(self.score.tolist()):
            yield RecordedTrial(self.policy[at], score, self.task[at], self.condition[at], self.pair[at])

    def tally(self, groups: NDArray[np.integer], size: int) -> tuple[Scores, Scores]:
        """The successes and the failures in each group."""
        won, lost = (
            np.bincount(groups[which], self.repeats[which], size).astype(np.float64)
            for which in (self.score == 1, self.score < 1)
        )
        return won, lost

    @property
    def one_policy_in_each_file(self) -> bool:
        """Only then may a pair span files."""
        return len(in_order(crossed(self.file, self.policy.codes))[1]) == len(in_order(self.file)[1])

    @cached_property
    def pairs(self) -> int:
        """The pairs and larger blocks: trials of several policies that began alike."""
        if len(self.readings) == 1 and self.readings[0].shape in ("wide", "duels"):
            return int((np.bincount(self.pair.codes) > 1).sum())  # By row, which needs far less memory.
        paired = ~self.pair.blank()
        if not paired.any():
            return 0
        scopes = [
            self.task.codes,
            self.condition.codes,
            *([] if self.one_policy_in_each_file else [self.file]),
        ]
        blocks = crossed(self.pair.codes, *scopes)[paired]
        seats = in_order(crossed(blocks, self.policy.codes[paired]))[1]
        return int((np.bincount(blocks[seats]) > 1).sum())

    def counted(self) -> str:
        """What each policy has, in a sentence."""
        names, pairs = self.policy.names, self.pairs
        won, lost = self.tally(self.policy.codes, len(names))
        ran = np.bincount(self.policy.codes, self.repeats)
        policies = [
            f"{name} {won[at]:,.0f} of {won[at] + lost[at]:,.0f}" if won[at] + lost[at] else name
            for at, name in enumerate(names[:20])
        ]
        blocks = count(pairs, "pair" if len(names) == 2 or self.readings[0].shape == "duels" else "block")
        return (
            f"{count(len(names), 'policy', 'policies')} ({some(policies, len(names))}), "
            f"{count(int(ran.sum()), 'trial')}, {blocks if pairs else 'no pairs'}."
        )

    @property
    def how_read(self) -> list[str]:
        """What is said before the verdict: what was counted, and what was left out."""
        reasons = Counter[str]()
        for reading in self.readings:
            for rows in reading.left_out:
                reasons[rows.why] += rows.count
        left = [f"{count(number, 'row')} ({why})" for why, number in reasons.items()]
        left += self.passed_over
        left += [f"part of {reading.file} (past a limit)" for reading in self.readings if reading.unread]
        shapes = " and ".join(dict.fromkeys(SHAPES[reading.shape] for reading in self.readings))
        return [
            f"Read as {shapes}: {self.counted()}",
            f"Left out: {some(left)}." if left else "No row was left out.",
        ]

    def take(self, wanted: Flags) -> "Trials":
        return replace(
            self,
            policy=self.policy.take(wanted),
            score=self.score[wanted],
            repeats=self.repeats[wanted],
            task=self.task.take(wanted),
            condition=self.condition.take(wanted),
            pair=self.pair.take(wanted),
            preferred=None if self.preferred is None else self.preferred[wanted],
            file=self.file[wanted],
            row=self.row[wanted],
        )
