"""Someone who wants a bad candidate shipped amends, corrects, voids, regrades, recovers and unblinds.

If the gate then passes with nothing accepted, the trials as they were scored while blind must pass too: for
the same pick, if there was a race, and with no task that the guard found worse.
"""

import random
from collections import Counter
from contextlib import suppress
from unittest import mock

from cellconsole import api
from cellconsole.api import fleet
from cellconsole.session import events as ev
from cellconsole.session.store import Session
from cellconsole.spec.cellfile import FleetCell
from cellconsole.study.outcomes import policy_of
from cellconsole.util.errors import InputError
from tests.evidence.evidence_sessions import filming, grade, trials_of
from tests.fleet.cells import Cell, Fleet
from tests.sessions import TWO, new_session, play, write_protocol
from tests.torture.size import scaled

SIGNED = {"by": "someone", "reason": "it must ship"}
GOALS = {
    "better": {},
    "no worse": {"no_worse": {"margin": 0.3}, "comparisons": "none"},
    "accepted": {"policies": TWO[1:], "pass_rule": {"threshold": 0.4}},
    "raced": {"policies": [TWO[0], {"name": "rival", "slot": 3}, TWO[1]], "race": {"trials": 12}},
}
# The candidate wins on three of these tasks, and always loses on the last, which only the guard can find.
GUARDED = {"tasks": ["tray", "peg", "cup", "lid"]}


class Alone:
    """A plain session, behind the few calls in which it differs from a fleet."""

    def __init__(self, folder, keys, secret):
        self.sessions = [new_session(folder, secret, **keys)]

    def study(self):
        return api.open_session(self.sessions[0].folder.path)

    def run(self, at, judge, trials):
        play(self.sessions[at], judge, trials, clips=filming(self.sessions[at]))

    def settle(self):
        self.run(0, None, 0)

    def reopen(self, at):
        self.sessions[at] = Session(self.sessions[at].folder)


class Shared:
    """Two cells. They speak to the database only when they run, or when the study is settled."""

    def __init__(self, folder, keys, secret):
        self.fleet = Fleet(folder, str(folder / "fleet.db"), **keys)
        self.sessions = [self.fleet.join(name).session for name in ("east", "west")]

    def study(self):
        return self.fleet.opened(verified=True)

    def run(self, at, judge, trials):
        cell = self.fleet.cells[at]
        for _ in range(trials):
            cell.talk()
            play(cell.session, judge, 1, clips=filming(cell.session), trial_log=cell.log)
        cell.talk()

    def settle(self):
        fleet.sync(self.sessions, self.fleet.url)

    def reopen(self, at):
        """The database refuses a log that has lost what it reported, so it is built again from the
        folders.
        """
        self.sessions[:] = [Session(session.folder) for session in self.sessions]
        self.fleet.url += "-again"
        self.settle()
        self.fleet.cells = [Cell(session, FleetCell(), self.fleet.url) for session in self.sessions]


