"""A ROS 2 robot through rosbridge: a service selects, actions run and reset, and topics report safety."""

import secrets
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from functools import partial
from threading import Event, Lock, Thread
from typing import Annotated, Any

from pydantic import Field

from cellconsole import drivers
from cellconsole.cell.drivers.ros2_action import ABORTED, SUCCEEDED, Action, Result
from cellconsole.cell.drivers.rosbridge import NAME, NO_LINK, Link, Message
from cellconsole.cell.templates import fill, values_of
from cellconsole.spec.cellfile import ROSBRIDGE_URL
from cellconsole.spec.profile import Seconds
from cellconsole.spec.terms import STOP_KINDS, SafetyKind

_SILENT = drivers.Problem(NAME, "A safety topic is silent.", "Check the node that publishes it.")
_BUSY = drivers.Problem(NAME, "A goal is still running.", "If the robot moves, stop it yourself.")
_REFUSED = drivers.Problem(NAME, "The goal was not accepted.", "Look at the node's own log.")
_FAILED = drivers.Problem(NAME, "The request failed.", "Look at the node's own log.")
_PROBE = "/cellconsole/probe"  # No such action or type exists, so a goal for it can only fail.
_NO_ACTIONS = drivers.Problem(
    NAME,
    "This rosbridge does not take goals.",
    f"Use release 2.0 or later. If it has an actions_glob, add {_PROBE}.",
)
_BEAT = 0.2
_REDIAL = 0.5
_TO_ANSWER = 5.0  # Seconds, for rosapi.


class Call(drivers.Settings):
    """A service or an action. In `values`, {name} stands for the trial's value of that name."""

    name: str
    type: str
    values: dict[str, Any] = Field(default_factory=dict)
    success: str | None = None  # The true-or-false field of its answer that says so.


