"""The sentences and the table that report an acceptance."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from cellconsole.spec.protocol import PassRule
from cellconsole.study.shapes import Acceptance, Results
from cellconsole.study.wording import figures
from cellconsole.study.wording.verdicts import STANDINGS
from cellconsole.util.document import Claim, Entry, Group, Paragraph, Section, Table
from cellconsole.util.text import count


def acceptance_claim(name: str, lines: list[Acceptance]) -> Claim:
    """How one policy came out in these scenarios."""
    standings, confidence = Counter(line.standing for line in lines), figures.setting(lines[0].confidence)
    bar = " or ".join(map(figures.setting, sorted({line.threshold for line in lines})))
    rule = f"a {confidence} lower bound of at least {bar}"
    if lines[0].early:
        rule = f"a success rate above {bar}, by the exact sequential test at {confidence}"
    if standings["fail"] or standings["cannot_pass"]:
        finding = "does not pass"
    elif standings["open"] or standings["incomplete"]:
        finding = "has not passed"
    elif standings["withheld"]:
        finding = "had enough successes, but a safety limit was reached, so it has not passed"
    else:
        finding = "only conditionally passes" if standings["conditional"] else "passes"
    fell = ", but its later trials fell under the threshold" if any(map(fell_after_passing, lines)) else ""
    detail = acceptance_line(lines[0]) if len(lines) == 1 else scenarios_by_standing(lines)
    voided = "A conditional pass would fail if its voids and rerun failures counted against it."
    return Claim(
        f"{name} {finding} acceptance ({rule}){fell}: {detail}.", voided if standings["conditional"] else ""
    )


def scenarios_by_standing(lines: list[Acceptance]) -> str:
    standings = Counter(line.standing for line in lines)
    counted = ", ".join(f"{number} {STANDINGS[standing]}" for standing, number in standings.items())
    return f"of {count(len(lines), 'scenario')}, {counted}"


def acceptance_line(line: Acceptance) -> str:
    bound = (
        f"{figures.setting(line.confidence)} lower bound "
        f"{figures.against(line.lower_bound, line.threshold)}, "
    )
    at = f" at trial {line.passed_at}" if line.passed_at else ""
    return f"{line.successes} of {line.trials}, {'' if line.early else bound}{STANDINGS[line.standing]}{at}"


def fell_after_passing(line: Acceptance) -> bool:
    return line.passed_at is not None and line.successes < line.threshold * line.trials


def standing_entry(standing: str, policy: str, results: Results) -> Entry:
    """A standing as a table entry. A pass is not shown in green if a doubt blocks the gate."""
    if standing == "pass" and not results.in_doubt(policy):
        return Entry(STANDINGS[standing], tone="good")
    return Entry(STANDINGS[standing], tone="plain" if standing in ("pass", "open") else "bad")


def acceptance_section(results: Results, rule: PassRule) -> Section:
    lines, confidence = results.acceptance, figures.setting(rule.confidence)
    if rule.early:
        how = (
            f"To pass, an exact sequential test at {confidence} must show a success rate above the bar. "
            "It may do so before the full count."
        )
    else:
        how = (
            "To pass, "
            f"the {rule.sided}-sided {confidence} Wilson lower bound must reach the bar at the full count."
        )
    rows: list[Sequence[str | Entry] | Group] = []
    for policy, own in groupby(lines, lambda line: line.policy):
        if len(results.policies) > 1:
            rows.append(Group(policy))
        rows += (_row(line, results) for line in own)
    decides = "Passed at trial" if rule.early else "Lower bound"
    head = ("Scenario", "Successes", "Needs", "Bar", decides, "Result")
    return Section("Acceptance", [Paragraph(how), Table(head, "lrrrrl", rows, "acceptance")])


def _row(line: Acceptance, results: Results) -> tuple[str | Entry, ...]:
    return (
        line.scenario,
        f"{line.successes:,} of {line.trials:,}",
        f"{line.needed:,} of {line.planned:,}" if line.needed else "no count passes",
        figures.setting(line.threshold),
        str(line.passed_at or "–") if line.early else figures.against(line.lower_bound, line.threshold),
        standing_entry(line.standing, line.policy, results),
    )
