"""Where the classical table and the model's effects tell different stories."""

from collections import defaultdict

from evokern._explaining.classical.table import Analysis
from evokern._explaining.classical.terms import MIXTURE
from evokern._explaining.effects import effects_of
from evokern._explaining.naming import column_names, listed
from evokern._model.model import Model

_MOST_NAMED = 6


def comparison(model: Model, analyses: list[Analysis]) -> list[str]:
    """Sentences. The model's effects are of all its targets, so a term counts if any target's table finds it.

    A mixture's parts are not compared: Scheffé's terms and the model's effects mean different things there.
    """
    tested: dict[frozenset[int], bool] = defaultdict(bool)
    chains, parts = [], set[int]()
    for analysis in analyses:
        polynomial = analysis.polynomial
        parts |= {position for term in polynomial.terms if term.name == MIXTURE for position in term.positions}
        for term, is_significant in analysis.is_significant.items():
            chain = [frozenset(each.positions) for each in (term, *polynomial.aliases.get(term, ()))]
            for positions in chain:
                tested[positions] |= is_significant
            chains += [chain] * is_significant
    # An effect stands for its aliases too, and the table may know it by any of them.
    effects = [([*map(frozenset, (each.positions, *each.aliases))], each.verdict) for each in effects_of(model)]
    verdicts = {positions: verdict for chain, verdict in effects if verdict != "noise" for positions in chain}
    real = [chain for chain, verdict in effects if verdict == "real"]
    doubted = [chain for chain in chains if not any(verdicts.get(each) == "real" for each in chain)]
    unsure = [chain[0] for chain in doubted if any(verdicts.get(each) == "unsure" for each in chain)]
    cases = {
        "The table finds {} significant, where the model is unsure.": unsure,
        "The table finds {} significant, where the model finds no effect.": [
            chain[0] for chain in doubted if chain[0] not in unsure
        ],
        "The model calls {} real, which the table does not find significant.": [
            chain[0] for chain in real if {tested[each] for each in chain if each in tested} == {False}
        ],
        "The model calls {} real, for which the table has no test.": [
            chain[0] for chain in real if not tested.keys() & chain
        ],
    }
    names = column_names(model)
    sentences = []
    for sentence, found in cases.items():
        named = [":".join(names[j] for j in sorted(each)) for each in dict.fromkeys(found) if not each & parts]
        if named:
            sentences.append(sentence.format(listed(named, _MOST_NAMED, "effects")))
    if not sentences and any(not positions & parts for positions in tested):
        sentences.append("The table and the model agree on which effects are real.")
    if parts:
        sentences.append("The terms of a mixture are not compared, because they mean other things than its effects do.")
    return sentences
