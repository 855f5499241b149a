"""The status as plain lines, for the console, `watch` and `status` alike. It imports nothing heavy."""

from cellconsole.results.night_text import night_lines
from cellconsole.session.status import (
    UNCHECKED,
    WHOLE_FLEET,
    CellState,
    Gauge,
    Pair,
    Panel,
    PanelRow,
    Range,
    ShownRate,
    Standing,
    Status,
    age,
)
from cellconsole.util.text import count, duration, fit, percent, spoken

_LABEL = 9
_GAUGE = 20
_LONGEST_LABEL = 18
_WORST_FIRST = ("fail", "cannot_pass", "rejected", "withheld", "incomplete", "open", "conditional")
_BAR_AND_ENDS = 23  # The fewest columns that they take, with the spaces between.
_STANDINGS = {"cannot_pass": "cannot pass", "conditional": "cond. pass"}


def bar(observed: float | None, interval: Range, width: int) -> str:
    """An interval on a scale from 0 to 1, with a dot at what was observed."""
    if observed is None:
        return "·" * width
    low, high, seen = (round(share * (width - 1)) for share in (*interval, observed))
    return "".join("●" if at == seen else "━" if low <= at <= high else "·" for at in range(width))


def progress(status: Standing) -> str:
    if status["decision"] != "continue":
        return count(status["trials_done"], "trial")
    text = f"{status['trials_done']:,} of ≤{status['trials_max']:,} trials"
    return (
        text if status["seconds_left"] is None else f"{text}, up to ~{duration(status['seconds_left'])} left"
    )


def safety_line(status: Standing) -> str:
    counts = ", ".join(f"{spoken(kind)} {number}" for kind, number in status["safety"].items() if number)
    voids = f" · {count(status['voids'], 'void')}" if status["voids"] else ""
    return f"Safety{' (sampled)' if status['safety_sampled'] else ''}: {counts or 'no interventions'}{voids}"


def device_line(status: Status) -> str:
    marks = ("·" if d["detail"] == UNCHECKED else "✓" if d["ok"] else "✗" for d in status["devices"])
    return "  ".join(f"{m} {d['name']} {d['detail']}" for m, d in zip(marks, status["devices"], strict=True))


def console_line(status: Status) -> str:
    since = duration(age(status))
    if status["phase"] == WHOLE_FLEET:
        return f"A study of {count(len(status.get('cells', ())), 'cell')}. Each one's blocks are in brackets."
    if status["console"] == "dead":
        return f"THE CONSOLE HAS DIED or hangs: nothing was heard from it for {since}."
    if status["console"] == "closed":
        ended = "Not finished" if status["decision"] == "continue" else "Finished"
        return f"{ended}. The console was closed {since} ago."
    operator = f" with {status['operator']}" if status["operator"] else ""
    return f"Console running{operator} (step: {spoken(status['phase'])}). Data is {since} old."


