"""Shapes that public result files have, and that are easy to misread."""

import json

import pytest

from tests.sessions import cli

PARTS = "policy,task,successes,trials\nold,cup,9,25\nold,lid,11,25\nnew,cup,15,25\nnew,lid,14,25\n"
EVAL_INFO = {"per_task": [{"task_group": "g", "task_id": 0, "metrics": {"successes": [True, False, True]}}]}
TWO_LISTS = {
    "episodes": [{"policy": "a", "success": True}, {"policy": "b", "success": False}],
    "videos": [{"path": "a.mp4"}],
}
READ = {
    "subtotals.csv": (
        PARTS + "old,Insgesamt,20,50\nnew,Insgesamt,29,50\n",
        ["--drop-sums"],
        [(20, 50), (29, 50)],
    ),
    "totals.csv": ("policy,task,successes,trials\nold,all,20,50\nnew,all,29,50\n", [], [(20, 50), (29, 50)]),
    "rate.csv": (
        "policy,grip_rate,n\nold,0.5,40\nnew,0.8,40\n",
        ["--outcome", "grip_rate"],
        [(20, 40), (32, 40)],
    ),
    "spellings.csv": ("policy,success\nr\u00e9a,1\nre\u0301a,0\nother,1\n", [], [(1, 2), (1, 1)]),
    "table.md": (
        "# Run\n\n| policy | success |\n|---|--:|\n| old | 14/30 |\n| **new** | 24/30 |\n",
        [],
        [(14, 30), (24, 30)],
    ),
    "lists.csv": ('policy,success\nold,"[1, 0, 0]"\nnew,"[True, True, False]"\n', [], [(1, 3), (2, 3)]),
    "wrapped.json": (json.dumps({"run": {"eval": EVAL_INFO}}), [], [(2, 3)]),
    "lists.json": (json.dumps(TWO_LISTS), [], [(1, 1), (0, 1)]),
    "western.csv": (
        "policy;success\nalt;1\nfür;0\n".encode("cp1252"),
        ["--encoding", "cp1252"],
        [(1, 1), (0, 1)],
    ),
    "czech.csv": (
        "policy;success\nstarý;1\nčerný;0\n".encode("cp1250"),
        ["--encoding", "cp1250"],
        [(1, 1), (0, 1)],
    ),
}
REFUSED = {
    "tasks.csv": ("model,task_0,task_1,task_2\nold,0.4,0.5,0.3\nnew,0.6,0.7,0.9\n", "rates"),
    "lists.json": (json.dumps(TWO_LISTS | {"again": TWO_LISTS["episodes"]}), "--sheet again"),
    "western.csv": (READ["western.csv"][0], "--encoding"),
    "czech.csv": (READ["czech.csv"][0], "--encoding"),
}


def analyzed(path, content, *flags):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return cli("analyze", path, "--json", *flags)


@pytest.mark.parametrize("name", READ)
def test_it_gives_the_right_counts(tmp_path, name):
    content, flags, counts = READ[name]
    done = analyzed(tmp_path / name, content, *flags)
    assert done.returncode == 0, done.stderr
    assert [(each["successes"], each["trials"]) for each in json.loads(done.stdout)["policies"]] == counts


@pytest.mark.parametrize("name", REFUSED)
def test_it_names_the_cause(tmp_path, name):
    done = analyzed(tmp_path / name, REFUSED[name][0])
    assert done.returncode == 2 and REFUSED[name][1] in done.stderr


def test_subtotals_name_no_false_winner_and_are_reported(tmp_path):
    found = json.loads(analyzed(tmp_path / "a.csv", READ["subtotals.csv"][0], "--drop-sums").stdout)
    assert found["comparisons"][0]["fisher_p"] == pytest.approx(0.109083, abs=1e-6)
    assert found["comparisons"][0]["winner"] is None and found["files"][0]["left_out"]


def test_names_that_differ_only_by_punctuation_get_a_warning(tmp_path):
    found = json.loads(
        analyzed(tmp_path / "a.csv", "policy,success\npi-0,1\npi_0,0\n", "--spellings", "keep").stdout
    )
    assert len(found["policies"]) == 2 and "punctuation" in " ".join(found["verdict"])
