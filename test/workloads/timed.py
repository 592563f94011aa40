"""usage: timed.py DEPTH. Does a fixed amount of work under that many more frames."""

import json
import sys
import time


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def work():
    for _ in range(20):
        json.loads(json.dumps([{"key": str(i)} for i in range(5000)]))
        for _ in range(8000):
            fib(4)


def descend(depth):
    return descend(depth - 1) if depth else work()


start = time.perf_counter()
descend(int(sys.argv[1]))
print("took", time.perf_counter() - start)
