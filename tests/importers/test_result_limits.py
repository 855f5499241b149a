"""The limits on result files: what is refused before the file is parsed, and what lies just inside."""

import json
from dataclasses import asdict

import pytest

from cellconsole.external.readers.actions import read_actions
from cellconsole.external.readers.trials import Columns, read_trials
from cellconsole.external.screening.real import power, read_real
from cellconsole.external.shadow.divergence import diverge
from cellconsole.external.shadow.wording import verdict
from cellconsole.util.errors import InputError
from cellconsole.util.tables.tablefile import read_table
from tests.importers.result_files import (
    analysed,
    as_csv,
    saved,
    sharing_workbook,
    tallies,
    text_row,
    workbook,
)
from tests.sessions import cli

pytestmark = pytest.mark.slow

# Parsing as far as this row gives another error.
BROKEN = '"never closed\n'


def test_trials_in_columns_are_counted_from_the_lines(tmp_path):
    with pytest.raises(InputError, match="not valid CSV"):
        read_trials([saved(tmp_path, "a,b,c,d\n" + "1,0,1,0\n" * 999_999 + BROKEN)])
    with pytest.raises(InputError, match="limit of 4,000,000 trials in all"):
        read_trials([saved(tmp_path, "a,b,c,d\n" + "1,0,1,0\n" * 1_000_000 + BROKEN)])


def test_every_kind_of_file_is_counted_unparsed(tmp_path):
    nearly = saved(tmp_path, "a,b,c,d\n" + "1,0,1,0\n" * 999_998 + BROKEN, "nearly.csv")
    for rows, error in ((1, "not valid CSV"), (5, "limit of 4,000,000 trials")):
        for other in (
            saved(tmp_path, "policy,trials,successes\n" + "b,9,1\n" * rows),
            saved(tmp_path, json.dumps([{"success": 1}] * rows), "other.json"),
            workbook(tmp_path, [["success"], *[[1]] * rows]),
        ):
            with pytest.raises(InputError, match=error):
                read_trials([nearly, other])


def test_a_workbook_is_counted_unparsed_beside_other_files(tmp_path):
    book = sharing_workbook(
        tmp_path, text_row(0), "<row><c><v>1</v></c></row>" * 9, "<never closed", texts=["success"]
    )
    with pytest.raises(InputError, match="limit of 4,000,000 trials"):
        read_trials([book, saved(tmp_path, "a,b,c,d\n" + "1,0,1,0\n" * 999_998)])


def test_counts_can_be_of_any_size(tmp_path):
    path = saved(tmp_path, "policy,trials,successes\na,4000000000,2000000000\nb,4000000000,2000089443\n")
    results = analysed(path)
    assert tallies(results) == {"a": (2 * 10**9, 4 * 10**9), "b": (2_000_089_443, 4 * 10**9)}
    assert results.files[0].trials == 8 * 10**9
    assert results.unpaired[0].fisher_p == pytest.approx(0.0455, abs=1e-4)  # Two standard errors.
    with pytest.raises(InputError, match="is not a count"):
        analysed(saved(tmp_path, "policy,trials,successes\na,1e15,5\n"))


@pytest.mark.parametrize(
    "written", ["10,000,000", "10.000.000", "10 000 000", "10\u202f000\u202f000", "10'000'000"]
)
def test_a_large_count_may_be_grouped_and_never_rounds_to_all(tmp_path, written):
    results = analysed(saved(tmp_path, f"trials;successes\n{written};9999990\n"))
    assert "9,999,990 of 10,000,000, 99.9999% (95% interval 99.9998% to 99.9999%)" in results.verdict[0]


def test_counts_give_what_their_trials_would(tmp_path):
    cells = [("a", "x", 30, 20), ("a", "y", 5, 1), ("b", "x", 6, 6), ("b", "y", 40, 0), ("c", "x", 3, 1)]
    trials = [(policy, task, int(at < won)) for policy, task, runs, won in cells for at in range(runs)]
    partial = saved(tmp_path, "policy,task,success\nc,x,0.5\nd,y,0.25\nd,y,1\n", "partial.csv")
    counted, single = (
        asdict(
            analysed(saved(tmp_path, as_csv([("policy", "task", *head), *rows])), partial, scenarios="all")
        )
        for head, rows in ((("trials", "successes"), cells), (("success",), trials))
    )
    shape = {"files": None, "how_read": None}
    assert counted | shape == single | shape
    assert any("different mixes" in sentence for sentence in counted["verdict"])


def test_a_screen_of_counts_gives_what_their_rollouts_would(tmp_path):
    cells = [("a", "x", 300, 200), ("a", "y", 100, 20), ("b", "x", 300, 150), ("b", "y", 100, 50)]
    rollouts = [(policy, task, int(at < won)) for policy, task, runs, won in cells for at in range(runs)]
    real = saved(tmp_path, "policy,real,sim\n" + "a,1,1\na,0,0\n" * 12 + "a,0,1\na,,1\n", "real.csv")
    found = []
    for head, rows in ((("trials", "successes"), cells), (("success",), rollouts)):
        path = saved(tmp_path, as_csv([("policy", "task", *head), *rows]))
        found.append(cli("screen", path, "--real", real).stdout.partition("How it was read")[0])
    assert found[0] == found[1]
    assert "401 further rollouts" in found[0]


