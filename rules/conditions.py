"""Conditions on the facts of workloads, and the search for those that suit a line best."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Array = Any  # with a value for each workload
Facts = dict[str, float]

MOST_CONDITIONS = 3
BEAM = 8
ROUND_NUMBERS = {digits * 10.0**power for digits in (1, 1.2, 1.5, 2, 3, 4, 5, 6, 8) for power in range(-3, 9)}
LIMITS = sorted(ROUND_NUMBERS - {15, 30, 60, 120} | {16, 32, 64, 128, 256})


class Condition(NamedTuple):
    fact: str
    below: bool
    limit: float

    def holds(self, facts: Facts) -> bool:
        return (facts[self.fact] < self.limit) == self.below

    def __str__(self) -> str:
        return f"{self.fact} {'<' if self.below else '>='} {self.limit:g}"


class Conditions:
    """Every condition that parts some workloads, at a round number."""

    def __init__(self, workloads: list[Facts]) -> None:
        self.all: list[Condition] = []
        for fact in workloads[0]:
            values = np.array([facts[fact] for facts in workloads])
            # The highest limit for each split, so that it is a value where the fact has few.
            for below, limit in {int((values < limit).sum()): limit for limit in LIMITS}.items():
                if 0 < below < len(values):
                    self.all += [Condition(fact, True, limit), Condition(fact, False, limit)]
        holds = [[condition.holds(facts) for facts in workloads] for condition in self.all]
        self.holds = np.array(holds, float).reshape(len(self.all), len(workloads))

    def best(
        self, terms: list[Array], worth: Callable[..., Array], price: float
    ) -> tuple[float, tuple[Condition, ...]]:
        """The line that is worth the most beyond its price, by a beam search.

        `worth` takes the sum of each of `terms` over the workloads for which a line holds. The price is
        paid for the line and for each condition.
        """
        best: tuple[float, tuple[int, ...]] = (worth(*map(np.sum, terms)) - price, ())
        beam: list[tuple[int, ...]] = [()]
        for length in range(1, MOST_CONDITIONS + 1 if self.all else 0):
            kept = np.array([self.holds[list(chosen)].prod(0) for chosen in beam])
            worths = worth(*((kept * term) @ self.holds.T for term in terms))
            losses, firsts = np.unique(-worths.round(9), return_index=True)
            beam = [(*beam[i // len(self.all)], i % len(self.all)) for i in firsts[:BEAM]]
            best = max(best, (-losses[0] - price * (1 + length), beam[0]))
        return best[0], tuple(self.all[i] for i in sorted(best[1]))
