"""The first generation of the default search: structures that are strong on most tables, and those the data hint at."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, zip_longest

from evokern.kernels import Leaf, Positional, Spectrum
from evokern.search._auto import palette as leaves
from evokern.search._auto.features import Warp
from evokern.search._auto.genome import Term
from evokern.search._auto.palette import Palette

Recipe = list[tuple[Leaf, Warp]]  # a sum of leaves over every column

# Smooth plus rough comes first: it is the best single structure on most tables.
GENERAL: list[Recipe] = [
    [(leaves.GAUSSIAN, "raw"), (leaves.STEPS, "rank")],
    [(leaves.MATERN52, "power")],
    [(leaves.MATERN32, "rank"), (leaves.ADDITIVE, "raw")],
    [(leaves.GAUSSIAN, "raw")],
    [(leaves.STEPS, "rank")],
    [(leaves.GAUSSIAN, "rank"), (leaves.ADDITIVE_STEPS, "rank")],
    [(leaves.LINEAR, "raw"), (leaves.LAPLACE, "rank")],
    [(leaves.LINEAR, "log"), (leaves.GAUSSIAN, "log")],
    [(leaves.QUADRATIC, "power")],
    [(leaves.ADDITIVE, "raw")],
    [(leaves.HEAVY_TAILED, "rank"), (leaves.STEPS, "raw")],
    [(leaves.LINEAR, "rank")],
]
# Under a log of the target, the second and third hold every product of powers.
TRANSFORMED: list[Recipe] = [GENERAL[0], GENERAL[7], [(leaves.LINEAR, "power")], GENERAL[1]]

# Whether each row is normalised, and the order and window of its derivative.
FILTERS = [(False, 1, 15), (True, 0, 0), (False, 0, 0), (False, 2, 15), (False, 1, 7), (True, 1, 15), (False, 2, 31)]
FILTERS += [(False, 1, 31), (False, 2, 7), (True, 2, 15)]
# In case the block is no spectrum, or its columns matter alike whatever their spread.
BESIDE_SPECTRA: list[Recipe] = [[(leaves.LINEAR, "raw")], GENERAL[3], GENERAL[0]]

# Each leaf applies to the text or sequence columns that suit it.
STRINGS: list[list[Leaf]] = [
    [Positional(order=3), Spectrum(order=1, words=True)],
    [Spectrum(order=3)],
    [Positional(order=1), Spectrum(order=4)],
    [Positional(order=5), Spectrum(order=1, words=True), Spectrum(order=5)],
    [Positional(order=2), Spectrum(order=2)],
]

MAX_SEEDED_PERIODS, MAX_SEEDED_STRINGS = 3, 2


def seeds(palette: Palette) -> Iterator[tuple[list[Term], bool]]:
    """Each with whether it is for the likeliest transform of the target."""
    transformed = sums(
        palette, TRANSFORMED if len(palette.survey.target_transforms) > 1 and not palette.features.blocks else []
    )
    for terms in _untransformed(palette):
        yield terms, False
        if other := next(transformed, None):
            yield other, True


def _untransformed(palette: Palette) -> Iterator[list[Term]]:
    """Most promising first, so that a small population or a short budget gets the best of them."""
    general = list(sums(palette, BESIDE_SPECTRA if palette.features.blocks else GENERAL))
    smooth = next(sums(palette, [[(leaves.MATERN52, "raw")], *GENERAL]), [])
    cycles, strings = _cycles(palette), [terms for recipe in STRINGS if (terms := _string_terms(palette, recipe))]
    special = [
        _with_cycles(palette, cycles, smooth, strings[0] if strings else []),
        ([*terms, *smooth] for terms in strings),
        _with_the_rest(palette, smooth),
        _on_blocks(palette),
    ]
    yield from filter(None, chain.from_iterable(zip_longest(*special, general)))


def sums(palette: Palette, recipes: list[Recipe]) -> Iterator[list[Term]]:
    for recipe in recipes:
        if all(palette.offers(template) for template, _ in recipe):
            yield [Term(1 / len(recipe), (palette.make(template, warp=warp),)) for template, warp in recipe]


def _on_blocks(palette: Palette) -> Iterator[list[Term]]:
    """A straight line in each filter of the spectra, and in the columns beside them."""
    features, statistics = palette.features, palette.survey._statistics
    for settings in FILTERS if features.blocks and palette.offers(leaves.LINEAR) else ():
        within = {statistics.labels[j] for first, last in features.blocks for j in range(first, last + 1)}
        beside = [label for label in palette.suitable[leaves.LINEAR] if label not in within]
        blocks = [features.block(span, *settings) for span in features.blocks]
        yield [Term(1.0, (palette.on(leaves.LINEAR, [*blocks, *beside]),))]


def _string_terms(palette: Palette, recipe: list[Leaf]) -> list[Term]:
    """A leaf for each column, so that each gets a weight; but one for all of many, to keep the formula short."""
    terms = []
    for template in recipe:
        labels = palette.suitable.get(template, [])
        is_shared = isinstance(template, Spectrum) and len(labels) > MAX_SEEDED_STRINGS
        groups = [labels] if is_shared else [[label] for label in labels[:MAX_SEEDED_STRINGS]]
        terms += [Term(1.0, (palette.make(template, group),)) for group in groups]
    return terms


def _cycles(palette: Palette) -> list[Leaf]:
    labels = palette.suitable.get(leaves.PERIODIC, [])
    found = [(label, period) for label in labels for period in palette.survey.periods[label]][:MAX_SEEDED_PERIODS]
    return [palette.make(replace(leaves.PERIODIC, period=period), [label]) for label, period in found]


def _with_cycles(palette: Palette, cycles: list[Leaf], smooth: list[Term], strings: list[Term]) -> Iterator[list[Term]]:
    if cycles:
        yield [*smooth, *strings[:MAX_SEEDED_STRINGS], *(Term(0.2, (cycle,)) for cycle in cycles)]
    trend = [Term(0.5, (palette.make(leaves.LINEAR),))] if leaves.LINEAR in palette.suitable else []
    for cycle in cycles[:2]:
        # A cycle whose shape drifts, on top of a trend.
        yield [*trend, *smooth, Term(0.2, (cycle, *(smooth[0].factors if smooth else ())))]


def _with_the_rest(palette: Palette, smooth: list[Term]) -> Iterator[list[Term]]:
    """Fingerprints, and whatever leaves the user brought."""
    for template in palette.suitable:
        if template == leaves.TANIMOTO or template not in leaves.DEFAULT_TEMPLATES:
            term = Term(1.0, (palette.make(template),))
            covers_all = len(palette.suitable[template]) == len(palette.survey.columns)
            yield [term] if covers_all else [term, *smooth]
