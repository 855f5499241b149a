"""A session's sheets of start states as files again, for `new --from`."""

from pathlib import Path

from cellconsole.session.store import Session
from cellconsole.session.versions import photo_file
from cellconsole.spec.layouts import LAYOUTS_FILE, as_sheet
from cellconsole.spec.plan import PROTOCOL_FILE
from cellconsole.spec.protocol import Protocol
from cellconsole.spec.task import UnreadSheet
from cellconsole.spec.yamlfile import Source, load


def copied_sheets(session: Session) -> tuple[dict[str, str], dict[str, bytes]]:
    """The name of each task's new sheet, and the sheets and their photos by their names."""
    written = session.versions[-1].written
    tasks_of: dict[str, list[str]] = {}
    for task in load(Source(Path(PROTOCOL_FILE), written.files[PROTOCOL_FILE]), Protocol).tasks:
        if isinstance(task.start_states, UnreadSheet):
            tasks_of.setdefault(task.start_states.path, []).append(task.name)
    sheet_of, files = dict[str, str](), dict[str, bytes]()
    for number, tasks in enumerate(tasks_of.values(), 1):
        paths = (
            path for task in written.protocol.tasks if task.name in tasks for path in task.photos.values()
        )
        photos = {path: photo_file(path) for path in paths}
        files |= {
            name: frozen.read_bytes() for name in photos.values() if (frozen := session.attachment(name))
        }
        sheet = "layouts.csv" if number == 1 else f"layouts-{number}.csv"
        files[sheet] = as_sheet(written.files[LAYOUTS_FILE], tasks, photos)
        sheet_of |= dict.fromkeys(tasks, sheet)
    return sheet_of, files
