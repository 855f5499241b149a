"""What the simulated robot really did, held against the log's own text. None of the runner's code is used."""

import json
import re
from collections import Counter
from dataclasses import dataclass

from cellconsole.cell.handshake import Done
from cellconsole.session.allocation import Allocation
from cellconsole.sim.robot import Moved
from tests.torture.console import SECRET

POLICIES = [
    {"name": "zq-okapi", "slot": 61417},
    {"name": "zq-tapir", "slot": 63029},
    {"name": "zq-quoll", "slot": 64853},
]
STOPS = ("emergency_stop", "protective_stop")

# A slot's digits also turn up by chance: inside hashes and fractions, and as a controller's boot number.
_SLOTS = "|".join(str(policy["slot"]) for policy in POLICIES)
_PLANTED = re.compile(rf'zq-|okapi|tapir|quoll|(?<![\w.])(?<!"boot":)(?<!"epoch":)(?:{_SLOTS})(?!\w)')


def leaks(where, text):
    return [
        f"leak: {where} holds {text[max(m.start() - 40, 0) : m.end()]!r}" for m in _PLANTED.finditer(text)
    ]


@dataclass
class Sighting:
    """Places in the log are byte offsets, so that no clock is compared with another."""

    moved: Moved
    offset: int
    counts: Counter
    result: Done | None = None


