"""How people write an outcome, a count or a total in a cell."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from cellconsole.util.tables.cells import key, number


def _words(text: str) -> list[str]:
    return text.split()


_YES = {*_words("true t yes y success successful succeeded succeed s pass passed ok wahr vrai ✓ ✔ ✅")}
_NO = {
    *_words("false f no n failure fail failed unsuccessful nok ng timeout timed_out time_out falsch faux"),
    *_words("✗ ✘ ❌"),
}
_INVALID = {*_words("invalid void voided excluded discarded skipped not_run pending practice warmup warm_up")}
_MISSING = {"", "-", "–", "—", *_words("n_a na nan null")}
_SIMULATION = {*_words("sim simulation simulated simulator mujoco isaac isaac_sim gazebo")}
_TIE = {*_words("tie tied draw equal same both neither tie_bothbad")}
_TOTALS = re.compile(
    r"((grand|sub|subtotals?|totals?|overall|sum|mean|average|avg|success_rate|all)_)+"
    r"((of|success|successes|passed|rate|tasks|conditions|policies|trials|\d+)_)*"
)

_OUT_OF = re.compile(r"(\d{1,14}) ?(?:/|of|out of) ?(\d{1,14})")
_PERCENTAGE = re.compile(r"[\d.,]+ ?%")

# In place of a score from 0 to 1.
UNKNOWN, BLANK, VOID = -1.0, -2.0, -3.0


@lru_cache(maxsize=4096)
def _word(cell: str) -> str:
    return key(cell.casefold()) or cell.replace("\ufe0f", "")


def score(cell: str, success: Collection[str] = ()) -> float:
    """Given the values that mean success, every other one is a failure."""
    if not success and cell[:2] == "0." and cell[2:].isdecimal():  # A million of these may all differ.
        return float(cell)
    value = number(cell)
    if success and any(
        cell.casefold() == mark.casefold() or (value is not None and value == number(mark))
        for mark in success
    ):
        return 1.0
    if value is not None:
        return 0.0 if success else value if 0 <= value <= 1 else UNKNOWN
    word = _word(cell)
    if word in _MISSING:
        return BLANK
    if word in _INVALID:
        return VOID
    return 0.0 if success or word in _NO else 1.0 if word in _YES else UNKNOWN


def doubtful_letter(successes: Collection[str]) -> str | None:
    """Beside another word for success, T may be a timeout and S a slip."""
    if len({_word(cell)[:1] for cell in successes}) < 2:
        return None
    return next((cell for letter in "ts" for cell in successes if _word(cell) == letter), None)


def is_plain(cell: str) -> bool:
    return number(cell) is not None or _word(cell) in ("true", "false")


def is_tie(cell: str) -> bool:
    return _word(cell) in _TIE or cell == "="


def is_totals(cell: str) -> bool:
    """Such as "Grand total" or "Mean of 4 tasks", and not "total darkness"."""
    return cell[:1].isalpha() and bool(_TOTALS.fullmatch(f"{_word(cell[:80].partition('(')[0])}_"))


def is_simulation(cell: str) -> bool:
    return _word(cell) in _SIMULATION


def is_absent(cell: str) -> bool:
    return score(cell) in (BLANK, VOID)


@dataclass(frozen=True)
class Tally:
    successes: int
    trials: int
    partial: tuple[float, ...] = ()  # The scores between 0 and 1 among those trials.


def tally(cell: str) -> Tally | None:
    """The trials in a cell such as `14/30`, `14 of 30 (47%)`, `[1, 0, 1]` or `[0.25, 1]`."""
    if cell.startswith("[") and cell.endswith("]"):
        scores = [score(entry.strip("'\"")) for entry in re.split(r"[\s,;]+", cell[1:-1].strip())]
        counted = [value for value in scores if value not in (BLANK, VOID)]
        partial = tuple(value for value in counted if 0 < value < 1)
        return None if UNKNOWN in counted else Tally(counted.count(1), len(counted), partial)
    found = _OUT_OF.fullmatch(_PERCENTAGE.sub("", cell[:80]).strip("()[]=* "))
    return Tally(int(found[1]), int(found[2])) if found else None