def panel_lines(
    status: Standing,
    width: int,
    *,
    compact: bool = False,
    airy: bool = False,
    distance: bool = True,
    most_rows: int | None = None,
) -> list[str]:
    """The figures under the decision, as lines of text.

    `compact` leaves out the paired table, and `most_rows` limits the policies shown. Without `distance`,
    nothing says how near the decision is, since that could tell a scorer that this score decides the study.
    """
    panel = status["results"]
    rows = panel["rows"]
    label = min(max([_LABEL, *(len(row["label"]) for row in rows)]), _LONGEST_LABEL)
    digits = len(str(status["pooled"]["trials"]))
    notes = [_note(row, brief=False) for row in rows]
    if any(label + 2 * digits + len(note) + _BAR_AND_ENDS > width for note in notes):
        notes = [_note(row, brief=True) for row in rows]
    method = "95% Wilson" if rows or width > 60 else ""
    if len(rows) > 1 and (scenarios := sum(rows[0]["acceptance"].values())) > 1:
        method += f"; acceptance in {scenarios} scenarios"
    note = max(map(len, [*notes, method]))

    def line(name: str, rate: ShownRate, remark: str) -> str:
        counts = f"{rate['successes']:>{digits}}/{rate['trials']:<{digits}}"
        ends = (
            f"{rate['wilson'][0] * 100:3.0f}–{percent(rate['wilson'][1], 0):<4}"
            if rate["trials"]
            else " " * 8
        )
        room = min(max(width - label - len(counts) - len(ends) - note - 4, 10), 81)
        drawn = bar(rate["successes"] / rate["trials"] if rate["trials"] else None, rate["wilson"], room)
        return f"{fit(name, label)} {counts} {drawn} {ends} {remark}".rstrip()

    lines = [line(row["label"], row, remark) for row, remark in zip(rows, notes, strict=True)]
    if most_rows is not None and most_rows < len(rows):
        lines[most_rows:] = [f"… and {len(rows) - most_rows} more, under the evidence key"]
    if len(rows) != 1:
        lines.append(line("pooled", status["pooled"], method))
    lines += [""] * airy
    if panel["pair"]:
        lines += _pair_lines(panel, panel["pair"], compact=compact, distance=distance)
    elif canary := status["canary"]:
        share = f"{canary['fraction'] * 100:g}% of jobs"
        gets = (
            f"was given {share}"
            if canary["rollback"] or status["decision"] != "continue"
            else f"gets {share}"
        )
        until = f", until job {canary['jobs']:,}" if canary["rollback"] else ""
        lines.append(f"Canary: the candidate {gets}, at random{until}.")
        lines += [] if rows else ["Nothing is shown per policy until unblinding."]
    elif not rows and "stage" in status and status["stage"]["name"] == "race":
        lines.append("Nothing is shown per policy during the race.")
    elif not rows:
        if panel["comparisons"]:
            lines.append(f"Pairs: {panel['concordant']} concordant, {panel['discordant']} discordant")
        lines.append("Sealed: nothing is shown per policy until unblinding.")
    if distance:
        lines += map(gauge_line, panel.get("gauges", [])[: 1 if compact else 4])
    lines += [cells_line(status["cells"])] if status.get("cells") else []
    return [*lines, *[""] * (airy and bool(lines[-1])), safety_line(status)]


def brief_figures(status: Standing) -> tuple[str, str]:
    """The Wilson intervals on one line, and the paired test on another, which is empty if there is none."""
    panel = status["results"]
    rates: list[tuple[str, ShownRate]] = [(fit(row["label"], 12).strip(), row) for row in panel["rows"]]
    said = [
        f"{label} {rate['successes']}/{rate['trials']}"
        + (f" {rate['wilson'][0] * 100:.0f}–{percent(rate['wilson'][1], 0)}" if rate["trials"] else "")
        for label, rate in rates or [("pooled", status["pooled"])]
    ]
    pair = panel["pair"]
    return f"95% Wilson: {' · '.join(said)}", _test(panel, pair) if pair and _pairs(pair) else ""


def cells_line(cells: list[CellState]) -> str:
    """The state of each cell of a fleet. Those in trouble come first, since a narrow screen cuts the line."""
    ordered = sorted(cells, key=lambda each: each["state"] in ("running", "waiting", "stopped"))
    return "Cells: " + " · ".join(
        f"{each['name']} {each['state']}" + f" ({each['blocks']})" * bool(each["blocks"]) for each in ordered
    )


def cause_lines(status: Status) -> list[str]:
    """Why each cell of a fleet has stopped, where its console said so. A cell's own status has none."""
    cells = status.get("cells", []) if status["phase"] == WHOLE_FLEET else []
    stopped = (cell for cell in cells if "cause" in cell and cell["state"] != "running")
    return [f"{cell['name']} {cell['state']}: {cell['cause']}" for cell in stopped]


def gauge_line(gauge: Gauge) -> str:
    filled = _GAUGE * gauge["done"] // max(gauge["done"] + gauge["away"], 1)
    drawn = "━" * filled + "·" * (_GAUGE - filled)
    return f"{fit(gauge['label'], 26)} {drawn} {count(gauge['away'], gauge['unit'])} away"


def unblinding_warning(decision: str, grades_owed: int) -> str | None:
    if decision == "continue":
        return "The session has not ended, so the report will list this unblinding as a deviation."
    if grades_owed:
        return f"Still owed: {count(grades_owed, 'grade')}. Any given after this is a deviation."
    return None