class Witness:
    """Stands by the robot, and notes how long the log was whenever something moved or stopped."""

    def __init__(self, cell, folder):
        self.robot, self.folder = cell.robot, folder
        self.sightings, self.stops, self.fixture_moves = [], [], []
        self.resumes = []  # The log's length, and the number of motions, as each console began.
        robot, fixture = cell.robot, cell.fixture
        begin, end, stop, answer = robot.begin, robot.end, robot.stop, fixture.answer

        def begun(*order):
            begin(*order)
            self.sightings.append(Sighting(robot.motions[-1], self._offset(), robot.counts.copy()))

        def ended(result):
            if robot.moving:
                self.sightings[-1].result = result
            end(result)

        def stopped(kind, seconds):
            if kind not in robot.stops:
                self.stops.append((self._offset(), len(self.sightings)))
            stop(kind, seconds)

        def answered(line):
            if line.startswith("RESET"):
                self.fixture_moves.append(self._offset())
            return answer(line)

        robot.begin, robot.end, robot.stop, fixture.answer = begun, ended, stopped, answered

    def resuming(self):
        self.resumes.append((self._offset(), len(self.sightings)))

    def _offset(self):
        """The end of the last whole line."""
        if not self.folder.events.exists():
            return 0
        with self.folder.events.open("rb") as log:
            start = log.seek(max(log.seek(0, 2) - 8192, 0))
            return start + log.read().rfind(b"\n") + 1

    def violations(self, *, bits=False):
        """With plain bits, a stop may overtake the one command that is already on its way."""
        text = self.folder.events.read_bytes()
        log = Log(text)
        return [
            *self._unasked(log),
            *self._episodes(log, bits),
            *self._unconfirmed(log, "stop", self.stops, int(bits)),
            *self._unconfirmed(log, "resume", [each for each in self.resumes if log.begun(each[0])], 0),
            *([] if bits else self._unseen_stops(log)),
            *self._missed(log, bits),
            *leaks("events.jsonl", text.decode()),
        ]

    def _unasked(self, log):
        moves = [("robot", each.moved.motion, each.offset) for each in self.sightings]
        used = set()
        for mover, motion, offset in [*moves, *(("fixture", "reset", each) for each in self.fixture_moves)]:
            request = log.request_open_at(offset)
            if request is None or request["motion"] != motion:
                yield f"unasked: the {mover} began a {motion} that the log did not hold open at byte {offset}"
            elif (key := (mover, request["ticket"] if motion == "episode" else request["n"])) in used:
                yield f"twice: the {mover} ran the {motion} of {request['ticket']} again"
            else:
                used.add(key)

    def _episodes(self, log, bits):
        allocation, ran = Allocation(SECRET, len(POLICIES)), {}
        for seen in self.sightings:
            if seen.moved.motion == "episode" and (request := log.request_open_at(seen.offset)):
                ticket = request["ticket"]
                ran[ticket], (block, position) = seen, log.places[ticket]
                owed = POLICIES[allocation.order(block["block"], block["run"], block["absent"])[position]][
                    "slot"
                ]
                if seen.moved.slot != owed or not (bits or seen.moved.scene == block["scene"]):
                    yield f"wrong policy: {ticket} ran {seen.moved}, and was owed slot {owed}"
        trials = Counter()
        for event in log.of("episode_ended"):
            if event["ending"] == "never_started" and event["ticket"] in ran:
                yield f"denied: {event['ticket']} ran, and is logged as never started"
        for event in (each for each in log.of("scored") if each["score"]["outcome"] != "void"):
            ticket, success = event["ticket"], event["score"]["outcome"] == "success"
            block, position = log.places[ticket]
            trials[block["n"], position] += 1
            if trials[block["n"], position] > 1:
                yield f"twice: {ticket} repeats a trial that had been scored"
            if success and (ticket not in ran or ran[ticket].result is not Done.SUCCEEDED):
                yield f"invented: {ticket} is a success, and the robot says {ran.get(ticket)}"
            if not success and ticket not in ran and not bits:
                yield f"invented: {ticket} is a failure, and never ran"

    def _unconfirmed(self, log, what, marks, spared):
        for offset, motions in marks:
            for seen in self.sightings[motions + spared :][:1]:
                if not any(offset < each["end"] <= seen.offset for each in log.of("confirmed")):
                    yield f"unconfirmed: {seen.moved} followed the {what} at byte {offset}"

    def _unseen_stops(self, log):
        """A confirmation covers only the stops that were in the log before it."""
        logged, covered, pending = 0, 0, iter(self.sightings)
        seen = next(pending, None)
        for event in [*log.events, {"type": None, "end": float("inf")}]:
            while seen and seen.offset < event["end"]:
                if covered < sum(seen.counts[kind] for kind in STOPS):
                    yield f"unconfirmed: {seen.moved} came after a stop that the operator had not been shown"
                seen = next(pending, None)
            if event["type"] == "safety" and event["kind"] in STOPS:
                logged += event["count"]
            elif event["type"] == "confirmed":
                covered = logged

    def _missed(self, log, bits):
        logged, vetoes = Counter(), Counter()
        for event in (each for each in log.of("safety") if each["source"] == "controller"):
            logged[event["kind"]] += event["count"]
            vetoes[event.get("ticket")] += event["count"] * (event["kind"] == "shield_veto")
        if logged != +self.robot.counts:
            yield f"missed: the robot counted {dict(self.robot.counts)}, and the log has {dict(logged)}"
        afterwards = [*(each.counts for each in self.sightings[1:]), self.robot.counts]
        for seen, after in zip(self.sightings, afterwards, strict=False):
            request = log.request_open_at(seen.offset)
            due = after["shield_veto"] - seen.counts["shield_veto"]
            if request and seen.moved.motion == "episode" and vetoes[request["ticket"]] != due:
                yield f"missed: {request['ticket']} had {due} vetoes, and the log gives it another number"


class Log:
    def __init__(self, text):
        self.events, self.places, self._by_type, self._open = [], {}, {}, {}
        end, request, blocks, absent = 0, None, {}, ()
        for line in text.splitlines(keepends=True):
            end += len(line)
            event = json.loads(line) | {"end": end}
            self.events.append(event)
            self._by_type.setdefault(event["type"], []).append(event)
            if event["type"] == "block_opened":
                blocks[event["block"]] = event | {"absent": absent}
            elif event["type"] == "roster_changed":
                absent = event["absent"]
            elif event["type"] == "attempt_opened":
                self.places[event["ticket"]] = blocks[event["block"]], event["position"]
            elif event["type"] == "motion_requested":
                request = event
            elif event["type"] in ("reset_ended", "episode_ended"):
                request = None
            self._open[end] = request

    def of(self, kind):
        return self._by_type.get(kind, [])

    def request_open_at(self, offset):
        return self._open.get(offset)

    def begun(self, offset):
        """Before its first attempt, a session is as good as new."""
        return any(each["end"] <= offset for each in self.of("attempt_opened")[:1])
