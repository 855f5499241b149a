"""The lead, pair by pair, between the stop boundaries."""

from textual.app import ComposeResult
from textual.widget import Widget
from textual.widgets import Static

from cellconsole.session.status import Pair, Status


class EvidenceChart(Widget):
    def __init__(self, status: Status | None = None) -> None:
        super().__init__()
        self._status = status
        self._drawn: object = None

    def compose(self) -> ComposeResult:
        yield Static(classes="caption")

    def on_mount(self) -> None:
        if self._status:
            self.call_after_refresh(self.show, self._status)

    async def show(self, status: Status) -> None:
        panel = status["results"]
        pair = panel["pair"]
        drawing = (panel["display"], pair and pair["path"])
        if drawing == self._drawn:
            return
        self._drawn = drawing
        caption = self.query_one(".caption", Static)
        if pair is None or not pair["path"]:
            sealed = panel["display"] == "sealed"
            caption.update(
                "The chart is sealed." if sealed else "The chart begins once the stop rule has looked."
            )
            await self.remove_children("PlotWidget")
            return
        fixed = panel["stopping_rule"] == "fixed"
        caption.update(f"Lead in pairs won (•){'' if fixed else '; the rule stops at a boundary (─)'}")
        await self._plot(pair)

    async def _plot(self, pair: Pair) -> None:
        from textual_plot import HiResMode, PlotWidget  # It brings numpy, which `watch` may never need.

        if not self.query(PlotWidget):
            await self.mount(PlotWidget(allow_pan_and_zoom=False))
        plot, colours = self.query_one(PlotWidget), self.app.theme_variables
        plot.can_focus = False
        plot.clear()
        pairs, leads = [0, *(each[0] for each in pair["path"])], [0, *(each[1] for each in pair["path"])]
        bounded = [(at, boundary) for at, _, boundary in pair["path"] if boundary is not None]
        reach = max([4, *map(abs, leads), *(boundary for _, boundary in bounded)]) + 1
        plot.set_xlimits(0, min(max(20, pairs[-1] * 5 // 4), pair["max_pairs"]))
        plot.set_ylimits(-reach, reach)
        plot.set_xlabel("pairs")
        for sign in (1, -1) if bounded else ():
            across, up = [at for at, _ in bounded], [sign * boundary for _, boundary in bounded]
            plot.scatter(across, up, marker="─", marker_style=colours["warning"][:7])
        plot.plot(pairs, leads, line_style=colours["primary"][:7], hires_mode=HiResMode.BRAILLE)
        plot.scatter(pairs[-1:], leads[-1:], marker="•", marker_style="bold")
