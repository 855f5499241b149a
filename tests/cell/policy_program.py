"""Stands in for a policy or a reset program: FOLDER NAME [--interactive] [anything].

It notes what it does in FOLDER/journal, and FOLDER/fate says how a motion ends. With --interactive it
speaks as `lerobot-rollout` 0.7.1 does, and like that it drives home on any orderly exit
but one that it was told to make without.
As `client PORT NAME NAME` it is a robot's openpi client, and the action that it gets picks its name.
"""

import os
import select
import signal
import sys
import time
from pathlib import Path

folder, name = Path(sys.argv[1]), sys.argv[2]


def note(*words):
    with (folder / "journal").open("a") as journal:
        journal.write(" ".join(map(str, words)) + "\n")


def go_home(*_):
    note("homed", name)
    os._exit(0)


def move(motion):
    fate = (folder / "fate").read_text()
    if fate == "hang":
        if not (helper := os.fork()):
            time.sleep(60)
            os._exit(0)
        note("moving", os.getpid(), helper)
    note(motion, name)
    if fate == "hang":
        select.select([0], [], [], 60)
        go_home()
    if fate == "crash":
        sys.exit(f"{name} crashed")
    if fate.startswith("say "):
        print(fate[4:])
        select.select([0], [], [], 60)
    return fate


for each in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
    signal.signal(each, go_home)
if name == "client":
    from openpi_client.websocket_client_policy import WebsocketClientPolicy

    reply = WebsocketClientPolicy("127.0.0.1", int(sys.argv[3])).infer({"tick": 0})
    name = sys.argv[4 + int(reply["actions"][0, 0])]
note("launched", os.getpid(), sys.argv[3:])
print(f"loading {name}")
print(f"warning from {name}", file=sys.stderr)
if "--interactive" not in sys.argv:
    move("reset" if name == "homer" else "episode")
    sys.exit()
print("Interactive rollout session — the robot will NOT move until you type /start.")
for line in sys.stdin:
    note("heard", line.strip())
    if line == "/start\n":
        if move("episode") == "quit":
            sys.exit()
        print("Rollout run ended. Robot is holding position — /start to run again")
    elif line == "/stop\n" and "--return_to_initial_position=false" in sys.argv:
        sys.exit()
    elif line == "/reset\n":
        print("Resetting — returning the robot to its initial position...")
        move("reset")
        print("Robot reset — holding at initial position. /start to run.")
go_home()
