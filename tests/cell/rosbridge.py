"""A stand-in for rosbridge, with rclpy action servers for the template's robot behind it. No ROS runs.

What each release does is listed in `RELEASES`. The queue, the silence after a rejected goal and the answers
to a cancel follow the source of rosbridge 2.1.0 and of rclpy.
"""

import json
import secrets
import socket
import time
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Event, RLock, Thread

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

EXECUTING, CANCELING, SUCCEEDED, CANCELED, ABORTED = 2, 3, 4, 5, 6
ACTIONS = ("/policy/run", "/cell/reset")


@dataclass(frozen=True)
class Release:
    has_actions: bool = True
    threads: bool = False  # Otherwise a goal or a call holds up its client's queue.
    call_limit: float | None = None  # Seconds, unless the call names its own. The real one is 5.
    reports_rejection: bool = False


RELEASES = {
    "1.3": Release(has_actions=False),
    "2.0": Release(),
    "2.2": Release(threads=True, call_limit=0.3),
    "latest": Release(threads=True, call_limit=0.3, reports_rejection=True),
}


@dataclass
class Goal:
    action: str
    policy: str | None
    values: dict
    request: str
    status: int = EXECUTING
    uuid: str = field(default_factory=lambda: b64encode(secrets.token_bytes(16)).decode())


class Rosbridge:
    """A goal outlives the client that sent it, as in ROS."""

    def __init__(self, release="2.0"):
        self.release, self.goals, self.loaded, self.beats = RELEASES[release], [], None, []
        self.hangs, self.status, self.topics, self.publishing = False, SUCCEEDED, {}, True
        self.stops = None  # "refuse" is rclpy's default. With "delay", a goal stays in the cancelling state.
        self.rejects_goals, self.accept_time, self.load_times, self.loads = False, 0, {}, []
        self.barred, self.watchdog = set(), None  # Services outside services_glob. Seconds without a beat.
        self._known, self._links, self._subscribers = [], [], []
        self._lock, self._closed = RLock(), Event()
        self._server = serve(self._attend, "127.0.0.1", 0, close_timeout=0.1, ping_interval=None)
        self.port = self._server.socket.getsockname()[1]
        Thread(target=self._server.serve_forever, daemon=True).start()

    @property
    def running(self):
        return [goal for goal in self._known if goal.status < SUCCEEDED]

    def restart_node(self):
        """Its goals vanish, with no result and no status."""
        self._known = []

    def send_from_elsewhere(self, action):
        Thread(target=self._execute, args=(Goal(action, None, {}, ""),), daemon=True).start()

    def drop_links(self):
        for link in self._links:
            with suppress(OSError):
                link.socket.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._closed.set()
        self.drop_links()
        self._server.shutdown()

    def _attend(self, link):
        queue, gone = SimpleQueue(), Event()

        def work():
            while (message := queue.get()) and not gone.is_set():
                handle = getattr(self, f"_on_{message['op']}")
                if self.release.threads and message["op"] in ("send_action_goal", "call_service"):
                    Thread(target=handle, args=(link, message), daemon=True).start()
                elif self.release.has_actions or "action" not in message["op"]:
                    handle(link, message)

        self._links.append(link)
        Thread(target=work, daemon=True).start()
        with suppress(ConnectionClosed):
            for text in link:
                queue.put(json.loads(text))
        gone.set()
        queue.put(None)

    def _send(self, link, op, **fields):
        with suppress(ConnectionClosed):
            link.send(json.dumps({"op": op, **fields}))
            return True

    def _on_advertise(self, link, message):
        pass

    def _on_publish(self, link, message):
        self.beats.append(time.monotonic())

    def _on_subscribe(self, link, message):
        topic = message["topic"]
        if not topic.endswith("/_action/status"):
            return Thread(target=self._publish, args=(link, topic), daemon=True).start()
        with self._lock:
            self._subscribers.append((link, topic))
            return self._tell_status(link, topic)

    def _publish(self, link, topic):
        while not self._closed.wait(0.02):
            data = {"data": bool(self.topics.get(topic))}
            if self.publishing and not self._send(link, "publish", topic=topic, msg=data):
                return

    def _tell_status(self, link, topic):
        """A server that has had no goal has published nothing."""
        goals = [goal for goal in self._known if topic == f"{goal.action}/_action/status"]
        listed = [{"goal_info": {"goal_id": {"uuid": goal.uuid}}, "status": goal.status} for goal in goals]
        if listed:
            self._send(link, "publish", topic=topic, msg={"status_list": listed})

    def _set(self, goal, status):
        with self._lock:
            goal.status = status
            for link, topic in self._subscribers:
                if topic.startswith(goal.action):
                    self._tell_status(link, topic)

    def _cancel(self, goals):
        """Gives those that are now cancelling, which leaves out any that already were."""
        with self._lock:
            taken = [goal for goal in goals if goal.status == EXECUTING and self.stops != "refuse"]
            for goal in taken:
                self._set(goal, CANCELING)
        return [{"goal_id": {"uuid": goal.uuid}} for goal in taken]

    def _on_cancel_action_goal(self, link, message):
        self._cancel([goal for goal in self.running if goal.request == message["id"]])

    def _on_call_service(self, link, call):
        service, answer = call["service"], {"id": call["id"], "service": call["service"]}
        if service in self.barred:
            return
        if service == "/policy/load":
            checkpoint, limit = call["args"]["checkpoint"], self.release.call_limit
            took = self.load_times.get(checkpoint, 0)
            if limit and took > call.get("timeout", limit):
                self._send(link, "service_response", **answer, values="Timeout exceeded", result=False)
                return
            self.loads.append(checkpoint)
            time.sleep(took)
            self.loaded, values = checkpoint, {"success": checkpoint != "absent"}
        elif service.endswith("/_action/cancel_goal") and call["args"]:
            values = {"return_code": 2, "goals_canceling": []}  # No goal has that id.
        elif service.endswith("/_action/cancel_goal"):
            goals = [goal for goal in self.running if service.startswith(goal.action)]
            values = {"return_code": 0, "goals_canceling": self._cancel(goals)}
        else:
            watchers = ["/robot"] if self.watchdog else []
            values = {"services": ["/policy/load"], "action_servers": ACTIONS, "subscribers": watchers}
        self._send(link, "service_response", **answer, values=values, result=True)

    def _on_send_action_goal(self, link, message):
        answer = {"id": message["id"], "action": message["action"]}
        if message["action"] not in ACTIONS or (self.rejects_goals and self.release.reports_rejection):
            self._send(link, "action_result", **answer, values="It failed.", status=0, result=False)
        elif self.rejects_goals:
            self._closed.wait()
        else:
            time.sleep(self.accept_time)
            goal = Goal(message["action"], self.loaded, message["args"], message["id"])
            if message.get("feedback"):
                self._send(link, "action_feedback", **answer, values={})
            self._execute(goal)
            self._send(
                link, "action_result", **answer, values={"success": True}, status=goal.status, result=True
            )

    def _execute(self, goal):
        began = time.monotonic()
        with self._lock:
            self.goals.append(goal)
            self._known.append(goal)
            self._set(goal, EXECUTING)
        while goal.status < SUCCEEDED and not self._closed.wait(0.005):
            now = time.monotonic()
            if goal not in self._known:
                continue
            if goal.status == CANCELING and self.stops != "delay":
                self._set(goal, CANCELED)
            elif self.watchdog and now - max([began, *self.beats[-1:]]) > self.watchdog:
                self._set(goal, ABORTED)
            elif not self.hangs and now - began > 0.05:
                self._set(goal, self.status)
