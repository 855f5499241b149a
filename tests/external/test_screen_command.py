"""`cellconsole screen`: what it rejects, its protocol, and real trials beside simulated ones."""

import json

import numpy as np
import pytest
from scipy.stats import binomtest, fisher_exact

from cellconsole.external.readers.trials import Columns, read_trials
from cellconsole.external.recorded.summary import Choices
from cellconsole.external.screening.powered import powered
from cellconsole.external.screening.protocol import protocol_text
from cellconsole.external.screening.real import power, read_real, refuse_mixed
from cellconsole.external.screening.screen import screen
from cellconsole.external.screening.wording import real_rate, verdict
from cellconsole.spec.plan import load_plan
from cellconsole.util.errors import InputError
from tests.external.powered_cases import draw
from tests.importers.result_files import as_csv, saved
from tests.sessions import cli

pytestmark = pytest.mark.slow

FIVE = {"weak": 70, "incumbent": 120, "lucky": 128, "strong": 156, "level": 116}


def rollouts(folder, successes, scenarios=("tray,dim",)):
    rows = [(name, where, won, 200) for name, won in successes.items() for where in scenarios]
    return saved(folder, as_csv([("policy", "task", "condition", "successes", "trials"), *rows]), "sim.csv")


def screened(path, floor=None, keep=3, **choices):
    return screen(read_trials([path]), Choices(**choices), floor, keep)


def standings(found):
    return {each.name: (each.standing, each.gain and each.gain.finding) for each in found.candidates}


def test_it_rejects_names_noise_and_keeps_the_best(tmp_path):
    found = screened(rollouts(tmp_path, FIVE))
    assert standings(found) == {
        "strong": ("kept", "gain"),
        "lucky": ("kept", "within_noise"),
        "incumbent": ("baseline", None),
        "level": ("set_aside", "within_noise"),
        "weak": ("rejected", "loss"),
    }
    gain = found.candidates[1].gain
    assert (gain.difference, gain.alpha) == pytest.approx((0.04, 0.0125))
    assert gain.p == pytest.approx(fisher_exact([[128, 72], [120, 80]]).pvalue)
    assert gain.interval == pytest.approx((-0.08, 0.16), abs=0.005)
    assert "Its apparent gain on incumbent is within noise" in verdict(found)[3]
    assert screened(rollouts(tmp_path, FIVE), keep=8).remaining == ["incumbent", "strong", "lucky", "level"]


def test_the_floor_rejects_on_the_upper_bound_and_spares_the_baseline(tmp_path):
    found = screened(rollouts(tmp_path, {"incumbent": 100, "short": 124, "near": 126}), floor=0.7)
    assert found.remaining == ["incumbent", "near"]
    upper = binomtest(124, 200).proportion_ci(0.975, "wilson").high
    assert found.candidates[1].upper_bound == pytest.approx(upper)
    assert "incumbent is the baseline, and is never rejected" in " ".join(verdict(found))


def test_without_a_baseline_each_policy_meets_the_leader(tmp_path):
    found = screened(rollouts(tmp_path, {"a": 90, "b": 150, "c": 160, "d": 20}))
    assert (found.baseline, found.reference, found.remaining) == (None, "c", ["c", "b"])
    assert found.candidates[1].gain.alpha == pytest.approx(0.05 / 6)


def test_the_smallest_alpha_is_shared_like_any_other(tmp_path):
    found = screened(rollouts(tmp_path, {"a": 90, "b": 150, "c": 160, "d": 20}), alpha=1e-6)
    assert (found.alpha, found.candidates[1].gain.alpha * 6) == pytest.approx((1e-6, 1e-6))


@pytest.mark.parametrize("first", ["incumbent", "a"])
def test_equal_policies_are_seldom_told_apart(tmp_path, first):
    random, wrong = np.random.RandomState(1), []
    for _ in range(250):
        successes = dict(zip([first, *"bcdef"], random.binomial(200, 0.7, 6), strict=True))
        found = screened(rollouts(tmp_path, successes), floor=0.7)
        wrong.append(any(s == "rejected" or f == "gain" for s, f in standings(found).values()))
    assert np.mean(wrong) <= 0.075  # 0.05 for gains and losses, and 0.025 for the floor.


