"""Finding a table's policies and outcomes. Where no flag or name settles them, the user is asked."""

from collections.abc import Sequence

from cellconsole.external.readers import headings
from cellconsole.external.readers.column_questions import which_outcome
from cellconsole.external.readers.flags import Columns
from cellconsole.external.readers.headings import called, column_list, named_by
from cellconsole.external.readers.layout import Layout
from cellconsole.external.readers.outcome_columns import affixed, are_policies, policy_names, which_columns
from cellconsole.external.readers.question import Question, Reading
from cellconsole.external.readers.sample import Sample
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import key
from cellconsole.util.tables.table import Table
from cellconsole.util.text import some

_FEW_BATCHES = 5  # With more seeds, each is more likely one trial.


class ShapeSearch:
    """The search for a table's policies and outcomes. `labels` are its task, condition and pair columns."""

    def __init__(self, table: Table, sample: Sample, flags: Columns, labels: list[int]) -> None:
        self.table, self.sample, self.flags, self.labels = table, sample, flags, labels
        self.named = named_by(table, "--outcome", flags.outcome)
        self.policy = named_by(table, "--policy", [flags.policy] if flags.policy else [])
        if not self.policy and len(self.named) < 2:
            likely = [at for at in called(table, headings.LIKELY_POLICY) if at not in {*labels, *self.named}]
            varying = [at for at in likely if sample.distinct([at]) > 1]
            self.policy = (called(table, headings.POLICY) or varying or likely)[:1]
        # The columns that may say how many trials a row stands for.
        self.size = called(table, headings.TRIALS) or called(table, headings.FAILURES)
        self.size = [at for at in self.size if at not in self.named]
        self.several = any(min(sample.numbers(at), default=0) > 1 for at in self.size)

    def find(self) -> Layout:
        if not self.flags.policy and (duels := self._two_on_each_row()):
            return duels
        if len(self.named) > 1:
            return self._side_by_side(self.named)
        by_preference = (
            headings.SUCCESSES if self.size else (),
            headings.OUTCOME,
            headings.SUCCESSES,
            headings.RATE,
            () if self.several else headings.SCORE,  # A mean score is no rate of success.
        )
        outcome = self.named or next(filter(None, (called(self.table, names) for names in by_preference)), [])
        outcome = outcome or [at for at in called(self.table, headings.WORDED) if self._holds_words(at)][:1]
        return self._one_outcome(outcome) if outcome else self._no_named_outcome()

    def _holds_words(self, at: int) -> bool:
        if self.flags.success:
            return True
        return bool(self.policy) and self.sample.holds_outcomes(at) and not self.sample.holds_numbers(at)

    def _two_on_each_row(self) -> Layout | None:
        for sides in headings.SIDES:
            # As outcomes, model_a and model_b are one column for each policy.
            policy = self._both(("policy", "model", "policy_name"), sides)
            if not policy or {*policy} & {*self.named}:
                continue
            if len(self.named) == 2:
                return Layout(shape="duels", policy=policy, outcome=self.named)
            preference = self.named or called(self.table, headings.PREFERENCE)
            if len(preference) > 1:
                raise which_outcome(self.table, preference)
            if (outcome := self._both(headings.SIDE_OUTCOME, sides)) or preference:
                return Layout(shape="duels", policy=policy, outcome=outcome, preference=preference)
        return None

    def _both(self, stems: Sequence[str], sides: tuple[str, str]) -> list[int]:
        """Two columns such as `success_a` and `success_b`."""
        forms = ("{0}_{1}", "{1}_{0}", "{0}{1}")
        names = ([form.format(stem, side) for side in sides] for stem in stems for form in forms)
        return next((places for both in names if len(places := called(self.table, both)) == 2), [])

    def _side_by_side(self, places: list[int]) -> Layout:
        """Several columns of outcomes are tasks if each row names its policy, and otherwise policies."""
        counted = self.flags.trials_per_rate or self._counted(places)
        if not self.policy:
            if not counted:
                self._refuse_rates(places)
            names = policy_names(self.table, places)
            return Layout(shape="counts" if counted else "wide", outcome=places, names=names)
        if not counted:
            raise InputError("Several --outcome columns are one for each policy. Leave out --policy.")
        tasks = [self.table.header[at] for at in places]
        return Layout(shape="counts", policy=self.policy, outcome=places, tasks=tasks)

    def _one_outcome(self, places: list[int]) -> Layout:
        """The first is read. It holds one trial's outcome, a count or a rate."""
        at, heading = places[0], self.table.header[places[0]]
        values = self.sample.numbers(at)
        fractions = any(value % 1 for value in values)
        sums_up = (
            key(heading) in (*headings.SUCCESSES, *headings.RATE)
            or max(values, default=0) > 1
            or (self.several and (fractions or self._one_row_each()))
        )
        if self._counted([at]):
            layout = Layout(shape="counts", policy=self.policy, outcome=[at])
        elif self.flags.trials_per_rate or (self.size and sums_up and not self.flags.success):
            is_rate = fractions or headings.is_rate(heading) or not self.size
            role = "rate" if is_rate and key(heading) not in headings.SUCCESSES else "successes"
            layout = Layout(shape="counts", policy=self.policy, counts=self._size() | {role: at})
        else:
            self._refuse_rates([at])
            self._refuse_frequencies(at)
            return Layout(shape="trials", policy=self.policy, outcome=places)
        if len(places) > 1:
            raise which_outcome(self.table, places)
        return layout

    def _size(self) -> dict[str, int]:
        """The column of trials, or else that of failures, by its role."""
        if not self.size:
            return {}
        role = "trials" if key(self.table.header[self.size[0]]) in headings.TRIALS else "failures"
        if role == "failures" and self.flags.trials_per_rate:
            return {}
        rivals = self.size + (called(self.table, headings.OTHER_ENDINGS) if role == "failures" else [])
        if len(rivals) > 1:
            names = [self.table.header[at] for at in rivals]
            raise Question(
                f"In {self.table.path}, each of {some(names)} may count {role}. "
                "If they must be added up, give the number of trials in one column, or with --trials N.",
                (
                    Reading(f"{name!r} counts all the {role}.", {"ignore": [*filter(name.__ne__, names)]})
                    for name in names[: len(self.size)]
                ),
            )
        return {role: rivals[0]}

    def _no_named_outcome(self) -> Layout:
        """Columns are taken for policies or tasks only if their names, or --trials, say so."""
        table, flags, header = self.table, self.flags, self.table.header
        taken = {*self.labels, *self.policy, *(self.size if self.several else ())}
        free = [at for at, name in enumerate(header) if key(name) not in ("", *headings.BOOKKEEPING)]
        free = [at for at in free if at not in taken]
        numeric = [at for at in free if self.sample.holds_numbers(at)]
        counts = self._counted(free) or (numeric if flags.trials_per_rate else [])
        # With --success, any value is an outcome.
        scored = [at for at in free if flags.success or self.sample.holds_outcomes(at)]
        places = counts or affixed(table, free) or scored
        if self.policy:
            measures = any(headings.is_measure(header[at]) for at in counts)
            plain = bool(flags.trials_per_rate and counts) and not measures
        else:
            plain = are_policies(table, places)
        if plain:
            return self._side_by_side(places)
        if not (counts or self.size):
            self._refuse_rates([at for at in numeric if not headings.is_measure(header[at])], ask=False)
        # A first column of words may name the policies, and the columns of counts their tasks.
        rows = self.policy or ([0] if 0 in free and 0 not in places else [])
        raise which_columns(
            table,
            places or (numeric if self.several else called(table, headings.WORDED)),
            f"{table.path} has no column that is plainly the outcome. {column_list(table)}",
            policy=header[rows[0]] if rows and len(counts) > 1 else None,
            may_be_policies=not self.policy,
        )

    def _counted(self, places: list[int]) -> list[int]:
        return [at for at in places if not self.flags.success and self.sample.holds_counts(at)]

    def _one_row_each(self, *apart: int) -> bool:
        """Whether no policy has two rows in a scenario that agree in the columns `apart`.

        A first column of words may name the policy or the scenario.
        """
        if called(self.table, headings.PAIR) or self.flags.pair:
            return False
        is_label = key(self.table.header[0]) not in headings.BOOKKEEPING and not self.sample.numbers(0)
        labels = [*self.policy, *self.labels, *apart, *([0] if is_label else [])]
        return self.sample.distinct(labels) == len(self.sample)

    def _refuse_frequencies(self, outcome: int) -> None:
        """A pivot table has a row for a policy's successes and one for its failures, each with a count."""
        counts = [
            at
            for at in called(self.table, headings.FREQUENCY)
            if sum(self.sample.numbers(at)) > len(self.sample)
        ]
        if counts and self._one_row_each(outcome) and not self._one_row_each():
            name = self.table.header[counts[0]]
            raise Question(
                f"In {self.table.path}, {name!r} may say how many trials had the row's outcome. "
                "If so, give each policy one row, with successes and trials.",
                [Reading("Each row is one trial.", {"ignore": [name]})],
            )

    def _refuse_rates(self, places: list[int], *, ask: bool = True) -> None:
        """A figure that stands alone for a policy on a task may be a rate, and not one trial's score."""
        names = [self.table.header[at] for at in places]
        cause = (
            f"{self.table.path} seems to give rates without their counts, in {some(names)}. Add a column "
            "called trials, or give `analyze` the number of trials behind each rate with --trials N."
        )
        if self.flags.success:
            return
        if any(key(name) in headings.RATE for name in names):
            raise InputError(cause)
        figures = any(value not in (0, 1) for at in places for value in self.sample.numbers(at))
        batches = [
            at for at in called(self.table, headings.BATCH) if self.sample.distinct([at]) <= _FEW_BATCHES
        ]
        if figures and not self.named and self._one_row_each(*batches):
            scores = Reading("Each figure is no rate, but one trial's score.", {"outcome": names})
            raise Question(cause, [scores] if ask else [])
