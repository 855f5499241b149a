"""The manual: its commands run, its links lead somewhere, and it names every key."""

import json
import re
from typing import get_args

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from cellconsole.api.starter import Answers, Kind, schema_files, starter_files
from cellconsole.session.events import AnyEvent
from cellconsole.session.status import Status
from cellconsole.spec.plan import load_plan
from cellconsole.tui.keys import Keymap
from tests import reference
from tests.manual import DOCS, blocks, run_page

pytestmark = pytest.mark.slow

PAGES = [DOCS.parent / "README.md", *DOCS.rglob("*.md")]


@pytest.mark.parametrize(
    ("page", "says"),
    [
        ("../README.md", ["PASS: ck20"]),
        ("planning.md", ['"fixed_trials_per_policy": 356']),
        ("how-to/watch-over-ssh.md", ['"trials_done"']),
        ("tutorial.md", [" ".join(each.split()) for each in blocks("tutorial.md", "text")]),
        ("how-to/ship-a-checkpoint.md", ["PASS: v42"]),
        ("how-to/pick-a-checkpoint.md", ["Picks one within 5 points", "PASS: ck20"]),
        ("how-to/when-the-gate-blocks.md", ["riskier: ", "with 1 doubt accepted"]),
        (
            "how-to/evaluate-a-generalist.md",
            ["4 of 4 start states", "worse than incumbent on the task cable"],
        ),
        ("how-to/pass-an-acceptance.md", ["PASS: release-7"]),
        ("how-to/change-a-running-study.md", ["Amendment 1 is logged", "Closed, and logged"]),
        ("how-to/script-it.md", ["difference", "failures"]),
        ("how-to/wire-a-plc.md", ["Every check passed"]),
        ("how-to/run-several-cells.md", ["PASS: candidate", "Verified"]),
        (
            "rollout.md",
            ["step-10k is rejected", "step-90k succeeds in more pairs", "no evidence", "ROLLED BACK"],
        ),
    ],
)
@pytest.mark.slow
def test_the_commands_run(tmp_path, page, says):
    printed = run_page(page, tmp_path)
    assert [words for words in says if words not in printed] == []


def test_the_example_files_load(tmp_path):
    (tmp_path / "p.yaml").write_text(blocks("protocols.md", "yaml")[0] + "scoring: {rubric: r.md}")
    (tmp_path / "r.md").write_text(blocks("protocols.md", "markdown")[0])
    (tmp_path / "keys.toml").write_text(blocks("operator.md", "toml")[0])
    assert len(load_plan(tmp_path / "p.yaml").rubric.asks.failure_modes) == 2
    assert Keymap.load(tmp_path / "keys.toml").action("a") == "next"


def test_the_reference_and_the_schemas_are_current():
    stale = [
        name
        for name, text in reference.generated().items()
        if (reference.ROOT / name).read_text("utf-8") != text
    ]
    assert stale == [], "run `make reference`"


@pytest.mark.parametrize("cell", Kind)
def test_the_schemas_accept_what_new_writes_and_refuse_a_wrong_key(cell):
    for goal in ("better", "no-worse", "faster", "accept"):
        made = starter_files(Answers(cell=cell, goal=goal))
        for name in ("protocol", "cell"):
            written = YAML(typ="safe").load(made[f"{name}.yaml"])
            schema = json.loads(
                schema_files()[re.search(r"\$schema=(\S+)", made[f"{name}.yaml"].decode())[1]]
            )
            check = Draft202012Validator(schema)
            assert list(check.iter_errors(written)) == [] and not check.is_valid(written | {"alhpa": 1})


@pytest.mark.parametrize(
    "path", sorted((reference.ROOT / "protocols").glob("*.yaml")), ids=lambda path: path.name
)
def test_the_schema_accepts_the_example_protocols(path):
    schema = json.loads(schema_files()[".schemas/protocol.json"])
    assert list(Draft202012Validator(schema).iter_errors(YAML(typ="safe").load(path))) == []


def test_troubleshooting_quotes_real_messages():
    sources = (each.read_text("utf-8") for each in (reference.ROOT / "cellconsole").rglob("*.py"))
    source = re.sub(r'"\s+f?"', "", "".join(sources))
    quoted = re.findall(r"(?m)^\| `(.+?)` \|", (DOCS / "troubleshooting.md").read_text("utf-8"))
    assert len(quoted) > 20 and [each for each in quoted if each not in source] == []


def test_every_key_of_the_log_and_the_status_is_documented():
    events = get_args(get_args(AnyEvent)[0])
    stored = {
        name
        for each in events
        for name in (*each.__dataclass_fields__, each.__dataclass_fields__["type"].default)
    }
    documented = set(re.findall(r"`(\w+)`", (DOCS / "formats.md").read_text("utf-8")))
    assert (stored | Status.__required_keys__) - documented == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