class Ros2(drivers.SelectsPolicy, drivers.RunsEpisodes, drivers.ResetsScene, drivers.ReportsSafety):
    """One lasting link carries the topics and the heartbeat. Each goal and call has a link of its own."""

    class Settings(drivers.Settings):
        url: Annotated[str, Field(pattern=r"^wss?://")] = ROSBRIDGE_URL
        select: Call | None = None
        run: Call | None = None
        reset: Call | None = None
        safety: dict[SafetyKind, str] = Field(default_factory=dict)  # Topics of std_msgs/msg/Bool.
        silence: Seconds = 2  # A stop's topic, or the link, that says nothing for this long is at fault.
        heartbeat: str | None = "/cellconsole/heartbeat"  # std_msgs/msg/Empty, published while a goal runs.
        timeout: Seconds = 300  # For selecting.

    def __init__(self, setup: drivers.Setup) -> None:
        super().__init__(setup)
        cell, given = setup.wiring.cell, self.settings
        for job, key in (("select", "select"), ("start", "run"), ("reset", "reset"), ("safety", "safety")):
            if cell.driver(job) == NAME and not getattr(given, key):  # type: ignore[arg-type]
                raise setup.wiring.document.error(f"needs `{key}` for that job. Add it.", "settings", NAME)
        self.success_signal = bool(given.run and given.run.success)
        self._dial: Callable[[], Link] = partial(Link, given.url, given.silence, setup.log)
        self._actions = {
            call.name: Action(call.name, call.type, self._dial, given.silence, setup.log)
            for call in (given.run, given.reset)
            if call
        }
        self._topics: Link | None = None
        self._loading: tuple[Link, Future[Message]] | None = None  # A load that `select` did not wait for.
        self._dialling, self._pursuing = Lock(), Lock()
        self._halt, self._closed = Event(), Event()
        self._heard: dict[SafetyKind, tuple[bool, float]] = {}
        self._counts: Counter[SafetyKind] = Counter()
        self._epoch = secrets.randbelow(2**31)
        self._keeper = Thread(target=self._keep_watch, daemon=True)

    def connect(self) -> list[drivers.Problem]:
        if self._keeper.ident is None:
            self._keeper.start()
        try:
            self._link_topics()
            deadline = time.monotonic() + self.settings.silence
            problems = self._unserved() or self._unstoppable()
        except drivers.DeviceError as error:
            return [error.problem]
        while self._unwatched() and time.monotonic() < deadline:
            time.sleep(0.01)
        # A goal that still runs is left to `reading`, since `settle` needs a connected driver to cancel it.
        return [*problems, *filter(None, [self._unwatched()])]

    def findings(self) -> list[str]:
        return [f"{self.settings.url} answers, serves everything and passes on cancels; no goal was sent"]

    def warnings(self) -> list[str]:
        topic = self.settings.heartbeat
        if not self._actions or (topic and self._rosapi("subscribers", "Subscribers", topic=topic)):
            return []
        lacking = f"No node subscribes to {topic}" if topic else "There is no `heartbeat`"
        return [f"{lacking}, so a goal runs on if this PC dies. Have the action's server watch it."]

    def reading(self) -> drivers.Reading:
        heard, topics = dict(self._heard), self.settings.safety
        problem = self._unwatched()
        if not self._pursuing.locked() and any(action.busy for action in self._actions.values()):
            problem = problem or _BUSY
        return drivers.Reading(
            problems=(problem,) if problem else (),
            stops=frozenset(kind for kind in STOP_KINDS if kind in heard and heard[kind][0]),
            counters={kind: self._counts[kind] % 65536 for kind in topics} or None,
            epoch=self._epoch,
            sampled=bool(topics),
        )

    def select(self, order: drivers.Order, halt: Event) -> None:
        call, timeout = self.settings.select, self.settings.timeout
        self._await_load(halt)  # One that ended after this one would leave the wrong policy loaded.
        if halt.is_set():
            return
        link = self._dial()
        self._loading = link, link.call(call.name, call.type, _filled(call.values, order), timeout)
        reply = self._await_load(halt)
        loaded = reply and reply.get("result") and (not call.success or reply["values"].get(call.success))
        if not loaded and not halt.is_set():
            self.setup.log(f"{call.name}: {reply or 'no answer'}")
            raise drivers.PolicyNotLoaded(_FAILED)

    def run(
        self, order: drivers.Order, receipt: drivers.Receipt, halt: Event, started: drivers.Started
    ) -> drivers.Episode:
        result, trouble = self._pursue(self.settings.run, order, halt, started)
        if result is None:
            return drivers.Episode("never_started", problem=trouble or (None if halt.is_set() else _REFUSED))
        if trouble:
            return drivers.Episode("interrupted", problem=trouble)
        if result.status == SUCCEEDED:
            signal = result.values.get(self.settings.run.success)
            return drivers.Episode("finished", signal if isinstance(signal, bool) else None)
        if halt.is_set():
            return drivers.Episode("abort")
        return drivers.Episode("policy_error" if result.status == ABORTED else "interrupted")

    def reset(self, order: drivers.Order, receipt: drivers.Receipt, halt: Event) -> None:
        call = self.settings.reset
        result, trouble = self._pursue(call, order, halt, lambda: None)
        if halt.is_set() and not self._actions[call.name].unanswered:
            return
        if trouble or result is None:
            raise drivers.DeviceError(trouble or _REFUSED)
        if result.status != SUCCEEDED or (call.success and not result.values.get(call.success)):
            raise drivers.DeviceError(_FAILED)

    def abort(self) -> None:
        self._halt.set()

    def settle(self, motion: drivers.Motion, receipt: drivers.Receipt) -> drivers.Episode:
        name = (self.settings.reset if motion == "reset" else self.settings.run).name
        # rosapi lists an action only if its status topic exists, and is not barred by a glob.
        if name not in self._rosapi("action_servers", "GetActionServers"):
            raise drivers.DeviceError(_nothing_serves(name))
        self._actions[name].stop_all()
        return drivers.Episode("interrupted")

    def close(self) -> None:
        self._closed.set()
        if self._topics:
            self._topics.close()

    def _pursue(
        self, call: Call, order: drivers.Order, halt: Event, started: Callable[[], None]
    ) -> tuple[Result | None, drivers.Problem | None]:
        """The goal's result, if it ran, and the problem for which this driver held it back or stopped it."""
        self._halt, trouble, beat_due = halt, next(iter(self.reading().problems), None), 0.0

        def should_stop() -> bool:
            nonlocal trouble, beat_due
            trouble = trouble or self._unwatched()
            if trouble or halt.is_set():
                return True  # The heartbeat ends too, so the server's watchdog backs the cancel up.
            if self._topics and self.settings.heartbeat and time.monotonic() >= beat_due:
                beat_due = time.monotonic() + _BEAT
                self._topics.send("publish", topic=self.settings.heartbeat, msg={})
            return False

        with self._pursuing:
            return self._actions[call.name].pursue(_filled(call.values, order), should_stop, started), trouble

    def _await_load(self, halt: Event) -> Message | None:
        if self._loading is None:
            return None
        link, pending = self._loading
        reply = link.await_reply(pending, self.settings.timeout, halt)
        if reply or not halt.is_set():
            self._loading = None
            link.close()
        return reply

    def _unwatched(self) -> drivers.Problem | None:
        """Why a stop could pass unseen now."""
        if not (self._topics and self._topics.is_open):
            return NO_LINK
        heard, oldest = dict(self._heard), time.monotonic() - self.settings.silence
        stops = [kind for kind in self.settings.safety if kind in STOP_KINDS]
        return _SILENT if any(kind not in heard or heard[kind][1] < oldest for kind in stops) else None

    def _unserved(self) -> list[drivers.Problem]:
        served = self._rosapi("services", "Services") + self._rosapi("action_servers", "GetActionServers")
        calls = (self.settings.select, self.settings.run, self.settings.reset)
        return [_nothing_serves(call.name) for call in calls if call and call.name not in served]

    def _unstoppable(self) -> list[drivers.Problem]:
        """rosbridge drops without a word what it does not know, and what its globs bar."""
        if not self._actions:
            return []
        with closing(self._dial()) as link:
            probe = link.request("send_action_goal", action=_PROBE, action_type="cellconsole/action/Probe")
            if link.await_reply(probe, self.settings.silence) is None:
                return [_NO_ACTIONS]
        return [
            drivers.Problem(
                NAME,
                f"A cancel does not reach {name}, so abort could not stop it.",
                f"Check its node, and that rosbridge's services_glob allows {name}/_action/cancel_goal.",
            )
            for name, action in self._actions.items()
            if not action.takes_cancels()
        ]

    def _rosapi(self, service: str, kind: str, **values: str) -> list[str]:
        """Each of these services answers with one list, in a field of its own name."""
        with closing(self._dial()) as link:
            pending = link.call(f"/rosapi/{service}", f"rosapi_msgs/srv/{kind}", values, _TO_ANSWER)
            reply = link.await_reply(pending, _TO_ANSWER)
        if not (reply and reply.get("result")):
            raise drivers.DeviceError(drivers.Problem(NAME, "rosapi gave no answer.", "Start its node."))
        return list(reply["values"][service])

    def _link_topics(self) -> None:
        with self._dialling:
            if self._topics and self._topics.is_open:
                return
            link = self._dial()
            for kind, topic in self.settings.safety.items():
                link.subscribe(topic, "std_msgs/msg/Bool", partial(self._hear, kind))
            for action in self._actions.values():
                action.watch(link)
            if self.settings.heartbeat and self._actions:
                link.send("advertise", topic=self.settings.heartbeat, type="std_msgs/msg/Empty")
            self._topics = link

    def _keep_watch(self) -> None:
        """Dial again after a loss, and look into any goal that runs while this driver pursues none."""
        while not self._closed.wait(_REDIAL):
            with suppress(drivers.DeviceError):
                self._link_topics()
                for action in self._actions.values():
                    if self._pursuing.locked() or not action.busy:
                        continue
                    if action.unanswered:  # It is ours, and was taken up late. Another's is left alone.
                        action.stop_all()
                    elif action.takes_cancels():
                        action.refresh()

    def _hear(self, kind: SafetyKind, message: Message) -> None:
        active = bool(message["data"])
        self._counts[kind] += active and not self._heard.get(kind, (False, 0))[0]
        self._heard[kind] = active, time.monotonic()


def _nothing_serves(name: str) -> drivers.Problem:
    return drivers.Problem(NAME, f"Nothing serves {name}.", "Start its node, and check rosbridge's globs.")


def _filled(template: Any, order: drivers.Order) -> Any:
    """A value that is one name alone keeps its type, since ROS refuses a number sent as text."""
    policy = order.policy
    values = values_of(order) | {"checkpoint": policy.checkpoint or policy.name, "slot": policy.slot}
    if isinstance(template, dict):
        return {key: _filled(value, order) for key, value in template.items()}
    if isinstance(template, list):
        return [_filled(item, order) for item in template]
    if isinstance(template, str):
        whole = template[:1] + template[-1:] == "{}" and template[1:-1] in values
        return values[template[1:-1]] if whole else fill(template, values)
    return template
