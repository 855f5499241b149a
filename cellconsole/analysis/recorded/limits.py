"""How many policies can be analysed together."""

from collections.abc import Sequence
from math import comb

from cellconsole.records.grid import TooLarge
from cellconsole.records.survey import Admit

MAX_POLICIES = 200
MAX_COMPARISONS = 200


def admission(only: Sequence[str], *, all_pairs: bool) -> Admit:
    """A check that can be made while the files are still being read."""

    def admit(policies: int, ranked: bool) -> None:
        policies = len({name.casefold() for name in only}) or policies
        if policies > MAX_POLICIES:
            raise TooLarge(
                f"There are more policies than the limit of {MAX_POLICIES}. "
                "Check --policy, or choose some with --only NAME."
            )
        if all_pairs and not ranked and comb(policies, 2) > MAX_COMPARISONS:
            raise TooLarge(
                f"{policies} or more policies are past the limit of {MAX_COMPARISONS} comparisons. "
                "Compare each policy with one, using --baseline NAME, or choose some with --only NAME."
            )

    return admit
