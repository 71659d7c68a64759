"""Is the scheduler linear? The CPU time of one node in a large job, over that in a small one. It fails above 2."""

import sys
import time

from harness.scheduler import Node, Scheduler

SMALL, LARGE, ROUNDS = 500, 5000, 3


def chain(size):
    return [[Node(str(number), [str(number - 1)] if number else []) for number in range(size)]]


def fan(size):
    middle = [Node(str(number), ["first"]) for number in range(size - 2)]
    return [[Node("first"), *middle, Node("last", [node.id for node in middle])]]


def failures(size):
    failing = [Node(str(number), task="fail") for number in range(size // 2)]
    return [failing + [Node(f"after {node.id}", [node.id]) for node in failing]]


def many_runs(size):
    return [[Node("a"), Node("b", ["a"])] for _ in range(size // 2)]


def work(node):
    if node.task == "fail":
        raise ValueError("as asked")


def cost(admission, shape, size):
    scheduler, graphs, start = Scheduler(admission), shape(size), time.process_time()
    for run in [scheduler.start(str(key), nodes, work) for key, nodes in enumerate(graphs)]:
        run.wait()
    return (time.process_time() - start) / size


def main():
    ratios = []
    for shape in (chain, fan, failures, many_runs):
        for admission in ("frontier", "barrier"):
            small, large = (min(cost(admission, shape, size) for _ in range(ROUNDS)) for size in (SMALL, LARGE))
            ratios.append(large / small)
            print(f"{shape.__name__:<10} {admission:<9} {ratios[-1]:.2f} times as much at {LARGE} nodes as at {SMALL}")
    return max(ratios) > 2


if __name__ == "__main__":
    sys.exit(main())
