"""Counting what ran unattended, and what halted it, from the log's events."""

from dataclasses import dataclass, field
from datetime import datetime

from cellconsole.session import events as ev
from cellconsole.session.night_account import Halt, NightAccount
from cellconsole.session.records import Attempt

_DIED = "The console died: a crash, a kill or a power cut."
_HALTS_SHOWN = 5


@dataclass(slots=True)
class Night:
    """Counts of unattended running since a person last started an episode. Halts and restarts keep them."""

    began: datetime
    last_active: datetime
    running: bool = True
    trials: int = 0
    crashes: int = 0
    timeouts: int = 0
    failed_loads: int = 0
    put_off: int = 0
    changeovers: int = 0
    halts: list[tuple[datetime, str]] = field(default_factory=list)
    # The next three are cleared whenever a person starts unattended running again.
    crashes_in_a_row: int = 0
    put_off_in_a_row: int = 0  # With no block completed between them or, in a race, no episode.
    # The ticket of each failed load since the last episode.
    unloaded: list[str] = field(default_factory=list)
    _put_off_in_race: bool = False  # Whether the last block to be put off was a race's.

    def follow(self, event: ev.Event, attempts: dict[str, Attempt]) -> None:
        """Count an event that the session's state has just taken in."""
        if isinstance(event, ev.UnattendedBegan):
            self.running, self.crashes_in_a_row, self.put_off_in_a_row, self.unloaded = True, 0, 0, []
        if not self.running:
            return
        match event:
            case ev.ConsoleOpened():
                self.running = False
                self.halts.append((self.last_active, _DIED))
                return
            case ev.UnattendedEnded():
                self.running = False
                if event.cause:
                    self.halts.append((event.at, event.cause))
            case ev.EpisodeEnded():
                self._episode_ended(event)
            case ev.Scored():
                self._scored(attempts[event.ticket])
            case ev.LoadFailed():
                self.failed_loads += 1
                self.unloaded.append(event.ticket)
            case ev.BlockPutOff():
                self.put_off += 1
                self.put_off_in_a_row += 1
                run = attempts[event.ticket].run if event.ticket else None
                self._put_off_in_race = run is None or run.opened.stands  # Only a race puts off a warm-up.
            case ev.ChangedOver():
                self.changeovers += 1
            case ev.UnattendedBegan() | ev.MotionRequested():
                pass
            case _:
                # A command may have logged it long after the console died, so it is no sign of activity.
                return
        self.last_active = event.at

    def account(self) -> NightAccount:
        return NightAccount(
            running=self.running,
            began=self.began.timestamp(),
            last_active=self.last_active.timestamp(),
            trials=self.trials,
            crashes=self.crashes,
            timeouts=self.timeouts,
            failed_loads=self.failed_loads,
            put_off=self.put_off,
            changeovers=self.changeovers,
            halt_count=len(self.halts),
            halts=[Halt(at=at.timestamp(), cause=cause) for at, cause in self.halts[-_HALTS_SHOWN:]],
        )

    def _episode_ended(self, episode: ev.EpisodeEnded) -> None:
        crashed = episode.ending == "policy_error"
        self.crashes += crashed
        self.timeouts += episode.ending == "timeout"
        self.crashes_in_a_row = self.crashes_in_a_row + 1 if crashed else 0
        self.unloaded = []
        if self._put_off_in_race and not crashed:  # The policy that failed has left, and the cell works.
            self.put_off_in_a_row = 0

    def _scored(self, attempt: Attempt) -> None:
        if attempt.run and not attempt.void:
            self.trials += 1
            if attempt.run.complete:
                self.put_off_in_a_row = 0
