"""Running the site's own scoring program, within limits on its time and on what it prints."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Thread
from typing import IO

from cellconsole.util import system
from cellconsole.util.errors import CheckError, InputError

SECONDS_TO_START, SECONDS_PER_TRIAL = 300, 30
_BYTES_PER_ANSWER = 100
_MOST_LOGGED = 10_000_000
_LOOK_EVERY = 0.02


def answers(command: Sequence[str], questions: Sequence[str], log: Path, timeout: float | None) -> list[str]:
    """The words that the program prints when given one question on each line. Its errors go to `log`."""
    seconds = SECONDS_TO_START + SECONDS_PER_TRIAL * len(questions) if timeout is None else timeout
    if not seconds > 0:
        raise InputError(f"Cannot use --timeout {seconds:g}. Give a number of seconds above 0.")
    most, deadline = _BYTES_PER_ANSWER * len(questions), system.elapsed() + seconds
    with TemporaryFile() as output, log.open("w+b") as errors:
        try:
            process = system.start_with_pipes(command, errors, output)
        except (OSError, ValueError) as error:
            raise CheckError(f"The command failed: {error}") from error
        try:
            Thread(target=_ask, args=(process.stdin, questions), daemon=True).start()
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_LOOK_EVERY)
                if _size(output) > most:
                    raise CheckError(
                        f"The command printed over {most:,} bytes. It must print one number for each trial, "
                        "and anything else to its standard error."
                    )
                if _size(errors) > _MOST_LOGGED:
                    raise CheckError(f"The command wrote over {_MOST_LOGGED // 10**6} MB of errors to {log}.")
                if process.returncode is None and system.elapsed() > deadline:
                    raise CheckError(f"The command was ended after {seconds:g} s. --timeout gives it longer.")
        finally:
            system.kill_tree(process)
            errors.truncate(min(_size(errors), _MOST_LOGGED))
        if process.returncode:
            errors.seek(max(_size(errors) - 500, 0))
            last = errors.read().decode(errors="replace").strip().splitlines()[-1:]
            failed = f"The command failed with status {process.returncode}. Its errors are in {log}."
            raise CheckError("\n".join([failed, *last]))
        output.seek(0)
        return output.read(most).decode(errors="replace").split()


def _ask(pipe: IO[bytes], questions: Sequence[str]) -> None:
    with suppress(OSError), pipe:  # A program that stops reading is judged by what it printed.
        pipe.write("".join(f"{question}\n" for question in questions).encode())


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size
