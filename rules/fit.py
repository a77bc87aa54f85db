"""Writes each operator's default rule from the evidence of sweeps.

    python3 rules/fit.py EVIDENCE... [--output kernels] [--only OPERATOR/FAMILY]

Lines are added one at a time, each the one that is worth the most, for as long as that is more than a price
for its length. For each operator, it prints what rules reach on workloads that they were not fitted to.
With --only, it replaces one family's lines and keeps the others.
"""

import argparse
import math
import random
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from conditions import Array, Condition, Conditions, Facts
from evidence import Evidence, Point, read_evidence

# Times are logarithms. These were chosen by the speed on workloads that were held out.
STEP_PRICE = 0.05  # of a line and of each condition: in time, summed over the workloads
CONTENDING = 0.12  # a family is adjusted to the workloads on which it comes this near the best
COST_PRICE = 0.01  # in squared error, summed over the workloads
COST_SHRINKAGE = 3  # workloads, as if so many more had no cost
COST_KNEE = 0.15  # beyond this it matters less and less by how much a family loses
FOLDS = 5
HEADER = (
    "# Written by rules/fit.py from sweeps of {} workloads. docs/development/rules.md says how to read it."
)
FAMILY_HEADER = "# The lines of {} are from "


@dataclass(frozen=True)
class Line:
    family: str
    tunable: str  # none in a line of cost
    amount: int  # of steps, or of cost
    conditions: tuple[Condition, ...]

    @staticmethod
    def parse(text: str) -> "Line":
        action, _, rest = text.partition(" if ")
        verb, family, last = action.split()
        each = [condition.split() for condition in rest.split(" and ") if condition]
        conditions = tuple(Condition(fact, sign == "<", float(limit)) for fact, sign, limit in each)
        if verb == "cost":
            return Line(family, "", int(last), conditions)
        return Line(family, last, 1 if verb == "raise" else -1, conditions)

    def holds(self, facts: Facts) -> bool:
        return all(condition.holds(facts) for condition in self.conditions)

    def __str__(self) -> str:
        if self.tunable:
            action = f"{'raise' if self.amount > 0 else 'lower'} {self.family} {self.tunable}"
        else:
            action = f"cost {self.family} {self.amount:+}"
        return f"{action} if {' and '.join(map(str, self.conditions))}" if self.conditions else action


def total(workload: Evidence, family: str, tunable: str, lines: list[Line]) -> int:
    own = [line for line in lines if (line.family, line.tunable) == (family, tunable)]
    return sum(line.amount for line in own if line.holds(workload.facts_for(family)))


def steps_for(workload: Evidence, family: str, lines: list[Line]) -> Point:
    lines = [] if workload.facts.get("few_kernels") else lines  # as in kernels/default_rule.hpp
    return tuple(total(workload, family, axis, lines) for axis in workload.families[family].axes)


def adjusted_time(workload: Evidence, family: str, lines: list[Line]) -> float:
    return workload.families[family].time(steps_for(workload, family, lines))


def chosen_family(workload: Evidence, lines: list[Line], without: str = "") -> str:
    able = [family for family in workload.families if family != without]
    ranked = [line.family for line in lines if not line.tunable and line.family in able]
    return min(ranked or able, key=lambda family: total(workload, family, "", lines))


def chosen_time(workload: Evidence, lines: list[Line]) -> float:
    return adjusted_time(workload, chosen_family(workload, lines), lines)


def loss(time: Array) -> Array:
    """One large miss is worse than several small ones."""
    return time * (1 + 3 * np.minimum(time, 0.5))


def best_saving(conditions: Conditions, savings: Array) -> tuple[float, tuple[Condition, ...]]:
    """A standard error comes off, so that a few large savings count for less than many small ones."""
    return conditions.best([savings, savings**2], lambda total, squares: total - np.sqrt(squares), STEP_PRICE)


def fit_steps(family: str, workloads: list[Evidence]) -> list[Line]:
    workloads = [w for w in workloads if min(w.families[family].valid().values()) < CONTENDING]
    workloads = [w for w in workloads if not w.facts.get("few_kernels")]
    if not workloads or not (axes := list(workloads[0].families[family].axes)):
        return []
    conditions = Conditions([workload.facts_for(family) for workload in workloads])

    def losses(points: Array) -> Array:
        return loss(np.array([w.families[family].time(p) for w, p in zip(workloads, points, strict=True)]))

    lines: list[Line] = []
    while True:
        points = np.array([steps_for(workload, family, lines) for workload in workloads])
        now, offers = losses(points), []
        for unit, axis in zip(np.eye(len(axes), dtype=int), axes, strict=True):
            for steps in -1, 1:
                gain, found = best_saving(conditions, now - losses(points + steps * unit))
                offers.append((gain, Line(family, axis, steps, found)))
        gain, line = max(offers, key=lambda offer: offer[0])
        if gain <= 0:
            return sorted(lines, key=lambda line: (line.tunable, line.amount))
        lines.append(line)


def fit_costs(family: str, workloads: list[Evidence], steps: list[Line]) -> list[Line]:
    """By how far the family is behind the best one."""
    times = [{name: adjusted_time(w, name, steps) for name in w.families} for w in workloads]
    behind = np.array([each[family] - min(each.values()) for each in times])
    return regression(family, workloads, behind)


