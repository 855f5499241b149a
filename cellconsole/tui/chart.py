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
        drawing = (panel["display"], pair and (pair["path"], pair["wins_needed"]))
        if drawing == self._drawn:
            return
        self._drawn = drawing
        caption = self.query_one(".caption", Static)
        self.set_class(pair is None or not pair["path"], "empty")
        if pair is None or not pair["path"]:
            sealed = panel["display"] == "sealed"
            waiting = "The chart is sealed." if sealed else "The chart begins once the stop rule has looked."
            caption.update(waiting if panel["comparisons"] else "")
            await self.remove_children("PlotWidget")
            return
        bounded = any(boundary is not None for *_, boundary in pair["path"])
        legend = " Outer lines: the boundaries." * bounded + " ×: nearest stop." * bool(pair["wins_needed"])
        caption.update(f"•: the lead, by pair.{legend}")
        await self._plot(pair)

    async def _plot(self, pair: Pair) -> None:
        from textual_plot import HiResMode, PlotWidget  # It brings numpy, which `watch` may never need.

        if not self.query(PlotWidget):
            await self.mount(PlotWidget(allow_pan_and_zoom=False))
        plot, colours = self.query_one(PlotWidget), self.app.theme_variables
        plot.can_focus, plot.margin_left, plot.margin_top, plot.margin_bottom = False, 5, 0, 2
        plot.clear()
        pairs, leads = [0, *(each[0] for each in pair["path"])], [0, *(each[1] for each in pair["path"])]
        # A look has a boundary only if some lead could have stopped there, so the first ones have none.
        bounded = [(at, boundary) for at, _, boundary in pair["path"] if boundary is not None]
        target = []
        if wins := pair["wins_needed"]:
            target = [
                (pair["both"] + pair["only_a"] + pair["only_b"] + pair["neither"] + wins, leads[-1] + wins)
            ]
        reach = max([4, *map(abs, leads), *(lead for _, lead in bounded + target)]) + 1
        last = max([16, pairs[-1], *(at for at, _ in target)])
        plot.set_xlimits(0, min(last * 5 // 4, pair["max_pairs"]))
        plot.set_ylimits(-reach, reach)
        plot.set_yticks([reach // 2 * each for each in range(-2, 3)])
        warning, edge = colours["text-warning"][:7], bounded + target
        for sign in (1, -1) if len(edge) > 1 else ():
            plot.plot([x for x, _ in edge], [sign * y for _, y in edge], warning, HiResMode.BRAILLE)
        plot.plot(pairs, leads, line_style=colours["text-primary"][:7], hires_mode=HiResMode.BRAILLE)
        for at, lead in edge[-1:]:
            plot.scatter([at, at], [lead, -lead], "⠒", warning)
        for at, lead in target:
            plot.scatter([at], [lead], "×", f"bold {warning}")
        plot.scatter(pairs[-1:], leads[-1:], "•", "bold")
