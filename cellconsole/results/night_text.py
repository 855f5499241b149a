"""The morning's account of unattended running, as plain lines. It names no policy."""

import time

from cellconsole.session.night_account import NightAccount
from cellconsole.session.status import Status
from cellconsole.util.text import count


def night_lines(status: Status, *, past_halts: bool = True) -> list[str]:
    """What ran, then what halted it and when, the latest last. Empty if a person has run a trial since.

    Without `past_halts`, a halt after which it went on is only counted.
    """
    if not (night := status.get("unattended")):
        return []
    began = _clock(night["began"])
    going = night["running"] and status["console"] == "running"
    span = f"since {began}" if going else f"{began} to {_clock(night['last_active'])}"
    halts = night["halts"]
    if not past_halts:
        halts = [halt for halt in halts[-1:] if halt["at"] >= night["last_active"]]
    return [
        f"Unattended {span}: {_what_ran(night, len(halts))}.",
        *(f"Halted {_clock(halt['at'])}: {halt['cause']}" for halt in halts),
    ]


def _what_ran(night: NightAccount, halts_told: int) -> str:
    crashes, put_off = night["crashes"], night["put_off"]
    parts = [
        (True, count(night["trials"], "trial")),
        (night["changeovers"], count(night["changeovers"], "changeover")),
        (crashes, f"{crashes:,} crashed"),
        (night["timeouts"], f"{night['timeouts']:,} timed out"),
        (night["failed_loads"], count(night["failed_loads"], "failed load")),
        (put_off, f"{count(put_off, 'block')} put off"),
        (night["halt_count"] > min(halts_told, 1), count(night["halt_count"], "halt")),
    ]
    return ", ".join(text for shown, text in parts if shown)


def _clock(unix_time: float) -> str:
    """A day and a time, in the reader's own time zone."""
    return time.strftime("%a %H:%M", time.localtime(unix_time))
