"""The whole study, from a snapshot: which blocks the rules have been given, and which are still wanted."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from math import inf

from cellconsole.fleet.shared import Lease, Snapshot
from cellconsole.session.events import Verdict
from cellconsole.session.records import Totals
from cellconsole.session.schedule import Place, Schedule
from cellconsole.spec.terms import SafetyKind
from cellconsole.study.live import CLOSED
from cellconsole.study.outcomes import Block
from cellconsole.study.overview import Overview
from cellconsole.study.study import Study
from cellconsole.study.tally import limit_reached

_RESERVED = -1  # As the scenario of a place that is kept for a race, which chooses the scenario itself.


class SharedStudy:
    """A fleet's whole study, built from a snapshot of its database.

    The rules take the blocks in the order of their numbers, and wait for any that is unfinished. If they took
    them as they finished, quick blocks would come first, and a block's length can depend on who won it.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._revision = 0
        self._schedule: Schedule | None = None
        self._places: list[Place] = []
        self.study: Study
        self.update(snapshot)

    def update(self, snapshot: Snapshot) -> None:
        self.snapshot, self.version = snapshot, snapshot.charter.versions[-1]
        schedule = self.version.schedule
        done = dict(_done(snapshot))
        if schedule is not self._schedule:
            self._schedule, self._places = schedule, _places(schedule)
            self._anew()
        # A correction, a grade or a later run can change a block that the rules have had.
        elif any(done.get(number) != block for number, block in self._passed.items()):
            self._anew()
        deferred = {at for at, each in enumerate(schedule.scenarios) if each.task.deferred}
        for number, scenario, _ in self._places[len(self._passed) :]:
            if block := done.get(number):
                self.study.add(block)
            elif (self.study.next_place and (scenario != _RESERVED or number > max(done, default=0))) or (
                scenario in self.study.needed and scenario not in deferred
            ):
                break
            self._passed[number] = block
        self._done = done
        self.study.halted = self.halted_by not in (None, CLOSED)

    def _anew(self) -> None:
        version, self._revision = self.version, self._revision + 1
        self.study = Study(
            version.plan.protocol, version.schedule, version.withdrawn, self.snapshot.charter.rule_version
        )
        self._passed: dict[int, Block | None] = {}

    @property
    def halted_by(self) -> str | None:
        seen = sum((each.interventions for each in self.snapshot.summaries.values()), Counter())
        unsafe = limit_reached(self.study.protocol.safety.halt_on, seen)
        return unsafe or (CLOSED if self.snapshot.charter.done("close") else None)

    @property
    def unsafe(self) -> set[int]:
        """The policies at their safety limit, counting blocks that the rules have not yet reached."""
        limits, seen = (
            self.study.protocol.safety.drop_policy_on,
            defaultdict[int, Counter[SafetyKind]](Counter),
        )
        for block in self._done.values() if limits else ():
            for policy, trial in block.trials.items():
                seen[policy].update(trial.interventions)
        return {policy for policy in seen if limit_reached(limits, seen[policy])}

    @property
    def decision(self) -> Verdict:
        return "halted" if self.halted_by else self.study.decision

    def wanted(self, cell: str, runnable: Collection[int], present: int | None) -> list[Place]:
        """The blocks that this cell could run, best first: round by round, and its least-run scenario first.

        `present` is the scenario that it is set up for.
        """
        schedule, needed = self.study.schedule, self.study.needed if not self.halted_by else []
        now = {each for each in needed if each in runnable and not schedule.scenarios[each].task.deferred}
        if place := self.study.next_place:
            return [place] if place[1] in now else []
        mine = Counter(
            each.run.scenario for each in self.snapshot.counting.values() if each.cell == cell and each.run
        )
        # Until the rules have caught up with a policy's leaving, nobody knows what else is needed.
        last = max(self._done) if self.unsafe - self.study.gone else inf
        return sorted(
            (p for p in self._places if p[1] in now and p[0] not in self._done and p[0] < last),
            key=lambda p: (p[2] // schedule.visit, mine[p[1]] // schedule.visit, p[1] != present, p[0]),
        )

    def overview(self) -> Overview:
        snapshot, totals, begun = self.snapshot, Totals(), Counter[int]()
        cells, kept = snapshot.summaries.values(), self.study.schedule.kept
        runs = [each.run for each in snapshot.counting.values() if each.run]
        waiting = [run for run in runs if not self._passed.get(run.number)]
        for run in runs:
            size, successes = len(run.trials), sum(trial.success for trial in run.trials.values())
            totals.trials, totals.successes = totals.trials + size, totals.successes + successes
            if run.number in self._done and not run.first_trials:
                totals.discordant += successes * (size - successes)
                totals.concordant += size * (size - 1) // 2 - successes * (size - successes)
        for run in waiting:
            begun[run.scenario] += len(run.trials)
        for cell in cells:
            totals.voids += cell.voids
            totals.interventions += cell.interventions
            totals.between_episodes += cell.between_episodes
        running = (
            snapshot.summaries[cell] for cell, each in snapshot.states.items() if each["state"] == "running"
        )
        pace = sum(1 / each.seconds_per_trial for each in running if each.seconds_per_trial)
        return Overview(
            revision=self._revision,
            moment=snapshot.revision,
            head=hashlib.sha256("".join(sorted(each.head for each in cells)).encode()).hexdigest(),
            simulated=any(each.simulated for each in cells),
            unblinded=bool(snapshot.charter.done("unblind")),
            sampled=any(each.sampled for each in cells),
            totals=totals,
            blocks=len(self._done),
            begun=begun,
            unfinished=lambda: [run for run in waiting if run.scenario in kept],
            grades_owed=lambda: sum(each.grades_owed for each in cells),
            seconds_per_trial=1 / pace if pace else None,
            cells=sorted(snapshot.states.values(), key=lambda each: each["name"]),
        )


def _places(schedule: Schedule) -> list[Place]:
    scenarios = range(len(schedule.scenarios))
    planned = ((schedule.number(s, index), s, index) for s in scenarios for index in range(schedule.depth))
    return [*((number + 1, _RESERVED, 0) for number in range(schedule.reserved)), *sorted(planned)]


def _done(snapshot: Snapshot) -> Iterator[tuple[int, Block]]:
    replaced: defaultdict[int, list[Lease]] = defaultdict(list)
    for lease in snapshot.leases.values():
        if lease.run and lease is not snapshot.counting[lease.block]:
            replaced[lease.block].append(lease)
    for number, lease in snapshot.counting.items():
        if lease.complete and (block := lease.run):
            for other in replaced.get(number, ()):
                block = _weighed(block, other)
            yield number, block


def _weighed(block: Block, replaced: Lease) -> Block:
    """The block with a replaced run added in: its failures count as voids, and its interventions count."""
    before = replaced.run.trials if replaced.run else {}
    again = {
        policy: replace(
            trial,
            voids=trial.voids + before[policy].voids + (not before[policy].success),
            interventions=trial.interventions + before[policy].interventions,
        )
        for policy, trial in block.trials.items()
        if policy in before
    }
    return replace(block, trials=block.trials | again)
