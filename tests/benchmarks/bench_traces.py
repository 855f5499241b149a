"""A review page of 2,000 trials, each with a trace of 60 s and 12 channels at 500 Hz.

`python -m tests.benchmarks.bench_traces SEED` runs it with another seed. Each trial's trace is a hard
link to one of a few generated files, so that the disk holds 12 MB and not 6 GB. Each is still read in full.
"""

import json
import os
import subprocess
import sys
from dataclasses import asdict

import numpy as np

from cellconsole.results.unblinded import unblind
from cellconsole.session import events as ev
from cellconsole.session.attachments import Attachment, Manifest, seal
from cellconsole.util.files import file_hash
from tests.benchmarks.measuring import median_of, scratch, show, timed
from tests.browser import chromium
from tests.sessions import new_session, play
from tests.torture.size import scaled

_FILES, _PEAK = 4, 99.1234
_DRAWN = "() => document.querySelectorAll('#traces:not(.loading) .plot path').length === 24"


def generated(home, draw):
    """Each has a spike of one sample, which the page must show."""
    for number in range(_FILES):
        times = np.arange(30_000) / 500
        channels = 10 * np.sin(times[:, None] * draw.uniform(0.2, 2, 12)) + draw.normal(size=(len(times), 12))
        channels[draw.integers(len(times)), 0] = _PEAK
        path, head = home / f"trace-{number}.csv", ",".join(["time", *(f"q{joint}" for joint in range(12))])
        np.savetxt(path, np.column_stack([times, channels]), "%.4f", ",", header=head, comments="")
        yield path, Attachment("arm.csv", path.stat().st_size, file_hash(path))


def traced_session(home, trials, seed):
    tasks = [{"name": "tray", "start_states": {"x_mm": [-40, 40], "y_mm": [-30, 30]}}]
    session = new_session(home, tasks=tasks, trials_per_task_per_condition=trials // 2, stopping_rule="fixed")
    play(session, lambda order: order.attempt % 3 > 0, seconds=lambda order: 60)
    files, sealed = list(generated(home, np.random.default_rng(seed))), []
    for number, ticket in enumerate(session.state.attempts):
        path, listed = files[number % _FILES]
        (folder := session.folder.attachments / ticket).mkdir(parents=True)
        (folder / listed.name).hardlink_to(path)
        folder.with_suffix(".json").write_bytes(manifest := json.dumps(asdict(Manifest([listed]))).encode())
        sealed.append(ev.AttachmentsSealed(ticket=ticket, seal=seal(session.allocation, ticket, manifest)))
    session.record(*sealed)
    unblind(session, "bench", "finished")
    return session


def main(seed=1):
    trials = 2 * scaled(1000)
    with scratch() as home:
        session, out = traced_session(home, trials, seed), home / "review"
        command = [sys.executable, "-m", "cellconsole", "review", session.folder.path, "--out", out]
        _, status, used = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        show(f"writing a review of {trials:,} traces", used.ru_utime + used.ru_stime, "s CPU", None)
        show("  its memory", used.ru_maxrss / 1000, "MB", 500)
        scripts = list(out.glob("traces/*.js"))
        assert len(scripts) == trials and all(str(_PEAK) in path.read_text() for path in scripts)
        show("  its thinned traces", sum(path.stat().st_size for path in scripts) / 1e6, "MB", None)
        with chromium() as browser:
            page, devtools = browser.new_page(), browser.new_browser_cdp_session()

            def worked():
                return sum(
                    one["cpuTime"] for one in devtools.send("SystemInfo.getProcessInfo")["processInfo"]
                )

            def until_drawn(act):
                act()
                page.wait_for_function(_DRAWN)
                page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")

            address = (out / "index.html").as_uri()
            before = worked()
            opening = median_of(5, lambda: timed(lambda: until_drawn(lambda: page.goto(address))))
            work = (worked() - before) / 5
            assert page.inner_text("#tally").startswith(f"{trials} of {trials}")
            assert f"max {_PEAK}" in page.inner_text("#traces")
            show("  opening it, with a pair's traces drawn", opening, "s", 1)
            show("  that, in all the browser's processes", work, "s CPU", None)
            stepping = median_of(5, lambda: timed(lambda: until_drawn(lambda: page.keyboard.press("j"))))
            show("  the next pair's", stepping, "s", None)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
