"""Checks that opview opens a million samples about as fast as opreport -c, and answers at once."""

import contextlib
import fcntl
import os
import select
import statistics
import struct
import subprocess
import sys
import termios
import time

from measure import Recordings, print_row, print_titles, run, spread, statistics_of

MOST_RATIO = 1.5
MOST_MILLISECONDS = 50
UP, DOWN, LEFT, END, HOME = "\x1bOA", "\x1bOB", "\x1bOD", "\x1bOF", "\x1bOH"
# Each changes the screen. The digits change the pane, and the first 3 and 5 start work.
KEYS = [DOWN, END, HOME, "s", "s", "/", "s", "t", "\n", "2", UP, "\n", "3", "*", LEFT, "n", "N"]
KEYS += ["4", UP, "\n", "5", DOWN, "6", DOWN, "p", "q", "3", "1"]


def read_screen(terminal: int, quiet: float) -> bytes:
    """What comes until nothing has for `quiet` seconds."""
    text = b""
    with contextlib.suppress(OSError):
        while select.select([terminal], [], [], quiet)[0]:
            text += os.read(terminal, 65536)
    return text


def browse(recording: str) -> tuple[float, list[float]]:
    """The seconds until the first screen, and the milliseconds until each key is answered."""
    terminal, far = os.openpty()
    fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
    command = ["opview", "--input", recording]
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdin=far, stdout=far, stderr=far, env=os.environ | {"TERM": "xterm"}
    )
    os.close(far)
    screen = b""
    while b"q leave" not in screen:
        screen += os.read(terminal, 65536)
    first = time.perf_counter() - start
    answers = []
    for key in KEYS:
        start = time.perf_counter()
        os.write(terminal, key.encode())
        if not select.select([terminal], [], [], 5)[0]:
            sys.exit(f"opview did not answer {key!r}")
        answers.append(1000 * (time.perf_counter() - start))
        if b"Working" in read_screen(terminal, 0.05):
            select.select([terminal], [], [], 30)
            read_screen(terminal, 0.05)
    process.terminate()
    read_screen(terminal, 0.1)
    process.wait()
    os.close(terminal)
    return first, answers


def browser(made: Recordings, rounds: int) -> None:
    recording = made.wide_converted
    seconds, ratios, usual, slowest = [], [], [], []
    for _ in range(rounds):
        report = run(f"opreport -c --input {recording}")
        first, answers = browse(recording)
        seconds.append(first)
        ratios.append(first / report.seconds)
        usual.append(statistics.median(answers))
        slowest.append(max(answers))
    print_titles(f"`opview`, {int(statistics_of(recording)['samples']):,} samples", "Result")
    print_row("seconds to the first screen", spread(seconds))
    print_row("the same, in times those of `opreport -c`", spread(ratios))
    print_row("milliseconds to answer a key, median", spread(usual))
    print_row("the same for the slowest key", spread(slowest))
    if statistics.median(ratios) > MOST_RATIO or statistics.median(slowest) > MOST_MILLISECONDS:
        sys.exit(f"opview must take at most {MOST_RATIO} times as long, and {MOST_MILLISECONDS} ms")
