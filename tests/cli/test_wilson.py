import json

import pytest
import typer
from typer.testing import CliRunner

from cellconsole.cli.wilson import wilson
from cellconsole.util.errors import InputError


def run(*arguments):
    app = typer.Typer()
    app.command()(wilson)
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


@pytest.mark.parametrize("counts", [["7/10"], ["7", "10"], ["7", "/", "10"], ["7 of 10"]])
def test_ways_to_write_the_counts(counts):
    assert run(*counts) == "7 of 10 (70.0%): 39.7% to 89.2% (95% Wilson interval)\n"


def test_json():
    answer = json.loads(run("47/50", "--json"))
    assert (answer["low"], answer["high"]) == pytest.approx((0.838, 0.979), abs=5e-4)


def test_a_one_sided_bound_is_the_end_of_a_two_sided_interval_with_twice_the_risk():
    assert "at least 80.8%" in run("45/50", "--one-sided")
    assert "80.8% to 95.0% (90% Wilson" in run("45/50", "--confidence", "0.9")


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["10/7"], "successes first"),
        (["0/0"], "at least one"),
        (["7"], "like 7/10"),
        (["0.7/10"], "like 7/10"),
        (["1/" + "9" * 400], "like 7/10"),
        (["7/10", "--confidence", "95"], "give 0.95"),
        (["7/10", "--confidence", "nan"], "give 0.95"),
    ],
)
def test_bad_input_says_what_to_do(arguments, remedy):
    with pytest.raises(InputError, match=remedy):
        run(*arguments)
