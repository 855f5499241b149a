"""What a killed console leaves beside a clip."""

from cellconsole.spec.camera import Camera
from cellconsole.video.recorder import open_recorder


def test_recovering_a_clip_removes_the_draft_of_its_still(tmp_path):
    (tmp_path / ".K7Q-2M.front.jpg.part").write_bytes(b"half")
    assert (
        open_recorder([Camera(name="front", source=0)], tmp_path, lambda text: None).recover("K7Q-2M") == []
    )
    assert list(tmp_path.iterdir()) == []
