"""A page on loopback with the cameras at full size, the start state to match, and the episode's clips."""

import json
import secrets
from contextlib import suppress
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from socketserver import TCPServer
from threading import Thread
from urllib.parse import unquote

from cellconsole.runner.steps import Phase, Step
from cellconsole.runner.view import Console, View
from cellconsole.video.interfaces import Recorder


class CameraPage:
    """Nothing listens until it is asked for. The path is secret, so other accounts and sites cannot look."""

    def __init__(self, runner: Console, recorder: Recorder) -> None:
        self._runner, self._recorder = runner, recorder
        self._prefix = f"/{secrets.token_hex(6)}/"
        self._server: TCPServer | None = None

    def serve(self) -> str:
        from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer  # Not before the first frame.

        page = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                with suppress(OSError):
                    path = self.path.partition("?")[0]
                    found = (
                        page._content(path.removeprefix(page._prefix))
                        if path.startswith(page._prefix)
                        else None
                    )
                    if found is None:
                        return self.send_error(404)
                    self.send_response(200)
                    self.send_header("Content-Type", found[0])
                    self.send_header("Cache-Control", "no-store")
                    self.end_headers()
                    self.wfile.write(found[1])
                return None

            def log_message(self, format: str, *args: object) -> None:
                """It would be printed over the console."""

        if self._server is None:
            self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
            Thread(target=self._server.serve_forever, args=(0.1,), name="camera page", daemon=True).start()
        return f"http://127.0.0.1:{self._server.server_address[1]}{self._prefix}"

    def close(self) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()

    def _content(self, name: str) -> tuple[str, bytes] | None:
        view, cameras = self._runner.view, [camera.name for camera in self._recorder.health()]
        card = view.card if view else None
        overlay, (replayed, clips) = _overlay(view), _replay(view)
        if name == "":
            return "text/html; charset=utf-8", (files("cellconsole.tui") / "camera_page.html").read_bytes()
        if name == "state":
            state = {
                "simulated": bool(view and view.status["simulated"]),
                "cameras": cameras,
                "ticket": card and card.ticket,
                "task": card and " · ".join(filter(None, (card.instruction or card.task, card.condition))),
                "change": card and card.scene.change,
                "values": [asdict(value) for value in card.scene.values] if card else [],
                "match": overlay and overlay.name,
                "matched": "This block's first frame" if card and card.match else "The layout's photo",
                "photo": card and card.photo and card.photo.name,
                "replayed": replayed,
                "scoring": bool(view and view.step is Step.SCORE),
                "clips": [clip.name for clip in clips],
            }
            return "application/json", json.dumps(state).encode()
        if name == "match" and overlay:
            return "image/jpeg", overlay.read_bytes()
        if name == "photo" and card and card.photo:
            return "image/jpeg", card.photo.read_bytes()
        # By its name, so that a request which comes late cannot be given another episode's.
        if clip := next((clip for clip in clips if unquote(name) == f"clip/{clip.name}"), None):
            return "video/mp4", clip.read_bytes()
        live = {f"live/{index}": camera for index, camera in enumerate(cameras)}
        frame = self._recorder.jpeg(live[name]) if name in live else None
        return ("image/jpeg", frame) if frame else None


def _overlay(view: View | None) -> Path | None:
    """What the scene is set by: the block's first frame, or before there is one, the layout's photo."""
    if view is None or view.card is None or not view.setting_scene:
        return None
    return view.card.match or (view.card.photo if view.card.photo_is_exact else None)


def _replay(view: View | None) -> tuple[str, tuple[Path, ...]]:
    """A caption and its clips. From an episode's start until its score, no other episode is shown."""
    if view is None or view.phase in (Phase.RUNNING, Phase.SAVING):
        return "", ()
    if view.step is Step.SCORE and view.card:
        return f"To be scored: {view.card.ticket}", view.card.clips
    last = next(iter(view.recent), None)
    return (f"Last trial: {last.ticket}, {last.score.outcome}", last.clips) if last else ("", ())
