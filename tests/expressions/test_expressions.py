from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from evokern._expressions.calculus import derivative, evaluate, linear_form
from evokern._expressions.functions import FUNCTIONS
from evokern._expressions.parsing import parse, parse_conditions
from evokern._expressions.printing import to_mathml, to_python
from evokern._expressions.tree import Column, Constant, Number, call

NAMES = ["a", "a b", "450", "flow (ml/min)", "solvent", "lambda"]
LEVELS = {4: ("oil", "<b>water")}
ROWS = np.random.default_rng(0).uniform(0.2, 0.9, (7, 6))
ROWS[:, 4] = np.arange(7) % 2
a, b, _, flow, is_water, rate = ROWS.T


def random_tree(rng, functions, depth=3):
    if not depth or rng.random() < 0.15:
        position = rng.choice([0, 1, 2, 3, 5])
        return [Column(NAMES[position], position), Number(round(rng.normal(), 2)), Constant("k")][rng.integers(3)]
    name = rng.choice(functions)
    return call(str(name), *(random_tree(rng, functions, depth - 1) for _ in range(FUNCTIONS[name].arity or 3)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2*a b - a / 1e-1", 2 * b - a / 0.1),
        ("-a^2 + flow (ml/min)³ \N{MULTIPLICATION SIGN} lambda", -(a**2) + flow**3 * rate),
        ("LN(a)\n + '450' * pi", np.log(a) + ROWS[:, 2] * np.pi),
        ("count(a, 0, a - a, `a b`)", 2),
        ("(solvent == '<b>water') - (oil = solvent) + 3 * (solvent != \"oil\")", 5 * is_water - 1),
        ("(0.4 < a <= 0.7) * k", 3 * ((a > 0.4) & (a <= 0.7))),
        ("k[solvent] * a", np.where(is_water, 7, 5) * a),
    ],
)
def test_text_is_read_as_people_write_it(text, expected):
    found = evaluate(parse(text, NAMES, LEVELS), ROWS, {"k": 3, "k[oil]": 5, "k[<b>water]": 7})
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize(
    ("text", "reason", "place"),
    [
        ("k * (a + 1", "no partner", 4),
        ("k * a +", "missing", 7),
        ("k * 2a", "missing", 5),
        ("k * (a + 1)(a - 1)", r"Write \*", 11),
        ("a + k(1 - a)", "no function 'k'", 4),
        ("__import__('os')", "no function", 0),
        ("a.real", "no meaning", 1),
        ("a + 1,5", "decimals with a point", 5),
        ("a + [1]", "Only numbers", 4),
        ("exp(a, 2)", "takes 1 argument", 0),
        ("a + 1e999", "too large", 4),
        ("a + 'lamda'", "Did you mean 'lambda'", 4),
        ("a + 'lambda", "never closed", 4),
        ("a * solvent", "not a number", 4),
        ("(solvent == 'gin')", "no level 'gin'", 12),
        ("k[a]", "not a column of categories", 2),
    ],
)
def test_an_error_points_at_the_place(text, reason, place):
    with pytest.raises(ValueError, match=reason) as raised:
        parse(text, NAMES, LEVELS)
    assert str(raised.value).splitlines()[-2:] == [f"    {text}", f"    {' ' * place}^"]


def test_any_text_gives_an_expression_or_a_value_error():
    rng, pieces = np.random.default_rng(0), [*"()[],+-*/<=!`'.1e \0#é", "**", "a", "k", "exp(", "solvent", "oil", "if"]
    texts = ["".join(rng.choice(pieces, rng.integers(7))) for _ in range(3000)]
    for text in [*texts, "a+" * 5000 + "a", "a+" * 300 + "a", "(" * 500 + "a" + ")" * 500, "-" * 5000 + "a"]:
        try:
            assert to_python(parse(text, NAMES, LEVELS))
        except ValueError as error:
            assert str(error).startswith("Cannot read the law")  # noqa: PT017


def test_printed_text_reads_back_and_is_typeset():
    rng = np.random.default_rng(1)
    for _ in range(300):
        tree = random_tree(rng, [*FUNCTIONS, *"+-*/" * 4, "**", "negative"])
        again = parse(f"1 * ({to_python(tree)})", NAMES, LEVELS)  # a bare comparison is refused as "y = ..."
        np.testing.assert_allclose(evaluate(again, ROWS, {"k": 0.7}), evaluate(tree, ROWS, {"k": 0.7}), atol=1e-12)
        assert all(len(each) == 2 for each in ElementTree.fromstring(to_mathml(tree)).iter("mfrac"))


def test_pandas_reads_the_printed_text_and_names_stay_text_in_mathml():
    frame = pd.DataFrame(ROWS, columns=NAMES).assign(solvent=np.take(LEVELS[4], np.arange(7) % 2), a=range(1, 8))
    tree = parse("a^-2 * lambda - exp(-flow (ml/min)) * (solvent = '<b>water')", NAMES, LEVELS)
    np.testing.assert_allclose(frame.eval(to_python(tree)), rate / frame["a"] ** 2 - np.exp(-flow) * is_water)
    assert ElementTree.fromstring(to_mathml(tree)).find(".//mtext").text == "<b>water"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_slopes_match_finite_differences(name):
    k = Constant("k")
    tree = call(name, *[k * Column("a", 0), k**2 + Column("a b", 1) / 3][: FUNCTIONS[name].arity])
    moved = (evaluate(tree, ROWS, {"k": 0.7 + 1e-6}) - evaluate(tree, ROWS, {"k": 0.7 - 1e-6})) / 2e-6
    np.testing.assert_allclose(evaluate(derivative(tree, k), ROWS, {"k": 0.7}), moved, rtol=1e-6, atol=1e-9)


def test_a_chain_gives_a_condition_for_each_comparison():
    low, high = parse_conditions("1 ≤ -(a - 0.1) / 2 + 3 * a b < sqrt(16)", NAMES, LEVELS)
    (coefficients, offset) = linear_form(high.expression, 6)
    assert (low.low, low.high, high.low, high.high) == (-np.inf, 0, -np.inf, 0)
    np.testing.assert_allclose([*coefficients, offset], [-0.5, 3, 0, 0, 0, 0, -3.95])
    (level,) = parse_conditions("solvent != oil", NAMES, LEVELS)
    assert (evaluate(level.expression, ROWS).tolist(), level.low, level.high) == (is_water.tolist(), 1, 1)


@pytest.mark.parametrize("text", ["a * a b", "1 / a", "count(a, a b)", "a + (solvent == 'oil')", "k * a", "abs(a)"])
def test_only_a_linear_expression_has_a_linear_form(text):
    assert linear_form(parse(text, NAMES, LEVELS), 6) is None


@pytest.mark.parametrize(
    ("text", "reason"), [("a + 1", "must compare"), ("a != 3", "Only a category"), ("lamda <= 3", "Did you mean")]
)
def test_a_bad_condition_names_its_cause(text, reason):
    with pytest.raises(ValueError, match=f"Cannot read the constraint.*{reason}"):
        parse_conditions(text, NAMES, LEVELS)
