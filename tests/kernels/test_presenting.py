import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from evokern.kernels import Gaussian, Linear, parse

NAMES = ["a", "b", "c"]
A, B = np.random.default_rng(0).normal(size=(2, 12, 3))


@pytest.mark.parametrize(
    ("formula", "sentences"),
    [
        ("Gaussian(['cement', 'water'])", ["a smooth effect of cement and water together"]),
        (
            "2 * Laplace([rank('age')]) + Linear([3])",
            ["a rough effect of age (by rank)", "a straight-line effect of column 3"],
        ),
        (
            "Linear(['t']) * Periodic(['t'], period=7)",
            ["a straight-line effect of t, multiplied by a pattern that repeats every 7 in t"],
        ),
        (
            "Additive([0, 1, 2, 3, 4])",
            ["a separate smooth effect of each of column 0, column 1, column 2 and 2 more columns"],
        ),
        ("Polynomial(degree=3) + 1", ["a cubic effect of all columns together", "a constant offset"]),
        ("exp(Overlap(['town']))", ["the exponential of (an offset for each level of town)"]),
        ("Spectrum(['note'], order=1, words=True)", ["an effect of which words occur in note"]),
    ],
)
def test_sentences(formula, sentences):
    assert parse(formula).describe() == sentences


def test_latex_rounds_and_brackets():
    kernel = 2.5e-7 * (Gaussian(["a", 1], width=[1234.5, 0.25]) + -1.0) * Linear()
    assert kernel.to_latex() == (
        r"2.5 \times 10^{-7} \cdot \left(k_{\text{Gaussian}}\left(\text{a}, x_{1};\ \ell = (1230, 0.25)\right) - 1"
        r"\right) \cdot k_{\text{Linear}}\left(\mathbf{x}\right)"
    )
    assert kernel._repr_latex_() == f"${kernel.to_latex()}$"


def test_latex_escapes_names():
    assert r"\$\text{a}\_\text{b}\%{\backslash}\text{input}\{\text{x}\}" in Linear([r"$a_b%\input{x}"]).to_latex()


@pytest.mark.parametrize(
    "formula",
    [
        "Gaussian(width=[1, 2, 3e6])",
        "2 * Matern32([2, 0], width=[0.5, 2]) + Matern52([1], width=[3]) * Laplace(width=2) + 0.5",
        "Laplace([0, 1], width=[1, 2], norm=1)",
        "InverseMultiquadric([0, 2], width=[1, 2], offset=0.5)",
        "Linear() + Linear([1, 2], width=[2, 3]) + Constant(2)",
        "Polynomial(width=2, degree=3, offset=1.5)",
        "Periodic([0, 1], period=[2, 3], width=0.4)",
        "Additive(width=[1, 2, 3], weight=[3, 2, 1]) + Additive([1], width=2, shape='laplace')",
    ],
)
def test_export_equals_the_kernel(formula):
    kernel = parse(formula)
    exported = pickle.loads(pickle.dumps(clone(kernel.to_sklearn(NAMES))))
    np.testing.assert_allclose(exported(A, B), kernel(A, B), atol=1e-9)
    np.testing.assert_allclose(exported.diag(A), kernel(A).diagonal(), atol=1e-9)
    gram, gradient = exported(A, eval_gradient=True)
    for index, step in enumerate(1e-6 * np.eye(exported.n_dims)):
        moved = exported.clone_with_theta(exported.theta + step)(A)
        np.testing.assert_allclose(gradient[:, :, index], (moved - gram) / 1e-6, rtol=1e-3, atol=1e-3)


def test_exported_kernel_can_be_tuned():
    exported = Gaussian(["c"], width=0.3).to_sklearn(NAMES)
    process = GaussianProcessRegressor(exported, alpha=1e-6).fit(A, np.sin(A[:, 2]))
    assert process.kernel_.kernel.length_scale > 1
    assert Gaussian(width=2).to_sklearn() == RBF(2.0, (2e-5, 2e5))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Sigmoid()", "no equivalent of Sigmoid"),
        ("exp(Linear())", "no equivalent of Exp"),
        ("Gaussian([rank(0)], width=1)", r"no equivalent of rank\(0\)"),
        ("Linear(centered=True)", "centered Linear"),
        ("-1 * Linear()", "negative number -1"),
        ("Gaussian()", "leaves out its width"),
        ("Linear(['a'])", "pass the names"),
        ("Additive(width=1)", "pass the names"),
    ],
)
def test_export_names_what_it_cannot_do(formula, message):
    with pytest.raises(ValueError, match=message):
        parse(formula).to_sklearn()
