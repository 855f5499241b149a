"""Input past each stated limit is refused by the real command, quickly and in little memory."""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

from tests.sessions import TWO, new_session, play, write_protocol

_MEMORY = 10**9
_SECONDS = 2


def run(home, seed):
    found, (_, floor, _) = {}, _capped("--version")
    for name, arguments, words in (*protocols(home), *records(home)):
        cpu, wall = refused(arguments, words)
        assert cpu < _SECONDS, f"{name} took {cpu:.1f} CPU seconds"
        found[name] = f"{cpu:.2f} CPU s, {wall:.2f} s"
    return found | {"floor: --version": f"{floor:.2f} CPU s"}


def refused(arguments, words):
    done, cpu, wall = _capped(*arguments)
    said = done.stdout + done.stderr
    assert done.returncode in (1, 2) and words in said and "Traceback" not in said, said[-2000:]
    return cpu, wall


def _capped(*arguments):
    command = ["prlimit", f"--as={_MEMORY}", sys.executable, "-m", "cellconsole", *map(str, arguments)]
    began, before = time.monotonic(), _children_cpu()
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600)
    return done, _children_cpu() - before, time.monotonic() - began


def _children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def records(home):
    """Each is a name, the command's arguments, and words that its refusal must hold."""
    session = new_session(home / "endless")
    play(session, lambda order: True, 2)
    folder = session.folder
    for path in (folder.events, folder.status):
        os.truncate(path, 50 * _MEMORY)  # Sparse, so it takes no room.
    yield "a log with an endless line", ["verify", folder.path], "limit of 64 MB"
    yield "an endless status.json", ["status", folder.path], "damaged"
    graded = new_session(home / "graded").folder.path
    (home / "grades.json").write_text(json.dumps({"grades": [{}] * 3_000_000}))
    yield "grades over 10 MB", ["grades", "import", graded, home / "grades.json"], "limit of 10 MB"


def protocols(home):
    def written(name, text):
        (home / name).write_text(text)
        return ["plan", home / name]

    def plan(name, **keys):
        return ["plan", write_protocol(home / name, **keys)]

    def named(number):
        return [f"n{each}" for each in range(number)]

    yield "9 policies", plan("nine", policies=named(9)), "at most 8"
    yield "90,000 policies", plan("policies", policies=named(90_000)), "at most 8"
    yield "501 scenarios", plan("scenarios", tasks=named(167), conditions=named(3)), "limit of 500"
    yield "250,000 scenarios", plan("square", tasks=named(500), conditions=named(500)), "limit of 500"
    yield (
        "20,002 trials",
        plan("trials", policies=TWO, trials_per_task_per_condition=10_001),
        "limit of 20,000",
    )
    yield "10^30 trials", plan("more", trials_per_task_per_condition=10**30), "limit of 20,000"
    yield "YAML over 1 MB", written("large.yaml", "#" * 1_000_001), "limit of 1 MB"
    yield "an endless file", ["plan", Path("/dev/zero")], "limit of 1 MB"
    yield "a rubric over 1 MB", plan("rubric", rubric="x" * 1_000_001), "limit of 1 MB"
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 40))
    yield "aliases that expand past 1 MB", written("aliases.yaml", bomb), "limit of 1 MB"
    merges = "a0: &a0 {x: 1}\n" + "".join(
        f"a{n}: &a{n} {{<<: [{f'*a{n - 1},' * 9}]}}\n" for n in range(1, 40)
    )
    yield "merges that expand past 1 MB", written("merges.yaml", merges), "limit of 1 MB"
    yield "200,000 aliases", written("many.yaml", f"a: &a {'x' * 99}\nb: [{'*a, ' * 200_000}]"), "limit"
    yield "900,000 open brackets", written("deep.yaml", "[" * 900_000), "nested too deeply"
