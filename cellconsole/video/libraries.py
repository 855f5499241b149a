"""OpenCV and PyAV, silenced: the console draws on stderr, and their messages can quote a password."""

import os

from cellconsole.util.system import silenced_errors

# Each is read once, when OpenCV first needs it.
os.environ["OPENCV_LOG_LEVEL"] = "SILENT"
os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"

with silenced_errors():  # Each brings its own FFmpeg, and macOS warns of their duplicate classes.
    import av
    import cv2

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
# Its pool of workers spins between small jobs, which costs more than it saves.
cv2.setNumThreads(1)
av.logging.set_level(None)

__all__ = ["av", "cv2"]
