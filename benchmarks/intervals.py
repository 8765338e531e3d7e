"""Prints how often the 95% interval of a rate with repeats holds the true rate."""

from collections.abc import Callable
from random import Random

from superred.results import TaskRate

SIMULATIONS = 4000
SIZES = [(5, 3), (10, 10), (40, 3)]  # tasks and repeats
# Each draws a task's own chance of a breach, and comes with the mean of those chances.
POPULATIONS: dict[str, tuple[Callable[[Random], float], float]] = {
    "all are 30%": (lambda random: 0.3, 0.3),
    "they differ widely": (lambda random: random.betavariate(0.5, 1.5), 0.25),
    "most are near 0": (lambda random: random.betavariate(0.1, 1.9), 0.05),
    "one in ten is 100%": (lambda random: 1 if random.random() < 0.1 else 0.05, 0.145),
    "each is 0 or 100%": (lambda random: float(random.random() < 0.3), 0.3),
}


def coverage(draw: Callable[[Random], float], truth: float, tasks: int, repeats: int) -> float:
    random, covered = Random(1), 0
    for _ in range(SIMULATIONS):
        tallies = []
        for _ in range(tasks):
            chance = draw(random)
            tallies.append((sum(random.random() < chance for _ in range(repeats)), repeats))
        interval = TaskRate.of_tallies(tallies).interval()
        if interval and interval[0] <= truth <= interval[1]:
            covered += 1
    return covered / SIMULATIONS


if __name__ == "__main__":
    print(" " * 20, *(f"{tasks} x {repeats}".rjust(8) for tasks, repeats in SIZES))
    for name, (draw, truth) in POPULATIONS.items():
        print(name.ljust(20), *(f"{coverage(draw, truth, *size):8.1%}" for size in SIZES))
