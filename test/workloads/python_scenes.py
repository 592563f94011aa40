"""usage: python_scenes.py SCENE SECONDS [ARGUMENT...]

In each scene the native leaf tells which Python function ran: `checksum` always runs zlib's code,
and `search` the C library's."""

import asyncio
import ctypes
import os
import sys
import threading
import time
import zlib

END = time.monotonic() + float(sys.argv[2])
ZEROS = bytes(int(os.environ.get("BYTES", 400_000)))
MORE_ZEROS = ZEROS * 16


def checksum():
    return zlib.adler32(ZEROS)


def search():
    return MORE_ZEROS.find(120)


def before_checksum():
    return checksum()


def before_search():
    return search()


def take_turns():
    while time.monotonic() < END:
        for _ in range(4):
            before_checksum()
            before_search()


def alternate(threads="1"):
    for _ in range(int(threads) - 1):
        threading.Thread(target=take_turns).start()
    take_turns()


def fork():
    def fork_here():
        child = os.fork()
        take_turns()
        os.waitpid(child, 0) if child else os._exit(0)

    worker = threading.Thread(target=fork_here)
    worker.start()
    worker.join()


def produce():
    while time.monotonic() < END:
        yield before_checksum()


async def inner():
    await asyncio.sleep(0)
    before_search()


async def outer():
    for _ in produce():
        await inner()


def suspend():
    asyncio.run(outer())


def thrown_into():
    try:
        yield
    except KeyError:
        while time.monotonic() < END:
            before_checksum()
        yield


def delegating(generator):
    yield from generator


def throw():
    generator = delegating(delegating(thrown_into()))
    next(generator)
    generator.throw(KeyError())


def call_back():
    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def compare(*_):
        before_checksum()
        return 0

    while time.monotonic() < END:
        ctypes.CDLL(None).qsort(ctypes.create_string_buffer(16), 16, 1, compare)


class Größe:
    class 内:
        @staticmethod
        def nested():
            text = """
def decoy():"""

            def local():
                return checksum(), text

            return local()


def names():
    while time.monotonic() < END:
        Größe.内.nested()


def generate():
    """Each function is freed before the next is made, most often at its address."""
    while time.monotonic() < END:
        for name, callee in (("made_a", "checksum"), ("made_b", "search")):
            made = {}
            exec(f"def {name}(): before_{callee}()", globals(), made)
            made.pop(name)()


def descend(depth="900"):
    return descend(int(depth) - 1) if int(depth) else take_turns()


def lines():
    total = 0
    while time.monotonic() < END:
        # A cycle of fixed length could keep step with the samples.
        quarter = 5000 + time.monotonic_ns() * 7919 % 10_007
        total += sum(range(3 * quarter))  # three quarters
        total += sum(range(quarter))  # one quarter


def sleep_long():
    time.sleep(0.03)


def sleep_briefly():
    time.sleep(0.01)


def wait():
    while time.monotonic() < END:
        sleep_long()
        sleep_briefly()


if __name__ == "__main__":
    print("running", flush=True)
    globals()[sys.argv[1]](*sys.argv[3:])
