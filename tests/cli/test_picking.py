"""Starting a race from a training run's checkpoints, and taking its pick into the next week."""

import json

import pytest

from cellconsole import api
from cellconsole.external.pooling import pool
from cellconsole.spec.plan import load_plan
from cellconsole.util.errors import InputError
from tests.sessions import cli, new_session, play

pytestmark = pytest.mark.usefixtures("unsynced")


def written(folder, **flags):
    return load_plan(api.new(folder, **flags)[0]).protocol


@pytest.fixture
def run(tmp_path):
    """A LeRobot training run."""
    for step in ("900", "10000", "2000"):
        (weights := tmp_path / "run" / step / "pretrained_model").mkdir(parents=True)
        (weights / "model.safetensors").write_text(step)
    (tmp_path / "run" / "last").symlink_to("10000")
    return tmp_path / "run"


def test_each_match_becomes_a_policy_in_natural_order(tmp_path, run):
    protocol = written(tmp_path / "a", goal="best", baseline="prod", checkpoints=run / "*")
    assert [policy.name for policy in protocol.policies] == ["prod", "900", "2000", "10000"]
    weights = str(run / "900" / "pretrained_model")
    assert protocol.policies[1].weights == weights
    assert f"--policy.path={weights}" in protocol.policies[1].command
    assert (protocol.race.trials, protocol.compared_pairs, protocol.no_worse) == (45, [(0, 1)], None)
    alone = written(tmp_path / "b", checkpoints=run / "*" / "*" / "*.safetensors")
    assert ([policy.name for policy in alone.policies], alone.max_trials) == (["900", "2000", "10000"], 45)
    among = written(tmp_path / "c", baseline="2000", checkpoints=run / "*", margin=0.1)
    assert [policy.name for policy in among.policies if policy.weights] == ["2000", "900", "10000"]
    assert (among.no_worse.margin, among.compared_pairs) == (0.1, [])


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("old/prod", ["prod", "900", "2000", "10000"]),
        ("old/2000/pretrained_model", ["baseline-2000", "900", "2000", "10000"]),
        ("run/last", ["10000", "900", "2000"]),
    ],
)
def test_a_baseline_that_is_given_as_a_path_gets_its_weights_and_its_command(tmp_path, run, path, names):
    for old in ("prod", "2000"):
        (tmp_path / "old" / old / "pretrained_model").mkdir(parents=True)
    protocol = written(tmp_path / "a", baseline=str(tmp_path / path), checkpoints=run / "*")
    assert [policy.name for policy in protocol.policies] == names
    baseline = protocol.policies[0]
    assert baseline.weights.startswith(str((tmp_path / path).resolve()))
    assert f"--policy.path={baseline.weights}" in baseline.command
    with pytest.raises(InputError, match="no such file or folder"):
        api.new(tmp_path / "b", baseline=str(tmp_path / "nowhere"), checkpoints=run / "*")


def test_a_stray_file_among_the_checkpoints_does_not_race(tmp_path, run):
    (run / "README.md").touch()
    with pytest.raises(InputError, match=r"also the file README\.md\. End it with /"):
        api.new(tmp_path / "a", checkpoints=run / "*")
    protocol = written(tmp_path / "a", checkpoints=f"{run}/*/")
    assert [policy.name for policy in protocol.policies] == ["900", "2000", "10000"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"checkpoints": "nowhere/*"}, "matches nothing"),
        ({"checkpoints": "*", "policies": "a,b"}, "no other policies"),
        ({"checkpoints": "*", "margin": 0.1}, "Give --baseline"),
        ({"goal": "best", "policies": "a,b"}, "needs two candidates"),
    ],
)
def test_what_cannot_race_is_refused_and_nothing_is_written(tmp_path, flags, message):
    with pytest.raises(InputError, match=message):
        api.new(tmp_path / "study", **flags)
    assert not (tmp_path / "study").exists()


