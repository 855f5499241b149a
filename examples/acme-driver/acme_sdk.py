"""Stands in for a maker's SDK. Its arm is a folder, in which it notes what it does."""

import time
from pathlib import Path


class Arm:
    def __init__(self, address: str) -> None:
        self._folder, self._policy = Path(address), ""

    def ping(self) -> bool:
        return self._folder.is_dir()

    def load(self, policy: str) -> None:
        print(f"loading {policy}")  # As SDKs do. The console keeps it from the operator.
        self._policy = policy

    def start(self) -> None:
        self._move(f"episode {self._policy}")

    def home(self) -> None:
        self._move("home")

    def stop(self) -> None:
        if (self._folder / "delay").exists():
            (self._folder / "stopping").touch()
        elif not (self._folder / "refuse").exists():
            (self._folder / "motion").unlink(missing_ok=True)

    def moving(self) -> bool:
        try:
            began = (self._folder / "motion").stat().st_mtime
        except FileNotFoundError:
            return False
        return (self._folder / "stuck").exists() or time.time() < began + 0.1

    def _move(self, what: str) -> None:
        (self._folder / "motion").touch()
        with (self._folder / "journal").open("a") as journal:
            journal.write(f"{what}\n")