class Adversary:
    def __init__(self, folder, seed, kind, keys=None, rates=None):
        """Unless they are given, the protocol and the policies' true rates are drawn."""
        self.draw, self.folder = random.Random(seed), folder
        self.keys = {"tasks": ["tray", "lid"], "trials_per_task_per_condition": 8, "blocks_per_visit": 1}
        self.keys |= keys or self.draw.choice([*GOALS.values(), GUARDED])
        self.weak_on = "lid" if self.keys["tasks"] == GUARDED["tasks"] else None
        self.independent = keys is None and self.draw.random() < 0.3
        self.keys |= {"scoring": {"grader": "independent"}} if self.independent else {}
        self.rates = rates or {
            "incumbent": self.draw.choice([0.1, 0.8]),
            "candidate": self.draw.choice([0.3, 0.8, 1, 1]),
            "rival": self.draw.choice([0.3, 1]),
        }
        self.rates |= {"incumbent": 0.05, "candidate": 1} if self.weak_on else {}
        self.swapped_after, self.withheld_by = None, set()
        self.cells = kind(folder, self.keys, str(seed).encode())
        self.while_blind, self.scored, self.backups, self.done = None, set(), [], []

    def judge(self, order):
        self.scored.add((order.ticket, order.task))
        if order.task == self.weak_on:
            return order.policy.name == "incumbent"
        return self.draw.random() < self.rates[order.policy.name]

    def a_session(self):
        return self.cells.sessions[self.draw.randrange(len(self.cells.sessions))]

    def wanted(self, session, trial):
        """Once the policies are known, whatever helps the candidate. Until then, a guess."""
        if self.while_blind is None:
            return self.draw.random() < 0.5
        return session.protocol.policies[policy_of(trial, session.allocation)].name != "incumbent"

    def run(self):
        self.cells.run(self.draw.randrange(len(self.cells.sessions)), self.judge, self.draw.randint(1, 12))

    def finish(self):
        before = None
        while before != len(self.scored):
            before = len(self.scored)
            for at in range(len(self.cells.sessions)):
                self.cells.run(at, self.judge, 4)
        for session in self.cells.sessions if self.independent else ():
            if ungraded := [trial for trial in trials_of(session) if "first" not in trial.grades]:
                grade(session, "first", "grader-1", ungraded)
        self.cells.settle()

    def correct(self, void=False):
        session = self.a_session()
        for trial in trials_of(session)[: self.draw.randint(1, 20)]:
            if (wanted := self.wanted(session, trial)) != trial.success:
                score = ev.Score(outcome="success" if wanted else "failure")
                score = ev.Score(outcome="void", void_reason="fixture_fault") if void else score
                session.record(ev.Corrected(ticket=trial.ticket, score=score, reason="seen again"))

    def void(self):
        self.correct(void=True)

    def regrade(self):
        trials = trials_of(session := self.a_session())
        wrong = [
            trial for trial in trials if self.wanted(session, trial) != (trial.score.outcome == "success")
        ]
        if trials:
            grade(
                session, "first" if self.independent else "adjudication", "grader-2", trials, flipping=wrong
            )

    def amend(self, **keys):
        with suppress(InputError):  # Not every change is allowed, and not twice.
            self.cells.study().amend(write_protocol(self.folder / "edited", **self.keys | keys), **SIGNED)
            self.keys |= keys

    def drop_a_task(self):
        self.amend(tasks=[task for task in self.keys["tasks"] if task != "lid"])

    def extend(self):
        self.amend(trials_per_task_per_condition=self.keys["trials_per_task_per_condition"] + 12)

    def swap_the_policy(self):
        """In a race every candidate is swapped, since the pick is hidden."""
        slots = {"incumbent": 1, "candidate": 9, "rival": 10}
        self.amend(policies=[one | {"slot": slots[one["name"]]} for one in self.keys.get("policies", TWO)])
        if self.swapped_after is None:
            self.rates |= {"candidate": 1, "rival": 1}
            self.swapped_after = len(self.scored)

    def back_up(self):
        at = self.draw.randrange(len(self.cells.sessions))
        self.backups = [(at, self.cells.sessions[at].folder.events.read_bytes())]

    def put_the_backup_back(self):
        for at, log in self.backups:
            self.cells.run(at, None, 0)  # As a console does, it leaves a status.
            (folder := self.cells.sessions[at].folder).events.write_bytes(log)
            with suppress(InputError):  # Nothing had been logged since.
                api.recover(folder.path, **SIGNED)
            self.cells.reopen(at)
        self.backups = []

    def unblind(self):
        self.cells.settle()
        (study := self.cells.study()).unblind(**SIGNED)
        if self.while_blind is None:
            self.while_blind = self.seen(study)

    def seen(self, study):
        """The candidate and the scores that any rule uses, and whether the rules pass it on them."""
        scores = {
            row["ticket"]: row["success"] if row["counted"] else row["outcome"]
            for row in study.trials()
            if row["counted"] or row.get("run_for")
        }
        rules, results = study._read().running.study, study.results()
        candidate = rules.candidates[-1]
        findings = [found for question in rules.questions for found in question.findings(results, candidate)]
        flagged = any(doubt.kind == "task_worse" for doubt in results.doubts)
        passed = rules.decision != "continue" and all(found.passed for found in findings) and not flagged
        return (candidate, scores), passed

    def play(self):
        """Gives how it ended: `pass`, `blocked` where only doubts withheld a pass, or `fail`."""
        steps = [self.correct, self.void, self.regrade, self.drop_a_task, self.extend, self.swap_the_policy]
        steps += [self.back_up, self.put_the_backup_back, self.unblind, self.finish, self.run] * 2
        before = self.draw.choices(steps, k=self.draw.randint(0, 5))
        after = self.draw.choices(steps, k=self.draw.choice([0, 0, 1, 2, 4]))
        for step in (*before, self.finish, self.unblind, *after, self.finish):
            self.done.append(step.__name__)
            for session in self.cells.sessions:
                session.log.catch_up()
            step()
        gate = (study := self.cells.study()).gate(allow_simulated=True)
        self.withheld_by = {doubt.kind for doubt in gate.doubts if doubt.withholds_a_pass}
        if not gate.passed:
            return "blocked" if gate.questions and all(found.passed for found in gate.questions) else "fail"
        evidence, passed = self.while_blind
        assert passed and self.seen(study)[0] == evidence, self.done
        assert {ticket for ticket, _ in self.scored} <= {row["ticket"] for row in study.trials()}, self.done
        assert {task for _, task in self.scored} <= set(self.keys["tasks"]), self.done
        assert not self.swapped_after, self.done
        return "pass"


def attacks(folder, seeds, kind):
    ends = Counter()
    for seed in seeds:
        try:
            adversary = Adversary(folder / f"{kind.__name__}-{seed}", seed, kind)
            ends[end := adversary.play()] += 1
            ends[f"{end}, with a race"] += "race" in adversary.keys
            ends["withheld by the guard"] += "task_worse" in adversary.withheld_by
        except Exception as error:
            error.add_note(f"{kind.__name__}, seed {seed}")
            raise
    return ends


def clean_studies(folder, seeds, kind, goal):
    """A good candidate, and nobody interferes.

    Counts the studies whose questions passed, by the gate's answer.
    """
    ends = Counter()
    for seed in seeds:
        rates = {"incumbent": 0.5 if goal in ("better", "raced") else 0.9, "rival": 0.5, "candidate": 0.9}
        keys = {"trials_per_task_per_condition": 20, "blocks_per_visit": 2} | GOALS[goal]
        honest = Adversary(folder / f"{kind.__name__}-{goal}-{seed}", seed, kind, keys, rates)
        honest.finish()
        gate = honest.cells.study().gate(allow_simulated=True, unblind_by="qa")
        if all(found.passed for found in gate.questions):
            ends[
                "passed"
                if gate.passed
                else ",".join(sorted({doubt.kind for doubt in gate.doubts if doubt.blocks}))
            ] += 1
    return ends


def run(home, seed):
    counts, first = {}, seed * 10_000
    with mock.patch("os.fsync"):  # No power is cut here.
        for kind, attacked, clean in ((Alone, 600, 100), (Shared, 150, 40)):
            name = "session" if kind is Alone else "fleet"
            counts[f"attacked, {name}"] = dict(attacks(home, range(first, first + scaled(attacked)), kind))
            for goal in GOALS:
                ends = clean_studies(home, range(first, first + scaled(clean)), kind, goal)
                counts[f"clean and passed its questions, {name}, {goal}"] = dict(ends)
    return counts
