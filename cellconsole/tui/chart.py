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
            sealed = not panel["rows"]
            waiting = "The chart is sealed." if sealed else "The chart begins once the stop rule has looked."
            caption.update(waiting if panel["comparisons"] else "")
            await self.remove_children("PlotWidget")
            return
        legend = " Outer lines: about where it stops." * bool(pair.get("expected"))
        caption.update(f"•: the lead, by pair.{legend}{' ×: nearest stop.' * bool(pair['wins_needed'])}")
        await self._plot(pair)

    async def _plot(self, pair: Pair) -> None:
        from textual_plot import HiResMode, PlotWidget  # It brings numpy, which `watch` may never need.

        if not self.query(PlotWidget):
            await self.mount(PlotWidget(allow_pan_and_zoom=False))
        plot, colours = self.query_one(PlotWidget), self.app.theme_variables
        plot.can_focus, plot.margin_left, plot.margin_top, plot.margin_bottom = False, 5, 0, 2
        plot.clear()
        pairs, leads = [0, *(each[0] for each in pair["path"])], [0, *(each[1] for each in pair["path"])]
        # The exact boundary exists only at the looks that can afford a stop, which may be few.
        edge = pair.get("expected") or [(at, lead) for at, _, lead in pair["path"] if lead is not None]
        target = []
        if wins := pair["wins_needed"]:
            target = [
                (pair["both"] + pair["only_a"] + pair["only_b"] + pair["neither"] + wins, leads[-1] + wins)
            ]
        reach = int(max([4, *map(abs, leads), *(lead for _, lead in [*edge, *target])])) + 1
        plot.set_xlimits(0, max(pair["max_pairs"], pairs[-1]))
        plot.set_ylimits(-reach, reach)
        plot.set_yticks([reach // 2 * each for each in range(-2, 3)])
        warning = colours["text-warning"][:7]
        for sign in (1, -1) if len(edge) > 1 else ():
            plot.plot([x for x, _ in edge], [sign * y for _, y in edge], warning, HiResMode.BRAILLE)
        plot.plot(pairs, leads, line_style=colours["text-primary"][:7], hires_mode=HiResMode.BRAILLE)
        for at, lead in target:
            plot.scatter([at], [lead], "×", f"bold {warning}")
        plot.scatter(pairs[-1:], leads[-1:], "•", "bold")
