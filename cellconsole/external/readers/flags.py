"""The choices by which a user says how result files are to be read."""

from collections.abc import Sequence
from dataclasses import dataclass

from cellconsole.util.errors import InputError

_CHOICES = {
    "blank": ("success", "failure", "skip"),
    "repeats": ("pool", "first", "last"),
    "scenarios": ("shared", "all"),
    "spellings": ("merge", "keep"),
}


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The flags of the same names. What is left empty is found by its usual names, or is asked."""

    policy: str | None = None
    outcome: Sequence[str] = ()  # Several make one column per policy; or, with `policy`, per task.
    pair: Sequence[str] = ()
    task: str | None = None
    condition: Sequence[str] = ()
    success: Sequence[str] = ()
    ignore: Sequence[str] = ()
    where: Sequence[str] = ()  # Each is COLUMN=VALUE.
    sheet: Sequence[str] = ()
    encoding: str | None = None
    trials_per_rate: int | None = None  # The --trials of `analyze`. That of `screen` means another thing.
    blank: str | None = None
    keep_sums: bool = False
    drop_sums: bool = False
    repeats: str | None = None
    scenarios: str | None = None
    spellings: str | None = None
    path_part: int | None = None

    @property
    def wanted(self) -> list[tuple[str, str]]:
        """The column and the value of each --where."""
        return [(column, value) for column, _, value in (choice.partition("=") for choice in self.where)]

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (given := getattr(self, name)) not in (None, *choices):
                raise InputError(f"Cannot use --{name} {str(given)[:40]}. Give {' or '.join(choices)}.")
        for choice in self.where:
            if "=" not in choice:
                raise InputError(f"Cannot use --where {choice[:40]}. Give COLUMN=VALUE.")
        if self.keep_sums and self.drop_sums:
            raise InputError("--keep-sums cannot go with --drop-sums. Choose one.")
        if (trials := self.trials_per_rate) is not None and not (
            isinstance(trials, int) and 0 < trials < 1e15
        ):
            raise InputError(f"Cannot use --trials {trials}. Give the number of trials behind each rate.")
