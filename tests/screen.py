"""Driving the real screens by keys, and reading what they show."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events
from textual._context import visible_screen_stack

from cellconsole.runner.steps import Step
from cellconsole.tui.console import ConsoleApp
from cellconsole.tui.keys import Keymap


def strips(app):
    with app._context():
        visible_screen_stack.set(app._background_screens)  # Or a dialog that is drawn here first hides them.
        return app.screen._compositor.render_strips()


def text(app):
    return "\n".join(strip.text.rstrip() for strip in strips(app))


async def eventually(condition, describe=lambda: ""):
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting:\n{describe()}"
        await asyncio.sleep(0.005)
    return value


class Keys:
    def __init__(self, pilot):
        self.pilot, self.app, self.pace = pilot, pilot.app, 0

    async def press(self, *keys):
        """As the terminal would send them. The pilot's `press` waits for an idle process; this is none."""
        for key in keys:
            await asyncio.sleep(self.pace)
            character = " " if key == "space" else key if len(key) == 1 else None
            self.app.post_message(events.Key(key, character))
            await self.settle()

    async def settle(self):
        for _ in range(3):
            await self.pilot.pause(0)

    async def rest(self):
        """Wait until the picture has stopped changing."""
        seen = []
        while len(seen) < 4 or len(set(seen[-4:])) > 1:
            await self.pilot.pause(0.02)
            seen.append(text(self.app))

    async def see(self, *phrases):
        """Widgets are drawn one by one, so wait until all of these show together."""

        def shown():
            screen = text(self.app)
            return all(each in screen for each in phrases) and screen

        return await eventually(shown, lambda: text(self.app))

    async def at(self, step):
        return await eventually(
            lambda: (view := self.app.shown) and view.step is step and view, lambda: text(self.app)
        )

    async def episode(self, reset="r", start="space"):
        await self.leave(Step.RESET, reset)
        await self.leave(Step.START, start)

    async def leave(self, step, key):
        """Press the key at its step; again, if a busy machine made the console drop it."""
        await self.at(step)
        session = self.app._runner._session
        head, attempt = session.log.head, session.state.current

        def acted():
            if step is Step.START:  # Other events may be logged meanwhile.
                return attempt.started_at is not None or attempt.score is not None
            return session.log.head != head

        def dropped():
            return self.app.shown.step is step and "dropped" in (self.app.shown.notice or "")

        while True:
            await self.press(key)
            await eventually(lambda: acted() or dropped(), lambda: text(self.app))
            if not acted():
                await asyncio.sleep(0.6)
                await eventually(lambda: acted() or self.app.shown.step is step, lambda: text(self.app))
            if acted():
                await eventually(lambda: self.app.shown.status["head"] != head, lambda: text(self.app))
                return

    async def score(self, *keys):
        ticket = (await self.at(Step.SCORE)).card.ticket
        for key in keys:
            await self.press(key)
        await eventually(
            lambda: ticket in [each.ticket for each in self.app.shown.recent[:1]], lambda: text(self.app)
        )

    async def trial(self, *keys):
        await self.episode()
        await self.score(*keys)


@asynccontextmanager
async def running(app, size=(80, 24)):
    async with app.run_test(size=size, notifications=True) as pilot:
        yield Keys(pilot)


def console(rig, size=(80, 24), keys=None, **options):
    """The console on a rig. With no quiet gap, so that a test need not wait between its keys."""
    app = ConsoleApp(rig.runner, rig.plan, keys or Keymap(), **{"quiet_gap": 0} | options)
    rig.runner.on_change = app.runner_changed
    return running(app, size)
