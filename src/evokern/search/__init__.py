"""Search strategies. Pass one as `search=` to change its settings, or subclass `Search` to write your own."""

from evokern._gp.candidate import Candidate, Result
from evokern.search._auto.strategy import AutoSearch
from evokern.search._base import Search, Survey
from evokern.search._driver import Progress
from evokern.search._papers.composite import LinearCombinationSearch, ProductSearch, SumSearch
from evokern.search._papers.grid import GridSearch
from evokern.search._papers.species import SpeciesSearch
from evokern.search._papers.tree import TreeSearch

__all__ = [
    "AutoSearch",
    "Candidate",
    "GridSearch",
    "LinearCombinationSearch",
    "ProductSearch",
    "Progress",
    "Result",
    "Search",
    "SpeciesSearch",
    "SumSearch",
    "Survey",
    "TreeSearch",
]

_BY_NAME: dict[str, type[Search]] = {
    "auto": AutoSearch,
    "tree": TreeSearch,
    "species": SpeciesSearch,
    "sum": SumSearch,
    "linear_combination": LinearCombinationSearch,
    "product": ProductSearch,
    "grid": GridSearch,
}
