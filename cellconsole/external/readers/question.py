"""What the reader raises when no single reading accounts for a file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cellconsole.util.errors import InputError
from cellconsole.util.plain_text import wrap
from cellconsole.util.system import shell_word


@dataclass(frozen=True)
class Reading:
    """One way to read the files."""

    meaning: str
    flags: dict[str, Any]  # The keywords that choose it, beside those that were given.
    counts: str = ""  # What it would count, or why it cannot be counted.
    fits: bool = True

    def added_to(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Its flags. As on the command line, one that may be repeated adds to the values that were given."""
        return {
            name: [*(given.get(name) or ()), *value] if isinstance(value, list) else value
            for name, value in self.flags.items()
        }

    def arguments(self) -> Iterator[str]:
        """Its flags, as they are typed."""
        for name, value in self.flags.items():
            flag = f"--{name.replace('_', '-')}"
            for word in value if isinstance(value, list) else [value]:
                if word is True:
                    yield flag
                else:
                    yield from [f"{flag}={word}"] if str(word).startswith("-") else [flag, str(word)]


class Question(InputError):
    """The cause of the doubt, and the readings to choose from."""

    def __init__(self, cause: str, readings: Iterable[Reading]) -> None:
        super().__init__(cause)
        self.cause, self.readings = cause, list(readings)

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def lines(self, command: Sequence[str] = (), width: int | None = None) -> Iterator[str]:
        """With the command that was typed, each reading has the whole command that chooses it.

        The sentences are wrapped to `width`. A command stays on one line, so that it can be pasted.
        """

        def sentence(text: str, first: str, rest: str) -> list[str]:
            return wrap(text, width, first, rest) if width else [first + text]

        yield from sentence(self.cause, "", "")
        for number, reading in enumerate(self.readings, 1):
            yield ""
            yield from sentence(reading.meaning, f"{number}. ", "   ")
            if reading.counts:
                yield from sentence(reading.counts, "   ", "   ")
            yield f"   {choosing(command, reading)}"


def with_flags(command: Sequence[str], reading: Reading) -> list[str]:
    """The command with a reading's flags, which go before any `--`."""
    end = command.index("--") if "--" in command else len(command)
    return [*command[:end], *reading.arguments(), *command[end:]]


def choosing(command: Sequence[str], reading: Reading) -> str:
    """The same, as a person would paste it."""
    return " ".join(map(shell_word, with_flags(command, reading)))
