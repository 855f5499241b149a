"""A whole driver: it selects the policy, runs the episode and resets the scene."""

import time
from threading import Event

from acme_sdk import Arm

from cellconsole import drivers

UNSTOPPED = drivers.Problem("acme", "It has not confirmed the stop.", "If the arm moves, stop it yourself.")


class AcmeArm(drivers.SelectsPolicy, drivers.RunsEpisodes, drivers.ResetsScene):
    class Settings(drivers.Settings):
        address: str

    def connect(self) -> list[drivers.Problem]:
        self.arm = Arm(self.settings.address)
        return [] if self.arm.ping() else [drivers.Problem("acme", "It does not answer.", "Switch it on.")]

    def select(self, order: drivers.Order, halt: Event) -> None:
        self.arm.load(order.policy.checkpoint or order.policy.name)

    def run(
        self, order: drivers.Order, receipt: drivers.Receipt, halt: Event, started: drivers.Started
    ) -> drivers.Episode:
        self.arm.start()
        started()
        return drivers.Episode("finished" if self._came_to_rest(halt) else "abort")

    def reset(self, order: drivers.Order, receipt: drivers.Receipt, halt: Event) -> None:
        self.arm.home()
        self._came_to_rest(halt)

    def abort(self) -> None:
        self.arm.stop()

    def settle(self, motion: drivers.Motion, receipt: drivers.Receipt) -> drivers.Episode:
        self._stop_and_confirm()
        return drivers.Episode("interrupted")

    def _came_to_rest(self, halt: Event) -> bool:
        while self.arm.moving() and not halt.wait(0.01):
            pass
        if halt.is_set():
            self._stop_and_confirm()
        return not halt.is_set()

    def _stop_and_confirm(self) -> None:
        """The console may start the next motion as soon as we return, so only the arm's own word counts."""
        deadline = time.monotonic() + 1
        self.arm.stop()
        while self.arm.moving():
            if time.monotonic() > deadline:
                raise drivers.DeviceError(UNSTOPPED)
            time.sleep(0.01)
