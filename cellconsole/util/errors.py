"""Errors that are meant for people. Each message says what happened and what to do."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


class ConsoleError(Exception):
    """The command line prints the message, with no traceback, and exits with `exit_status`."""

    exit_status = 1


class InputError(ConsoleError):
    """A file, flag or folder that the user gave cannot be used."""

    exit_status = 2


class CheckError(ConsoleError):
    """Something that was checked does not hold: a device, a hash, a lock."""


class StillBlindError(InputError):
    """Results by name were asked of a session that has not been unblinded."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the import of a library that only an extra brings."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs the extra cellconsole[{extra}], since {error.name} is not installed. "
            f"In cellconsole's folder, run: pip install '.[{extra}]'"
        ) from error


@dataclass(frozen=True)
class Problem:
    """What is wrong with a device, in fixed words that an operator may read."""

    device: str
    message: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.device}: {self.message} {self.remedy}"
