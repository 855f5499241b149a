"""Finding, without running it, that a command's script is not there."""

import re
from collections.abc import Sequence
from pathlib import Path

_INTERPRETER = re.compile(r"(python|pypy)[0-9.]*|(ba|da|z)?sh|node|perl|ruby|julia")
_SCRIPT = re.compile(r"[^-{][^{\s]*\.(py|sh|bash|js|mjs|pl|rb|jl)")
_PLAIN_FLAG = re.compile(r"-[uIOBEsS]+")


def missing_scripts(command: Sequence[str]) -> list[str]:
    """A guess, since `ssh` or `docker` would find such a file elsewhere."""
    return [each for each in command[1:] if _SCRIPT.fullmatch(each) and not Path(each).exists()]


def cannot_start(command: Sequence[str]) -> bool:
    """No guess: the program is an interpreter, and the script that it is to run is missing."""
    script = next((each for each in command[1:] if not _PLAIN_FLAG.fullmatch(each)), None)
    return bool(_INTERPRETER.fullmatch(Path(command[0]).name)) and script in missing_scripts(command)