def test_shared_seeds_show_a_loss_that_unpaired_rollouts_hide(tmp_path):
    path = saved(tmp_path, as_csv([("incumbent", "new"), *[(1, 1)] * 100, *[(1, 0)] * 9, *[(0.5, 0.9)] * 91]))
    paired = screened(path)
    assert standings(paired)["new"] == ("rejected", "loss")
    assert paired.candidates[1].gain.interval.high < 0
    assert "Only a score of 1 counted" in " ".join(verdict(paired))
    assert standings(screened(path, unpaired=True))["new"] == ("kept", "within_noise")


def test_a_policy_that_skipped_the_hard_task_is_not_compared(tmp_path):
    text = "policy,task,successes,trials\nincumbent,easy,180,200\nincumbent,hard,40,200\nnew,easy,170,200\n"
    with pytest.raises(InputError, match="Not every policy ran these tasks or conditions: hard"):
        screened(saved(tmp_path, text))
    with pytest.raises(InputError, match="new and incumbent ran different mixes"):
        screen(read_trials([saved(tmp_path, text)], Columns(scenarios="all")), Choices(), None, 3)
    assert screened(saved(tmp_path, text + "new,hard,40,197\n")).remaining == ["incumbent", "new"]


def test_a_lone_policy_is_screened_only_against_a_floor(tmp_path):
    path = rollouts(tmp_path, {"new": 100})
    assert "nothing was screened" in verdict(screened(path))[1]
    assert screened(path, floor=0.7).remaining == []


def test_two_likely_baselines_need_the_flag(tmp_path):
    path = rollouts(tmp_path, {"baseline-v1": 100, "baseline-v2": 110})
    with pytest.raises(InputError, match="--baseline NAME"):
        screened(path)
    assert screened(path, baseline="BASELINE-V2").remaining == ["baseline-v2", "baseline-v1"]


def test_the_protocol_loads_and_the_report_is_marked(tmp_path):
    odd = "yes: <b>[x] #é"
    path = rollouts(tmp_path, {odd: 130, "weak": 70, "incumbent": 120, "007": 156}, ("tray,dim", "peg,no"))
    out, report = tmp_path / "floor.yaml", tmp_path / "report.html"
    found = json.loads(cli("screen", path, "--out", out, "--report", report, "--json").stdout)
    protocol = load_plan(out).protocol
    assert [each.name for each in protocol.policies] == found["remaining"] == ["incumbent", "007", odd]
    assert [each.slot for each in protocol.policies] == [None] * 3
    assert [each.name for each in protocol.tasks] == ["tray", "peg"]
    assert protocol.conditions == ({"name": "dim"}, {"name": "no"})
    assert (protocol.max_blocks, protocol.compared_pairs) == (100, [(0, 1), (0, 2)])
    assert found["simulated"]
    page = report.read_text("utf-8")
    assert all(words in page for words in ("SIMULATED", "never certifies", "weak is rejected"))
    assert "<b>[x]" not in page
    out.write_text("mine")
    assert cli("screen", path, "--out", out).returncode == 2
    assert out.read_text() == "mine"


def test_a_protocol_past_its_limits_is_not_written(tmp_path):
    with pytest.raises(InputError, match="Lower --trials"):
        protocol_text(screened(rollouts(tmp_path, FIVE)), tmp_path / "floor.yaml", 10_000)


def test_no_protocol_is_written_when_every_candidate_is_rejected(tmp_path):
    done = cli("screen", rollouts(tmp_path, {"incumbent": 150, "weak": 70}), "--out", tmp_path / "floor.yaml")
    assert done.returncode == 1
    assert "Every candidate is rejected" in done.stdout
    assert not (tmp_path / "floor.yaml").exists()


