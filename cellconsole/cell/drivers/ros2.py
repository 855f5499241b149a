"""A ROS 2 robot through rosbridge: a service selects, actions run and reset, and topics report safety."""

import secrets
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Event, Lock, Thread
from typing import Annotated, Any

from pydantic import Field

from cellconsole import drivers
from cellconsole.cell.templates import fill, values_of
from cellconsole.spec.profile import Seconds
from cellconsole.spec.terms import STOP_KINDS, SafetyKind
from cellconsole.util.errors import needs_extra

with needs_extra("ros2"):
    import roslibpy

_NO_LINK = drivers.Problem("ros2", "No link to rosbridge.", "Check that rosbridge_server runs, and its url.")
_SILENT = drivers.Problem("ros2", "A safety topic is silent.", "Check the node that publishes it.")
_UNSTOPPED = drivers.Problem(
    "ros2", "It has not confirmed the stop.", "If the robot moves, stop it yourself."
)
_FAILED = drivers.Problem("ros2", "The goal was refused, or failed.", "Look at the node's own log.")
_SUCCEEDED, _CANCELED, _ABORTED = 4, 5, 6  # As in action_msgs/msg/GoalStatus.
_UNSENT = -1
_REJECTED = 1  # A cancel request's return code.
_TO_STOP = 3.0
_BEAT = 0.2


class Call(drivers.Settings):
    """A service or an action. In `values`, {name} stands for the trial's value of that name."""

    name: str
    type: str
    values: dict[str, Any] = Field(default_factory=dict)
    success: str | None = None  # The true-or-false field of its answer that says so.


