"""What firtune_rule_sweep measured for one workload, with estimates of the points in between."""

import json
import math
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

Point = tuple[int, ...]  # along each axis of a family, the steps from its starting point

UNKNOWN_STEP_LOSS = 0.04  # in the logarithm of time, for a step that was never measured


class FamilyTimes:
    """Logarithms of times over the workload's best."""

    def __init__(self, axes: dict[str, list[int]], start: dict[str, int]) -> None:
        self.axes = axes
        self.start_values = start
        self.places = [values.index(start[name]) for name, values in axes.items()]
        self.start: Point = (0,) * len(axes)
        self.measured: dict[Point, float | None] = {}  # None where a point is not valid

    def add(self, values: dict[str, int], time: float | None) -> None:
        places = [axis.index(values[name]) for name, axis in self.axes.items()]
        self.measured[tuple(a - b for a, b in zip(places, self.places, strict=True))] = time

    def valid(self) -> dict[Point, float]:
        return {point: time for point, time in self.measured.items() if time is not None}

    def _steps_taken(self, point: Point) -> list[bool]:
        return [steps * sign >= count for steps in point for sign in (-1, 1) for count in (1, 2, 3, 4)]

    @cached_property
    def _step_effects(self) -> Any:
        """Fitted as if the effects of steps added up."""
        valid = self.valid()
        taken = np.array([self._steps_taken(point) for point in valid], float)
        rest = np.array(list(valid.values())) - valid[self.start] - UNKNOWN_STEP_LOSS * taken.sum(1)
        return UNKNOWN_STEP_LOSS + np.linalg.solve(
            taken.T @ taken + 0.1 * np.eye(taken.shape[1]), taken.T @ rest
        )

    def time(self, steps: Point) -> float:
        """As in kernels/default_rule.cpp, an axis's end stops the steps, and an invalid point undoes them."""
        point = tuple(
            min(max(place + count, 0), len(values) - 1) - place
            for place, count, values in zip(self.places, steps, self.axes.values(), strict=True)
        )
        if point in self.measured:
            time = self.measured[point]
            return self.time(self.start) if time is None else time
        return max(self.time(self.start) + float(self._step_effects @ self._steps_taken(point)), 0)


class Evidence:
    def __init__(self, line: dict[str, Any]) -> None:
        self.name: str = line["name"]
        self.operator: str = line["problem"]["op"].removesuffix("_backward").removesuffix("_tangent")
        self.facts: dict[str, float] = line["facts"]
        best = min(filter(None, line["times"].values()))
        self.default = math.log(line["default_us"] / best)
        self.families = {
            name: FamilyTimes(family.get("axes", {}), family["start"])
            for name, family in line["families"].items()
        }
        for config, time in line["times"].items():
            family, _, pairs = config.partition(":")
            values = {
                name: int(value) for name, value in (pair.split("=") for pair in pairs.split(",") if pair)
            }
            self.families[family].add(values, time and math.log(time / best))

    def facts_for(self, family: str) -> dict[str, float]:
        """A line that takes a step may ask about the family's starting point too."""
        return self.facts | self.families[family].start_values


def read_evidence(paths: Iterable[Path]) -> list[Evidence]:
    """A later sweep of a workload replaces an earlier one."""
    lines = (json.loads(line) for path in paths for line in path.read_text(encoding="utf-8").splitlines())
    return [Evidence(line) for line in {line["name"]: line for line in lines}.values()]
