"""A toy question: the first policy to fail is out, and one that is never out passes."""

from cellconsole.study.planning.outlook import Forecast
from cellconsole.study.questions.base import Departure, Question
from cellconsole.study.shapes import Finding
from cellconsole.util.document import Claim, Paragraph, Section


class SuddenDeath(Question):
    kind = "sudden_death"
    can_pass = True
    has_baseline = False

    @staticmethod
    def is_asked(protocol):
        return protocol.sudden_death

    def add(self, block):
        """It goes by the counts alone."""

    def needed(self):
        return self.counts.unfinished

    def dismissed(self):
        failed = (policy for policy, tally in enumerate(self.counts.totals) if tally.successes < tally.trials)
        return dict.fromkeys(failed, Departure("failed_once", "it failed once"))

    def verdict(self, results):
        yield Claim(f"Never failed: {', '.join(self.counts.names[at] for at in self.counts.present)}.")

    def findings(self, results, candidate):
        standing = "out" if results.policy(candidate).left else "unbeaten"
        yield Finding(
            question=self.kind,
            subject="no failure",
            standing=standing,
            passed=standing != "out",
            reason=standing,
        )

    def sections(self, results):
        return [Section("Sudden death", [Paragraph(f"{len(self.counts.departures)} fell.")])]

    def method(self):
        return "Sudden death", "One failure puts a policy out."

    def forecast(self, minutes_per_trial):
        return Forecast(sections=[Section("Sudden death", [Paragraph("Luck will tell.")])])
