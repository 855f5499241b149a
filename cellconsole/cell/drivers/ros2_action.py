"""One ROS 2 action, seen through rosbridge: send a goal, cancel it, and know when it is over.

The answer to a cancel proves nothing. A server that rejects it and a server whose goal is still slowing
down both answer as one with no goal does. A goal is over only at its result, or when the action's status
topic shows it in a terminal state.
"""

import secrets
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import closing
from dataclasses import dataclass
from threading import Event

from cellconsole import drivers
from cellconsole.cell.drivers.rosbridge import NAME, NO_LINK, Link, Message
from cellconsole.cell.stopping import StopTimer, unconfirmed_stop

SUCCEEDED, CANCELED, ABORTED = TERMINAL = (4, 5, 6)  # As in action_msgs/msg/GoalStatus.
TO_ACCEPT = 3.0  # Seconds. Older releases of rosbridge say nothing of a goal that was rejected.
_AGAIN = 0.2  # Seconds between cancels, since one that overtakes its goal is lost.
_LOOK = 0.005
_STATUS_TYPE = "action_msgs/msg/GoalStatusArray"


@dataclass(frozen=True)
class Result:
    """How a goal ended."""

    status: int
    values: Message


class Action:
    """`dial` opens a new link. `patience` is how long a node may take over a simple answer, in seconds."""

    def __init__(
        self, name: str, kind: str, dial: Callable[[], Link], patience: float, log: Callable[[str], None]
    ) -> None:
        self.name, self._kind, self._dial, self._patience, self._log = name, kind, dial, patience, log
        self._statuses: dict[str, int] = {}  # By goal id, as last published.
        self.unanswered = False  # The last goal was not seen accepted, so a slow server may yet take it up.

    @property
    def busy(self) -> bool:
        """Whether the server has a goal that is not over, whoever sent it."""
        return any(status not in TERMINAL for status in self._statuses.values())

    def watch(self, link: Link, heard: Event | None = None) -> None:
        """Follow the status topic on that link."""

        def hear(message: Message) -> None:
            goals = message["status_list"]
            self._statuses = {str(goal["goal_info"]["goal_id"]["uuid"]): goal["status"] for goal in goals}
            if heard:
                heard.set()

        link.subscribe(f"{self.name}/_action/status", _STATUS_TYPE, hear)

    def pursue(
        self, goal: Message, should_stop: Callable[[], bool], accepted: Callable[[], None]
    ) -> Result | None:
        """Send the goal once and wait for its end, cancelling it once `should_stop` holds.

        Gives None if the server did not take it. Raises DeviceError if it may still be running.
        """
        with closing(self._dial()) as link, closing(self._dial()) as stopper:
            if should_stop():
                return None
            earlier, goal_id, self.unanswered = set(self._statuses), secrets.token_hex(8), True
            reply = link.request(
                "send_action_goal", goal_id, action=self.name, action_type=self._kind, args=goal
            )
            sent_at, cancelled_at, timer = time.monotonic(), 0.0, StopTimer()
            begun = stopping = False
            cancel: Future[Message] | None = None
            while not wait([reply], _LOOK).done:
                now = time.monotonic()
                if not begun and self._statuses.keys() - earlier:
                    begun, self.unanswered = True, False
                    accepted()
                stopping = stopping or should_stop() or not (link.is_open and stopper.is_open)
                if stopping and now - cancelled_at > _AGAIN:
                    cancelled_at = now
                    # Releases differ in which link may name the goal, and a glob may bar the service.
                    for way in (link, stopper):
                        way.send("cancel_action_goal", id=goal_id, action=self.name)
                    cancel = self._cancel(stopper) if cancel is None or cancel.done() else cancel
                if not link.is_open and not reply.done():
                    raise drivers.DeviceError(NO_LINK)
                if not begun and now - sent_at > TO_ACCEPT:
                    self._log(f"{self.name}: the goal was not accepted within {TO_ACCEPT:g} s")
                    return None
                if timer.overdue(stopping):
                    raise drivers.DeviceError(unconfirmed_stop(NAME))
        message = reply.result()
        self._log(f"{self.name}: {message}")
        if message.get("status") not in TERMINAL:  # rosbridge's own error, and not the server's result.
            if self._statuses.keys() - earlier:
                raise drivers.DeviceError(unconfirmed_stop(NAME))
            return None
        self.unanswered = False
        if not begun:
            accepted()
        # The status comes on another link. Without this wait, it could show the goal running afterwards.
        self._wait_until(lambda: bool(self._statuses.keys() - earlier) and not self.busy, 1)
        return Result(message["status"], message["values"] if isinstance(message["values"], dict) else {})

    def takes_cancels(self) -> bool:
        """Ask it to cancel a goal that does not exist, which stops nothing."""
        with closing(self._dial()) as link:
            nobody = {"goal_info": {"goal_id": {"uuid": list(secrets.token_bytes(16))}}}
            return self._answered(link, self._cancel(link, nobody))

    def stop_all(self) -> None:
        """Cancel every goal, a dead console's too. Raises DeviceError unless they are all over."""
        with closing(self._dial()) as link:
            if not self._answered(link, self._cancel(link)):
                raise drivers.DeviceError(unconfirmed_stop(NAME))
        self.refresh()
        if not self._wait_until(lambda: not self.busy, 1):
            raise drivers.DeviceError(unconfirmed_stop(NAME))

    def refresh(self) -> None:
        """Read the status anew. Call it only while the server is known to be there.

        The topic keeps its last message for each new subscriber. It has none only if the server has had no
        goal since it started, so that what was heard before came from a server that is gone.
        """
        heard, before = Event(), self._statuses
        with closing(self._dial()) as link:
            self.watch(link, heard)
            if heard.wait(self._patience):
                return
            # An answer to this shows that rosbridge has got past the subscription, on a link that lives.
            if not self._answered(link, link.call("/rosapi/services", "rosapi_msgs/srv/Services", {}, 5)):
                raise drivers.DeviceError(NO_LINK)
            if self._statuses is before:
                self._statuses = {}

    def _cancel(self, link: Link, request: Message | None = None) -> Future[Message]:
        """Every action has this service. An empty request cancels all its goals."""
        service = f"{self.name}/_action/cancel_goal"
        return link.call(service, "action_msgs/srv/CancelGoal", request or {}, self._patience)

    def _answered(self, link: Link, reply: Future[Message]) -> bool:
        message = link.await_reply(reply, self._patience)
        return bool(message and message.get("result"))

    @staticmethod
    def _wait_until(condition: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline:
            time.sleep(_LOOK)
        return condition()
