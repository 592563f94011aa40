"""A signal ends every wait for a pipe."""

import os
import re
import signal
from pathlib import Path

import pytest
from support import ROOT, need_root, wait_for

STOPS = pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["INT", "TERM"])


def stop(process, number):
    """Signals a tool once it defers the signal, and returns its status."""

    def is_deferring():
        status = Path(f"/proc/{process.pid}/status").read_text()
        blocked = int(re.search(r"SigBlk:\s*(\w+)", status)[1], 16)
        # While a thread or process is being started, all signals are blocked.
        return blocked >> (number - 1) & 1 and not blocked >> (signal.SIGUSR1 - 1) & 1

    wait_for(is_deferring)
    process.send_signal(number)
    return process.wait(60)


@pytest.fixture
def full_pipe(sh):
    """The named pipe `full`, whose reader takes nothing."""
    os.mkfifo(sh.folder / "full")
    held = os.open(sh.folder / "full", os.O_RDWR | os.O_NONBLOCK)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(held, bytes(4096))
    with open(sh.folder / "full", "w") as blocking:
        yield blocking
    os.close(held)


@STOPS
@pytest.mark.parametrize("words", [["operf", "-o"], ["ocount", "-f"]], ids=lambda words: words[0])
def test_a_signal_ends_the_wait_for_a_pipes_reader(sh, words, number):
    os.mkfifo(sh.folder / "pipe")
    tool = sh.start(*words, "pipe", "touch", "ran")
    assert stop(tool, number) == 1
    assert "waiting for a reader" in tool.stderr.read() and not (sh.folder / "ran").exists()


@STOPS
@pytest.mark.parametrize(
    ("command", "stream"),
    [
        ("operf -o full sleep 1000", None),
        ("operf sleep 1000", "stderr"),
        ("ocount -f full sleep 1000", None),
        ("ocount -i 10 sleep 1000", "stdout"),
        (f"opreport --live --input {ROOT}/examples/word_count.opcore", "stdout"),
    ],
    ids=["recording", "messages", "counts", "intervals", "live"],
)
def test_a_signal_ends_a_write_that_nobody_reads(sh, full_pipe, command, stream, number):
    tool = sh.start(*command.split(), **({stream: full_pipe} if stream else {}))
    # The live view lets the signal through once it has given up.
    assert stop(tool, number) in ((-number,) if "--live" in command else (1, 128 + number))


def test_the_command_gets_its_signal_though_the_last_write_stalls(sh):
    os.mkfifo(sh.folder / "pipe")
    held = os.open(sh.folder / "pipe", os.O_RDWR | os.O_NONBLOCK)
    recorder = sh.start("operf", "-o", "pipe", "sh", "-c", "touch ran; exec sleep 1000")
    wait_for((sh.folder / "ran").exists)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(held, b"x")
    assert stop(recorder, signal.SIGTERM) == 128 + signal.SIGTERM
    os.close(held)


def test_a_pipe_whose_reader_comes_late_gets_the_whole_recording(sh, here):
    os.mkfifo(here / "pipe")
    recorder = sh.start("operf", "-o", "pipe", "./program", 10)
    report = sh.run("opreport", "-l", "--input", "pipe")
    assert recorder.wait(60) == 0
    assert "nested" in report.stdout and "end mark" not in report.stderr


def test_the_daemon_does_not_wait_for_a_pipe_in_its_logs_place(sh):
    need_root()
    (sh.folder / "samples").mkdir()
    os.mkfifo(sh.folder / "samples/oprofiled.log")
    env = {"HOME": str(sh.folder)}
    sh.run("opcontrol", "--session-dir", sh.folder, "--start-daemon", env=env)
    os.kill(int((sh.folder / "lock").read_text()), signal.SIGTERM)
    wait_for(lambda: not (sh.folder / "lock").exists())
