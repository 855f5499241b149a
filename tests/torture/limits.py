"""Input past each stated limit is refused by the real command, quickly and in little memory.

Each input is as large as the other limits allow, and what takes it past its own comes last.
"""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from cellconsole.spec.yamlnodes import MAX_VALUES
from tests.evidence.footage import export, filmed_session, saved_file
from tests.importers.result_files import sharing_workbook, text_row, workbook
from tests.sessions import TWO, new_session, play, write_protocol

_MEMORY = 10**9
_SECONDS = 5
_ROWS = 1_199_990


def run(home, seed):
    found, slow = {"floor: --version": f"{_capped('--version')[1]:.2f} CPU s"}, []
    for cases in (
        protocols,
        large_protocols,
        wiring,
        records,
        evidence,
        bundles,
        results,
        workbooks,
        actions,
    ):
        for name, arguments, words in cases(home):
            cpu, wall = refused(arguments, words)
            found[name] = f"{cpu:.2f} CPU s, {wall:.2f} s{', MISSED' * (cpu >= _SECONDS)}"
            slow += [name] * (cpu >= _SECONDS)
    for name, arguments, words in unlimited(home):
        cpu, wall = answered(arguments, words)
        found[f"a result for {name}"] = f"{cpu:.2f} CPU s, {wall:.2f} s"
    assert not slow, f"Too slow: {slow}\n{json.dumps(found, indent=2)}"
    return found


def refused(arguments, words):
    done, cpu, wall = _capped(*arguments)
    said = done.stdout + done.stderr
    assert done.returncode in (1, 2) and words in said and "Traceback" not in said, said[-2000:]
    return cpu, wall


def answered(arguments, words):
    done, cpu, wall = _capped(*arguments)
    assert done.returncode == 0 and words in " ".join(done.stdout.split()), (done.stdout + done.stderr)[:4000]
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
    yield "90,000 policies", plan("policies", policies=named(90_000)), "limit of 30,000"
    yield "29,000 policies", plan("fewer", policies=named(29_000)), "at most 8"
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


def _saved(home, *parts, name="input.csv"):
    """A part is text, or text and the number of times that it comes. Each case replaces the last."""
    with (home / name).open("w", encoding="utf-8") as file:
        for part in parts:
            text, times = (part, 1) if isinstance(part, str) else part
            for done in range(0, times, 1000):
                file.write(text * min(1000, times - done))
    return home / name


def large_protocols(home):
    """Each is near both 1 MB and the limit on values."""

    def plan(last="", tasks=500, trials=1):
        states = ", ".join(f"{{x: {at}.5, y: -{at}, z: 0.{at}}}" for at in range(7))
        task = f"instruction: {'Do it. ' * 140}"
        lines = [f"- {{name: t{at}, {task}, start_states: [{states}]}}\n" for at in range(tasks)]
        head = ("#" * 99 + "\n", 3500), "name: large\npolicies: [a, b]\ntasks:\n"
        return ["plan", _saved(home, *head, *lines, f"{last}\ntrials_per_task_per_condition: {trials}\n")]

    yield "1 MB, and 21,000 trials", plan(trials=21), "limit of 20,000"
    yield "1 MB, and 1,000 scenarios", plan("conditions: [a, b]"), "limit of 500"
    yield "1 MB, and 501 tasks", plan(tasks=501), "at most 500"
    yield "1 MB, and too many values", plan(f"conditions: [{'a,' * 9000}]"), "limit of 30,000"
    yield "1 MB, and a long name", plan(f"- {'n' * 121}", 499), "at most 120"
    long = f"- {{name: n, instruction: {'n' * 1001}}}"
    yield "1 MB, and a long instruction", plan(long, 499), "at most 1000"
    yield "1 MB, and 10 void reasons", plan(f"void_reasons: {list('abcdefghij')}"), "at most 9"
    for key in ("milestones", "failure_modes", "questions"):
        rubric = f"---\n{key}: [{'a,' * (MAX_VALUES - 9)}]\n---\n{'x' * 900_000}"
        most = 30 if key == "milestones" else 9
        yield f"a rubric's {key}", ["plan", write_protocol(home / key, rubric)], f"at most {most}"


