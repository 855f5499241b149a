"""How a program is launched: its arguments, what is added to its environment, and the folder it runs in."""

import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from cellconsole.cell.templates import fill
from cellconsole.util.passwords import from_environment

_INTERPRETER = re.compile(r"(python|pypy)[0-9.]*|(ba|da|z)?sh|node|perl|ruby|julia")
_SCRIPT = re.compile(r"[^-{][^{\s]*\.(py|sh|bash|js|mjs|pl|rb|jl)")
_PLAIN_FLAG = re.compile(r"-[uIOBEsS]+")


@dataclass(frozen=True)
class Launch:
    """Two that are equal run the same thing."""

    arguments: tuple[str, ...]
    env: frozenset[tuple[str, str]]  # As written, with each ${NAME} still in it.
    folder: Path

    def filled(self, values: Mapping[str, object]) -> "Launch":
        """With an attempt's values in place of the placeholders in its arguments."""
        return replace(self, arguments=tuple(fill(argument, values) for argument in self.arguments))

    def environment(self) -> dict[str, str]:
        """What to add to the console's. Raises InputError if it names a variable that is not set."""
        return {name: from_environment(value) for name, value in self.env}

    def program_found(self) -> bool:
        program = self.arguments[0]
        # Absolute, since a Path drops the "./" that tells a file in this folder from a name on PATH.
        path = str((self.folder / program).absolute()) if os.sep in program else program
        return shutil.which(path, path=self.environment().get("PATH")) is not None

    def file(self) -> str:
        """The file to execute, from the program's folder. Raises OSError if a bare name is not on PATH."""
        if os.sep in (program := self.arguments[0]):
            return program
        if found := shutil.which(program, path=self.environment().get("PATH")):
            return str(Path(found).absolute())
        raise FileNotFoundError(f"{program} is not on PATH")

    def missing_scripts(self) -> list[str]:
        """A guess, since `ssh` or `docker` would find such a file elsewhere."""
        scripts = filter(_SCRIPT.fullmatch, self.arguments[1:])
        return [script for script in scripts if not (self.folder / script).exists()]

    def cannot_start(self) -> bool:
        """No guess: the program is an interpreter, and the script that it is to run is missing."""
        program, *rest = self.arguments
        script = next((argument for argument in rest if not _PLAIN_FLAG.fullmatch(argument)), None)
        return bool(_INTERPRETER.fullmatch(Path(program).name)) and script in self.missing_scripts()
