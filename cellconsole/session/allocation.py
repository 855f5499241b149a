"""Everything that is derived from the session's secret: orders, tickets and seals.

Each is an HMAC-SHA-256 of the secret over its own label, so knowing any of them tells nothing of another.
"""

import hashlib
import hmac
from collections.abc import Container, Iterable
from itertools import count

from cellconsole.spec.protocol import CANDIDATE, INCUMBENT

# No 0, O, 1, I or L, which are misread, and no E, which makes a spreadsheet see a number.
_ALPHABET = "23456789ABCDFGHJKMNPQRSTUVWXYZ"


class Allocation:
    def __init__(self, secret: bytes, policies: int, canary: float | None = None) -> None:
        """`canary` is the candidate's share of the jobs, in a session that is one."""
        self._secret = secret
        self._policies = policies
        self._canary = canary

    @property
    def commitment(self) -> str:
        return hashlib.sha256(self._secret).hexdigest()

    def draw(self, *label: str | int) -> bytes:
        return hmac.digest(self._secret, "/".join(map(str, label)).encode(), "sha256")

    def chance(self, *label: str | int) -> float:
        """Uniform on [0, 1)."""
        return int.from_bytes(self.draw(*label)[:6]) / 2**48

    def order(self, block: int, run: int, absent: Iterable[str] = ()) -> list[int]:
        """The policies of a block, as indices into the protocol's list, in the order that they run."""
        if self._canary:
            chosen = self.chance("canary", block) < self._canary and CANDIDATE in self.present(absent)
            return [CANDIDATE if chosen else INCUMBENT]
        return sorted(self.present(absent), key=lambda policy: self.draw("order", block, run, policy))

    def practice(self, attempt: int, absent: Iterable[str] = ()) -> int:
        if self._canary:
            return INCUMBENT
        return min(self.present(absent), key=lambda policy: self.draw("practice", attempt, policy))

    def present(self, absent: Iterable[str]) -> list[int]:
        tokens = set(absent)
        return [each for each in range(self._policies) if not tokens or self.token(each) not in tokens]

    def token(self, policy: int) -> str:
        """Stands for a policy in the event that records its leaving."""
        return self.draw("policy", policy).hex()[:16]

    def ticket(self, attempt: int, taken: Container[str]) -> str:
        tickets = (self._ticket(attempt, retry) for retry in count())
        return next(ticket for ticket in tickets if ticket not in taken)

    def seal(self, ticket: str, policy: int) -> str:
        return self.draw("seal", ticket, policy).hex()[:16]

    def _ticket(self, attempt: int, retry: int) -> str:
        letters = "".join(
            _ALPHABET[byte % len(_ALPHABET)] for byte in self.draw("ticket", attempt, retry)[:5]
        )
        return f"{letters[:3]}-{letters[3:]}"
