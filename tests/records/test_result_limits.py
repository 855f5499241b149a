"""The limits on result files: what is refused before the file is parsed, and what lies just inside."""

import json

import pytest

from cellconsole.analysis.recorded.limits import admission
from cellconsole.analysis.screening.real import power, read_real
from cellconsole.errors import InputError
from cellconsole.records.actions import read_actions
from cellconsole.records.trials import Columns, read_trials
from tests.records.result_files import analysed, saved, tallies

# Parsing as far as this row gives another error.
BROKEN = '"never closed\n'
ALL_PAIRS = admission((), all_pairs=True)


def policies(number):
    return "".join(f"p{at},1\n" for at in range(number))


def test_trials_in_columns_are_counted_from_the_lines(tmp_path):
    with pytest.raises(InputError, match="not valid CSV"):
        read_trials([saved(tmp_path, "a,b,c,d\n" + "1,0,1,0\n" * 999_999 + BROKEN)])
    with pytest.raises(InputError, match="limit of 4,000,000 trials in all"):
        read_trials([saved(tmp_path, "a,b,c,d\n" + "1,0,1,0\n" * 1_000_000 + BROKEN)])


def test_counts_are_added_to_the_lines_of_other_files(tmp_path):
    rows = saved(tmp_path, "policy,success\n" + "a,1\n" * 100_000 + BROKEN, "rows.csv")
    counts = saved(tmp_path, "policy,trials,successes\nb,3900000,1\n", "counts.csv")
    with pytest.raises(InputError, match=r"counts.csv is past the limit of 4,000,000 trials"):
        read_trials([rows, counts])


def test_files_keep_their_order_though_counts_are_read_first(tmp_path):
    rows = saved(tmp_path, "policy,success\na,1\n", "rows.csv")
    trials = read_trials([rows, saved(tmp_path, "policy,trials,successes\nb,2,1\n")])
    assert (trials.policy.names, trials.file.tolist()) == (["a", "b"], [0, 1, 1])


def test_the_size_of_all_files_is_limited(tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path in paths:
        with path.open("wb") as file:
            file.truncate(125_000_001)
    with pytest.raises(InputError, match="Together, these files are past the limit of 250 MB"):
        read_trials(paths)


def test_too_many_policies_in_the_first_rows_end_the_reading(tmp_path):
    path = saved(tmp_path, "policy,success\n" + policies(50_000) + BROKEN)
    with pytest.raises(InputError, match=r"more policies than the limit of 200. Check --policy"):
        read_trials([path], admit=ALL_PAIRS)


def test_policies_are_counted_over_files_without_case_or_totals(tmp_path):
    first = saved(tmp_path, "policy,success\n" + policies(20) + "P0,1\nTotal,20\n", "first.csv")
    assert len(read_trials([first], admit=ALL_PAIRS).policy.names) == 20
    with pytest.raises(InputError, match="21 or more policies are past the limit of 200 comparisons"):
        read_trials([first, saved(tmp_path, "policy,success\nnew,1\n")], admit=ALL_PAIRS)


def test_some_can_be_chosen_from_too_many_policies(tmp_path):
    path = saved(tmp_path, "policy,success\n" + policies(300))
    assert len(read_trials([path], admit=admission(["p1", "p2"], all_pairs=True))) == 300
    assert tallies(analysed(path, only=["p1", "p2"])) == {"p1": (1, 1), "p2": (1, 1)}


def test_the_replay_of_a_long_file_takes_the_largest_budget(tmp_path):
    (pair,) = analysed(saved(tmp_path, "a,b\n" + "1,0\n" * 20_001), sequential=True).comparisons
    assert (pair.pairs, pair.max_pairs, pair.winner) == (20_001, 20_000, "a")


def test_too_many_keys_are_refused_early_and_noted_late(tmp_path):
    line = '{"policy": "a", "success": 1}\n'
    wide = json.dumps(json.loads(line) | {f"k{at}": 0 for at in range(2000)}) + "\n"
    with pytest.raises(InputError, match="2,000 columns"):
        read_trials([saved(tmp_path, line * 999 + wide)])
    trials = read_trials([saved(tmp_path, line * 1000 + wide)])
    assert len(trials) == 1001
    assert "Only its first 2,000 keys were read. More begin in row 1001." in trials.readings[0].lines()


def test_a_column_that_the_first_records_lack_is_still_found(tmp_path):
    path = saved(tmp_path, '{"policy": "a"}\n' * 1500 + '{"policy": "a", "success": 0}\n')
    assert tallies(analysed(path)) == {"a": (0, 1)}


def test_real_trials_have_no_limit_of_their_own(tmp_path):
    path = saved(tmp_path, "real,sim\n" + "1,1\n0,0\n" * 15_000 + ",1\n,0\n")
    (found,) = power(read_real(path, Columns()), None, ())
    assert (found.real.trials, found.estimate) == (30_000, pytest.approx(0.5))


def test_the_limits_of_an_action_log(tmp_path):
    with pytest.raises(InputError, match="limit of 20,000,000 values"):
        read_actions(saved(tmp_path, "," * 20_000_001))
    wide = json.dumps(dict.fromkeys(["executed", "proposed"], (0,) * 1001)) + "\n"
    with pytest.raises(InputError, match=r"limit of 1,000 dimensions.*row 1\."):
        read_actions(saved(tmp_path, wide * 100 + BROKEN))
