"""How a rate, an interval, a difference and a p-value are written."""

from collections.abc import Iterable

from cellconsole.stats import Interval
from cellconsole.study.shapes import PolicyResult, Rate
from cellconsole.util.document import IntervalRow
from cellconsole.util.text import decimals, percent


def span(interval: Interval | tuple[float, float]) -> str:
    return f"{percent(interval[0])} to {percent(interval[1])}"


def counted_rate(rate: Rate) -> str:
    """A rate with its count and its interval. A rate is never printed without them."""
    return counted(rate.successes, rate.trials, rate.wilson) if rate.trials else "no trials"


def counted(number: int, of: int, interval: Interval) -> str:
    return f"{number:,} of {of:,}, {percent(number / of)} (95% interval {span(interval)})"


def p_value(p: float, alpha: float | None = None) -> str:
    """A p-value to three decimals, or with more digits if needed to show which side of alpha it is on."""
    if p and alpha and (max(p, alpha) < 0.001 or abs(p - alpha) < 0.0005):
        return f"p = {p:.3g}"
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def seconds(time: float) -> str:
    return "under 0.1 s" if time < 0.1 else f"{time:,.1f} s"


def points(share: float) -> str:
    return f"{share * 100 + 0.0:+.{decimals(share)}f}"


def points_span(ends: Iterable[float]) -> str:
    return " to ".join(map(points, ends))


def mean_progress(policy: PolicyResult) -> str | None:
    if policy.mean_progress is None or not policy.progress_interval:
        return None
    interval = span(policy.progress_interval)
    return f"Mean progress: {percent(policy.mean_progress)} (anytime-valid 95% interval {interval})"


def pace(policy: PolicyResult) -> str:
    """A policy's median time to success and its throughput, each with its 95% interval."""
    if policy.median_seconds_to_success is None or policy.successes_per_hour_interval is None:
        return "no success was timed"
    ends, (low, high) = policy.median_seconds_interval, policy.successes_per_hour_interval
    median = f"95% interval {' to '.join(map(seconds, ends))}" if ends else "too few for an interval"
    return (
        f"median time to success {seconds(policy.median_seconds_to_success)} ({median}), and "
        f"{policy.successes_per_hour or 0:,.0f} successes per hour of robot time "
        f"(95% interval {low:,.0f} {'or more' if high is None else f'to {high:,.0f}'})"
    )


def identity(policy: PolicyResult) -> str:
    """Which weights ran, as far as the protocol says. Empty if it says nothing."""
    how = "hashed here" if policy.sha256_checked else "declared, not checked"
    if policy.rerouted:
        how = "as first frozen; the policy was later reached in another way, so other weights may have run"
    parts = {
        "checkpoint": policy.checkpoint,
        "settings": policy.settings,
        "SHA-256": policy.sha256 and f"{policy.sha256} ({how})",
    }
    return "; ".join(f"{key} {value}" for key, value in parts.items() if value)


RATE_COLUMNS = ("Successes", "Rate", "95% interval")


def rate_row(label: str, rate: Rate, series: int = 0) -> IntervalRow:
    """A success rate as a row of an interval chart, with the figures that RATE_COLUMNS name."""
    if not rate.trials:
        return IntervalRow(label, None, rate.wilson, ("no trials", "", ""), series)
    seen = rate.successes / rate.trials
    figures = f"{rate.successes:,} of {rate.trials:,}", percent(seen), span(rate.wilson)
    return IntervalRow(label, seen, rate.wilson, figures, series)


def setting(share: float) -> str:
    """A threshold or a confidence level, with the digits that the protocol gave it."""
    return f"{share * 100:g}%"


def against(bound: float, threshold: float) -> str:
    """A bound as a percentage, with as many decimals as show which side of the threshold it is on."""
    for digits in range(decimals(min(bound, 1 - bound)), 10):
        if (round(bound * 100, digits) >= round(threshold * 100, 12)) == (bound >= threshold):
            break
    return percent(bound, digits)
