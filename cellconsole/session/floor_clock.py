"""Where a session's time on the floor went, from the times of its events."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, get_args

from cellconsole.session import events as ev

Activity = Literal["episodes", "resets", "loading", "scoring", "changeovers", "waiting"]
ACTIVITIES: tuple[Activity, ...] = get_args(Activity)
BREAK = 3600.0  # Seconds. A longer time between two steps is a break, such as a night, and not floor time.

# The steps of the work. Other events can be logged by commands, while no console is open.
_STEPS = frozenset(
    {
        ev.MotionRequested,
        ev.ResetEnded,
        ev.EpisodeEnded,
        ev.Scored,
        ev.Answered,
        ev.ChangeoverRequested,
        ev.ChangedOver,
        ev.Paused,
    }
)


@dataclass
class FloorClock:
    """Adds up floor time by activity. The time between two steps goes to the activity that ends then."""

    seconds: dict[Activity, float] = field(default_factory=lambda: dict.fromkeys(ACTIVITIES, 0.0))
    breaks: float = 0
    _since: datetime | None = None  # The last step. None while no console is open.

    def see(self, event: ev.Event) -> None:
        if type(event) in _STEPS:
            self._count(event, max((event.at - (self._since or event.at)).total_seconds(), 0))
            self._since = event.at
        elif isinstance(event, ev.ConsoleOpened | ev.ConsoleClosed):
            self._since = event.at if isinstance(event, ev.ConsoleOpened) else None

    def _count(self, event: ev.Event, gap: float) -> None:
        if isinstance(event, ev.EpisodeEnded):
            if event.seconds is not None:  # Otherwise it is logged late, after a crash or a lost link.
                self.seconds["episodes"] += gap
            return
        if isinstance(event, ev.MotionRequested) and event.motion == "episode":
            waited = min(event.waited or 0, gap)
            self._add("loading", gap - waited)
            self._add("waiting", waited)
        elif isinstance(event, ev.ResetEnded):
            self._add("resets", gap)
        elif isinstance(event, ev.ChangedOver):
            self._add("changeovers", gap)
        elif isinstance(event, ev.Answered) or (isinstance(event, ev.Scored) and event.by != "console"):
            self._add("scoring", gap)
        else:
            self._add("waiting", gap)

    def _add(self, activity: Activity, seconds: float) -> None:
        if seconds > BREAK:
            self.breaks += seconds
        else:
            self.seconds[activity] += seconds
