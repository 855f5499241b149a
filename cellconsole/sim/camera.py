"""A network camera on loopback that films the stage, and fails on request."""

from cellconsole.sim.drawing import Painter
from cellconsole.sim.stage import Stage
from cellconsole.video.mjpeg_server import MjpegServer


class SimCamera(MjpegServer):
    """Films the stage."""

    def __init__(
        self, stage: Stage, size: tuple[int, int] = (480, 270), fps: float = 20, view: int = 0, port: int = 0
    ) -> None:
        painter = Painter(size, view)
        super().__init__(
            lambda fault: painter.darkness() if fault == "black" else painter.draw(stage.pose()), fps, port
        )
