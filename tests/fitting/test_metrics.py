"""Scorers on held-out predictions, against scikit-learn's own metrics."""

import numpy as np
import pytest
from sklearn import metrics

from evokern._fitting.metrics import metric_for

RNG = np.random.default_rng(0)
CLASSES, ONES = np.array(["a", "b", "c"]), np.ones(30)
PROBABILITIES = RNG.dirichlet(np.ones(3), 30)


@pytest.mark.parametrize("count", [2, 3])
def test_a_scorer_gets_the_decision_function(count):
    scorer = metrics.make_scorer(metrics.hinge_loss, greater_is_better=False, response_method="decision_function")
    codes, shares = np.arange(30) % count, RNG.dirichlet(np.ones(count), 30)
    decisions = np.log(shares) if count == 3 else np.log(shares[:, 1] / shares[:, 0])
    error = metric_for(scorer, CLASSES[:count])(shares, np.eye(count)[codes], ONES)
    assert error == pytest.approx(metrics.hinge_loss(codes, decisions))


def test_the_log_loss_is_exact_when_a_class_is_never_held_out():
    codes = 1 + np.arange(30) % 2
    error = metric_for("neg_log_loss", CLASSES)(PROBABILITIES, np.eye(3)[codes], ONES)
    assert error == pytest.approx(metrics.log_loss(codes, PROBABILITIES, labels=[0, 1, 2]))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["roc_auc_ovr", "roc_auc_ovo", "top_k_accuracy", "balanced_accuracy"])
def test_other_scorers_still_prefer_the_better_predictions_then(name):
    targets, metric = np.eye(3)[1 + np.arange(30) % 2], metric_for(name, CLASSES)
    assert metric(0.7 * targets + 0.3 * PROBABILITIES, targets, ONES) < metric(PROBABILITIES, targets, ONES) < np.inf


@pytest.mark.parametrize(
    "read", [lambda X: np.asarray(X)[:, 0], lambda X: X["size"], lambda X: X.iloc, lambda X: 2 * X]
)
def test_a_scorer_that_reads_its_inputs_is_refused(read):
    metric = metric_for(lambda model, X, y: read(X).mean(), None)
    with pytest.raises(ValueError, match="cannot read X's columns"):
        metric(ONES[:, None], ONES[:, None], ONES)


def test_a_scorer_may_choose_rows():
    metric = metric_for(lambda model, X, y: -np.abs(model.predict(X[y > 1]) - y[y > 1]).sum() / len(X), None)
    assert metric(np.zeros((4, 1)), np.arange(4.0)[:, None], np.ones(4)) == 1.25
