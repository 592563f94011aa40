"""Terminals, for the tests of what opcore shows on one."""

import contextlib
import fcntl
import os
import struct
import subprocess
import termios
import time


class Terminal:
    """A shell in a server of its own, whose socket is in `folder`. `options` go to subprocess."""

    def __init__(self, folder, width, height, **options):
        self.command = ["tmux", "-u", "-f", "/dev/null", "-S", folder / "tmux"]
        self.options = options
        shell = "PS1='$ ' bash --norc --noprofile +o history"
        self.tmux("new-session", "-d", "-x", str(width), "-y", str(height), shell)
        self.wait(lambda screen: screen.startswith("$"))

    def tmux(self, *words):
        done = subprocess.run(
            [*self.command, *words], capture_output=True, check=True, timeout=60, **self.options
        )
        return done.stdout

    def press(self, *keys):
        for key in keys:
            self.tmux("send-keys", key)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def enter(self, line):
        self.type(line)
        self.press("Enter")

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def wait(self, condition, seconds=20):
        """The first screen that has that text, or for which the condition holds."""
        deadline = time.monotonic() + seconds
        while True:
            screen = self.screen()
            if condition in screen if isinstance(condition, str) else condition(screen):
                return screen
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited in vain for {condition!r}:\n{screen}")
            time.sleep(0.02)

    def close(self):
        self.tmux("kill-server")


def on_a_terminal(sh, width, *words, stream="stdout"):
    """What a command writes to a terminal of that width, without colours."""
    near, far = os.openpty()
    fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("4H", 40, width, 0, 0))
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: far}
    process = sh.start(*words, env={"NO_COLOR": "1", "TERM": "dumb"}, **streams)
    os.close(far)
    output = b""
    with open(near, "rb", buffering=0) as screen, contextlib.suppress(OSError):
        while more := screen.read(65536):
            output += more
    assert process.wait() == 0
    return output.decode().replace("\r\n", "\n")
