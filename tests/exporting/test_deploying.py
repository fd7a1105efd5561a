"""Exports inside other programs: beside each other, in C++, and in single precision."""

import subprocess
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import evokern
from evokern import KernelNetworkClassifier, KernelNetworkRegressor
from evokern._exporting.models import lower
from evokern._exporting.single_precision import evaluate

X = np.random.default_rng(0).random((30, 2))
Y = np.sin(3 * X[:, 0]) + X[:, 1]

MAIN = """
#include <stdio.h>
void cost_predict(const double *, double *), evokern_predict(const double *, double *);
extern const int cost_n_outputs;
extern const char *const evokern_classes[];
int main(void) {
    double row[] = {0.5, 0.25}, cost, shares[2];
    cost_predict(row, &cost), evokern_predict(row, shares);
    return printf("%.12f %.12f %d %s", cost, shares[1], cost_n_outputs, evokern_classes[1]) < 0;
}
"""


def test_two_models_compiled_as_cpp_link_into_one_c_program(tmp_path):
    cost, grade = KernelNetworkRegressor().fit(X, Y), KernelNetworkClassifier().fit(X, np.where(Y > 1.2, "b", "a"))
    (tmp_path / "main.c").write_text(MAIN)
    for name, model, flags in (("cost", cost, ["-DEVOKERN_PREFIX=cost"]), ("grade", grade, [])):
        evokern.export(model, tmp_path / f"{name}.c")
        strict = ["c++", "-x", "c++", "-pedantic", "-Wall", "-Wextra", "-Werror", "-c"]
        subprocess.run([*strict, *flags, f"{name}.c"], cwd=tmp_path, check=True)
    subprocess.run(["cc", "main.c", "cost.o", "grade.o", "-lm", "-o", "main"], cwd=tmp_path, check=True)
    *numbers, label = subprocess.check_output([tmp_path / "main"], text=True).split()
    row = [[0.5, 0.25]]
    assert_allclose(np.array(numbers, float), [cost.predict(row)[0], grade.predict_proba(row)[0, 1], 1], atol=1e-10)
    assert label == "b"


@pytest.mark.filterwarnings("ignore:Left out")
def test_the_plain_evaluation_of_a_program_agrees_with_the_model(mixed, formulas):
    X, y, _ = mixed
    model = KernelNetworkRegressor(" + ".join(formulas), alpha=0.01, scaling=None).fit(X, y)
    complete = X[X["site"].notna()]
    rows = model._model.schema.encode(complete).values.copy()
    rows[:, X.columns.get_loc("site")] -= 1  # a program's levels leave out the gap
    found = evaluate(lower(model._model, False).program, rows, np.float64)
    assert_allclose(found[:, 0], model.predict(complete), rtol=1e-8)


@pytest.mark.parametrize(("alpha", "offset", "is_spoiled"), [(1e-2, 0, False), (1e-10, 0, True), (1e-2, 1e6, True)])
def test_onnx_says_when_it_needs_double_precision(tmp_path, alpha, offset, is_spoiled):
    model = KernelNetworkRegressor("Gaussian(width=4)", alpha=alpha).fit(X + offset, Y)
    with pytest.warns(UserWarning, match="float32") if is_spoiled else warnings.catch_warnings(action="error"):
        evokern.export(model, tmp_path / "model.onnx")