class Ros2(drivers.SelectsPolicy, drivers.RunsEpisodes, drivers.ResetsScene, drivers.ReportsSafety):
    class Settings(drivers.Settings):
        url: Annotated[str, Field(pattern=r"^wss?://")] = "ws://127.0.0.1:9090"
        select: Call | None = None
        run: Call | None = None
        reset: Call | None = None
        safety: dict[SafetyKind, str] = Field(default_factory=dict)  # Topics of std_msgs/msg/Bool.
        silence: Seconds = 2  # A stop's topic that says nothing for this long is at fault.
        heartbeat: str | None = None  # A topic of std_msgs/msg/Empty, published while a goal runs.
        timeout: Seconds = 300  # For selecting.

    def __init__(self, setup: drivers.Setup) -> None:
        super().__init__(setup)
        cell, given = setup.wiring.cell, self.settings
        for job, key in (("select", "select"), ("start", "run"), ("reset", "reset"), ("safety", "safety")):
            if cell.driver(job) == "ros2" and not getattr(given, key):  # type: ignore[arg-type]
                raise setup.wiring.document.error(f"needs `{key}` for that job. Add it.", "settings", "ros2")
        self.success_signal = bool(given.run and given.run.success)
        self._ros: Any = None
        self._dialling, self._halt = Lock(), Event()
        self._heard: dict[SafetyKind, tuple[bool, float]] = {}
        self._counts: Counter[SafetyKind] = Counter()
        self._epoch = secrets.randbelow(2**31)
        self._redial = Thread(target=self._keep_linked, daemon=True)

    def connect(self) -> list[drivers.Problem]:
        if self._redial.ident is None:
            self._redial.start()
        if not self._dial():
            return [_NO_LINK]
        given, deadline = self.settings, time.monotonic() + self.settings.silence
        served = self._ask("/rosapi/services", "rosapi_msgs/srv/Services", {})["services"]
        served += self._ask("/rosapi/action_servers", "rosapi_msgs/srv/GetActionServers", {})[
            "action_servers"
        ]
        while self.reading().problems and time.monotonic() < deadline:
            time.sleep(0.01)
        absent = [
            each.name for each in (given.select, given.run, given.reset) if each and each.name not in served
        ]
        missing = [drivers.Problem("ros2", f"Nothing serves {name}.", "Start its node.") for name in absent]
        return [*missing, *self.reading().problems]

    def findings(self) -> list[str]:
        return [f"{self.settings.url} answers, and every service and action is served; none was called"]

    def warnings(self) -> list[str]:
        lacking = "With no `heartbeat`, a goal runs on if this PC dies. Have the robot's node watch one."
        return [lacking] * (self.settings.heartbeat is None)

    def reading(self) -> drivers.Reading:
        heard, now, topics = dict(self._heard), time.monotonic(), self.settings.safety
        stops = [kind for kind in topics if kind in STOP_KINDS]
        silent = any(kind not in heard or now - heard[kind][1] > self.settings.silence for kind in stops)
        return drivers.Reading(
            problems=(_NO_LINK,) if not self._linked else (_SILENT,) * silent,
            stops=frozenset(kind for kind in stops if kind in heard and heard[kind][0]),
            counters={kind: self._counts[kind] % 65536 for kind in topics} or None,
            epoch=self._epoch,
            sampled=bool(topics),
        )

    def select(self, order: drivers.Order, halt: Event) -> None:
        call = self.settings.select
        answer = self._ask(call.name, call.type, _filled(call.values, order), self.settings.timeout, halt)
        if call.success and not halt.is_set() and answer.get(call.success) is not True:
            self.setup.log(f"{call.name}: {answer}")
            raise drivers.PolicyNotLoaded(_FAILED)

    def run(
        self, order: drivers.Order, receipt: drivers.Receipt, halt: Event, started: drivers.Started
    ) -> drivers.Episode:
        status, values = self._pursue(self.settings.run, order, halt, started)
        if status == _SUCCEEDED:
            signal = values.get(self.settings.run.success)
            return drivers.Episode("finished", signal if isinstance(signal, bool) else None)
        if status == _UNSENT:
            return drivers.Episode("never_started")
        if status in (_CANCELED, _ABORTED):
            return drivers.Episode(
                "abort" if halt.is_set() else "policy_error" if status == _ABORTED else "interrupted"
            )
        return drivers.Episode("interrupted", problem=_FAILED)

    def reset(self, order: drivers.Order, receipt: drivers.Receipt, halt: Event) -> None:
        call = self.settings.reset
        status, values = self._pursue(call, order, halt, lambda at=None: None)
        if not halt.is_set() and (status != _SUCCEEDED or (call.success and not values.get(call.success))):
            raise drivers.DeviceError(_FAILED)

    def abort(self) -> None:
        self._halt.set()

    def settle(self, motion: drivers.Motion, receipt: drivers.Receipt) -> drivers.Episode:
        call = self.settings.reset if motion == "reset" else self.settings.run
        answer = self._cancel_all(call)
        if answer.get("goals_canceling"):
            answer = self._cancel_all(call)
        if answer.get("goals_canceling") or answer.get("return_code") == _REJECTED:
            raise drivers.DeviceError(_UNSTOPPED)
        return drivers.Episode("interrupted")

    def _pursue(
        self, call: Call, order: drivers.Order, halt: Event, started: drivers.Started
    ) -> tuple[int, dict[str, Any]]:
        """Send the goal once, and give its status and its result."""
        self._halt, ros, results = halt, self._ros, SimpleQueue[Any]()
        if halt.is_set():
            return _UNSENT, {}
        if not self._linked:
            raise drivers.DeviceError(_NO_LINK)
        client = roslibpy.ActionClient(ros, call.name, call.type)
        goal = client.send_goal(roslibpy.Goal(_filled(call.values, order)), results.put, None, results.put)
        started()
        pulse = self.settings.heartbeat and roslibpy.Topic(ros, self.settings.heartbeat, "std_msgs/msg/Empty")
        due, halted_at = 0.0, None
        while ros.is_connected:
            with suppress(Empty):
                result = results.get(timeout=0.005)
                self.setup.log(f"{call.name}: {result}")
                return result["status"].value, result["values"] if isinstance(result["values"], dict) else {}
            now = time.monotonic()
            if halt.is_set() and halted_at is None:
                halted_at, due = now, 0
            if halted_at and now - halted_at > _TO_STOP:
                raise drivers.DeviceError(_UNSTOPPED)
            if now >= due:
                due = now + _BEAT
                if halted_at:  # Again and again, since a cancel that overtakes its goal is lost.
                    client.cancel_goal(goal)
                    self._request(*_cancel_service(call))
                elif pulse:
                    pulse.publish(roslibpy.Message({}))
        raise drivers.DeviceError(_NO_LINK)

    def _cancel_all(self, call: Call) -> dict[str, Any]:
        return self._ask(*_cancel_service(call))

    def _request(self, name: str, kind: str, values: dict[str, Any]) -> SimpleQueue[tuple[bool, Any]]:
        answers = SimpleQueue[tuple[bool, Any]]()
        roslibpy.Service(self._ros, name, kind).call(
            roslibpy.ServiceRequest(values),
            lambda a: answers.put((True, a)),
            lambda a: answers.put((False, a)),
        )
        return answers

    def _ask(
        self, name: str, kind: str, values: dict[str, Any], patience: float = 5, halt: Event | None = None
    ) -> dict[str, Any]:
        if not self._linked:
            raise drivers.DeviceError(_NO_LINK)
        answers, deadline = self._request(name, kind, values), time.monotonic() + patience
        while self._linked and time.monotonic() < deadline:
            if halt and halt.is_set():
                return {}
            with suppress(Empty):
                served, answer = answers.get(timeout=0.01)
                if served:
                    return dict(answer)
                self.setup.log(f"{name}: {answer}")
                break
        raise drivers.DeviceError(drivers.Problem("ros2", f"{name} gave no answer.", "Check its node."))

    @property
    def _linked(self) -> bool:
        return bool(self._ros and self._ros.is_connected)

    def _dial(self) -> bool:
        with self._dialling:
            if not self._linked:
                ros = roslibpy.Ros(self.settings.url)
                # Left to reconnect by itself, the library would send a goal that had waited meanwhile.
                ros.factory.maxRetries = 0
                with suppress(roslibpy.core.RosTimeoutError):
                    ros.run(timeout=2)
                    for kind, topic in self.settings.safety.items():
                        roslibpy.Topic(ros, topic, "std_msgs/msg/Bool").subscribe(partial(self._hear, kind))
                    self._ros = ros
        return self._linked

    def _keep_linked(self) -> None:
        while True:
            time.sleep(0.5)
            self._dial()

    def _hear(self, kind: SafetyKind, message: dict[str, Any]) -> None:
        active = bool(message["data"])
        self._counts[kind] += active and not self._heard.get(kind, (False, 0))[0]
        self._heard[kind] = active, time.monotonic()


def _cancel_service(call: Call) -> tuple[str, str, dict[str, Any]]:
    """Every action has it. An empty request cancels all its goals, a dead console's too."""
    return f"{call.name}/_action/cancel_goal", "action_msgs/srv/CancelGoal", {}


def _filled(template: Any, order: drivers.Order) -> Any:
    """A value that is one name alone keeps its type, since ROS refuses a number sent as text."""
    policy = order.policy
    values = values_of(order) | {"checkpoint": policy.checkpoint or policy.name, "slot": policy.slot}
    if isinstance(template, dict):
        return {key: _filled(each, order) for key, each in template.items()}
    if isinstance(template, list):
        return [_filled(each, order) for each in template]
    if isinstance(template, str):
        whole = template[:1] + template[-1:] == "{}" and template[1:-1] in values
        return values[template[1:-1]] if whole else fill(template, values)
    return template
