"""What keeps a long session as light as a short one: packing old blocks, and checkpoints."""

from cellconsole.session.checkpoint import Checkpoint, save_checkpoint
from cellconsole.study.live import LiveStudy

CHECKPOINTS_FROM = 500  # Attempts. A shorter log is read in a tenth of a second.


class Upkeep:
    def __init__(self, replay: LiveStudy) -> None:
        self._replay, self._session = replay, replay.session
        self._saved = self._moment() if self._session.saved_study else None

    def step(self) -> None:
        """A few milliseconds of work, if there is any."""
        session, state = self._session, self._session.state
        if state.shelf.pack(state.current):
            return
        if len(state.attempts) >= CHECKPOINTS_FROM and self._saved != self._moment():
            self._saved = self._moment()
            save_checkpoint(session.folder, Checkpoint(session.log.mark, state, self._replay.saved()))

    def _moment(self) -> tuple[int, int]:
        return self._session.state.shelf.pages_packed, self._session.state.revision
