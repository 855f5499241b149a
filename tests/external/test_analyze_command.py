"""`cellconsole analyze` as a process: its JSON, report, limits and manual."""

import json

import pytest

from cellconsole.util.errors import InputError
from cellconsole.util.tables import grid
from cellconsole.util.tables.tablefile import read_table
from tests.importers import result_files as files
from tests.importers.result_files import analysed, as_csv, saved
from tests.manual import run_page
from tests.sessions import cli

pytestmark = pytest.mark.slow


def test_json_has_the_shape_of_results(tmp_path):
    path = saved(tmp_path, as_csv([("incumbent", "candidate"), *[(0, 1)] * 20]))
    found = json.loads(cli("analyze", path, "--sequential", "--json").stdout)
    assert {"name": "candidate", "successes": 20, "trials": 20}.items() <= found["policies"][1].items()
    assert found["policies"][1]["wilson"] == pytest.approx([0.8389, 1], abs=1e-4)
    wanted = {
        "a": "incumbent",
        "b": "candidate",
        "only_a": 0,
        "only_b": 20,
        "winner": "candidate",
        "stopped_at": 7,
    }
    assert wanted.items() <= found["comparisons"][0].items()
    (unpaired,) = json.loads(cli("analyze", path, "--unpaired", "--json").stdout)["comparisons"]
    assert unpaired.keys() == found["comparisons"][0].keys()
    assert (unpaired["paired"], unpaired["mcnemar_p"], unpaired["winner"]) == (False, None, "candidate")


def test_names_stay_text_in_the_terminal_and_the_report(tmp_path):
    path = saved(tmp_path, "policy,success,simulated\n<script>x</script>,1,yes\n\x1b[2Jb,0,yes\n")
    done = cli("analyze", path, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "\x1b" not in done.stdout
    assert "<script>x" not in page
    assert "&lt;script&gt;x" in page
    assert all(
        "SIMULATED" in text and "measure the day" in " ".join(text.split()) for text in (page, done.stdout)
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--max-pairs", "9"], "Add --sequential"),
        (["--alpha", "nan"], "Cannot use --alpha"),
        (["--report", "results.csv"], "would overwrite"),
        (["results.csv"], "named twice"),
        (["--sequential"], "needs pairs"),
    ],
)
def test_bad_flags_exit_with_2(tmp_path, flags, message):
    saved(tmp_path, as_csv(files.rates()))
    done = cli("analyze", "results.csv", *flags, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


PAST_LIMITS = {
    "1,200,000 rows": lambda: "policy,success\n" + "a,1\n" * (grid.MAX_ROWS + 1),
    "1,200,000 objects": lambda: "[" + "{}," * grid.MAX_ROWS + "{}]",
    "2,000 columns": lambda: as_csv([[f"p{at}" for at in range(2001)], [1] * 2001]),
    "1 MB in a row": lambda: "policy,success\n" + "a," * 2_000_000,
    "recursion limit": lambda: "[" * 100_000,
}


@pytest.mark.parametrize("limit", PAST_LIMITS)
def test_past_a_limit_the_refusal_names_it(tmp_path, limit):
    with pytest.raises(InputError, match=limit):
        analysed(saved(tmp_path, PAST_LIMITS[limit]()))


def test_a_json_list_is_held_to_its_own_limit_and_not_to_that_of_lines(tmp_path):
    path = saved(tmp_path, json.dumps({"success": [1] * (grid.MAX_ROWS + 1)}))
    assert read_table(path).size == 1_200_001


def test_a_huge_file_is_refused_unread(tmp_path):
    path = saved(tmp_path, "policy,success\n")
    with path.open("ab") as file:
        file.truncate(grid.MAX_TEXT_MB * 10**6 + 1)
    with pytest.raises(InputError, match="250 MB"):
        analysed(path)


def test_the_replay_has_a_limit(tmp_path):
    with pytest.raises(InputError, match="--max-pairs 20000 or less"):
        analysed(saved(tmp_path, "a,b\n1,0\n0,0\n"), sequential=True, max_pairs=10**9)


def test_the_manuals_commands_run(tmp_path):
    printed = run_page("analyze.md", tmp_path)
    for words in ("would have saved", "Fisher's exact", "Bradley-Terry", "Pooled over 2 cells"):
        assert words in printed