def test_the_size_of_all_files_is_limited(tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path in paths:
        with path.open("wb") as file:
            file.truncate(125_000_001)
    with pytest.raises(InputError, match="Together, these files are past the limit of 250 MB"):
        read_trials(paths)


def test_the_replay_of_a_long_file_takes_the_largest_budget(tmp_path):
    (pair,) = analysed(saved(tmp_path, "a,b\n" + "1,0\n" * 20_001), sequential=True).comparisons
    assert (pair.pairs, pair.max_pairs, pair.winner) == (20_001, 20_000, "a")


def test_keys_and_columns_past_the_limit_are_noted(tmp_path):
    record = {"policy": "a", "success": 1} | {f"k{at}": 0 for at in range(1999)}
    (reading,) = read_trials(
        [saved(tmp_path, '{"policy": "a", "success": 0}\n' + json.dumps(record))]
    ).readings
    assert "Only its first 2,000 columns were read. More begin in row 2." in reading.lines()
    (reading,) = read_trials([workbook(tmp_path, [list(record), list(record.values())])]).readings
    assert (reading.trials, reading.unread) == (1, ["Only its first 2,000 columns were read."])
    del record["k0"]
    assert not read_trials([workbook(tmp_path, [list(record), list(record.values())])]).readings[0].unread


@pytest.mark.parametrize("command", ["analyze", "screen"])
def test_the_verdict_says_what_was_left_unread(tmp_path, command):
    wide = {"policy": "b", "success": 1} | {f"k{at}": 0 for at in range(1999)}
    path = saved(tmp_path, '{"policy": "a", "success": 0}\n' + json.dumps(wide))
    sentence = f"Part of {path} is not in this verdict. Only its first 2,000 columns were read."
    assert sentence in " ".join(json.loads(cli(command, path, "--json").stdout)["verdict"])


def test_a_workbooks_filled_rows_are_counted_unparsed(tmp_path):
    rows = text_row(0) + "<row><c><v>1</v></c></row>" + '<row><c t="inlineStr"><is><t>0</t></is></c></row>'
    formatted = '<row><c s="0"/></row><row/>'
    book = sharing_workbook(tmp_path, rows, formatted * 5, texts=["success"])
    assert len(list(read_table(book, most_rows=3))) == 2
    book = sharing_workbook(tmp_path, rows, "<never closed", texts=["success"])
    with pytest.raises(InputError, match="past the limit of 2 rows"):
        read_table(book, most_rows=2)


def test_a_sparse_file_does_not_fill_a_vast_table(tmp_path, monkeypatch):
    monkeypatch.setattr("cellconsole.util.tables.grid._MOST_CELLS", 400_000)
    monkeypatch.setattr("cellconsole.external.readers.table_plan.MAX_TRIALS", 40_000)
    first = json.dumps({f"p{at}": 0 for at in range(2000)})
    trials = read_trials([saved(tmp_path, f"[{first}" + ',{"p0": 1}' * 399 + "]")], Columns(blank="skip"))
    assert trials.readings[0].unread == [
        "Only its first 1,000 columns were read. More begin in row 1.",
        "There was room for only the first 100 of 1,000 policies.",
    ]


def test_a_column_that_the_first_records_lack_is_still_found(tmp_path):
    path = saved(tmp_path, '{"policy": "a"}\n' * 1500 + '{"policy": "a", "success": 0}\n')
    assert tallies(analysed(path, blank="skip")) == {"a": (0, 1)}


def test_real_trials_have_no_limit_of_their_own(tmp_path):
    path = saved(tmp_path, "real,sim\n" + "1,1\n0,0\n" * 15_000 + ",1\n,0\n")
    (found,) = power(read_real(path, Columns()), None, ())
    assert (found.real.trials, found.estimate) == (30_000, pytest.approx(0.5))


def test_the_limits_of_an_action_log(tmp_path):
    with pytest.raises(InputError, match="limit of 20,000,000 values"):
        read_actions(saved(tmp_path, "," * 20_000_001))
    wide = {"executed": [0] * 1001, "proposed": [0] * 1000 + [9]}
    log = read_actions(saved(tmp_path, json.dumps(wide), "log.jsonl"))
    said = " ".join(verdict(diverge(log, dict.fromkeys(log.dimensions, (-1, 1)), 5)))
    assert "Part of this log is unchecked. Only the first 1,000 of its 1,001 dimensions were read." in said
    assert "No proposed action in the part that was read was outside" in said


def test_a_file_that_leaves_cells_out_gives_the_policies_that_there_is_room_for(tmp_path, monkeypatch):
    monkeypatch.setattr("cellconsole.external.readers.table_plan.MAX_TRIALS", 25)
    records = [{"old": 1, "new": 0, "newer": 1}, *[{"old": 1}] * 9]
    rows = [list(records[0]), *(list(record.values()) for record in records)]
    for path in (saved(tmp_path, json.dumps(records), "sparse.json"), workbook(tmp_path, rows)):
        trials = read_trials([path], Columns(blank="skip"))
        assert trials.policy.names == ["old", "new"]
        assert trials.readings[0].unread == ["There was room for only the first 2 of 3 policies."]