def status_lines(status: Status, width: int = 80) -> list[str]:
    marks = "  SIMULATED" * status["simulated"] + "  UNBLINDED" * status["unblinded"]
    marks += "" if status["blind"] else "  NOT BLIND"
    return [
        f"{status['name']}{marks}  {progress(status)}",
        console_line(status),
        *cause_lines(status),
        *night_lines(status),
        *([f"Waiting for the operator: {status['alert']}"] if status["alert"] else []),
        "",
        status["headline"],
        status["explanation"],
        "",
        *panel_lines(status, width, airy=True),
        *([device_line(status)] if status["console"] == "running" and status["devices"] else []),
    ]


def _note(row: PanelRow, *, brief: bool) -> str:
    """The remarks at the end of a policy's row. `brief` gives only its worst standing in any scenario."""
    parts = [f"safety {row['interventions']:<3}"]
    if row["progress"] is not None:
        parts.append(f"milestones {percent(row['progress'], 0)}")
    alone = sum(row["acceptance"].values()) == 1
    standings = ((number, _STANDINGS.get(name, spoken(name))) for name, number in row["acceptance"].items())
    said = [name if alone else f"{number} {name}" for number, name in standings]
    if brief and len(said) > 1:
        worst = next(name for name in (*_WORST_FIRST, *row["acceptance"]) if name in row["acceptance"])
        said = [
            f"{row['acceptance'][worst]}/{sum(row['acceptance'].values())} {_STANDINGS.get(worst, worst)}"
        ]
    parts.append(", ".join(said))
    return " ".join(part for part in [*parts, "left" if row["left"] else ""] if part)


def _pairs(pair: Pair) -> int:
    return pair["both"] + pair["only_a"] + pair["only_b"] + pair["neither"]


def _points(share: float) -> str:
    """A difference in whole points. One that rounds to zero has no sign."""
    return f"{round(share * 100):+d}" if round(share * 100) else "0"


def _test(panel: Panel, pair: Pair) -> str:
    p = "< 0.001" if pair["mcnemar_p"] < 0.001 else f"= {pair['mcnemar_p']:.3f}"
    test = (
        "Exact McNemar" if panel["endpoint"] == "success" else f"Won {pair['wins_a']}:{pair['wins_b']}, exact"
    )
    return f"{test} p {p} (descriptive)"


def _pair_lines(panel: Panel, pair: Pair, *, compact: bool, distance: bool) -> list[str]:
    standing = _standing(panel, pair, distance=distance)
    if not _pairs(pair):
        return ["The paired figures begin when a block is complete.", *filter(None, [standing])]
    low, high = map(_points, pair["interval"])
    difference = f"Difference {_points(pair['difference'])} pts, 95% CI {low} to {high}"
    figures = [_test(panel, pair), difference, standing]
    names = ("one", "other") if pair["a"] == pair["b"] else (pair["a"], pair["b"])
    a, b = fit(names[0], 8), fit(names[1], 8).strip()
    if compact and len(panel["rows"]) > 2:
        cells = f"{pair['only_a']} to {pair['only_b']}, {pair['both'] + pair['neither']} alike"
        return [f"{a.strip()} v {b}: {cells}. {figures[0]}", ". ".join(filter(None, figures[1:]))]
    if compact:
        return [" · ".join(figures[:2]), *filter(None, [standing])]
    table = [
        f"{'pairs':<10} {b + ' ✓':>10} {b + ' ✗':>10}",
        f"{a} ✓ {pair['both']:>10} {pair['only_a']:>10}",
        f"{a} ✗ {pair['only_b']:>10} {pair['neither']:>10}",
    ]
    return [f"{cells} │ {figure}".rstrip() for cells, figure in zip(table, figures, strict=True)]


def _standing(panel: Panel, pair: Pair, *, distance: bool) -> str:
    many = f"{panel['comparisons_open']}/{panel['comparisons']} open; " if panel["comparisons"] > 1 else ""
    if not pair["open"]:
        return "Every comparison is closed" if many else "The comparison is closed"
    if panel["stopping_rule"] == "fixed":
        return f"{many}Decided once, at pair {pair['max_pairs']}"
    if not distance:
        return f"{panel['comparisons_open']} of {panel['comparisons']} comparisons open" if many else ""
    boundary = f"{many}this boundary" if many else "Boundary"
    if pair["wins_needed"] is None:
        return f"{boundary}: out of reach"
    return f"{boundary}: {count(pair['wins_needed'], 'win')} away"
