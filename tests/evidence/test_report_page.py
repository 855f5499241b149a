"""Users' text in the report and the tables, and the page in a real browser."""

import csv
import json
import subprocess

import pytest

from cellconsole.archive.export import write_archive
from cellconsole.archive.verify.path import verify_path
from cellconsole.pages.report.content import session_report
from cellconsole.pages.report.page import write_report
from cellconsole.results.unblinded import unblind
from cellconsole.session import events as ev
from cellconsole.session.folder import remember
from tests.browser import chromium
from tests.evidence.evidence_sessions import filming, grade, trials_of
from tests.sessions import new_session, play
from tests.support import need

pytestmark = pytest.mark.slow

SCRIPT, FORMULA = "</style><script>document.title=1</script>", "=1+1"
IMAGE = '"><img src=missing.png>'


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    session = new_session(
        folder,
        name=SCRIPT,
        rubric=f"{SCRIPT}\n",
        policies=[{"name": SCRIPT, "slot": 1}, {"name": FORMULA, "slot": 2}],
        tasks=[{"name": "@tray", "instruction": IMAGE}],
        conditions=[{"light": IMAGE}],
        trials_per_task_per_condition=8,
        stopping_rule="fixed",
    )
    session.record(ev.SignedIn(operator="+operator", note=IMAGE), ev.Maintenance(note=SCRIPT))
    notes = iter([FORMULA, SCRIPT, "-2+3", f"\t{FORMULA}"] * 4)
    play(session, lambda order: ev.Score(outcome="success", note=next(notes)), clips=filming(session))
    grade(session, "second", FORMULA, trials_of(session)[:4])
    unblind(session, IMAGE, SCRIPT)
    write_archive(session, folder / "archive", lambda done, total: None)
    return folder / "archive"


def test_the_page_shows_markup_as_text_asks_for_nothing_and_prints(archive, tmp_path):
    address, asked, complaints = (archive / "data/report.html").as_uri(), [], []
    with chromium() as browser:
        # With the page's own policy off, so that the escaping is what is tested.
        page = browser.new_page(bypass_csp=True, viewport={"width": 700, "height": 900})
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(address)
        assert page.locator("script, img, link, iframe").count() == 0
        assert page.locator("h1").inner_text() == SCRIPT
        assert page.locator("#lines td:nth-child(2)").all_inner_texts() == [SCRIPT, FORMULA]
        assert page.locator("figure").count() == 1 and page.locator(".bars").count() >= 2
        assert page.evaluate("document.documentElement.scrollWidth") <= 700
        page.pdf(path=tmp_path / "report.pdf", format="A4")
    assert (asked, complaints) == ([address], [])
    printed = subprocess.check_output([need("pdftotext"), tmp_path / "report.pdf", "-"], text=True)
    head = json.loads((archive / "data/archive.json").read_bytes())["head"]
    for sheet in printed.split("\f")[:-1]:
        assert "SIMULATED" in sheet
        assert head in sheet


def test_no_field_of_a_table_is_a_formula(archive):
    fields = set()
    for table in (archive / "data/tables").iterdir():
        with table.open(encoding="utf-8", newline="") as file:
            fields |= {field for row in csv.reader(file) for field in row}
    assert {f"'{FORMULA}", SCRIPT, "'-2+3", "'+operator", "'@tray"} <= fields
    assert not [field for field in fields if field.lstrip().startswith(("=", "+", "-", "@"))]
    assert verify_path(archive).problems == []


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_an_acceptance_is_signed_on_its_first_page_and_a_third_try_says_so(tmp_path, paper, unsynced):
    keys = {
        "policies": [{"name": "candidate", "slot": 1}],
        "tasks": ["tray", "lid"],
        "pass_rule": {"threshold": 0.5},
        "trials_per_task_per_condition": 10,
        "acceptance": {
            "customer": "Example GmbH",
            "site": "Hall 2",
            "cell_serial": "C-17",
            "contract_clause": "4.2",
        },
    }
    for attempt in range(3):
        # The third forgets to name the second, and eases the cycle time.
        retest = {"retest_of": "../0/session"} if attempt else {}
        retest["tasks"] = [{"name": "tray", "max_seconds": 9 if attempt == 2 else 8}]
        session = new_session(tmp_path / str(attempt), **keys | retest)
        remember(session.folder)
        play(session, lambda order, passes=attempt == 2: passes)
        unblind(session, "qa", "finished")
    write_report(session_report(session), tmp_path / "report.html")
    with chromium() as browser:
        page = browser.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        page.pdf(path=tmp_path / "report.pdf", format=paper)
    printed = subprocess.check_output([need("pdftotext"), tmp_path / "report.pdf", "-"], text=True)
    first = " ".join(printed.split("\f")[0].split())
    for words in ("Example GmbH", "Hall 2", "C-17", "4.2", "Signature", session.log.head, "This is try 3"):
        assert words in first
    assert "The max seconds of tray differs: from 8 to 9." in first and "must come within 9 s" in first
    assert all(ticket in printed for ticket in session.state.attempts)