def test_the_gate_gives_the_pick_s_hash_and_it_becomes_the_baseline(tmp_path, run):
    raced = [{"name": step, "weights": str(run / step)} for step in ("900", "2000", "10000")]
    keys = {"safety": {"drop_policy_on": {"any": 3}}, "planning": {"rates": [0.5] * 4}}
    session = new_session(tmp_path / "a", policies=["prod", *raced], race={"trials": 30}, **keys)
    play(session, lambda order: order.policy.name == "2000")
    gate = api.open_session(session.folder.path).gate(allow_simulated=True, unblind_by="ci").to_dict()
    assert (gate["result"], gate["candidate"]) == ("pass", "2000")
    assert gate["sha256"] == session.weights["2000"].sha256 != session.weights["900"].sha256
    following = written(tmp_path / "b", source=session.folder.path, promote=True)
    assert [policy.name for policy in following.policies] == ["2000", "candidate"]
    assert (following.race, following.safety.halt_on) == (None, {"any": 3})
    with pytest.raises(InputError, match="race"):
        pool([session.folder.path, new_session(tmp_path / "c").folder.path])


@pytest.mark.parametrize("race", [{}, {"race": {"trials": 4}}])
def test_a_promoted_policy_is_the_baseline_of_the_next_race(tmp_path, run, race):
    (old := tmp_path / "old").write_text("last week's")
    command = ["./rollout", f"--weights={old}", f"{old}er"]
    policies = ["prod", "other", {"name": "900", "weights": str(old), "command": command}]
    session = new_session(tmp_path / "a", policies=policies, **race)
    following = written(tmp_path / "b", source=session.folder.path, baseline="900", checkpoints=run / "*")
    assert [policy.name for policy in following.policies] == ["baseline-900", "900", "2000", "10000"]
    assert (following.race.trials, following.policies[0].command) == (45, tuple(command))
    weights, raced = str(run / "2000/pretrained_model"), following.policies[2]
    assert (raced.weights, raced.command) == (weights, ("./rollout", f"--weights={weights}", f"{old}er"))


def test_a_pick_that_matches_again_does_not_race_itself(tmp_path, run):
    picked = {"name": "900", "slot": 2, "weights": str(run / "900/pretrained_model")}
    session = new_session(tmp_path / "a", policies=["prod", picked])
    following = written(tmp_path / "b", source=session.folder.path, baseline="900", checkpoints=run / "*")
    assert [(policy.name, policy.slot) for policy in following.policies] == [
        ("900", 2),
        ("2000", None),
        ("10000", None),
    ]


def test_the_gate_fails_if_other_weights_now_lie_at_the_candidate_s_path(tmp_path, run):
    paths = {step: str(run / step) for step in ("900", "2000")}
    raced = [{"name": step, "checkpoint": path, "weights": path} for step, path in paths.items()]
    session = new_session(tmp_path / "a", policies=["prod", *raced], race={"trials": 4})
    play(session, lambda order: order.policy.name == "2000")
    opened, model = api.open_session(session.folder.path), run / "2000/pretrained_model/model.safetensors"
    model.write_text("trained further")
    gate = opened.gate(allow_simulated=True, unblind_by="ci")
    assert (gate.passed, gate.checkpoint, gate.sha256) == (False, None, session.weights["2000"].sha256)
    done = cli("gate", session.folder.path, "--allow-simulated")
    assert done.returncode == 1 and "✗ weights_changed:" in done.stdout
    model.write_text("2000")
    gate = opened.gate(allow_simulated=True)
    assert (gate.passed, gate.checkpoint, gate.doubts) == (True, paths["2000"], [])


@pytest.mark.slow
def test_the_demo_picks_and_confirms(tmp_path):
    done = cli("demo", "--goal", "best", "--seed", "1", "--session", tmp_path / "demo")
    assert "The race picked step-30k" in done.stdout, done.stderr
    assert (
        json.loads(cli("results", tmp_path / "demo", "--json").stdout)["race"]["ranking"][0]["step"] == 30_000
    )
    cli("report", tmp_path / "demo", "--out", tmp_path / "report.html", check=True)
    assert "training step" in (tmp_path / "report.html").read_text("utf-8")


def test_the_gate_names_no_candidate_if_the_log_cannot_be_read(tmp_path):
    folder = new_session(tmp_path).folder.path
    (folder / "events.jsonl").write_text("not a log\n")
    assert cli("gate", folder).stdout.splitlines()[0] == f"FAIL: {folder.name}"
