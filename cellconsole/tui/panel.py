"""The results panel and the evidence chart. Both draw only what is in the status."""

from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.geometry import Size
from textual.widget import Widget

from cellconsole.results.status_text import brief_figures, panel_lines, progress, safety_line
from cellconsole.session.status import Status, moment
from cellconsole.tui.chart import EvidenceChart
from cellconsole.util.text import fit, inert


class StatusWidget(Widget):
    status: Status | None = None

    def show(self, status: Status) -> None:
        before, self.status = self.status, status
        if before is None or moment(before) != moment(status):
            self.refresh(layout=self.styles.is_auto_height)


class TitleBar(StatusWidget):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"title-bar--mark"}

    def render(self) -> Text:
        if (status := self.status) is None:
            return Text(" cellconsole", style="bold")
        flags = {"SIMULATED": status["simulated"], "UNBLINDED": status["unblinded"]}
        flags["NOT BLIND"] = not status["blind"]
        marks = "".join(f" {word} " for word, shown in flags.items() if shown)
        right = f" {progress(status)} "
        left = " · ".join(filter(None, (status["name"], status["operator"])))
        return Text.assemble(
            (marks, self.get_component_rich_style("title-bar--mark")),
            (fit(f" {left}", max(self.size.width - len(marks) - len(right), 2)), "bold"),
            right,
        )


class ResultsPanel(StatusWidget):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"results--interval", "results--faint", "results--decision"}

    def __init__(self, *, distance: bool = True) -> None:
        """Without `distance`, it does not say how near the decision is."""
        super().__init__()
        self._distance = distance

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return self.rows_wanted(width, airy=True)

    def rows_wanted(self, width: int, *, airy: bool) -> int:
        """For all that it has to show."""
        if (status := self.status) is None:
            return 1
        lines = panel_lines(status, width, airy=airy, distance=self._distance)
        return len(self._heading(status, status["explanation"], width)) + airy + len(lines)

    def render(self) -> Text:
        return self._text(*self.size)

    def _heading(self, status: Status, words: str, width: int) -> list[Text]:
        decision = (f" {status['headline']} ", self.get_component_rich_style("results--decision"))
        return list(Text.assemble(decision, " ", inert(words)).wrap(self.app.console, max(width, 10)))

    def _fitted(self, status: Status, width: int, height: int) -> tuple[list[Text], list[str]]:
        """The heading and the figures, in the fullest form that fits. Each has Wilson, McNemar and safety."""
        head = self._heading(status, status["explanation"], width)
        form = partial(panel_lines, status, width, distance=self._distance)
        if len(head) + len(lines := form(airy=True)) < height:
            return head, lines
        if len(head) + len(lines := form()) <= height:
            return head, lines
        if (excess := len(head) + len(lines := form(compact=True)) - height) <= 0:
            return head, lines
        if (most_rows := len(status["results"]["rows"]) - excess - 1) >= 2:
            return head, form(compact=True, most_rows=most_rows)
        wilson, test = brief_figures(status)
        lines = [wilson, *filter(None, [test]), safety_line(status)]
        if len(lines) < height:
            return head[: height - len(lines)], lines
        head = self._heading(status, test or status["explanation"], width)[:1]
        if height > 2:
            return head, [wilson, safety_line(status)]
        return head, [f"Safety {sum(status['safety'].values())} · {wilson}"]

    def _text(self, width: int, height: int) -> Text:
        if (status := self.status) is None:
            return Text()
        style = self.get_component_rich_style
        head, lines = self._fitted(status, width, height)
        body = Text("\n").join(Text(inert(line)) for line in lines)
        body.highlight_regex("[━●]+", style("results--interval", partial=True))
        body.highlight_regex(r"·{2,}|│|\(descriptive\)|95% Wilson", style("results--faint", partial=True))
        gap = [Text()] if len(head) + len(lines) < height else []
        return Text("\n", no_wrap=True, overflow="ellipsis").join([*head, *gap, body])


class Evidence(Widget):
    """The chart above the whole panel, for a terminal that cannot show them all the time."""

    def __init__(self, status: Status) -> None:
        super().__init__()
        self._status = status

    def compose(self) -> ComposeResult:
        panel = ResultsPanel()
        panel.status = self._status
        yield EvidenceChart(self._status)
        yield panel
