"""Known trials, written in every shape and form among distractions, give their true counts or a question.

If there is a question, one of its readings must give the true counts.
"""

import json
import random
from collections import Counter, defaultdict

import pytest

from cellconsole.external.readers.question import Question
from cellconsole.external.readers.trials import Columns, read_trials
from tests.importers.result_files import as_csv, saved
from tests.importers.test_result_shapes import workbook

RUNS = 120
NAMES = [("old", "new"), ("incumbent", "candidate"), ("v1", "v2", "v3"), ("heron", "stork")]
SPELLINGS = [(0, 1), (False, True), ("fail", "pass"), ("no", "yes"), ("timeout", "success")]


class Study:
    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        self.names, self.words = dice.choice(NAMES), dice.choice(SPELLINGS)
        self.tasks = {
            task: dice.choice([4, 4, 8, 12]) for task in ("lid", "cap", "bag")[: dice.randint(1, 3)]
        }
        self.starts = [(task, at) for task, size in self.tasks.items() for at in range(size)]
        rates = {name: dice.uniform(0.2, 0.8) for name in self.names}
        self.won = {
            (name, *start): dice.random() < rates[name] for start in self.starts for name in self.names
        }
        self.truth = {name: (sum(self.outcomes(name)), len(self.starts)) for name in self.names}

    def outcomes(self, name, task=None):
        return [self.won[name, *start] for start in self.starts if task in (None, start[0])]

    def now_and_then(self):
        return self.dice.random() < 0.2

    def marks(self):
        """How a failure and a success are written. Some sheets leave one of them blank."""
        blank = self.dice.randrange(2) if self.now_and_then() else None
        return ["" if at == blank else word for at, word in enumerate(self.words)]

    def distractions(self, size):
        pools = {
            "steps": range(50, 400),
            "notes": ["", "", "wobbled"],
            "date": ["2031-03-04", "2031-03-05"],
            "operator": ["x", "y"],
            "seed": range(3),
            "collision": [0, 1],
            "duration": [0.25, 0.5, 0.75],
        }
        chosen = [name for name in pools if self.now_and_then()]
        return [{name: self.dice.choice(pools[name]) for name in chosen} for _ in range(size)]


def row_per_trial(study):
    marks, more = study.marks(), study.distractions(len(study.won))
    rows = [
        {"policy": name, "task": task, "success": marks[won]} | extra
        for ((name, task, _), won), extra in zip(study.won.items(), more, strict=True)
    ]
    if study.now_and_then():  # One policy also ran in another setting, which is no part of the study.
        rows = [row | {"demos": 50} for row in rows]
        rows += [rows[0] | {"demos": 5, "success": marks[0]}] * 6
    elif study.now_and_then():  # Each trial was logged before it ended, too.
        rows = [row | {"episode": at} for at, row in enumerate(rows)]
        rows = [row | {"success": marks[0]} for row in rows] + rows
    if study.now_and_then():  # Every policy also ran in simulation.
        rows = [row | {"env": "real"} for row in rows]
        rows += [row | {"env": "sim", "success": marks[1]} for row in rows]
    return rows


def column_per_policy(study):
    marks, suffix = study.marks(), study.dice.choice(["", "_success"])
    rows = [
        {"trial": at + 1, "task": task}
        | {name + suffix: marks[study.won[name, task, at]] for name in study.names}
        | extra
        for (task, at), extra in zip(study.starts, study.distractions(len(study.starts)), strict=True)
    ]
    if study.now_and_then():
        for row in rows:
            row |= {f"{name}_strict{suffix}": marks[study.dice.randrange(2)] for name in study.names}
    if study.now_and_then():
        rows.append({"trial": "Total"} | {name + suffix: study.truth[name][0] for name in study.names})
    return rows


def counts(study):
    def row(name, label, outcomes):
        won, ran = sum(outcomes), len(outcomes)
        return {"policy": name, "task": label} | [
            {"successes": won, "trials": ran},
            {"successes": won, "failures": ran - won},
            {"episodes": ran, "success_rate": round(won / ran, 3)},
            {"success": f"{won}/{ran}"},
            {"success": str(list(map(int, outcomes)))},
        ][kind]

    kind, rows = study.dice.randrange(5), []
    total = study.dice.choice([None, None, "Total", "overall", "Gesamt"]) if len(study.tasks) > 1 else None
    for name in study.names:
        rows += [row(name, task, study.outcomes(name, task)) for task in study.tasks]
        rows += [row(name, total, study.outcomes(name))] if total else []
    return rows


