"""A file that can be read in two ways gets a question, and each reading's command gives what it promised."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from cellconsole import api
from cellconsole.external.readers.question import Question
from cellconsole.external.readers.trials import Columns, read_trials
from cellconsole.util.errors import InputError
from cellconsole.util.system import POSIX
from tests.importers.result_files import analysed, as_csv, saved, tallies
from tests.importers.test_result_shapes import workbook
from tests.sessions import cli

COUNTS = "policy,task,successes,trials\n"
CROSSES = "policy,result\n" + "red,fail\n" * 5 + "red,\n" * 3 + "blue,fail\n" + "blue,\n" * 7
STAGES = as_csv([("episode", "reach_success", "seat_success"), *((n, 1, n % 2) for n in range(6))])
MEASURES = as_csv(
    [
        ("red_success", "blue_success", "red_unaided_success", "blue_unaided_success"),
        *[(1, 1, 0, 1), (0, 1, 0, 0), (1, 0, 1, 0), (0, 1, 0, 1)],
    ]
)
TWO_TABLES = (
    "# Floor\n\nSome prose.\n\n| Policy | Success |\n|--|--|\n| red | 7/9 |\n| blue | 5/9 |\n\n"
    "# Twin\n\n| Policy | Success |\n|--|--|\n| red | 2/50 |\n| blue | 44/50 |\n"
)
STACKED = "Floor\n{0}\nred,7,9\nblue,5,9\n\nTwin\n{0}\nred,2,50\nblue,4,50\n".format(
    "policy,successes,trials"
)
SLIP = "pair,policy,task,success\n1,red,wipe,0\n1,blue,wipe,1\n2,red,wipe,0\n2,blue,wipe.,1\n"

FLOOR_OR_TWIN = {
    "--where table_title=Floor": [(7, 9), (5, 9)],
    "--where table_title=Twin": [(2, 50), (4, 50)],
    "--policy policy,table_title": [(7, 9), (5, 9), (2, 50), (4, 50)],
    "--condition table_title --scenarios shared": [(9, 59), (9, 59)],
    "--ignore table_title": [(9, 59), (9, 59)],
}

# The file, words of the cause, and what each reading that fits counts, by its flags.
ASKED = {
    "crosses.csv": (
        CROSSES,
        "row 7: a blank could be a success",
        {"--blank success": [(3, 8), (7, 8)], "--blank skip": [(0, 5), (0, 1)]},
    ),
    "ticks.csv": (
        "trial,old,new\n1,✓,\n2,,✓\n3,,✓\n",
        "a blank could be a failure",
        {"--blank failure": [(1, 3), (2, 3)], "--blank skip": [(1, 1), (2, 2)]},
    ),
    "stages.csv": (
        STAGES,
        "measures or tasks of one policy",
        {
            "--outcome reach_success --outcome seat_success": [(6, 6), (3, 6)],
            "--outcome reach_success": [(6, 6)],
            "--outcome seat_success": [(3, 6)],
        },
    ),
    "measures.csv": (
        MEASURES,
        "measures",
        {
            "--outcome red_success --outcome blue_success": [(2, 4), (3, 4)],
            "--outcome red_unaided_success --outcome blue_unaided_success": [(1, 4), (2, 4)],
            "--outcome red_success --outcome blue_success --outcome red_unaided_success "
            "--outcome blue_unaided_success": [(2, 4), (3, 4), (1, 4), (2, 4)],
        },
    ),
    "flag.csv": (
        "old,new,dusk\n1,0,1\n0,1,0\n0,1,1\n",
        "may be policies",
        {
            "--outcome old --outcome new": [(1, 3), (2, 3)],
            "--outcome old --outcome new --outcome dusk": [(1, 3), (2, 3), (2, 3)],
        },
    ),
    "tables.md": (
        TWO_TABLES,
        "several tables",
        {
            "--sheet Floor": [(7, 9), (5, 9)],
            "--sheet Twin": [(2, 50), (44, 50)],
            "--sheet Floor --sheet Twin": [(9, 59), (49, 59)],
        },
    ),
    "stacked.csv": (
        STACKED,
        "one below another",
        FLOOR_OR_TWIN,
    ),
    "grouped.csv": (
        "policy,successes,trials\nFloor,,\nred,7,9\nblue,5,9\nTwin,,\nred,2,50\nblue,4,50\n",
        "one below another",
        FLOOR_OR_TWIN,
    ),
    "untitled.csv": (
        "policy,success\nred,7/9\n\npolicy,success\nred,2/50\n",
        "rows 2 and 5 are both for policy red",
        {"--repeats pool": [(9, 59)], "--repeats last": [(2, 50)], "--repeats first": [(7, 9)]},
    ),
    "titled.csv": (
        "Heron\ntrial,success\n1,1\n2,0\n\nStork\ntrial,success\n1,1\n",
        "one below another: Heron, Stork",
        {
            "--where table_title=Heron": [(1, 2)],
            "--where table_title=Stork": [(1, 1)],
            "--policy table_title": [(1, 2), (1, 1)],
            "--condition table_title --scenarios shared": [(2, 3)],
            "--ignore table_title": [(2, 3)],
        },
    ),
    "rerun.csv": (
        "policy,episode,success\nred,0,0\nred,1,0\nblue,0,1\nblue,1,0\nred,0,1\nred,1,1\n",
        "rows 2 and 6 are both for policy red, episode 0",
        {
            "--repeats pool": [(2, 4), (1, 2)],
            "--repeats last": [(1, 2), (2, 2)],
            "--repeats first": [(0, 2), (1, 2)],
        },
    ),
    "many.csv": (
        "policy,part,success\n"
        + "".join(
            f"{name},p{first + at // 4},{at % 2}\n"
            for name, first in (("red", 0), ("blue", 9))
            for at in range(60)
        ),
        "did not run the same mix",
        {
            "--policy policy,part": [(2, 4)] * 30,
            "--condition part --scenarios shared": [(12, 24), (12, 24)],
            "--ignore part": [(30, 60), (30, 60)],
        },
    ),
    "unlabelled.csv": (
        COUNTS + "red,lid,2,8\nblue,lid,5,9\n,,7,17\n",
        "row 4 (no name)",
        {"--drop-sums": [(2, 8), (5, 9)]},
    ),
    "turned.csv": (
        "Setup,Lid,Cap\n1st,1/9,2/9\n2nd,6/9,8/9\n",
        "may be policies",
        {
            "--policy Setup --outcome Lid --outcome Cap": [(3, 18), (14, 18)],
            "--outcome Lid --outcome Cap": [(7, 18), (10, 18)],
            "--outcome Lid": [(7, 18)],
            "--outcome Cap": [(10, 18)],
        },
    ),
    "strict.csv": (
        "policy,success,strict_success\nred,1,0\nblue,1,1\n",
        "'success' or 'strict_success'",
        {"--outcome success": [(1, 1), (1, 1)], "--outcome strict_success": [(0, 1), (1, 1)]},
    ),
    "setting.csv": (
        "policy,epochs,successes,trials\nred,90,8,25\nblue,90,14,25\nblue,5,1,45\n",
        "'epochs' (90, 5) splits a policy's rows",
        {
            "--where epochs=90": [(8, 25), (14, 25)],
            "--where epochs=5": [(1, 45)],
            "--policy policy,epochs": [(8, 25), (14, 25), (1, 45)],
            "--condition epochs --scenarios shared": [(8, 25), (14, 25)],
            "--ignore epochs": [(8, 25), (15, 70)],
        },
    ),
    "lopsided.csv": (
        "policy,part,success\n"
        + "red,easy,1\n" * 30
        + "red,easy,0\n" * 5
        + "red,hard,0\n" * 2
        + "blue,easy,1\n" * 2
        + "blue,hard,1\n" * 15
        + "blue,hard,0\n" * 20,
        "'part' (easy, hard)",
        {
            "--where part=easy": [(30, 35), (2, 2)],
            "--where part=hard": [(0, 2), (15, 35)],
            "--policy policy,part": [(30, 35), (0, 2), (2, 2), (15, 35)],
            "--condition part --scenarios shared": [(30, 37), (17, 37)],
            "--ignore part": [(30, 37), (17, 37)],
        },
    ),
    "unshared.csv": (
        COUNTS + "red,lid,8,25\nblue,lid,14,25\nblue,knot,1,45\n",
        "Not every policy ran these tasks or conditions: knot",
        {"--scenarios shared": [(8, 25), (14, 25)], "--scenarios all": [(8, 25), (15, 70)]},
    ),
    "sum.csv": (
        COUNTS + "red,lid,2,8\nred,cap,5,8\nred,bag,7,16\nblue,lid,6,8\nblue,cap,7,8\nblue,bag,13,16\n",
        "row 4 (bag), row 7 (bag)",
        {"--keep-sums": [(14, 32), (26, 32)], "--drop-sums": [(7, 16), (13, 16)]},
    ),
    "mean.csv": (
        "Versuch,old,new\n1,1,1\n2,0,1\n3,0,0\nMittel,0.33,0.67\n",
        "the mean of others: row 5 (Mittel)",
        {"--keep-sums": [(1, 4), (2, 4)], "--drop-sums": [(1, 3), (2, 3)]},
    ),
    "slip.csv": (
        SLIP,
        "'wipe' and 'wipe.'",
        {"--spellings merge": [(0, 2), (2, 2)], "--spellings keep": [(0, 2), (2, 2)]},
    ),
    "rates.csv": (
        "policy,success\nred,0.4\nblue,0.7\n",
        "--trials N",
        {"--outcome success": [(0, 1), (0, 1)]},
    ),
    "unusual.csv": (
        "episode,upright,dry\n1,1,0\n2,0,1\n3,1,1\n",
        "may be policies",
        {
            "--outcome upright --outcome dry": [(2, 3), (2, 3)],
            "--outcome upright": [(2, 3)],
            "--outcome dry": [(2, 3)],
        },
    ),
    "failed.csv": (
        "trial,old_failed,new_failed\n1,1,0\n2,0,1\n3,1,0\n",
        "If it marks a failure, add --success 0",
        {
            "--outcome old_failed --outcome new_failed": [(2, 3), (1, 3)],
            "--outcome old_failed": [(2, 3)],
            "--outcome new_failed": [(1, 3)],
        },
    ),
    "sides.csv": (
        "model_a,model_b,a_faster\n1,0,1\n0,1,1\n1,0,0\n",
        "may be policies",
        {
            "--outcome model_a --outcome model_b": [(2, 3), (1, 3)],
            "--outcome model_a --outcome model_b --outcome a_faster": [(2, 3), (1, 3), (2, 3)],
        },
    ),
    "spills.csv": (
        "policy,spills\nred,3/9\nblue,1/9\n",
        "no column that is plainly the outcome",
        {"--outcome spills": [(3, 9), (1, 9)]},
    ),
    "worlds.csv": (
        "policy,env,successes,trials\nred,real,7,9\nblue,real,5,9\nred,sim,2,50\nblue,sim,44,50\n",
        "'env' (real, sim) has both simulated and other trials",
        {
            "--where env=real": [(7, 9), (5, 9)],
            "--where env=sim": [(2, 50), (44, 50)],
            "--policy policy,env": [(7, 9), (5, 9), (2, 50), (44, 50)],
            "--condition env --scenarios shared": [(9, 59), (49, 59)],
            "--ignore env": [(9, 59), (49, 59)],
        },
    ),
    "headed.csv": (
        "trial,old,new\nFloor,,\n1,1,0\n2,1,1\nTwin,,\n1,0,1\n",
        "one below another",
        {
            "--where table_title=Floor": [(2, 2), (1, 2)],
            "--where table_title=Twin": [(0, 1), (1, 1)],
            "--condition table_title --scenarios shared": [(2, 3), (2, 3)],
            "--ignore table_title": [(2, 3), (2, 3)],
        },
    ),
    "checkpoints.csv": (
        "policy,checkpoint,success\nred,early,1/9\nred,late,8/9\nblue,early,4/9\nblue,late,6/9\n",
        "'checkpoint' (early, late) may name the policies",
        {
            "--where checkpoint=early": [(1, 9), (4, 9)],
            "--where checkpoint=late": [(8, 9), (6, 9)],
            "--policy checkpoint": [(5, 18), (14, 18)],
            "--policy policy,checkpoint": [(1, 9), (8, 9), (4, 9), (6, 9)],
            "--condition checkpoint --scenarios shared": [(9, 18), (10, 18)],
            "--ignore checkpoint": [(9, 18), (10, 18)],
        },
    ),
    "training.csv": (
        "policy,steps,success\nred,100,1/9\nred,900,8/9\nblue,900,6/9\n",
        "rows 2 and 3 are both for policy red",
        {
            "--policy policy,steps": [(1, 9), (8, 9), (6, 9)],
            "--condition steps --scenarios shared": [(8, 9), (6, 9)],
            "--repeats pool": [(9, 18), (6, 9)],
            "--repeats last": [(8, 9), (6, 9)],
            "--repeats first": [(1, 9), (6, 9)],
        },
    ),
    "frames.csv": (
        "policy,episode,frame,success\nred,0,0,0\nblue,0,0,0\nred,0,1,1\nblue,0,1,0\n",
        "rows 2 and 4 are both for policy red, episode 0",
        {
            "--repeats pool": [(1, 2), (0, 2)],
            "--repeats last": [(1, 1), (0, 1)],
            "--repeats first": [(0, 1), (0, 1)],
        },
    ),
    "running.csv": (
        "policy,episodes,successes\nred,5,1\nred,10,4\nred,15,6\n",
        "running totals",
        {"--repeats pool": [(11, 30)], "--repeats last": [(6, 15)], "--repeats first": [(1, 5)]},
    ),
    "timeouts.csv": (
        "policy,successes,failures,timeouts\nred,5,1,3\nblue,6,3,0\n",
        "each of failures, timeouts may count failures",
        {"--ignore timeouts": [(5, 6), (6, 9)]},
    ),
    "keys.json": (
        json.dumps({"heron": {"successes": 2, "trials": 9}, "stork": {"successes": 6, "trials": 9}}),
        "rows 1 and 2 name no policy or task",
        {
            "--policy key": [(2, 9), (6, 9)],
            "--condition key --scenarios shared": [(8, 18)],
            "--repeats pool": [(8, 18)],
            "--repeats last": [(6, 9)],
            "--repeats first": [(2, 9)],
        },
    ),
    "controller.csv": (
        "controller,successes,trials\nred,2,9\nblue,6,9\n",
        "'controller' (red, blue) may name the policies",
        {
            "--where controller=red": [(2, 9)],
            "--where controller=blue": [(6, 9)],
            "--policy controller": [(2, 9), (6, 9)],
            "--condition controller --scenarios shared": [(8, 18)],
            "--ignore controller": [(8, 18)],
        },
    ),
    "pivot.csv": (
        "policy,success,count\nred,True,2\nred,False,7\n",
        "'count' may say how many trials",
        {"--ignore count": [(1, 2)]},
    ),
    "seeds.csv": (
        "policy,seed,success\nred,0,0.5\nred,1,0.3\nblue,0,0.8\nblue,1,0.7\n",
        "--trials N",
        {"--outcome success": [(0, 2), (0, 2)]},
    ),
    "habits.csv": (
        "policy,success\nred,1\nred,0\nblue,1\nblue,\n",
        "row 5: a blank could be a failure",
        {"--blank failure": [(1, 2), (1, 2)], "--blank skip": [(1, 2), (1, 1)]},
    ),
    "exits.csv": ("policy,code\nred,0\nred,1\n", "plainly the outcome", {"--outcome code": [(1, 2)]}),
    "unnamed.csv": (
        "policy,trials,lift\nred,9,44.444\nblue,9,77.778\n",
        "outcome",
        {"--outcome lift": [(4, 9), (7, 9)]},
    ),
}


@pytest.mark.parametrize("name", ASKED)
def test_each_reading_says_what_it_counts_and_its_flags_count_that(tmp_path, name):
    content, cause, expected = ASKED[name]
    path = saved(tmp_path, content, name)
    with pytest.raises(Question) as asked:
        api.analyze(path)
    assert cause in asked.value.cause
    found = {}
    for reading in filter(lambda reading: reading.fits, asked.value.readings):
        counts = list(tallies(api.analyze(path, **reading.flags)).values())
        found[" ".join(reading.arguments())] = counts
        assert all(f" {won} of {ran}" in reading.counts for won, ran in counts[:6])
    assert found == expected


def episodes(*outcomes):
    return [{"success": won} for won in outcomes]


def eval_info(*outcomes):
    return {"per_task": [{"task_group": "g", "task_id": 0, "metrics": {"successes": outcomes}}]}


COUNTED = {"old": {"successes": 1, "trials": 3}, "new": {"successes": 2, "trials": 2}}
ROWS = [("old", 1), ("old", 0), ("old", 0), ("new", 1), ("new", 1)]


@pytest.mark.parametrize(
    "document",
    [
        COUNTED,
        {"config": {"policy": {"type": "x"}, "model": {"type": "y"}}, "results": COUNTED},
        {"old": episodes(1, 0, 0), "new": episodes(1, 1)},
        {"old": {"episodes": episodes(1, 0, 0)}, "new": {"episodes": episodes(1, 1)}},
        {"old": eval_info(1, 0, 0), "new": eval_info(1, 1)},
        {
            "old": {"lid": {"successes": [1]}, "cap": {"successes": [0, 0]}},
            "new": {"lid": {"successes": [1]}, "cap": {"successes": [1]}},
        },
    ],
)
def test_a_reading_of_keyed_json_takes_the_keys_for_policies(tmp_path, document):
    path = saved(tmp_path, json.dumps(document), "r.json")
    with pytest.raises(Question) as asked:
        api.analyze(path)
    first = next(reading for reading in asked.value.readings if "policy" in reading.flags)
    results = api.analyze(path, **first.flags)
    assert (list(tallies(results).values()), results.comparisons) == ([(1, 3), (2, 2)], [])


RECORDS = [{"policy": name, "success": won} for name, won in ROWS]


@pytest.mark.parametrize(
    "document",
    [
        {"summary": COUNTED, "episodes": RECORDS},
        {f"run-{at}": record for at, record in enumerate(RECORDS)},
        {name: {at: record[name] for at, record in enumerate(RECORDS)} for name in ("policy", "success")},
    ],
)
def test_json_that_is_keyed_by_row_needs_no_flag(tmp_path, document):
    assert tallies(analysed(saved(tmp_path, json.dumps(document), "r.json"))) == {
        "old": (1, 3),
        "new": (2, 2),
    }


def test_a_workbook_may_have_a_sheet_for_each_policy(tmp_path):
    path = saved(tmp_path, workbook(heron=[["success"], [1], [0]], stork=[["success"], [1]]), "r.xlsx")
    with pytest.raises(Question, match=r"1\. Each is a policy\.\n.*heron 1 of 2, stork 1 of 1"):
        api.analyze(path)


def test_a_column_of_mean_rates_is_no_task(tmp_path):
    path = saved(tmp_path, "Modell,Deckel,Kappe,Mittel\nrot,20,40,30\nblau,60,80,70\n")
    flags = {"policy": "Modell", "trials": 10}
    with pytest.raises(Question, match="Mittel"):
        api.analyze(path, **flags)
    assert tallies(api.analyze(path, drop_sums=True, **flags)) == {"rot": (6, 20), "blau": (14, 20)}


def test_where_names_a_value_that_no_row_has(tmp_path):
    with pytest.raises(InputError, match="has env 'floor', only real, sim"):
        api.analyze(saved(tmp_path, ASKED["worlds.csv"][0]), where="env=floor")


def test_one_of_the_keys_can_be_chosen(tmp_path):
    path = saved(tmp_path, json.dumps({"old": episodes(1, 0, 0), "new": episodes(1, 1)}), "r.json")
    assert tallies(analysed(path, sheet="new")) == {"r": (2, 2)}


def test_real_and_simulated_files_are_not_pooled_unasked(tmp_path):
    paths = [
        saved(tmp_path, f"policy,env,success\nred,{env},1/4\nblue,{env},3/4\n", f"{env}.csv")
        for env in ("real", "sim")
    ]
    with pytest.raises(Question, match=r"'env' \(real, sim\)"):
        analysed(*paths)


def test_simulated_rows_mark_the_result_unless_they_are_left_out(tmp_path):
    path = saved(tmp_path, ASKED["worlds.csv"][0])
    choices = [{"where": "env=real"}, {"where": "env=sim"}, {"ignore": "env"}]
    assert [analysed(path, **flags).files[0].simulated for flags in choices] == [False, True, True]


@pytest.mark.parametrize(
    "text",
    [
        "policy,success,trials\nred,1,3\nblue,0,2\n",
        "policy,success,fail\nred,1,2\nblue,0,2\n",
        "policy,successes/trials\nred,1/3\nblue,0/2\n",
        "policy,seed,episode,success\nred,1,0,1\nred,2,0,0\nred,3,0,0\nblue,1,0,0\nblue,2,0,0\n",
        "policy,part,trial,success\nred,x,1,1\nred,x,2,0\nred,y,1,0\nblue,x,1,0\nblue,y,2,0\n",
        "policy,seed,steps,success\nred,1,80,1/2\nred,2,95,0/1\nblue,1,70,0/2\n",
        COUNTS
        + "red,lid,1,2\nred,total darkness,0,1\nred,Grand total,1,3\nblue,lid,0,1\nblue,total darkness,0,1\n",
        "policy,status\nred,success\nred,failed\nred,failed\nblue,failed\n# blue,success\nblue,failed\n",
        "policy,arm,env_id,episode,success\nred,left,0,0,1\nred,right,1,0,0\nred,left,2,0,0\n"
        "blue,left,0,0,0\nblue,right,1,0,0\n",
        "date,policy,success\n2031-03-04,red,1/2\n2031-03-05,red,0/1\n2031-03-04,blue,0/2\n",
        "policy,warmup,success\nred,1,1\nred,0,1\nred,0,0\nred,0,0\nblue,0,0\nblue,0,0\n",
    ],
)
def test_ordinary_files_raise_no_question(tmp_path, text):
    assert tallies(analysed(saved(tmp_path, text))) == {"red": (1, 3), "blue": (0, 2)}


def test_a_slip_in_a_name_costs_a_pair_only_if_it_is_kept(tmp_path):
    path = saved(tmp_path, SLIP)
    assert [analysed(path, spellings=how).comparisons[0].pairs for how in ("merge", "keep")] == [2, 1]


@pytest.mark.parametrize("names", [("-10", "10"), ("1.5", "15"), ("x+", "x-"), ("2_1", "21")])
def test_a_sign_or_a_decimal_point_is_no_slip(tmp_path, names):
    rows = [("policy", "condition", "success"), *((p, name, 1) for p in "ab" for name in names)]
    assert read_trials([saved(tmp_path, as_csv(rows))]).condition.names == list(names)


def test_a_policy_that_is_not_compared_raises_no_question(tmp_path):
    path = saved(tmp_path, COUNTS + "a,lid,1,5\na,cap,2,5\nb,lid,3,5\nb,cap,5,5\nc,lid,1,7\n")
    assert tallies(api.analyze(path, only=["a", "b"])) == {"a": (3, 10), "b": (8, 10)}


def test_a_setting_is_seen_across_files(tmp_path):
    red = saved(tmp_path, "speed,success\n" + "slow,1\nslow,0\n" * 3, "red.csv")
    blue = saved(tmp_path, "speed,success\n" + "slow,1\nfast,0\n" * 4, "blue.csv")
    with pytest.raises(Question, match="'speed'"):
        analysed(red, blue)
    results = analysed(red, blue, condition=["speed"], scenarios="shared")
    assert tallies(results) == {"red": (3, 6), "blue": (4, 4)}
    assert (results.files[1].trials, results.files[1].left_out[0].rows) == (4, [3, 5, 7, 9])


def test_pairs_are_fair_whatever_else_differs(tmp_path):
    rows = [
        (at, name, won, int(name == "b" and at < 4))
        for at in range(8)
        for name, won in (("a", 1), ("b", at % 2))
    ]
    path = saved(tmp_path, as_csv([("pair", "policy", "success", "rain"), *rows]))
    assert tallies(analysed(path)) == {"a": (8, 8), "b": (4, 8)}
    with pytest.raises(Question, match="'rain'"):
        analysed(path, unpaired=True)


def test_a_way_of_failing_is_no_setting(tmp_path):
    text = "policy,success,mode\n" + "a,1,\na,0,jam\n" * 5 + "b,1,\nb,0,spill\n" * 5
    assert tallies(analysed(saved(tmp_path, text))) == {"a": (5, 10), "b": (5, 10)}


@pytest.mark.parametrize(
    "text",
    [
        "# belt slow, lamp up, guard on\n# lids, caps, bags, pins\npolicy,successes,trials\na,3,7\nb,6,7\n",
        '# the 6" gripper,"soft\npolicy,successes,trials\na,3,7\n# lunch, then, "more\nb,6,7\n',
        "#lids,caps,bags\npolicy,successes,trials\na,3,7\nb,6,7\n",
        "# policy,successes,trials\na,3,7\nb,6,7\n",
        "# a remark\n" * 80 + "#,policy,successes,trials\n#1,a,3,7\n#2,b,6,7\n",
        "Week 9\npolicy,successes,trials\na,3,7\nWeek 9\npolicy,successes,trials\nb,6,7\n",
    ],
)
def test_comments_are_no_header_and_a_header_is_no_comment(tmp_path, text):
    assert tallies(analysed(saved(tmp_path, text))) == {"a": (3, 7), "b": (6, 7)}


@pytest.mark.parametrize("title", ["", "Floor, week 12\n", "Robot:,east\n", "Floor,east\n\n"])
def test_a_first_row_of_words_above_figures_is_no_header(tmp_path, title):
    rows = "1,0\n0,0\n" if title else "pass,fail\n0,0\n"
    assert tallies(analysed(saved(tmp_path, f"{title}old,new\n{rows}"))) == {"old": (1, 2), "new": (0, 2)}


def test_episodes_nested_under_tasks_are_read_and_not_their_sums(tmp_path):
    def task(name, *outcomes):
        episodes = [{"episode_id": at, "metrics": {"success": won}} for at, won in enumerate(outcomes)]
        return {"task": name, "n_episodes": len(outcomes), "success_rate": 0.5, "episodes": episodes}

    document = {"cameras": [{"fps": 30}], "tasks": [task("lid", True, False), task("cap", True, True, False)]}
    trials = read_trials([saved(tmp_path, json.dumps(document), "red.json")])
    assert (trials.score.tolist(), trials.task.names) == ([1, 0, 1, 1, 0], ["lid", "cap"])


def test_an_episodes_steps_are_no_trials(tmp_path):
    episodes = [{"success": won, "steps": [{"t": 0}, {"t": 1}]} for won in (True, False, True)]
    assert tallies(analysed(saved(tmp_path, json.dumps(episodes), "red.json"))) == {"red": (2, 3)}


def test_lists_of_partial_credit(tmp_path):
    path = saved(tmp_path, 'policy,steps_done\nred,"[0.2, 0, 1, 0.6]"\nblue,"[1, 0.8]"\n')
    results = analysed(path, outcome=["steps_done"])
    assert tallies(results) == {"red": (1, 4), "blue": (1, 2)}
    assert [policy.mean_progress for policy in results.policies] == pytest.approx([0.45, 0.9])


def test_bare_rates_need_their_number_of_trials(tmp_path):
    path = saved(
        tmp_path,
        "| Method | Lid | Cap | Mean |\n|--|--|--|--|\n| a | 24 | 0 | 12 |\n| b | 60 | 0 | 30 |\n",
        "t.md",
    )
    with pytest.raises(InputError, match=r"rates without their counts, in Lid, Cap\..*--trials N"):
        analysed(path)
    assert tallies(api.analyze(path, trials=25)) == {"a": (6, 50), "b": (15, 50)}
    with pytest.raises(InputError, match="'24' in column 'Lid' is no whole number of successes"):
        api.analyze(path, trials=10)
    for text in (
        "policy,success_rate\na,0.24\nb,0.6\n",
        "policy,success\na,24%\nb,60%\n",
        "task,a,b\nlid,24,60\n",
    ):
        assert tallies(api.analyze(saved(tmp_path, text), trials=25)) == {"a": (6, 25), "b": (15, 25)}
    with pytest.raises(InputError, match="Leave out --trials"):
        api.analyze(saved(tmp_path, "policy,successes,trials\na,1,2\n"), trials=25)


def shards(folder):
    outcomes = {"red/s1": "100", "red/s2": "010", "blue/s1": "111", "blue/s2": "110"}
    return [saved(folder, "success\n" + "\n".join(won), f"{name}/out.csv") for name, won in outcomes.items()]


def test_a_folder_is_a_policy(tmp_path):
    shards(tmp_path)
    config = saved(tmp_path, '{"fps": 30}', "red/config.json")
    assert tallies(api.analyze([tmp_path / "red", tmp_path / "blue"])) == {"red": (2, 6), "blue": (5, 6)}
    assert f"{config} (no results)" in read_trials([tmp_path / "red", tmp_path / "blue"]).how_read[1]
    saved(tmp_path, "successes,trials\n2,6\n", "red/summary.csv")
    with pytest.raises(Question, match=r"(?s)one may sum up the other.*red 2 of 6, blue 5 of 6"):
        api.analyze([tmp_path / "red", tmp_path / "blue"])


@pytest.mark.parametrize("other", ["sim.csv", "real (copy).csv", "step_500/real.csv"])
def test_a_folders_files_are_pooled_only_if_their_names_differ_in_numbers_alone(tmp_path, other):
    for name, outcomes in {"red/real.csv": "100", f"red/{other}": "11111", "blue/real.csv": "110"}.items():
        saved(tmp_path, "success\n" + "\n".join(outcomes), name)
    folders = [tmp_path / "red", tmp_path / "blue"]
    with pytest.raises(Question, match="may not be seeds or shards"):
        api.analyze(folders)
    assert tallies(api.analyze(folders, where="table_title=real.csv")) == {"red": (1, 3), "blue": (2, 3)}
    assert tallies(api.analyze(folders, ignore="table_title")) == {"red": (6, 8), "blue": (2, 3)}


def test_a_model_that_every_file_names_does_not_make_them_one_policy(tmp_path):
    paths = [
        saved(tmp_path, f"model,success\nbig,{won}\n", f"{name}.csv")
        for name, won in (("red", 0), ("blue", 1))
    ]
    with pytest.raises(Question, match=r"1\. Each file or folder is a policy\.\n.*red 0 of 1, blue 1 of 1"):
        api.analyze(paths)


def test_shards_may_differ_in_optional_keys_but_are_not_counted_beside_their_merger(tmp_path):
    def save(name, *episodes):
        task = {"task": "lid", "episodes": episodes, "success_rate": 0.5, "avg_steps": 80}
        saved(tmp_path, json.dumps({"benchmark": "b", "tasks": [task], "config": {}}), f"{name}.json")

    won, lost = (
        {"episode_id": 0, "success": True},
        {"episode_id": 1, "success": False, "failure_reason": "jam"},
    )
    (
        save("red/shard0of2", won),
        save("red/shard1of2", lost, won | {"episode_id": 2}),
        save("blue/all", won, won | {"episode_id": 1}),
    )
    folders = [tmp_path / "red", tmp_path / "blue"]
    assert tallies(api.analyze(folders)) == {"red": (2, 3), "blue": (2, 2)}
    save("red/merged", won, lost, won | {"episode_id": 2})
    with pytest.raises(InputError, match=r"same counts as others of their folder together: .*merged\.json"):
        api.analyze(folders)
    assert tallies(api.analyze(folders, drop_sums=True)) == {"red": (2, 3), "blue": (2, 2)}
    assert tallies(api.analyze(folders, keep_sums=True, ignore="table_title"))["red"] == (4, 6)


def test_pairs_span_the_shards_of_two_folders(tmp_path):
    for name, seed, won in (("red", 1, 0), ("red", 2, 0), ("blue", 1, 1), ("blue", 2, 0)):
        saved(tmp_path, f"seed,success\n{seed},{won}\n", f"{name}/part{seed}.csv")
    results = api.analyze([tmp_path / "red", tmp_path / "blue"], pair="seed")
    assert (results.comparisons[0].pairs, results.comparisons[0].only_b) == (2, 1)
    assert results.how_read[0].endswith("4 trials, 2 pairs.")


def test_paths_that_may_be_shards_get_a_question(tmp_path):
    paths = shards(tmp_path)
    for given in (paths, [tmp_path]):
        with pytest.raises(Question, match=r"red 2 of 6.*\n.*--path-part 3"):
            api.analyze(given)
        assert tallies(api.analyze(given, path_part=3)) == {"red": (2, 6), "blue": (5, 6)}


def test_a_folder_of_sessions_is_not_read_as_results(tmp_path):
    saved(tmp_path, '{"outcome": "success"}\n', "week/events.jsonl")
    with pytest.raises(InputError, match="week is a session"):
        api.analyze(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_needs_no_flag(tmp_path, encoding):
    assert read_trials([saved(tmp_path, "policy,success\nMuñoz,1\n".encode(encoding))]).policy.names == [
        "Muñoz"
    ]


def test_a_code_page_is_never_guessed(tmp_path):
    path = saved(tmp_path, "policy,success\nMuñoz,1\n".encode("mac-roman"))
    with pytest.raises(InputError, match=r":2: not UTF-8 text.*--encoding"):
        read_trials([path])
    assert read_trials([path], Columns(encoding="mac-roman")).policy.names == ["Muñoz"]


def test_a_stray_nul_is_refused_with_its_row(tmp_path):
    with pytest.raises(InputError, match="row 3, holds a NUL"):
        read_trials([saved(tmp_path, "policy,success\r\na,1\r\nb\0,0\r\n")])


def test_the_first_lines_say_what_was_counted_and_left_out(tmp_path):
    path = saved(tmp_path, "round,policy,success\n1,a,1\n1,b,0\n2,a,1\n2,b,1\n3,a,void\n3,b,0\n")
    assert read_trials([path]).how_read == [
        "Read as one row per trial: 2 policies (a 2 of 2, b 1 of 3), 5 trials, 2 pairs.",
        "Left out: 1 row (marked invalid).",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("command", ["analyze", "screen"])
def test_the_listed_command_runs_as_it_is_printed(tmp_path, command):
    saved(tmp_path, TWO_TABLES.replace("Floor", "Ann's floor"), "my notes.md")
    asked = cli(command, "my notes.md", "--json", cwd=tmp_path)
    assert (asked.returncode, asked.stdout) == (2, "")
    first = next(line for line in asked.stderr.splitlines() if line.startswith("   cellconsole "))
    found = json.loads(cli(*shlex.split(first)[1:], cwd=tmp_path).stdout)
    assert [(policy["successes"], policy["trials"]) for policy in found["policies"]] == [(7, 9), (5, 9)]


@pytest.mark.slow
@pytest.mark.skipif(not POSIX, reason="It needs a pseudo-terminal.")
@pytest.mark.parametrize(("typed", "status"), [(b"1\n", 0), (b"\n", 2)])
def test_at_a_terminal_the_user_chooses(tmp_path, typed, status):
    saved(tmp_path, CROSSES)
    ours, theirs = os.openpty()
    os.write(ours, typed)
    command = [sys.executable, "-m", "cellconsole", "analyze", "results.csv"]
    done = subprocess.run(command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=tmp_path, timeout=120)
    os.write(theirs, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    after = " ".join(shown.decode().partition("Enter to stop")[2].split())
    assert done.returncode == status
    assert ("Next time, run: cellconsole analyze results.csv --blank success" in after) == (status == 0)
    assert ("Read as one row per trial: 2 policies (red 3 of 8, blue 7 of 8)" in after) == (status == 0)


def test_a_note_below_preferences_is_no_trial(tmp_path):
    path = saved(tmp_path, "policy_a,policy_b,preference\nx,y,B\ny,x,A\nChecked on Friday\n")
    assert read_trials([path]).how_read[1] == "Left out: 1 row (no outcome)."
