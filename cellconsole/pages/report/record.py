"""What a report says of where its figures come from: the plan, the people, the versions and the hashes."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from cellconsole.session.store import Session
from cellconsole.spec.plan import PROTOCOL_FILE
from cellconsole.spec.rubric import Rubric
from cellconsole.spec.yamlfile import Source
from cellconsole.util.passwords import redact


@dataclass(frozen=True)
class RecordEntry:
    """Something that a person signed or wrote."""

    when: str
    who: str | None
    what: str
    text: str | None


@dataclass(frozen=True, kw_only=True)
class Record:
    session: str
    events: int
    head: str
    commitment: str
    locked: str
    last_episode: str | None
    software: list[str]
    rule_version: int
    cameras: list[str]
    clips: int
    frozen: dict[str, str]
    plan: dict[str, Any]  # The protocol with its defaults filled in, less the policies.
    identities: list[dict[str, str]]  # Empty while masked.
    protocol_text: str | None  # None while masked.
    rubric: str
    rubric_text: str | None
    rubric_asks: dict[str, Any]
    entries: list[RecordEntry]
    task_rubrics: dict[str, str | None]
    amended_texts: list[str]  # Each later version of the protocol. Empty while masked.


def rubric_label(rubric: Rubric) -> str:
    if rubric.text is None:
        return "no rubric written"
    if rubric.asks.version is None:
        return "rubric with no version"
    return f"rubric v{str(rubric.asks.version).removeprefix('v')}"


def record_of(session: Session, *, named: bool) -> Record:
    state, started, protocol = session.state, session.started, session.protocol
    attempts = state.attempts.values()
    last = max((each.started_at for each in attempts if each.started_at), default=None)
    identities = [
        {
            key: " ".join(map(redact, value)) if isinstance(value, tuple) else redact(str(value))
            for key, value in policy
            if value is not None and key != "env"  # The command's fingerprint covers it.
        }
        for policy in session.identified_policies
    ]
    text, *amended = (
        Source(Path(PROTOCOL_FILE), each.written.files[PROTOCOL_FILE]).text for each in session.versions
    )
    return Record(
        session=started.session,
        events=session.log.length,
        head=session.log.head,
        commitment=started.commitment,
        locked=_moment(started.at),
        last_episode=_moment(last) if last else None,
        software=list(dict.fromkeys([started.software, *(each.software for each in state.consoles)])),
        rule_version=started.rule_version,
        cameras=list(dict.fromkeys(camera for each in state.consoles for camera in each.cameras)),
        clips=sum(len(each.footage.clips) for each in attempts if each.footage),
        frozen=state.frozen,
        plan=protocol.model_dump(
            exclude={"policies": True, "planning": True, "retest_of": True, "scoring": {"rubric"}},
            warnings=False,
        ),
        identities=identities if named else [],
        protocol_text=text if named else None,
        rubric=rubric_label(session.plan.rubric),
        rubric_text=session.plan.rubric.text,
        rubric_asks=session.plan.rubric.asks.model_dump(),
        entries=_entries(session),
        task_rubrics={task: rubric.text for task, rubric in session.plan.task_rubrics.items()},
        amended_texts=amended if named else [],
    )


def _entries(session: Session) -> list[RecordEntry]:
    state = session.state
    dated: list[tuple[datetime, str | None, str, str | None]]
    dated = [(each.at, each.operator, "signed in", each.note) for each in state.shifts]
    dated += [
        (each.started_at, each.operator, f"note on {each.ticket}", each.score.note)
        for each in state.attempts.values()
        if each.started_at and each.score and each.score.note
    ]
    dated += [(u.event.at, u.event.by, "unblinded", u.event.reason) for u in state.unblindings]
    dated.sort(key=lambda each: each[0])
    return [RecordEntry(_moment(at), who, what, text) for at, who, what, text in dated]


def _moment(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M} UTC"
