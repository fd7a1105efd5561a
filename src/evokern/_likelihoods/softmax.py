"""From a classifier's outputs to probabilities."""

from dataclasses import dataclass

import numpy as np

from evokern._priors import CLASS_OFFSET_PRECISION, CLASS_SCALE_PRECISION, SCALE_PRECISION
from evokern._typing import Floats

_MIN_SCALE = 1e-6  # positive, so that the order of the outputs survives even when they carry no signal
_MAX_STEPS = 40
# Rows of each class that count as mislabelled. A temperature alone cannot mend a misplaced border, and needs more.
_SMOOTHING, _SMOOTHING_OF_TEMPERATURE = 0.1, 0.5


@dataclass(frozen=True, eq=False)
class Softmax:
    """probabilities = softmax(scale * outputs + offset), with one entry of each per class.

    Two classes have a single output f, which stands for (-f, f).
    """

    scale: Floats
    offset: Floats

    @classmethod
    def learn(cls, outputs: Floats, shares: Floats, weights: Floats, *, temperature_only: bool) -> "Softmax":
        """Minimise the log-loss of held-out outputs by Newton's method."""
        outputs, n_classes = _per_class(outputs), shares.shape[1]
        weights = weights / weights.mean()
        # Spread over the rows, the smoothing keeps the scale of separable outputs finite.
        counts = weights @ shares
        doubt = np.minimum((_SMOOTHING_OF_TEMPERATURE if temperature_only else _SMOOTHING) / (counts + 1), 0.25)
        shares = shares * (1 - doubt) + (shares @ doubt)[:, None] * (counts + 1) / (counts + 1).sum()

        # The free parameters are one shared scale and, unless that is all, each class's extra scale and offset.
        basis = np.vstack([np.ones((n_classes, 1)), np.zeros((n_classes, 1))])
        precision = np.array([SCALE_PRECISION])
        if not temperature_only:
            basis = np.hstack([basis, np.eye(2 * n_classes)])
            precision = np.concatenate(
                [precision, np.repeat([CLASS_SCALE_PRECISION, CLASS_OFFSET_PRECISION], n_classes)]
            )
        scale, offset = np.split(basis @ _newton(outputs, shares, weights, basis, precision), 2)
        if scale.mean() < _MIN_SCALE:
            # Leave-one-out outputs of pure noise point away from their own label. That is no signal to exploit.
            return cls(
                np.full(n_classes, _MIN_SCALE), np.zeros(n_classes) if temperature_only else np.log(counts + 0.5)
            )
        return cls(np.maximum(scale, _MIN_SCALE), offset)

    def logits(self, outputs: Floats) -> Floats:
        return self.scale * _per_class(outputs) + self.offset

    def predict(self, outputs: Floats) -> Floats:
        return np.exp(_log_softmax(self.logits(outputs)))

    def jacobian(self, outputs: Floats) -> Floats:
        """The slope of each probability in each output, shape (rows, classes, outputs)."""
        probabilities, logits = self.predict(outputs), (self.scale * _per_class(np.eye(outputs.shape[1]))).T
        return probabilities[:, :, None] * (logits - (probabilities @ logits)[:, None])


def class_codes(shares: Floats) -> Floats:
    """+1 for a row's class and -1 for the others; a single column for two classes."""
    codes = 2 * shares - 1
    return codes[:, 1:] if shares.shape[1] == 2 else codes


def log_loss(probabilities: Floats, shares: Floats, counts: Floats) -> float:
    """The nats that it takes to spell out the labels, where each row stands for `counts` of them."""
    return -float(counts @ (shares * np.log(probabilities + 1e-300)).sum(axis=1))


def _per_class(outputs: Floats) -> Floats:
    return np.hstack([-outputs, outputs]) if outputs.shape[1] == 1 else outputs


def _log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def _newton(outputs: Floats, shares: Floats, weights: Floats, basis: Floats, precision: Floats) -> Floats:
    n_classes = shares.shape[1]
    outputs, shares = np.asfortranarray(outputs), np.asfortranarray(shares)  # reductions over classes vectorise

    def loss(free: Floats) -> tuple[float, Floats]:
        full = basis @ free
        log_probabilities = _log_softmax(full[:n_classes] * outputs + full[n_classes:])
        return 0.5 * precision @ free**2 - (weights @ (shares * log_probabilities)).sum(), log_probabilities

    free = np.zeros(len(precision))
    free[0] = 2 / max(1.0, float(np.abs(outputs).mean()))
    value, log_probabilities = loss(free)
    for _ in range(_MAX_STEPS):
        probabilities = np.exp(log_probabilities)
        excess, tilted = probabilities - shares, probabilities * outputs
        gradient = basis.T @ np.concatenate([weights @ (excess * outputs), weights @ excess]) + precision * free
        means = np.hstack([tilted, probabilities])
        hessian = np.diag(np.concatenate([weights @ (tilted * outputs), weights @ probabilities]))
        hessian += np.diag(weights @ tilted, n_classes) + np.diag(weights @ tilted, -n_classes)
        hessian -= (means.T * weights) @ means
        step = np.linalg.solve(basis.T @ hessian @ basis + np.diag(precision), gradient)
        if not gradient @ step > 1e-6:
            break
        for length in 0.5 ** np.arange(20):
            trial = loss(free - length * step)
            if trial[0] < value:
                free, (value, log_probabilities) = free - length * step, trial
                break
        else:
            break
    return free
