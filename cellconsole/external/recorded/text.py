"""What `analyze` found, as plain text and as the notes of a report."""

from collections.abc import Iterator

from cellconsole.external.recorded import wording as recorded
from cellconsole.external.recorded.results import PooledResults, RecordedResults
from cellconsole.results.status_text import bar
from cellconsole.results.text import comparison_paragraphs, exploratory_paragraphs, policy_paragraphs
from cellconsole.study.shapes import Results
from cellconsole.study.wording import figures
from cellconsole.util.plain_text import sectioned
from cellconsole.util.text import count


def analysis_lines(results: RecordedResults | PooledResults, width: int) -> list[str]:
    if isinstance(results, PooledResults):
        sections = {
            **{f"Verdict in {cell.name} alone": iter(cell.results.verdict) for cell in results.cells},
            "Policies, pooled": policy_paragraphs(results),
            "Comparisons, pooled": _paired(results),
        }
    else:
        sections = {
            "Preferences" if results.unranked else "Ranking": _ranking(results),
            "Policies": rates(results),
            "Comparisons": _comparisons(results),
        }
    sections = {f"Verdict on {results.name}": iter(results.verdict), **sections}
    sections["Exploratory"] = exploratory_paragraphs(results.exploratory)
    if isinstance(results, RecordedResults):
        sections["How it was read"] = readings(results)
    return sectioned(sections, width)


def report_notes(results: RecordedResults | PooledResults) -> list[str]:
    """What a session's report has no place for."""
    if isinstance(results, PooledResults):
        return [f"In {cell.name} alone: {' '.join(cell.results.verdict)}" for cell in results.cells]
    differences = map(recorded.unpaired_difference, results.unpaired)
    return [*_unranked(results), *differences, *map(str.strip, readings(results))]


def _ranking(results: RecordedResults) -> Iterator[str]:
    if results.ranking:
        yield from map(recorded.standing, results.ranking)
        yield recorded.STRENGTH
    yield from _unranked(results)


def _unranked(results: RecordedResults) -> Iterator[str]:
    return (f"{each.name}: {recorded.record(each)}" for each in results.unranked)


def rates(results: RecordedResults) -> Iterator[str]:
    for policy in results.policies:
        if policy.trials:
            yield f"{policy.name}: {figures.counted_rate(policy)}"
            yield f"  0% {bar(policy.successes, policy.trials, policy.wilson, 50)} 100%"
        if progress := figures.mean_progress(policy):
            yield f"  {progress}"


def _outcome(winner: str | None, results: Results) -> str:
    """A brief verdict may not name every winner."""
    if not (isinstance(results, RecordedResults) and recorded.is_brief(results)):
        return ""
    return f": {winner} won" if winner else ": no winner"


def _paired(results: Results) -> Iterator[str]:
    for each in results.comparisons:
        yield f"{each.a} against {each.b}, {count(each.pairs, 'pair')}{_outcome(each.winner, results)}"
        lines = list(comparison_paragraphs(each, results.endpoint))
        scored = each.both + each.only_a + each.only_b + each.neither
        yield from (f"  {line}" for line in (lines if scored else lines[:1]))
    if results.comparisons and results.stopping_rule == "sequential":
        yield recorded.EVERY_PAIR


def _comparisons(results: RecordedResults) -> Iterator[str]:
    yield from _paired(results)
    for each in results.unpaired:
        chance = figures.p_value(each.fisher_p, each.alpha)
        yield f"{each.a} against {each.b}, unpaired; Fisher's exact {chance}{_outcome(each.winner, results)}"
        yield f"  {recorded.unpaired_difference(each)}"
    if len(results.comparisons) + len(results.unpaired) > 1:
        yield recorded.UNCORRECTED


def readings(results: RecordedResults) -> Iterator[str]:
    for reading in results.files:
        first, *rest = reading.lines()
        yield first
        yield from (f"  {line}" for line in rest)
