"""Everything that is derived from the session's secret: the policies' order, tickets and seals.

Each is an HMAC-SHA-256 of its own label, keyed by the secret, so knowing one reveals nothing of another.

After a recovery, new labels also include that recovery's random salt. Otherwise the draws of the lost events
would repeat: their tickets are already on clips, and the operator may have worked out their orders.
"""

import hashlib
import hmac
import re
from collections.abc import Container, Iterable, Sequence
from itertools import count

from cellconsole.session.records import Recovery
from cellconsole.spec.protocol import CANDIDATE, INCUMBENT

# No 0, O, 1, I or L, which are misread, and no E, which makes a spreadsheet see a number.
_ALPHABET = "23456789ABCDFGHJKMNPQRSTUVWXYZ"
TICKET = re.compile(f"[{_ALPHABET}]{{3}}-[{_ALPHABET}]{{2}}")


class Allocation:
    """Draws which policy runs when. The same secret always gives the same draws."""

    def __init__(
        self, secret: bytes, policies: int, canary: float | None = None, recoveries: Sequence[Recovery] = ()
    ) -> None:
        """`canary` is the candidate's share of the jobs, in a session that is one."""
        self._recoveries = recoveries
        self._secret = secret
        self._policies = policies
        self._canary = canary

    @property
    def commitment(self) -> str:
        """The secret's hash, which the first event logs to prove that the secret was never changed."""
        return hashlib.sha256(self._secret).hexdigest()

    def draw(self, *label: str | int) -> bytes:
        return hmac.digest(self._secret, "/".join(map(str, label)).encode(), "sha256")

    def chance(self, *label: str | int) -> float:
        """A number from 0 up to 1, uniformly distributed, that the secret and the label determine."""
        return int.from_bytes(self.draw(*label)[:6]) / 2**48

    def order(self, block: int, run: int, absent: Iterable[str] = ()) -> list[int]:
        """The policies of a block, as indices into the protocol's list, in the order that they run."""
        if self._canary:
            chosen = self.chance("canary", block, *self._salt(block, 0)) < self._canary
            return [CANDIDATE if chosen and CANDIDATE in self.present(absent) else INCUMBENT]
        salt = self._salt(block, run)
        return sorted(self.present(absent), key=lambda policy: self.draw("order", block, run, policy, *salt))

    def practice(self, attempt: int, absent: Iterable[str] = ()) -> int:
        if self._canary:
            return INCUMBENT
        return min(self.present(absent), key=lambda policy: self.draw("practice", attempt, policy))

    def warm_up(self, round_: int, position: int, absent: Iterable[str] = ()) -> int:
        """The policy of one warm-up. Each policy runs once per lap, and each lap has a new order."""
        present = self.present(absent)
        lap, place = divmod(position, len(present))
        return sorted(present, key=lambda policy: self.draw("warm-up", round_, lap, policy))[place]

    def present(self, absent: Iterable[str]) -> list[int]:
        tokens = set(absent)
        return [each for each in range(self._policies) if not tokens or self.token(each) not in tokens]

    def token(self, policy: int) -> str:
        """A code for a policy that only the secret can decode. The log uses it to say who is absent."""
        return self.draw("policy", policy).hex()[:16]

    def ticket(self, attempt: int, taken: Container[str]) -> str:
        earlier = [each.event for each in self._recoveries if each.attempts < attempt]
        lost = {ticket for event in earlier for ticket in event.tickets}
        salt = [event.salt for event in earlier[-1:]]
        tickets = (self._ticket(attempt, retry, *salt) for retry in count())
        return next(ticket for ticket in tickets if ticket not in taken and ticket not in lost)

    def seal(self, ticket: str, policy: int) -> str:
        """A code that ties a ticket to its policy. With the secret, `verify` checks it against the order."""
        return self.draw("seal", ticket, policy).hex()[:16]

    def _salt(self, block: int, run: int) -> list[str]:
        """The salt of the last recovery before this run was opened, as a list of one or none."""
        return [each.event.salt for each in self._recoveries if each.runs.get(block, -1) < run][-1:]

    def _ticket(self, *label: str | int) -> str:
        letters = "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in self.draw("ticket", *label)[:5])
        return f"{letters[:3]}-{letters[3:]}"