def wiring(home):
    protocol = write_protocol(home / "wired")
    for key, entry, most in (
        ("fixtures", "profile: line-fixture, port: none", 16),
        ("cameras", "source: clip.mp4", 8),
    ):
        lines = (f"- {{name: n{at}, {entry}}}\n" for at in range(MAX_VALUES // 7 - 1))
        cell = _saved(home, f"{key}:\n", *lines, name="cell.yaml")
        yield f"over {most} {key}", ["doctor", protocol, "--cell", cell], f"at most {most}"
    points = ", ".join(["{table: coil, address: 1}"] * (MAX_VALUES // 5 - 3))
    _saved(home, f"driver: modbus\nstop_inputs: {{protective_stop: [{points}]}}", name="own.yaml")
    cell = _saved(home, "controller: {profile: own.yaml, host: 127.0.0.1, port: 1502}", name="cell.yaml")
    yield "over 32 stop inputs", ["doctor", protocol, "--cell", cell], "at most 32"


def bundles(home):
    session = filmed_session(home / "filmed")
    bundle = export(session)
    page = json.loads(saved_file(session, bundle, "grader-1").read_text())
    first = page["grades"][0] | {"note": "n" * 300}
    for name, change, words in (
        ("a last note too long", {"grades": [first] * 19_999 + [first | {"note": "n" * 32_768}]}, "32,767"),
        ("a grader's name too long", {"grades": [first] * 20_000, "grader": "n" * 101}, "up to 100"),
    ):
        yield name, ["grades", "import", session.folder.path, _saved(home, json.dumps(page | change))], words
    os.truncate(bundle / "bundle.json", 50 * _MEMORY)
    yield "an endless bundle.json", ["verify", bundle], "over 50 MB"


def evidence(home):
    command = ["grades", "import", new_session(home / "sheets").folder.path]
    sheet = _saved(home, "clip,outcome,bundle,rubric\n", ("c,s,b,r\n", _ROWS))
    yield "a sheet of over 20,100 rows", [*command, sheet], "20,100 rows"
    book = workbook(home, [["clip", "outcome", "bundle", "rubric", *"efghijk"]] * 20_101)
    yield "a workbook of over 20,100 rows", [*command, book], "20,100 rows"
    grade = json.dumps({"clip": "c", "outcome": "success", "note": "n" * 400})
    page = _saved(
        home, '{"format": 1, "bundle": "b", "rubric": "r", "grades": [', (f"{grade},", 20_000), grade, "]}"
    )
    yield "a page's file of over 20,000 grades", [*command, page], "at most 20000"
    for name, last, size, words in (
        ("a zip that expands 50 times", "last", 500_000_000, "over 50 times"),
        ("a zip that is 17 folders deep", "a/" * 17 + "last", 0, "nested too deeply"),
    ):
        with ZipFile(home / "packed.zip", "w", ZIP_DEFLATED) as packed:
            for at in range(40_000):
                packed.writestr(f"clips/{at}.mp4", "")
            with packed.open(last, "w") as file:
                file.writelines(bytes(10**6) for _ in range(size // 10**6))
        yield name, ["verify", home / "packed.zip"], words


def results(home):
    def analyze(*parts, name="input.csv"):
        return ["analyze", _saved(home, *parts, name=name)]

    note = "é" * 100
    yield "over 250 MB", analyze("a,b\n", ("1," + "0" * 998 + "\n", 250_000)), "limit of 250 MB"
    yield "1,200,001 rows in 250 MB", analyze("a,b,c\r\n", (f"1,0,{note}\r\n", 1_200_000)), "1,200,000 rows"
    yield (
        "a last row over 1 MB",
        analyze("a,b,c\n", (f"1,0,{note}\n", _ROWS), "1" * 1_000_001),
        "1 MB in a row",
    )
    yield "490,000 columns, 250 MB", analyze(("a," * 490_000 + "a\n", 250)), "2,000 columns"
    wide = "a,b,c,d,notes\n", (f"1,0,1,0,{note}\n", 1_000_001)
    yield "4,000,004 trials in columns", analyze(*wide), "4,000,000 trials"
    halves = [_saved(home, wide[0], (f"1,0,1,0,{note}\n", 650_000), name=f"{at}.csv") for at in "ab"]
    yield "over 250 MB in two files", ["analyze", *halves], "limit of 250 MB"
    halves = [_saved(home, wide[0], (f"1,0,1,0,{note}\n", 500_001), name=f"{at}.csv") for at in "ab"]
    yield "4,000,008 trials in two files", ["analyze", *halves], "4,000,000 trials"
    line = '{"a": 1, "b": 0, "c": 1, "d": 0}\n'
    yield "4,000,004 trials in JSON Lines", analyze((line, 1_000_001)), "4,000,000 trials"
    counts = _saved(home, "policy,trials,successes\n", ("a,1,1\n", _ROWS))
    yield "too many trials in rows and counts", ["analyze", halves[0], counts], "4,000,000 trials"
    document = _saved(home, '{"success": [', ("1,", 2_000_000), "1]}", name="document.json")
    yield "too many trials in rows and JSON", ["analyze", document, halves[0]], "4,000,000 trials"
    yield "20,001 pairs to replay", ["analyze", counts, "--sequential", "--max-pairs", 20_001], "most 20,000"
    record = f'{{"a": 1, "b": "{"é" * 30}"}},'
    yield "JSON over 100 MB", analyze("[", (record * 2, 700_000), "{}]"), "100 MB"
    yield "1,200,001 objects", analyze("[", (record, 1_200_000), "{}]"), "1,200,000 objects"
    yield "4,000,001 values", analyze('{"a": [', ("0.1234567890123,", 4_000_001), "1]}"), "4,000,000 values"
    record = '{"a":1,"b":0,"c":1,"d":0},'
    yield "4,000,004 trials in JSON", analyze("[", (record, 1_000_001), "{}]"), "4,000,000 values"


def workbooks(home):
    yield "a workbook over 30 MB", ["analyze", sharing_workbook(home, " " * 30_000_001)], "30 MB"
    ones = f"<row>{'<c><v>1</v></c>' * 100}</row>" * 19_000
    book = sharing_workbook(home, text_row(*range(100)), ones, texts=[f"p{at}" for at in range(100)])
    rows = _saved(home, "a,b\n", ("1,0\n", 1_050_001))
    yield "too many trials in rows and a workbook", ["analyze", book, rows], "4,000,000 trials"


def actions(home):
    def step(width):
        return json.dumps({"executed": [0.5] * width, "proposed": [0.5] * width}, separators=",:") + "\n"

    yield "actions over 100 MB", ["shadow", _saved(home, (step(1000), 12_500))], "100 MB"
    yield "over 20 million values", ["shadow", _saved(home, (step(1000), 10_006))], "20,000,000 values"
    yield "1,200,001 steps", ["shadow", _saved(home, (step(1), 1_200_001))], "1,200,000 rows"


def unlimited(home):
    """What would show only once a file is parsed has no limit. Each must give a result under the cap."""
    million = _saved(home, "policy,success\n", *(f"p{at},{at % 2}\n" for at in range(_ROWS)))
    yield "a million policies", ["analyze", million], "1,199,990 policies"
    yield "the same, screened", ["screen", million, "--alpha", "1e-6"], "1,199,990 policies"
    rows = (f"p{at % 1000},t{at // 1000},{10**14},{at}\n" for at in range(_ROWS))
    counts = _saved(home, "policy,task,trials,successes\n", *rows)
    yield "a million rows of counts", ["analyze", counts, "--scenarios", "all"], "999 comparisons"
    for number, words in ((1000, "rank above"), (_ROWS, "too many to rank")):
        rows = (
            f"p{at % number},p{(at + 1 + at // number % 99) % number},{'AB'[at % 7 % 2]}\n"
            for at in range(_ROWS)
        )
        duels = _saved(home, "policy_a,policy_b,preference\n", *rows)
        yield f"a million preferences among {number:,} policies", ["analyze", duels], words
    column = _saved(home, '{"success": [', ("1,0,", 1_999_999), "1]}")
    yield "4 million rows of JSON", ["analyze", column], "2,000,000 of 3,999,999"
    keys = json.dumps({f"p{at}": 0 for at in range(2001)})
    sparse = _saved(home, f"[{keys}", (',{"p0": 1}', _ROWS), "]")
    yield (
        "2,001 keys over a million short rows",
        ["analyze", sparse, "--blank", "skip"],
        "Only its first 33 columns",
    )
    far = '<row><c><v>1</v></c><c r="BXY1"><v>0</v></c></row>' * 400_000
    book = sharing_workbook(
        home, text_row(*range(2001)), far, texts=["success", *(f"n{at}" for at in range(2000))]
    )
    yield "a sparse workbook of 2,001 columns", ["analyze", book], "Only its first 99 columns"
    book = sharing_workbook(
        home, text_row(0, 1), text_row(2, 3) * 400_000, texts=["success", "note", "1", "n" * 10**6]
    )
    yield "a workbook that repeats a long text", ["analyze", book], "400,000 of 400,000"
    wide = json.dumps(dict.fromkeys(["executed", "proposed"], (0,) * 150_000))
    late = _saved(home, ('{"missed": 1}\n', _ROWS), wide)
    yield "150,000 dimensions after a million misses", ["shadow", late], "first 1,000 of its 150,000"
