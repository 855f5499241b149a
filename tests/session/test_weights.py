"""The weights that were frozen are the ones that run."""

import hashlib
import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from cellconsole.runner.steps import Action, Step
from cellconsole.session.weights import WeightsCheck, hash_weights, parse_weights
from cellconsole.sim.robot import INSTANT
from cellconsole.spec.plan import load_plan
from tests.rig import Rig
from tests.sessions import write_protocol
from tests.support import until

LOADER = """\
import sys
weights = open(sys.argv[1]).read()
with open("loaded", "a") as file: print(weights, file=file)
print("ready")
for line in sys.stdin:
    with open("ran", "a") as file: print(weights, file=file)
    print("done")
"""


def hashed(folder, frozen=None):
    plan = load_plan(write_protocol(folder, policies=[{"name": "a", "weights": "ckpt"}, "b"]))
    return hash_weights(plan, lambda done, total: None, frozen)


def write(folder, **files):
    for name, text in files.items():
        (folder / "ckpt" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "ckpt" / name).write_text(text)


def test_hidden_files_are_hashed_as_sha256sum_would(tmp_path):
    write(tmp_path, **{"model": "1", ".adapter/lora": "2", ".env": "3"})
    listing = subprocess.check_output(["sha256sum", ".adapter/lora", ".env", "model"], cwd=tmp_path / "ckpt")
    write(tmp_path, **{".git/index": "4", ".cache/huggingface/download/model.metadata": "5"})
    frozen = hashed(tmp_path)
    assert frozen["a"].sha256 == hashlib.sha256(listing).hexdigest()
    assert WeightsCheck().vouch(frozen, lambda: None)
    write(tmp_path, **{".adapter/lora": "other"})
    assert not WeightsCheck().vouch(frozen, lambda: None)


def test_a_stored_hash_that_left_hidden_files_out_still_holds(tmp_path):
    write(tmp_path, **{"model": "1", ".gitattributes": "2"})
    digest = hashlib.sha256(
        subprocess.check_output(["sha256sum", "model"], cwd=tmp_path / "ckpt")
    ).hexdigest()
    entry = {"path": str(tmp_path / "ckpt"), "sha256": digest, "stamp": "of another machine"}
    stored = parse_weights(json.dumps({"format": 1, "policies": {"a": entry}}).encode())
    assert WeightsCheck().vouch(stored, lambda: None) and hashed(tmp_path, stored)["a"].sha256 == digest


def test_links_that_lead_back_and_pipes_add_nothing(tmp_path):
    write(tmp_path, **{"model": "1", "deep/part": "2"})
    before = hashed(tmp_path)["a"].sha256
    for name, target in {"latest": ".", "best": ".", "deep/up": "..", "outside": ".."}.items():
        (tmp_path / "ckpt" / name).symlink_to(target)
    os.mkfifo(tmp_path / "ckpt" / "pipe")
    assert hashed(tmp_path)["a"].sha256 == before


def kept_loaded(folder, pace=INSTANT, **cell):
    """The paths are relative, and the tests do not run in the protocol's folder."""
    (folder / "loader.py").write_text(LOADER)
    for name in "ab":
        (folder / name).write_text("frozen")
    policies = [{"name": n, "weights": n, "command": [sys.executable, "-S", "loader.py", n]} for n in "ab"]
    lines = {"ready": "ready", "start_line": "go", "done": "done", "keep_loaded": True}
    drivers = {"select": "command", "start": "command"}
    return Rig(folder, pace=pace, policies=policies, cell={"drivers": drivers, "commands": lines} | cell)


def set_weights(folder, text):
    for name in "ab":
        (folder / name).write_text(text)


def run_once(rig):
    rig.ready()
    rig.press(Action.START)
    rig.wait(Step.SCORE)


@pytest.mark.slow
def test_changed_weights_are_not_loaded_during_a_reset(tmp_path):
    with kept_loaded(tmp_path, replace(INSTANT, reset=1), load_during_reset=True) as rig:
        rig.wait(Step.RESET)
        set_weights(tmp_path, "changed")
        rig.press(Action.RESET)
        assert "not those that were frozen" in rig.wait(Step.CONFIRM).alert
        set_weights(tmp_path, "frozen")
        rig.confirm()
        run_once(rig)
    assert ("changed" in (tmp_path / "loaded").read_text(), (tmp_path / "ran").read_text()) == (
        False,
        "frozen\n",
    )


@pytest.mark.slow
def test_policies_load_again_after_their_weights_were_changed_and_put_back(tmp_path):
    with kept_loaded(tmp_path) as rig:
        rig.ready()
        set_weights(tmp_path, "changed")
        set_weights(tmp_path, "frozen")
        rig.press(Action.START)
        until(lambda: "were touched" in (rig.view.notice or ""))
        run_once(rig)
    assert (tmp_path / "loaded").read_text().split() == ["frozen"] * 4
