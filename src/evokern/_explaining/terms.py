"""One network's prediction as a baseline plus the additive terms of its kernel."""

from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np

from evokern._explaining.importance import BUDGET, column_shares, used_positions
from evokern._likelihoods.softmax import Softmax
from evokern._model.blend import Member
from evokern._model.model import Model
from evokern._tables.table import Table
from evokern._typing import Floats, Indices
from evokern.kernels import Kernel
from evokern.kernels._inputs import Inputs
from evokern.kernels._text.sentences import ColumnFacts, sentence

_SAMPLE_ROWS = 512


@dataclass(frozen=True, eq=False)
class Terms:
    """Terms add up on the last scale that is linear in the network's outputs: `gain * outputs + offset`.

    That is the target, the log of its height above a floor, a power of it, the log odds of the second of two classes,
    or the logits of more. A term's level is arbitrary, so each is centred on `sample`, some of the training rows.
    """

    member: Member
    kernels: list[Kernel]
    gain: Floats  # (outputs,)
    baseline: Floats  # (outputs,)
    sample: Table
    means: Floats  # (terms, outputs); these two are before the gain, so that they can be squared
    on_sample: Floats  # (terms, rows, outputs)
    _column_shares: dict[int, Floats] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, model: Model) -> Self:
        """Those of its best network."""
        member = model.best.blend.members[0]
        network, (gain, offset) = member.network, _linear_scale(member)
        kernels, rows = network.kernel.terms(), np.random.default_rng(0).permutation(len(network.centres))
        sample = network.centres.table.take(rows[:_SAMPLE_ROWS])
        values = np.array([network.outputs(sample, kernel) for kernel in kernels])
        means = values.mean(axis=1)
        level = np.atleast_2d(network.mean.values(network.centres.take(rows[:_SAMPLE_ROWS]))).mean(axis=0)
        baseline = offset + gain * (means.sum(axis=0) + (0 if model.law else level))
        return cls(member, kernels, gain, baseline, sample, means, values - means[:, None])

    def values(self, term: int, table: Table) -> Floats:
        """Shape (rows, outputs)."""
        return self.gain * self._outputs(term, table)

    def of_law(self, table: Table) -> Floats:
        """Its level is not arbitrary, so it is not centred."""
        network = self.member.network
        return self.gain * network.mean.values(Inputs(table, network.centres.statistics))

    def _outputs(self, term: int, table: Table) -> Floats:
        return self.member.network.outputs(table, self.kernels[term]) - self.means[term]

    def leading_columns(self, term: int) -> tuple[Indices, Floats]:
        """The positions of the columns that a term reads, and their shares in it, largest first."""
        kernels, centres = [self.kernels[term]], self.member.network.centres
        used = used_positions(kernels, centres.statistics)
        if len(used) < 2:
            return used, np.ones(len(used))
        if term not in self._column_shares:
            budget = BUDGET / (2 + len(self.kernels))
            shares = column_shares(partial(self._outputs, term), kernels, centres, used, budget)
            self._column_shares[term] = shares
        order = used[np.argsort(-self._column_shares[term][used], kind="stable")]
        return order, self._column_shares[term][order]

    def sentence(self, term: int) -> str:
        kernel, statistics = self.kernels[term], self.member.network.centres.statistics
        named = {label: statistics.position(label) for leaf in kernel.leaves() for label in leaf.used_columns or ()}
        shares = dict(zip(*self.leading_columns(term), strict=True)) if named else {}
        in_days = (np.array(statistics.kinds) == "date") & (statistics.unit == 1)
        dates = [label for label, position in named.items() if in_days[position]]
        by_label = {label: shares.get(position, 0.0) for label, position in named.items()}
        categories = [label for label, position in named.items() if statistics.is_category[position]]
        return sentence(kernel, ColumnFacts(by_label, dates, statistics.names, categories))

    @property
    def shares(self) -> Floats:
        """Each term's variance over the sum of all terms' variances."""
        variances = self.on_sample.var(axis=1).sum(axis=1)
        return variances / variances.sum() if variances.any() else np.full(len(variances), 1 / len(variances))

    @property
    def floor(self) -> Floats | None:
        """Under a log transform, what each target's height is measured from."""
        response = self.member.response
        return None if isinstance(response, Softmax) or response.exponent else response.floor

    @property
    def exponent(self) -> float | None:
        """Under a root or power transform, that of the target."""
        return None if isinstance(self.member.response, Softmax) else self.member.response.exponent or None


def _linear_scale(member: Member) -> tuple[Floats, Floats]:
    response = member.response
    if isinstance(response, Softmax):
        is_binary = len(response.scale) == 2
        return (
            (response.scale.sum(keepdims=True), np.diff(response.offset))
            if is_binary
            else (response.scale, response.offset)
        )
    smearing, exponent = 1.0 if response.smearing is None else response.smearing, response.exponent
    with np.errstate(all="ignore"):  # a scale that does not exist shows in `values`, and nowhere else
        if not exponent:
            return response.unit, response.centre + np.log(smearing)
        assert response.scale is not None
        size = (response.scale * smearing) ** exponent
        return size * exponent * response.unit, size * (1 + exponent * response.centre)
