"""A session's amendments as a report lists them, and what they do to the chance of error."""

from math import comb
from typing import Literal

from cellconsole.session.records import Amendment
from cellconsole.session.store import Session
from cellconsole.session.versions import Version
from cellconsole.study.changes import changes
from cellconsole.study.shapes import AmendmentRecord


def amendment_records(session: Session, *, named: bool) -> list[AmendmentRecord]:
    return records_of(session.versions, session.state.amendments, named=named)


def records_of(versions: list[Version], amendments: list[Amendment], *, named: bool) -> list[AmendmentRecord]:
    return [
        AmendmentRecord(
            version=number,
            by=each.event.by,
            reason=each.event.reason,
            at=each.event.at.isoformat(timespec="seconds"),
            after_trial=each.trials,
            results_seen=_seen(each, versions[0].plan.protocol.display),
            changes=[
                change.text if named else change.masked or change.text
                for change in changes(versions[number - 1], versions[number].written)
            ],
        )
        for number, each in enumerate(amendments, 1)
    ]


def _seen(amendment: Amendment, display: str) -> Literal["none", "pooled", "masked", "named"]:
    if not amendment.trials:
        return "none"
    if amendment.unblinded or display == "open":
        return "named"
    return "masked" if display == "masked" and amendment.blocks else "pooled"


def false_winner_bound(version: Version) -> float | None:
    """Alpha for each verdict that the same amendments could have led to. None if that is just one.

    Whoever drops tasks could have dropped any others, as many or fewer. A larger budget adds a second
    verdict.
    """
    protocol = version.plan.protocol
    choices = sum(comb(len(protocol.tasks), dropped) for dropped in range(len(version.dropped) + 1))
    verdicts = choices * (2 if version.schedule.depth > version.schedule.planned_depth else 1)
    return None if verdicts == 1 else min(round(protocol.alpha * verdicts, 12), 1.0)
