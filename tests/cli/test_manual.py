"""The manual: its commands run, its links lead somewhere, and it names every key."""

import re
from typing import get_args

import pytest
from pydantic import BaseModel

from cellconsole.session.events import AnyEvent
from cellconsole.session.status import Status
from cellconsole.spec.plan import load_plan
from cellconsole.spec.protocol import Protocol
from cellconsole.tui.keys import Keymap
from tests.manual import DOCS, blocks, run_page

PAGES = [DOCS.parent / "README.md", *DOCS.glob("*.md")]


@pytest.mark.parametrize(
    ("page", "says"),
    [
        ("../README.md", ["Plan for study", "candidate succeeds in more pairs", "Wrote report.html"]),
        ("planning.md", ['"fixed_trials_per_policy": 356']),
        ("ssh.md", ['"trials_done"']),
        (
            "rollout.md",
            ["step-10k is rejected", "step-90k succeeds in more pairs", "no evidence", "ROLLED BACK"],
        ),
    ],
)
def test_the_commands_run(tmp_path, page, says):
    printed = run_page(page, tmp_path)
    assert [words for words in says if words not in printed] == []


def test_the_example_files_load(tmp_path):
    (tmp_path / "p.yaml").write_text(blocks("protocols.md", "yaml")[0] + "scoring: {rubric: r.md}")
    (tmp_path / "r.md").write_text(blocks("protocols.md", "markdown")[0])
    (tmp_path / "keys.toml").write_text(blocks("operator.md", "toml")[0])
    assert len(load_plan(tmp_path / "p.yaml").rubric.asks.failure_modes) == 2
    assert Keymap.load(tmp_path / "keys.toml").action("a") == "next"


def keys_of(kind):
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return {
            key for name, field in kind.model_fields.items() for key in {name, *keys_of(field.annotation)}
        }
    return {key for part in get_args(kind) for key in keys_of(part)}


def test_every_key_of_the_protocol_the_log_and_the_status_is_documented():
    events = get_args(get_args(AnyEvent)[0])
    stored = {
        name
        for each in events
        for name in (*each.__dataclass_fields__, each.__dataclass_fields__["type"].default)
    }
    for page, keys in (
        ("protocols.md", keys_of(Protocol)),
        ("formats.md", stored | Status.__required_keys__),
    ):
        assert keys - set(re.findall(r"`(\w+)`", (DOCS / page).read_text("utf-8"))) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
