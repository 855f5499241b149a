"""YAML's values, errors and limits."""

from pathlib import Path

import pytest

from cellconsole.spec.plan import load_plan
from cellconsole.spec.yamlfile import Document, Source
from cellconsole.util.errors import InputError
from tests.sessions import write_protocol


def parsed(text):
    return Document.parse(Source(Path("p.yaml"), text.encode())).data


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("[no, 010, 1e3, '1', 1:30, ~, !!str 2]", ["no", 10, 1000.0, "1", "1:30", None, "2"]),
        ("%YAML 1.1\n---\n[no]", ["no"]),
        ("{url: ws://127.0.0.1:8000}", {"url": "ws://127.0.0.1:8000"}),
        ('"\\ud83d\\ude00"', "😀"),
        ("[&a {x: 1}, {<<: *a, y: 2}]", [{"x": 1}, {"x": 1, "y": 2}]),
    ],
)
def test_values(text, data):
    assert parsed(text) == data


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: *c", "p.yaml:2: not valid YAML: found undefined alias 'c'"),
        ("a: 1\n---\nb: 2", "p.yaml:2: not valid YAML: found a second document"),
        ("a: &a [*a]", "an alias contains itself"),
        (f"a: 1\nb: [{'1,' * 29_996}]", "p.yaml:2: over the limit of 30,000 keys and values. Shorten"),
    ],
    ids=["alias", "documents", "loop", "values"],
)
def test_errors(text, message):
    with pytest.raises(InputError, match=message):
        parsed(text)


def test_the_most_tasks_load_with_every_key(tmp_path):
    ranges = {axis: [-40, 40] for axis in ("x", "y", "z", "roll", "pitch", "yaw")}
    tasks = [
        {"name": f"t{at}", "instruction": "i" * 1000, "time_limit": 45, "start_states": ranges}
        for at in range(500)
    ]
    assert load_plan(write_protocol(tmp_path, tasks=tasks)).protocol.max_trials == 20_000
