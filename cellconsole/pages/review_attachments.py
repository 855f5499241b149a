"""A trial's attachments for the review page: links to the files, and their traces thinned for drawing.

Each trial's part is a script of its own, which the page loads when it shows that trial. So the page opens
as quickly with traces as without, and works from a folder, where a browser refuses to `fetch`.
"""

import json
import shutil
from pathlib import Path
from urllib.parse import quote

import numpy as np

from cellconsole.session.attachments import Manifest, is_table, manifest_of
from cellconsole.session.records import Attempt
from cellconsole.session.store import Session
from cellconsole.session.traces import MAX_COLUMNS, Channel, DamagedTrace, Trace, read_trace
from cellconsole.util.tables.cells import key
from cellconsole.util.text import count

MOST_COPIED = 1_000_000_000  # Bytes. Beyond that, the page links to the session's own files.


class ReviewAttachments:
    """Writes them into the draft of a review's folder, one trial at a time."""

    def __init__(self, session: Session, draft: Path) -> None:
        self._session, self._draft = session, draft
        manifests = (manifest_of(session, attempt) for attempt in session.state.attempts.values())
        self._copies = sum(file.bytes for manifest in manifests for file in manifest.files) <= MOST_COPIED

    def write(self, attempt: Attempt) -> dict[str, str] | None:
        """Gives the addresses of the trial's script and of its folder, if it has attachments."""
        manifest, ticket = manifest_of(self._session, attempt), attempt.ticket
        if not (manifest.files or manifest.left_out):
            return None
        home = self._session.folder.attachments.absolute() / ticket
        folder = f"attachments/{ticket}" if self._copies else home.as_uri()
        files, traces = self._contents(attempt, manifest, home, folder)
        content = json.dumps({"ticket": ticket, "files": files, "traces": traces}, separators=(",", ":"))
        (self._draft / "traces").mkdir(exist_ok=True)
        (self._draft / "traces" / f"{ticket}.js").write_text(f"receiveAttachments({content});\n", "ascii")
        return {"script": f"traces/{ticket}.js", "folder": folder if manifest.files else ""}

    def _contents(
        self, attempt: Attempt, manifest: Manifest, home: Path, folder: str
    ) -> tuple[list[dict[str, object]], list[dict[str, object]]]:
        files: list[dict[str, object]] = []
        traces, channels = [], 0
        for file in manifest.files:
            if not (path := home / file.name).is_file():
                files.append({"name": file.name, "notes": ["is no longer there"]})
                continue
            notes = ["was still being written"] if file.unfinished else []
            files.append(
                {
                    "name": file.name,
                    "bytes": file.bytes,
                    "file": f"{folder}/{quote(file.name)}",
                    "notes": notes,
                }
            )
            if self._copies:
                (copy := self._draft / folder / file.name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
            if is_table(file.name) and (trace := _trace(path, notes, channels)):
                traces.append(self._drawn(attempt, file.name, trace))
                channels += len(trace.channels)
        files += [{"name": left.name, "notes": [f"was left out: {left.why}"]} for left in manifest.left_out]
        return files, traces

    def _drawn(self, attempt: Attempt, name: str, trace: Trace) -> dict[str, object]:
        assert attempt.started_at
        limit = self._session.schedule.scenarios[attempt.scenario].task.time_limit
        seconds = (attempt.episode and attempt.episode.seconds) or limit
        times = trace.since_start(attempt.started_at, seconds)
        channels = [self._channel(name, channel) for channel in trace.channels]
        return {"file": name, "times": times.round(4).tolist(), "channels": channels}

    def _channel(self, file: str, channel: Channel) -> dict[str, object]:
        measured = [
            measurement
            for measurement in self._session.protocol.measurements
            if (source := measurement.trace)
            if key(source.column) == key(channel.name) and source.file in (None, file)
        ]
        limits = (limit for measurement in measured for limit in (measurement.min, measurement.max))
        return {
            "name": channel.name,
            "values": np.where(np.isnan(channel.values), np.array(None), channel.values).tolist(),
            "measured": bool(measured),
            "unit": measured[0].unit if measured else "",
            "limits": [limit for limit in limits if limit is not None],
        }


def _trace(path: Path, notes: list[str], drawn: int) -> Trace | None:
    """Whatever is wrong with it is added to `notes`. `drawn` counts the trial's channels so far."""
    if drawn >= MAX_COLUMNS:
        notes.append(f"is not drawn: the trial has {MAX_COLUMNS} channels already")
        return None
    try:
        trace = read_trace(path)
    except DamagedTrace as damage:
        notes.append(f"is not drawn: it {damage}")
        return None
    if trace is None:
        notes.append("is not drawn: it has no time column")
    elif trace.unread_rows:
        notes.append(f"has {count(trace.unread_rows, 'unreadable row')}")
    elif spoiled := [channel.name for channel in trace.channels if not channel.whole]:
        notes.append(f"has unreadable or infinite values of {', '.join(spoiled)}")
    return trace
