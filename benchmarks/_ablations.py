"""Variations on the default search that show what evolution and time add. Each maps a row count to arguments."""

from dataclasses import replace

from evokern.kernels import Constant
from evokern.search import AutoSearch, Candidate, Result, TreeSearch
from evokern.search._auto.genome import Term, to_kernel
from evokern.search._auto.variation import Breeding
from evokern.search._driver import work_allowance


class RandomStructures(AutoSearch):
    """After the same first generation, children owe nothing to any parent but the leader's loss and transform."""

    def _children(self, survivors, palette, rng):
        blank, leader = Result(Candidate(Constant())), survivors[0]
        draw = Breeding(blank, blank, palette, rng).new_leaf
        while True:
            sizes = rng.integers(1, 3, size=rng.integers(1, 4))
            kernel = to_kernel([Term(1.0, tuple(draw(0.5) for _ in range(size))) for size in sizes])
            child = replace(leader.candidate, kernel=kernel, alpha=None, is_baseline=False)
            yield child, leader.work


class _Metered:
    """Ends a search once its candidates have cost `allowance`."""

    allowance: float

    def ask(self, state, survey, rng):
        return [] if state.get("spent", 0.0) >= self.allowance else super().ask(state, survey, rng)

    def tell(self, state, results):
        # Repeats come from the cache, so each distinct result is paid for once.
        seen = state.setdefault("seen", set())
        fresh = {result.candidate: result.work for result in results if result.candidate not in seen}
        seen.update(fresh)
        state["spent"] = state.get("spent", 0.0) + sum(fresh.values())
        return super().tell(state, results)


def _metered(kind: type, allowance: float):
    return type(kind.__name__, (_Metered, kind), {"allowance": allowance})(generations=1000)


ABLATIONS = {
    "first_generation": lambda rows: {"search": AutoSearch(generations=1)},
    "random_structures": lambda rows: {"search": RandomStructures()},
    "tree": lambda rows: {"search": _metered(TreeSearch, work_allowance(rows))},
    "17_seconds": lambda rows: {"time_budget": 17},
    "triple_work": lambda rows: {"search": _metered(AutoSearch, 3 * work_allowance(rows))},
}