def regression(family: str, workloads: list[Evidence], behind: Array, base: Array = 0) -> list[Line]:
    """The family is `behind` another, whose cost is `base`."""
    # Left without a cost, it is a last resort. Sums of lines could make it a first choice by mistake.
    if not any(lag < CONTENDING and len(w.families) > 1 for lag, w in zip(behind, workloads, strict=True)):
        return []
    costs = base + np.sign(behind) * COST_KNEE * np.log1p(np.abs(behind) / COST_KNEE)
    conditions = Conditions([workload.facts for workload in workloads])
    chosen: list[tuple[Condition, ...]] = [()]
    while True:
        holds = np.array([[all(c.holds(w.facts) for c in line) for line in chosen] for w in workloads], float)
        shrinkage = np.diag([0] + [COST_SHRINKAGE] * (len(chosen) - 1))
        amounts = np.linalg.solve(holds.T @ holds + shrinkage, holds.T @ costs)
        gain, found = conditions.best(
            [costs - holds @ amounts, np.ones(len(workloads))],
            lambda error, count: error**2 / (count + COST_SHRINKAGE),
            COST_PRICE,
        )
        if gain <= 0 or found in chosen:
            return [
                Line(family, "", round(100 * amount), line)
                for amount, line in zip(amounts, chosen, strict=True)
            ]
        chosen.append(found)


def fit(workloads: list[Evidence]) -> list[Line]:
    families = sorted({family for workload in workloads for family in workload.families})
    served = {family: [w for w in workloads if family in w.families] for family in families}
    steps = [line for family in families for line in fit_steps(family, served[family])]
    costs = [line for family in families for line in fit_costs(family, served[family], steps)]
    return costs + steps


def fit_beside(family: str, others: list[Line], workloads: list[Evidence]) -> list[Line]:
    """The other families' costs take no account of this one. So it is measured against their choice."""
    steps = fit_steps(family, workloads)
    contested = [workload for workload in workloads if len(workload.families) > 1]
    rivals = [(workload, chosen_family(workload, others, without=family)) for workload in contested]
    behind = np.array(
        [adjusted_time(w, family, steps) - adjusted_time(w, rival, others) for w, rival in rivals]
    )
    base = np.array([total(w, rival, "", others) / 100 for w, rival in rivals])
    return sorted(others + regression(family, contested, behind, base) + steps, key=lambda line: line.family)


def held_out_times(workloads: list[Evidence], fitter: Callable[[list[Evidence]], list[Line]]) -> list[float]:
    rules = [fitter([w for i, w in enumerate(workloads) if i % FOLDS != fold]) for fold in range(FOLDS)]
    return [chosen_time(workload, rules[i % FOLDS]) for i, workload in enumerate(workloads)]


def summary(times: list[float]) -> str:
    mean, low = math.exp(-np.mean(times)), math.exp(-np.quantile(times, 0.95))
    return f"{mean:.1%} of the best speed, and one in 20 under {low:.0%}"


def text_of(comments: list[str], lines: list[Line]) -> str:
    groups = defaultdict(list)
    for line in lines:
        groups[line.family].append(str(line))
    return "\n\n".join(map("\n".join, [comments, *groups.values()])) + "\n"


def write_rule(path: Path, workloads: list[Evidence], only: str) -> None:
    fitter, comments = fit, [HEADER.format(len(workloads))]
    if only:
        rows = list(filter(None, path.read_text(encoding="utf-8").splitlines()))
        kept = [Line.parse(row) for row in rows if not row.startswith("#")]
        fitter = partial(fit_beside, only, [line for line in kept if line.family != only])
        comments = [
            row for row in rows if row.startswith("#") and not row.startswith(FAMILY_HEADER.format(only))
        ]
        comments.append(f"{FAMILY_HEADER.format(only)}sweeps of {len(workloads)} workloads that it takes.")
    lines = fitter(workloads)
    path.write_text(text_of(comments, lines), encoding="utf-8")
    print(f"{path.parent.name}: {len(lines)} lines from {len(workloads)} workloads")
    print(f"  the rule that the sweeps ran with: {summary([workload.default for workload in workloads])}")
    print(f"  new rules, on workloads held out:  {summary(held_out_times(workloads, fitter))}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("evidence", nargs="+", type=Path)
    parser.add_argument("--output", type=Path, default=Path(__file__).resolve().parent.parent / "kernels")
    parser.add_argument("--only", default="", metavar="OPERATOR/FAMILY")
    arguments = parser.parse_args()

    by_operator = defaultdict(list)
    everything = sorted(read_evidence(arguments.evidence), key=lambda workload: workload.name)
    random.Random(0).shuffle(everything)
    wanted, _, family = arguments.only.partition("/")
    for workload in everything:
        if not arguments.only or (workload.operator == wanted and family in workload.families):
            by_operator[workload.operator].append(workload)
    if not by_operator:
        parser.error(f"the evidence has no workload for {arguments.only or 'any family'}")
    for operator, workloads in sorted(by_operator.items()):
        write_rule(arguments.output / operator / "default.rule", workloads, family)


if __name__ == "__main__":
    main()
