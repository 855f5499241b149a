"""The results panel and the evidence chart. Both draw only what is in the status."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.geometry import Size
from textual.widget import Widget

from cellconsole.results.status_text import panel_lines, progress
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

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._text(width, 99).split(allow_blank=True))

    def render(self) -> Text:
        return self._text(*self.size)

    def _text(self, width: int, height: int) -> Text:
        if (status := self.status) is None:
            return Text()
        style = self.get_component_rich_style
        lines = panel_lines(status, width, airy=True)
        heading = Text.assemble(
            (f" {status['headline']} ", style("results--decision")), " ", status["explanation"]
        )
        head = list(heading.wrap(self.app.console, max(width, 10)))
        if len(head) + len(lines) >= height:
            lines = panel_lines(status, width)
        if len(head) + len(lines) > height:
            lines = panel_lines(status, width, compact=True)
        if len(head) > 1 and len(head) + len(lines) > height:
            head = [heading[: len(status["headline"]) + 2]]  # The card has the rest.
        if len(head) + len(lines) > height > 3:
            # The safety line is never the one to go.
            lines = [*lines[: height - len(head) - 2], "… the rest is under the chart key", lines[-1]]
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
