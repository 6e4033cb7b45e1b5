"""The mathematics, in NumPy and SciPy on immutable inputs. It knows no file or printing.

From the data to a decision maker:

- `Panel`: a checked study as arrays, cut into `ItemBlock`s of items that share their levels.
  The experts who are asked a target, whom users call its Panel, are here its subpanel.
- `Weighting`: a decision maker's rule, with the experts that it applies to.
- `Batch`: many cases of a panel, each a choice of seeds and experts. It scores and weighs them.
- `RangedBlock`: an `ItemBlock` with each case's intrinsic ranges, which make answers distributions.
- `Pool`: the mixtures of a `RangedBlock`'s distributions, one for each column of weights.
- `SeedFit`: one decision maker's weights, and its scores on the seeds.
- `PooledItems`: a rule on the whole study. A `SeedFit` for each subpanel, a `Pool` by block.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class lazy(Generic[Value]):
    """`functools.cached_property` without its lock.

    In Python 3.11 all instances share that lock, so the threads of a sweep would take turns.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self.compute.__name__] = self.compute(instance)
        return value
