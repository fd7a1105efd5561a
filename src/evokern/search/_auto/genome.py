"""The default search's view of a kernel: a weighted sum of products."""

from functools import reduce
from operator import add, mul
from typing import NamedTuple

from evokern.kernels import Kernel, Product, Same, Scale, Sum


class Term(NamedTuple):
    weight: float
    factors: tuple[Kernel, ...]

    @property
    def is_for_repeats(self) -> bool:
        return self.factors == (Same(),)


def to_kernel(terms: list[Term]) -> Kernel:
    return reduce(add, (term.weight * reduce(mul, term.factors) for term in terms))


def to_terms(kernel: Kernel) -> list[Term]:
    """The inverse of `to_kernel`. A factor that is not a leaf, as in a user's formula, stays whole."""
    if isinstance(kernel, Sum):
        return to_terms(kernel.left) + to_terms(kernel.right)
    return [_to_term(kernel)]


def _to_term(kernel: Kernel) -> Term:
    if isinstance(kernel, Scale) and kernel.value > 0:
        inner = _to_term(kernel.kernel)
        return Term(kernel.value * inner.weight, inner.factors)
    if isinstance(kernel, Product):
        left, right = _to_term(kernel.left), _to_term(kernel.right)
        return Term(left.weight * right.weight, left.factors + right.factors)
    return Term(1.0, (kernel,))
