"""A page on loopback with the cameras at full size, the start state to match, and the last clip."""

import json
import secrets
from contextlib import suppress
from importlib.resources import files
from socketserver import TCPServer
from threading import Thread

from cellconsole.runner.view import Console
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
        view, cameras = self._runner.view, [each.name for each in self._recorder.health()]
        card, last = (view.card, next(iter(view.recent), None)) if view else (None, None)
        if name == "":
            return "text/html; charset=utf-8", (files("cellconsole.tui") / "camera_page.html").read_bytes()
        if name == "state":
            state = {
                "simulated": bool(view and view.status["simulated"]),
                "cameras": cameras,
                "ticket": card and card.ticket,
                "card": card
                and " · ".join(
                    filter(None, (card.instruction or card.task, card.start_state, card.condition))
                ),
                "match": card and card.match and card.match.name,
                "photo": card and card.photo and card.photo.name,
                "last": last.ticket if last and last.clips else None,
            }
            return "application/json", json.dumps(state).encode()
        if name == "match" and card and card.match:
            return "image/jpeg", card.match.read_bytes()
        if name == "photo" and card and card.photo:
            return "image/jpeg", card.photo.read_bytes()
        if name == "last" and last and last.clips:
            return "video/mp4", last.clips[0].read_bytes()
        live = {f"live/{index}": camera for index, camera in enumerate(cameras)}
        frame = self._recorder.jpeg(live[name]) if name in live else None
        return ("image/jpeg", frame) if frame else None
