"""The report and the history fit a phone and a sheet of paper, whatever the names."""

import re
import subprocess

import pytest

from cellconsole import api
from cellconsole.pages.history import write_history
from cellconsole.study.wording.figures import against
from tests.browser import chromium
from tests.evidence.evidence_sessions import at_rates
from tests.sessions import new_session, play
from tests.support import need

pytestmark = pytest.mark.slow
NAMES = [f"{side}_diffusion_policy_resnet50_dinov2_lr3e4_seed17_step_0250000" for side in ("base", "cand")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Both questions, with names of 63 characters, two conditions and mixed bars."""
    folder = tmp_path_factory.mktemp("long-names")
    session = new_session(
        folder,
        policies=NAMES,
        tasks=[{"name": NAMES[0].replace("base", "task"), "threshold": 0.3}, "lid"],
        conditions=[{"light": "dim"}, {"light": "bright"}],
        no_worse={"margin": 0.2},
        pass_rule={"threshold": 0.4},
        trials_per_task_per_condition=10,
    )
    play(session, at_rates(session, [0.8, 1]))
    study = api.open_session(session.folder.path)
    study.report(folder / "masked.html")
    study.unblind(by="qa", reason="finished")
    study.report(folder / "report.html")
    write_history(api.history(folder), folder / "history.html")
    return folder


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.mark.parametrize("name", ["report.html", "masked.html", "history.html"])
def test_at_390_pixels_nothing_scrolls_sideways_and_the_charts_remain(folder, browser, name):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((folder / name).as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    drawn = page.locator("td.drawn svg, svg.plot").evaluate_all("all => all.map(s => s.clientWidth)")
    assert drawn and min(drawn) > 250


def test_on_paper_nothing_is_cut_off_or_shrunk(folder, browser):
    page = browser.new_page(viewport={"width": 672, "height": 900})  # A4, less its margins.
    page.emulate_media(media="print")
    page.goto((folder / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 672
    page.pdf(path=folder / "report.pdf", format="A4")
    printed = subprocess.check_output([need("pdftotext"), "-layout", folder / "report.pdf", "-"], text=True)
    assert re.search(r"\+[\d.]+ +no worse\n", printed) and "Signature" in printed.split("\f")[0]


def test_a_scenario_can_be_recounted_from_the_list_of_trials_and_has_its_bar(folder, browser):
    (page := browser.new_page()).goto((folder / "report.html").as_uri())
    rows = [row.split("\t") for row in page.locator("#trials tbody tr").all_inner_texts()]
    own = [row[5] for row in rows if row[3:5] == [NAMES[0], "lid (light dim)"]]
    lines = [row.split("\t") for row in page.locator("#lines tbody tr").all_inner_texts()]
    line = next(row for row in lines if row[:2] == ["lid", NAMES[0]])
    assert line[2] == f"{own.count('success')} of {len(own)}" and len(own) == 10
    assert {row[-2] for row in lines if len(row) > 2} == {"30%", "40%"}


def test_a_bound_is_never_rounded_across_its_bar():
    assert [against(bound, 0.8) for bound in (0.7998, 0.79999, 0.8, 0.80004, 0.786)] == [
        *("79.98%", "79.999%", "80.0%", "80.0%", "78.6%")
    ]


def test_the_page_to_sign_says_how_many_scenarios_failed(tmp_path, unsynced):
    keys = {"policies": ["release"], "tasks": ["a", "b"], "pass_rule": {"threshold": 0.5}}
    play(session := new_session(tmp_path, trials_per_task_per_condition=4, **keys), lambda order: False)
    (study := api.open_session(session.folder.path)).report(tmp_path / "masked.html")
    assert "the figures are that policy" in (tmp_path / "masked.html").read_text()
    study.unblind(by="qa", reason="finished")
    study.report(tmp_path / "report.html")
    summary = (tmp_path / "report.html").read_text().partition('id="summary"')[2].partition("</section>")[0]
    assert "FAIL: release" in summary and "of 2 scenarios, 2 can no longer pass" in summary
