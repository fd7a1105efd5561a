"""Write a leaf, use it in a formula, and let the search tune and combine it."""

from dataclasses import dataclass

from sklearn.datasets import make_friedman1
from sklearn.model_selection import train_test_split

from evokern import EvolvedKernelRegressor, KernelNetworkRegressor
from evokern.kernels import Linear, Radial
from evokern.search import AutoSearch


@dataclass(frozen=True, repr=False, kw_only=True)
class RationalQuadratic(Radial):
    """(1 + r^2 / (2 power))^-power: a mixture of Gaussians of many widths."""

    power: float = 1.0

    tunable = ("width", "power")
    positive_semidefinite = True

    def profile(self, squared_distance):
        return (1 + squared_distance / (2 * self.power)) ** -self.power


X, y = make_friedman1(400, n_features=7, noise=0.5, random_state=0)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, random_state=0)

fixed = KernelNetworkRegressor(RationalQuadratic() + 0.1 * Linear()).fit(X_train, y_train)
print(f"as written, test R^2: {fixed.score(X_test, y_test):.3f}")

search = AutoSearch(leaves=[RationalQuadratic, Linear], max_leaves=3, population_size=6, generations=3)
evolved = EvolvedKernelRegressor(search=search, random_state=0).fit(X_train, y_train)
print(f"kernel: {evolved.kernel_:.3}")
print(f"evolved, test R^2: {evolved.score(X_test, y_test):.3f}")
