"""The driver against the contract. Install this package, then run pytest here."""

import pytest
from acme_sdk import Arm

from cellconsole.drivers import Policy
from cellconsole.testing import DriverContract


class AcmeBench:
    policies = (Policy(name="old"), Policy(name="new"))

    def __init__(self, folder):
        self.folder, self.cell_file, self.moving = folder, folder / "cell.yaml", Arm(folder).moving
        (folder / "journal").touch()
        self.cell_file.write_text(
            f"drivers: {{select: acme, start: acme, reset: acme}}\nsettings: "
            f"{{acme: {{address: '{folder}'}}}}\n"
        )

    def episodes(self):
        return [line.split()[1] for line in self._journal() if line.startswith("episode")]

    def resets(self):
        return self._journal().count("home")

    def hang(self):
        (self.folder / "stuck").touch()

    def resist_stops(self, how):
        if how:
            (self.folder / how).touch()
            return
        if (self.folder / "stopping").exists():
            (self.folder / "motion").unlink(missing_ok=True)
        for name in ("refuse", "delay", "stopping"):
            (self.folder / name).unlink(missing_ok=True)

    def _journal(self):
        return (self.folder / "journal").read_text().splitlines()


class TestAcme(DriverContract):
    @pytest.fixture
    def bench(self, tmp_path):
        return AcmeBench(tmp_path)