def case(simulator):
    return [each.astype(int).tolist() for each in draw(np.random.RandomState(3), simulator, 0.7, 50, 400)]


def test_real_trials_find_their_rollouts_by_policy_task_and_seed(tmp_path):
    cases = {"new": case("perfect"), "incumbent": case("useless")}
    simulated, real = ([("policy", "task", "seed", "success")] for _ in range(2))
    for name, (truth, twins, further) in cases.items():
        simulated += [(name, ("lid", "cup")[at % 2], at // 2, won) for at, won in enumerate(twins + further)]
        real += reversed(
            [(name.upper(), ("Lid", "Cup")[at % 2], at // 2, won) for at, won in enumerate(truth)]
        )
    paths = saved(tmp_path, as_csv(simulated), "sim.csv"), saved(tmp_path, as_csv(real, ";"), "real.csv")
    found = json.loads(cli("screen", paths[0], "--real", paths[1], "--pair", "seed", "--json").stdout)[
        "powered"
    ]
    for each, (name, data) in zip(found, cases.items(), strict=True):
        expected = powered(name, *data)
        assert (each["name"], each["rollouts"], each["real"]["successes"]) == (name, 400, sum(data[0]))
        assert [each["bias"], *each["interval"]] == pytest.approx([expected.bias, *expected.interval])
    assert found[0]["trials_saved"] > 50
    assert found[1]["trials_saved"] == 0


def powers(folder, real, simulated=None):
    given = simulated and read_trials([saved(folder, simulated, "sim.csv")])
    return list(power(read_real(saved(folder, real, "real.csv"), Columns()), given, ()))


def test_real_and_sim_may_be_columns_of_one_file(tmp_path):
    truth, twins, further = case("rosy")
    pairs = [("real", "sim"), *zip(truth, twins, strict=True)]
    (together,) = powers(tmp_path, as_csv([*pairs, *(("", each) for each in further)]))
    (apart,) = powers(tmp_path, as_csv(pairs), as_csv([["success"], *([each] for each in further)]))
    assert together.interval == apart.interval == powered("p", truth, twins, further).interval
    assert together.bias_interval.low > 0
    with pytest.raises(InputError, match="Give it as --real FILE"):
        refuse_mixed(read_trials([tmp_path / "real.csv"]))


def test_repeats_of_a_start_state_count_once_and_twins_are_not_counted_again(tmp_path):
    simulated = as_csv([("pair", "success"), *((at // 2, int(at % 4 > 0)) for at in range(20))])
    (joined,) = powers(tmp_path, "pair,success\n0,0\n1,1\n", simulated)
    (beside,) = powers(tmp_path, "pair,real,sim\n0,0,0.5\n1,1,1\n", simulated)
    assert (joined.rollouts, joined.bias) == (beside.rollouts, beside.bias) == (8, 0.25)
    assert "not measured with fewer than 20" in " ".join(real_rate(joined))


@pytest.mark.parametrize(
    ("real", "message"),
    [
        ("policy,pair,success\na,1,1\na,9,0\n", r"row 3.*no rollout of it began from '9'"),
        ("policy,success\na,1\na,0\n", r"row 2.*nothing pairs it.*--pair"),
        ("policy,pair,success\nb,1,1\n", r"no rollouts of b, only of a"),
        ("policy,pair,success\na,1,1\na,1,0\n", r"row 3.*already has a real trial"),
        ("policy,pair,success\na,1,1\na,2,0\n", r"Give more rollouts"),
        ("policy,trials,successes\na,20,14\n", r"one row for each real trial"),
        ("policy,real,sim\na,1,1\na,0,\na,0,0\n", r"row 3.*no simulated outcome"),
    ],
)
def test_real_trials_that_cannot_be_paired(tmp_path, real, message):
    with pytest.raises(InputError, match=message):
        powers(tmp_path, real, "policy,pair,success\na,1,1\na,2,0\n")
