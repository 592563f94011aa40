"""usage: timed.py DEPTH. For each line of input, does fixed work under that many more frames."""

import json
import sys
import time


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def work():
    json.loads(json.dumps([{"key": str(i)} for i in range(10000)]))
    for _ in range(12000):
        fib(4)


def descend(depth):
    return descend(depth - 1) if depth else work()


for _ in sys.stdin:
    start = time.perf_counter()
    descend(int(sys.argv[1]))
    print("took", time.perf_counter() - start, flush=True)
