"""The review page draws traces under the clips, links to attachments and marks milestones."""

import shutil
from pathlib import Path
from urllib.parse import unquote, urlparse

import numpy as np
import pytest

from cellconsole.pages import review_attachments
from cellconsole.pages.review import write_review
from cellconsole.results.unblinded import unblind
from cellconsole.session import events as ev
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
from tests.evidence.attached import as_csv, attach, collect
from tests.evidence.footage import RUBRIC, filmed_session, two_cameras
from tests.evidence.test_review_page import TIMES, open_tab, settled, table, texts  # noqa: F401
from tests.support import until

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unsynced")]

PEAK = {"name": "peak_force", "unit": "N", "max": 40, "trace": {"column": "force", "take": "max"}}


def pushes(order):
    """The candidate has a spike of one sample, at 15 s. In the second block both traces are flawed."""
    times, candidate = np.arange(10_000) / 500, order.policy.slot == 2
    force = 10 + 10 * np.sin(times)
    force[7500] += 44.5 - force[7500] if candidate else 0
    trace = as_csv(time=times, **{"<b>joint": np.cos(times * order.policy.slot)}, force=force)
    if order.attempt > 2:
        trace = trace[:-16] if candidate else b"time,force\n" + bytes(300_000)
    attach(order, "arm.csv", trace)
    attach(order, "bag #1/run.mcap", "bag")
    return candidate


def traced_session(folder):
    session = filmed_session(
        folder, pushes, 4, film=two_cameras, rubric=RUBRIC, scoring={}, measurements=[PEAK]
    )
    collect(session)
    ticket = next(iter(session.state.attempts))
    session.record(ev.MilestoneTicked(ticket=ticket, milestone=1, by="cell", seconds=4, after_start=3.9))
    unblind(session, "qa", "finished")
    return session


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traced")
    write_review(traced_session(folder), folder / "written", lambda done, total: None)
    return (folder / "written").rename(folder / "moved")


@pytest.fixture
def tab(open_tab, written):  # noqa: F811
    tab = open_tab(written / "index.html")
    tab.resize(1280, 800)
    settled(tab, 2)
    until(lambda: tab.count("#traces section") == 2)
    return tab


def cursor(tab):
    """Where it is drawn, as a share of the plot."""
    left = tab.run("parseFloat(getComputedStyle(document.querySelector('.plot'), '::after').left)")
    return left / tab.box(".plot")["width"]


def linked(tab):
    addresses = tab.run("[...document.querySelectorAll('#details a')].map((link) => link.href)")
    return [Path(unquote(urlparse(address).path)) for address in addresses]


def test_a_pair_shares_one_scale_under_the_clips_and_the_spike_survives(tab):
    assert texts(tab, "#traces b") == ["force (N)", "<b>joint"]
    assert tab.box("#traces")["top"] > tab.box("#views")["bottom"]
    assert texts(tab, "#traces section:first-child small") == ["44.5", "0"]
    extent = "(({{ y, height }}) => ({{ top: y, height }}))(document.querySelector('.plot .{}').getBBox())"
    weak, strong, limit = (tab.run(extent.format(kind)) for kind in ("trial-0", "trial-1", "limit"))
    assert weak["height"] / strong["height"] == pytest.approx(20 / 44.5, abs=0.005)
    assert strong["top"] < limit["top"] < weak["top"]
    assert "peak_force 44.5 N, past its limit" in tab.text("#details")


def test_the_cursor_follows_the_video_and_clicks_move_both(tab):
    tab.point_and_click(".plot")
    until(lambda: tab.run(TIMES) == pytest.approx([10, 10], abs=0.1))
    until(lambda: cursor(tab) == pytest.approx(0.5, abs=0.01))
    tab.point_and_click("#traces span.trial-1 button")
    until(lambda: tab.run(TIMES) == pytest.approx([15, 15], abs=0.1))
    tab.point_and_click("#marks .milestone")
    until(lambda: tab.run(TIMES) == [4, 4] and cursor(tab) == pytest.approx(0.2, abs=0.01))
    assert tab.centre("#marks .milestone")[0] == pytest.approx(
        tab.box(".plot")["left"] + cursor(tab) * tab.box(".plot")["width"], abs=6
    )
    tab.press(" ")
    until(lambda: cursor(tab) > 0.21)
    tab.press("t")
    assert tab.box("#traces")["height"] == 0


def test_a_damaged_trace_costs_only_itself_and_every_file_is_linked(tab, written):
    tab.press("j", "k", "j")
    tab.shows("#details", "is not drawn: it has a line that never ends")
    tab.shows("#details", "has 1 unreadable row")
    until(lambda: tab.count(".plot path:not(.limit)") == 2)
    assert [path.is_relative_to(written) and path.is_file() for path in linked(tab)] == [True] * 4
    assert all(Path(row["attachments"]).parent == written / "attachments" for row in table(tab))


def test_large_attachments_are_linked_where_they_lie_and_a_lost_script_is_named(
    open_tab,  # noqa: F811
    written,
    tmp_path,
    monkeypatch,
):
    monkeypatch.setattr(review_attachments, "MOST_COPIED", 100)
    session = Session(Folder(written.parent / "session"))
    write_review(session, tmp_path / "review", lambda done, total: None)
    tab = open_tab(tmp_path / "review" / "index.html")
    paths = until(lambda: len(found := linked(tab)) == 4 and found)
    assert all(path.is_relative_to(session.folder.attachments) and path.is_file() for path in paths)
    shutil.rmtree(tmp_path / "review" / "traces")
    tab.press("j")
    tab.shows("#details", "unpack all of it first")
    until(lambda: tab.count("#traces section") == 0)
