"""Acts: what people have done to a whole study. They amend it, close it, unblind it and accept its doubts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from math import comb
from typing import Literal

from cellconsole.session import events as ev
from cellconsole.session.events import ActKind
from cellconsole.session.state import State
from cellconsole.session.versions import Version
from cellconsole.study.changes import Change, changes
from cellconsole.study.shapes import AmendmentRecord, Deviation


@dataclass(frozen=True, kw_only=True)
class Act:
    """One act, from a session's log or a fleet's charter."""

    kind: ActKind
    by: str
    reason: str
    at: datetime
    event: int | None = None  # Its line, in a session's log.
    trials: int = 0  # These two are how far the study had come at an amendment.
    blocks: int = 0
    early: bool = False  # For an unblinding: it came before the study was decided.
    kinds: tuple[str, ...] = ()  # This and the next say which doubts were accepted.
    fingerprints: tuple[str, ...] = ()


@dataclass(frozen=True)
class AmendmentInForce:
    """An amendment, with what it changed."""

    number: int  # From 1.
    act: Act
    changes: list[Change]
    after_unblinding: bool


def session_acts(state: State) -> list[Act]:
    def act(kind: ActKind, event: ev.Amended | ev.StudyClosed | ev.Unblinded | ev.DoubtsAccepted) -> Act:
        return Act(kind=kind, by=event.by, reason=event.reason, at=event.at, event=event.n)

    found = [
        *(
            replace(act("amend", made.event), trials=made.trials, blocks=made.blocks)
            for made in state.amendments
        ),
        *(replace(act("unblind", made.event), early=made.early) for made in state.unblindings),
        *(
            replace(act("accept", made), kinds=made.kinds, fingerprints=made.fingerprints)
            for made in state.acceptances
        ),
        *([act("close", state.closed)] if state.closed else []),
    ]
    return sorted(found, key=lambda done: done.event or 0)


def amendments_in_force(versions: Sequence[Version], acts: Sequence[Act]) -> list[AmendmentInForce]:
    """Each amendment with what it changed, and whether it came after unblinding."""
    found: list[AmendmentInForce] = []
    unblinded = versions[0].plan.protocol.display == "open"
    for act in acts:
        unblinded |= act.kind == "unblind"
        if act.kind == "amend":
            number = len(found) + 1
            changed = changes(versions[number - 1], versions[number].written)
            found.append(AmendmentInForce(number, act, changed, unblinded))
    return found


def amendment_records(
    versions: Sequence[Version], acts: Sequence[Act], *, named: bool
) -> list[AmendmentRecord]:
    return [
        AmendmentRecord(
            version=amendment.number,
            by=amendment.act.by,
            reason=amendment.act.reason,
            at=amendment.act.at.isoformat(timespec="seconds"),
            after_trial=amendment.act.trials,
            results_seen=_results_seen(amendment, versions[0].plan.protocol.display),
            changes=[change.text if named else change.masked or change.text for change in amendment.changes],
        )
        for amendment in amendments_in_force(versions, acts)
    ]


def _results_seen(amendment: AmendmentInForce, display: str) -> Literal["none", "pooled", "masked", "named"]:
    if not amendment.act.trials:
        return "none"
    if amendment.after_unblinding:
        return "named"
    return "masked" if display == "masked" and amendment.act.blocks else "pooled"


def act_deviations(acts: Sequence[Act]) -> Iterator[Deviation]:
    for act in acts:
        who = f"by {act.by} ({act.reason})"
        if act.kind == "amend":
            yield Deviation("amendment", f"The protocol was amended {who}.", act.event)
        elif act.kind == "close":
            yield Deviation("closed", f"The study was closed {who}.", act.event)
        elif act.early:
            yield Deviation("early_unblinding", f"Unblinded before the end {who}.", act.event)


def false_winner_bound(version: Version) -> float | None:
    """The chance of a false winner after amendments. None if it is still alpha.

    Someone who drops one task of three has chosen among four verdicts: with all tasks, or without any one.
    A larger budget doubles the number. Each of those verdicts can err with chance alpha.
    """
    protocol = version.plan.protocol
    choices = sum(comb(len(protocol.tasks), dropped) for dropped in range(len(version.dropped) + 1))
    verdicts = choices * (2 if version.schedule.depth > version.schedule.planned_depth else 1)
    return None if verdicts == 1 else min(round(protocol.alpha * verdicts, 12), 1.0)


def events_of(
    kind: ActKind, by: str, reason: str, kinds: tuple[str, ...], fingerprints: tuple[str, ...]
) -> list[ev.Event]:
    """The events that log an act in a session. An amendment has none here: `Session.amend` logs it."""
    events: dict[ActKind, list[ev.Event]] = {
        "amend": [],
        "close": [ev.StudyClosed(by=by, reason=reason)],
        "unblind": [ev.Unblinded(by=by, reason=reason)],
        "accept": [ev.DoubtsAccepted(by=by, reason=reason, kinds=kinds, fingerprints=fingerprints)],
    }
    return events[kind]