def two_on_each_row(study):
    study.truth = {name: study.truth[name] for name in study.names[:2]}
    rows = []
    for start, extra in zip(study.starts, study.distractions(len(study.starts)), strict=True):
        a, b = study.dice.sample(study.names[:2], 2)
        outcomes = {
            "success_a": study.words[study.won[a, *start]],
            "success_b": study.words[study.won[b, *start]],
        }
        rows.append({"policy_a": a, "policy_b": b} | outcomes | extra)
    return rows


def cells(records):
    return [list(records[0]), *([record.get(name, "") for name in records[0]] for record in records)]


def markdown(heading, rows):
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return f"## {heading}\n\n" + "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines) + "\n"


def written(study, folder, records):
    """In one form or another, perhaps beside a table of other trials that has the same columns."""
    dice = study.dice
    tables = {"floor": records} | ({"twin": records[: len(records) // 2 + 1]} if study.now_and_then() else {})
    tables = dict(dice.sample(list(tables.items()), len(tables)))
    match dice.choice(["csv", "csv", "md", "json", "jsonl", "xlsx"]):
        case "csv":
            separator = dice.choice(",;\t")
            parts = [
                f"{name}\n" + as_csv([[f'"{cell}"' for cell in row] for row in cells(table)], separator)
                for name, table in tables.items()
            ]
            return saved(folder, '# belt slowed, "lamp moved, guard on\n' + "\n".join(parts))
        case "md":
            return saved(
                folder, "".join(markdown(name, cells(rows)) for name, rows in tables.items()), "r.md"
            )
        case "json":
            return saved(folder, json.dumps({"cameras": [{"fps": 30}], **tables}), "r.json")
        case "jsonl":
            return saved(folder, "\n".join(map(json.dumps, records)), "r.jsonl")
    return saved(folder, workbook(**{name: cells(rows) for name, rows in tables.items()}), "r.xlsx")


def in_one_file(shape):
    return lambda study, folder: [written(study, folder, shape(study))]


def file_per_policy(study, folder):
    def content(name, tasks):
        outcomes = {task: study.outcomes(name, task) for task in tasks}
        if form == "csv":
            return as_csv(
                [("task", "success"), *((t, study.words[won]) for t in tasks for won in outcomes[t])]
            )
        if form == "lerobot":
            entries = [{"task_group": t, "task_id": 0, "metrics": {"successes": outcomes[t]}} for t in tasks]
            return json.dumps({"per_task": entries, "overall": {"pc_success": 50}})
        entries = [
            {
                "task": t,
                "mean_success": 0.5,
                "episodes": [{"metrics": {"success": won}} for won in outcomes[t]],
            }
            for t in tasks
        ]
        return json.dumps({"tasks": entries})

    form, sharded = study.dice.choice(["csv", "lerobot", "nested"]), study.dice.random() < 0.5
    shards, paths = [[task] for task in study.tasks] if sharded else [list(study.tasks)], defaultdict(list)
    for name in study.names:
        for at, tasks in enumerate(shards):
            file = f"{name}/shard{at}/eval.{'csv' if form == 'csv' else 'json'}"
            paths[name].append(saved(folder, content(name, tasks), file))
    return study.dice.choice([[folder / name for name in paths], [p for own in paths.values() for p in own]])


def counted(paths, **flags):
    trials = read_trials(paths, Columns(**flags))
    won, lost = trials.tally(trials.policy.codes, len(trials.policy.names))
    return {name: (won[at], won[at] + lost[at]) for at, name in enumerate(trials.policy.names)}


def can_reach(truth, paths, **flags):
    try:
        return counted(paths, **flags) == truth
    except Question as question:
        promised = [f"{name} {won} of {ran}" for name, (won, ran) in truth.items()]
        likely = (
            reading
            for reading in question.readings
            if reading.fits
            and ("That gives" not in reading.counts or all(map(reading.counts.count, promised)))
        )
        return any(can_reach(truth, paths, **flags | reading.added_to(flags)) for reading in likely)


SHAPES = {
    shape.__name__: in_one_file(shape)
    for shape in (row_per_trial, column_per_policy, counts, two_on_each_row)
}
SHAPES["file_per_policy"] = file_per_policy


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_the_true_counts_or_a_question(tmp_path, shape):
    seen = Counter()
    for seed in range(RUNS):
        study = Study(seed)
        paths = SHAPES[shape](study, tmp_path / str(seed))
        try:
            assert counted(paths) == study.truth, f"seed {seed}"
            seen["read"] += 1
        except Question as question:
            assert can_reach(study.truth, paths), f"seed {seed}: {question}"
            seen["asked"] += 1
    assert seen["read"] >= RUNS // 4 and seen["asked"] >= RUNS // 20, seen
