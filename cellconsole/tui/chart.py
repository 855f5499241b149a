"""The evidence as charts: each question's course so far, beside the lines at which it stops."""

from textual.app import ComposeResult
from textual.widget import Widget
from textual.widgets import Static

from cellconsole.session.status import Course, Pair, Panel, Range, Status
from cellconsole.util.text import count, inert


class EvidenceChart(Widget):
    """A caption and a plot for each course in the status."""

    def __init__(self, status: Status | None = None) -> None:
        super().__init__()
        self._status = status
        self._drawn: object = None

    def on_mount(self) -> None:
        if self._status:
            self.call_after_refresh(self.show, self._status)

    async def show(self, status: Status) -> None:
        panel = status["results"]
        courses = _courses(panel)
        if (drawing := (panel["display"], courses)) == self._drawn:
            return
        self._drawn = drawing
        if not courses or len(courses) != len(self.query(CoursePlot)):
            waiting = (
                "The chart begins once the stop rule has looked." if panel["rows"] else "The chart is sealed."
            )
            await self.remove_children()
            await self.mount_all([CoursePlot() for _ in courses] or [Static(waiting, classes="caption")])
        for plot, course in zip(self.query(CoursePlot), courses, strict=True):
            plot.show(course)


class CoursePlot(Widget):
    """One course. A dot marks where it stands, and a cross the nearest point at which it could stop."""

    def compose(self) -> ComposeResult:
        from textual_plot import PlotWidget  # It brings numpy, which `watch` may never need.

        yield Static(classes="caption", markup=False)
        yield PlotWidget(allow_pan_and_zoom=False)

    def show(self, course: Course) -> None:
        from textual_plot import HiResMode, PlotWidget

        self.query_one(".caption", Static).update(inert(course["caption"]))
        plot, colours = self.query_one(PlotWidget), self.app.theme_variables
        plot.can_focus, plot.margin_left, plot.margin_top, plot.margin_bottom = False, 5, 0, 2
        plot.clear()
        path, targets = course["path"], [course["target"]] if course["target"] else []
        values = [value for line in (path, targets, *course["limits"]) for _, value in line]
        low, high = min([0, *values]), max([1, *values])
        step = int(high - low) // 4 + 1
        plot.set_xlimits(0, max([1, course["budget"], *(at for at, _ in path)]) * 1.02)
        plot.set_ylimits(low - step / 2, high + step / 2)
        plot.set_yticks(range(-(int(-low) // step) * step, int(high) + 1, step))
        warning = colours["text-warning"][:7]
        for line in course["limits"]:
            if len(line) > 1:
                plot.plot(*_axes(line), warning, HiResMode.BRAILLE)
        plot.plot(*_axes(path), colours["text-primary"][:7], HiResMode.BRAILLE)
        if targets:
            plot.scatter(*_axes(targets), "×", f"bold {warning}")
        plot.scatter(*_axes(path[-1:]), "•", "bold")


def _axes(points: list[Range]) -> tuple[list[float], list[float]]:
    return [x for x, _ in points], [y for _, y in points]


def _courses(panel: Panel) -> list[Course]:
    pair = panel["pair"]
    others = [course for course in panel.get("courses", []) if course["path"]]
    return [_lead(pair), *others] if pair and pair["path"] else others


def _lead(pair: Pair) -> Course:
    """A comparison's lead, pair by pair, between its boundaries."""
    # The exact boundary exists only at the looks that can afford a stop, which may be few.
    edge = pair.get("expected") or [(at, lead) for at, _, lead in pair["path"] if lead is not None]
    pairs, wins = pair["both"] + pair["only_a"] + pair["only_b"] + pair["neither"], pair["wins_needed"]
    legend = " Lines: about where it stops." if pair.get("expected") else ""
    nearest = f" ×: {count(wins, 'win')} away." if wins else ""
    return Course(
        caption=f"•: the lead, by pair.{legend}{nearest}",
        budget=pair["max_pairs"],
        path=[(0, 0), *((at, lead) for at, lead, _ in pair["path"])],
        limits=[[(at, sign * lead) for at, lead in edge] for sign in (1, -1)],
        target=(pairs + wins, pair["path"][-1][1] + wins) if wins else None,
    )
