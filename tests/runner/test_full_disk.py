"""A disk that fills while a console runs."""

import errno

from cellconsole.runner.commands import LogMaintenance
from cellconsole.runner.steps import Step
from cellconsole.session import log
from cellconsole.video import encode
from tests.rig import Rig


def test_the_disk_may_fill_again_before_the_operator_confirms(tmp_path, monkeypatch):
    def no_room(content):
        raise log.StorageError("No space left.")

    with Rig(tmp_path) as rig:
        rig.wait(Step.RESET)
        for _ in range(2):
            with monkeypatch.context() as patched:
                patched.setattr(rig.session.log, "_write", no_room)
                rig.runner.send(LogMaintenance("Oiled."))
                rig.wait(Step.FAULT)
            rig.wait(Step.CONFIRM)
        rig.confirm()
        rig.trial()


def test_the_operator_is_told_of_a_clip_that_found_no_room(tmp_path, monkeypatch):
    def no_room(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with Rig(tmp_path, cameras=1) as rig:
        rig.wait(Step.RESET)
        monkeypatch.setattr(encode, "encode", no_room)
        rig.trial()
        assert rig.wait(Step.CONFIRM).alert.startswith("front: The clip was not saved whole.")
