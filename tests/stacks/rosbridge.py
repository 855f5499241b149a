"""A server that follows the rosbridge 2 protocol's specification, with the template's robot behind it."""

import json
import socket
import time
from contextlib import suppress
from threading import Event, Thread

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve


class Rosbridge:
    """A goal outlives the client that sent it, as in ROS."""

    def __init__(self):
        self.goals, self.running, self.loaded, self.beats = [], {}, None, 0
        self.hangs, self.status, self.topics, self.publishing, self._links = False, 4, {}, True, []
        self._server = serve(self._attend, "127.0.0.1", 0, close_timeout=0.1)
        self.port = self._server.socket.getsockname()[1]
        Thread(target=self._server.serve_forever, daemon=True).start()

    def drop_links(self):
        for link in self._links:
            with suppress(OSError):
                link.socket.shutdown(socket.SHUT_RDWR)

    def close(self):
        for cancelled in list(self.running.values()):
            cancelled.set()
        self.drop_links()
        self._server.shutdown()

    def _attend(self, link):
        self._links.append(link)
        with suppress(ConnectionClosed):
            for message in map(json.loads, link):
                if message["op"] == "call_service":
                    answer = {"op": "service_response", "id": message["id"], "service": message["service"]}
                    link.send(json.dumps(answer | {"values": self._serve(message), "result": True}))
                elif message["op"] == "send_action_goal":
                    self.running[message["id"]] = Event()
                    self.goals.append((message["action"], self.loaded, message["args"]))
                    Thread(target=self._pursue, args=(link, message), daemon=True).start()
                elif message["op"] == "cancel_action_goal":
                    self.running.get(message["id"], Event()).set()
                elif message["op"] == "subscribe":
                    Thread(target=self._publish, args=(link, message["topic"]), daemon=True).start()
                self.beats += message["op"] == "publish"

    def _serve(self, call):
        if call["service"] == "/policy/load":
            self.loaded = call["args"]["checkpoint"]
            return {"success": self.loaded != "absent"}
        if call["service"].endswith("/_action/cancel_goal"):
            live = [each for each in list(self.running.values()) if not each.is_set()]
            return {"return_code": 0, "goals_canceling": [{"goal_id": each.set()} for each in live]}
        return {"services": ["/policy/load"], "action_servers": ["/policy/run", "/cell/reset"]}

    def _pursue(self, link, goal):
        status = 5 if self.running[goal["id"]].wait(600 if self.hangs else 0.05) else self.status
        del self.running[goal["id"]]
        result = {"op": "action_result", "id": goal["id"], "action": goal["action"], "status": status}
        with suppress(ConnectionClosed):
            link.send(json.dumps(result | {"values": {"success": True}, "result": True}))

    def _publish(self, link, topic):
        with suppress(ConnectionClosed):
            while True:
                if self.publishing:
                    link.send(
                        json.dumps(
                            {"op": "publish", "topic": topic, "msg": {"data": bool(self.topics.get(topic))}}
                        )
                    )
                time.sleep(0.05)
