"""Opening the review page of 2,000 trials in Chromium."""

from cellconsole.pages.review import write_review
from cellconsole.results.unblinded import unblind
from tests.benchmarks.measuring import median_of, scratch, show, timed
from tests.browser import chromium
from tests.sessions import new_session, play
from tests.torture.size import scaled

PAIRS = scaled(1000)


def main():
    tasks = [{"name": "tray", "start_states": {"x_mm": [-40, 40], "y_mm": [-30, 30]}}]
    with scratch() as home, chromium() as browser:
        session = new_session(home, tasks=tasks, trials_per_task_per_condition=PAIRS, stopping_rule="fixed")
        play(session, lambda order: order.attempt % 3 > 0)
        unblind(session, "bench", "finished")
        write_review(session, home / "review", lambda done, total: None)
        page = browser.new_page()

        def opened():
            page.goto((home / "review" / "index.html").as_uri())
            page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
            assert page.inner_text("#tally").startswith(f"{2 * PAIRS} of {2 * PAIRS}")

        show(f"the review page, at {2 * PAIRS:,} trials", median_of(5, lambda: timed(opened)), "s", 1)
