"""The stop rule: an exact sequential McNemar test."""

from collections.abc import Iterable
from copy import copy
from enum import StrEnum
from typing import Any

from cellconsole.stats._boundary import REMEMBERED, Futility, NullWalk
from cellconsole.stats._checks import share, whole


class Decision(StrEnum):
    """What the stop rule says. `NO_DIFFERENCE_SHOWN` does not mean that the policies are equal."""

    CONTINUE = "continue"
    FIRST_BETTER = "first_better"
    SECOND_BETTER = "second_better"
    NO_DIFFERENCE_SHOWN = "no_difference_shown"


class SequentialMcNemar:
    """Compare two policies pair by pair, and stop as soon as the evidence allows.

    If the policy makes no difference and the order inside each pair is random, a winner is named with
    chance at most `alpha`, both directions together. That holds for every pattern of ties and looks,
    which need not be known in advance, but must not be steered by who is ahead.

    `futility` also stops, without a winner, once the chance of finding one by `max_pairs` is under 2%.

    >>> test = SequentialMcNemar(max_pairs=20)
    >>> [test.update(False, True).value for _ in range(7)][-2:]
    ['continue', 'second_better']
    """

    def __init__(self, max_pairs: int, alpha: float = 0.05, futility: bool = True) -> None:
        self._max_pairs = whole("max_pairs", max_pairs, least=1)
        self._walk = NullWalk(self._max_pairs, share("alpha", alpha))
        self._futility = Futility(self._max_pairs, alpha) if futility else None
        self._pairs = 0
        self._lead = 0
        self._in_rounds = False
        self._latest: tuple[int, ...] = ()  # winners, as 1 or -1, latest first
        self._boundary: int | None = None
        self._decision = Decision.CONTINUE

    @property
    def pairs(self) -> int:
        """The pairs taken in, up to the stop."""
        return self._pairs

    @property
    def lead(self) -> int:
        """The pairs won by the second policy, less those won by the first."""
        return self._lead

    @property
    def decision(self) -> Decision:
        """The latest decision."""
        return self._decision

    @property
    def stopped_at(self) -> int | None:
        """The number of pairs at which a winner was named, if one was."""
        return self._pairs if self._decision in (Decision.FIRST_BETTER, Decision.SECOND_BETTER) else None

    @property
    def futile(self) -> bool:
        """Whether the test gave up before `max_pairs`."""
        return self._decision is Decision.NO_DIFFERENCE_SHOWN and self._pairs < self._max_pairs

    @property
    def boundary(self) -> int | None:
        """The smallest absolute lead that would have stopped at the latest look. None if none could."""
        return self._boundary

    def update(self, a: Any, b: Any, *, look: bool = True) -> Decision:
        """Take in the scores of the first and second policy in one pair. Only which is higher counts.

        Pass `look=False` inside a round of several scenarios, and the test cannot stop there. Pair
        `max_pairs` is always a look. After a stop, further pairs change nothing.
        """
        winner = _winner(a, b)
        if self._decision is Decision.CONTINUE:
            self._advance(winner, look)
        return self._decision

    def wins_needed(self, next_looks: Iterable[int] | None = None) -> int | None:
        """The fewest further pairs, all won by the leader, after which a winner would be named.

        `next_looks` are the pair counts of the looks to come, by default every one; those already past
        are ignored. It is 0 once there is a winner, and None if no such run of wins would name one.
        """
        if self._decision is not Decision.CONTINUE:
            return None if self.stopped_at is None else 0
        last = self._max_pairs
        looks: Iterable[int] = range(self._pairs + 1, last + 1)
        if next_looks is not None:
            given = {whole("each look", look) for look in next_looks}
            looks = [*sorted(look for look in given if self._pairs < look < last), last]
        ahead = copy(self)
        ahead._walk = copy(self._walk)
        # With the policies level, the latest winner has the better claim at the last look.
        leader = 1 if (self._lead or sum(self._latest[:1])) >= 0 else -1
        for look in looks:
            gap = look - ahead._pairs
            # Saves walking through a round of thousands of pairs.
            if ahead._walk.surely_stops(look, ahead._walk.discordant + gap, abs(ahead._lead) + gap):
                return look - self._pairs
            while ahead._pairs < look:
                ahead._advance(leader, ahead._pairs + 1 == look)
            if ahead._decision is not Decision.CONTINUE:
                break
        return None if ahead.stopped_at is None else ahead.stopped_at - self._pairs

    def _advance(self, winner: int, look: bool) -> None:
        self._pairs += 1
        if winner:
            self._lead += winner
            self._latest = (winner, *self._latest[: REMEMBERED - 1])
            self._walk.step()
        last = self._pairs == self._max_pairs
        if not (look or last):
            self._in_rounds = True
            return
        self._boundary = self._walk.look(self._pairs)
        # In rounds, the latest pairs belong to one scenario, which must not decide for all.
        if last and not self._in_rounds and self._wins_split():
            self._boundary = abs(self._lead)
        if self._boundary is not None and abs(self._lead) >= self._boundary:
            self._decision = Decision.SECOND_BETTER if self._lead > 0 else Decision.FIRST_BETTER
        elif last or (
            self._futility and self._futility.hopeless(self._pairs, self._walk.discordant, self._lead)
        ):
            self._decision = Decision.NO_DIFFERENCE_SHOWN

    def _wins_split(self) -> bool:
        if abs(self._lead) != len(self._walk.mass) - 1 or not (split := self._walk.split()):
            return False
        return tuple(winner * self._lead > 0 for winner in self._latest) > split.cutoff


def _winner(a: Any, b: Any) -> int:
    try:
        if b > a:
            return 1
        if a > b:
            return -1
        if a == b:
            return 0
    except TypeError:
        pass
    # A missing score (None, NaN) must not pass for a tie.
    raise ValueError(f"the scores {a!r} and {b!r} cannot be compared")
