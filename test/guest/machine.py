"""A QEMU guest with no network, and a user's shell inside it. `init` is the other end."""

import base64
import contextlib
import io
import shlex
import socket
import subprocess
import tarfile

from image import MACHINE, VMLINUZ
from support import Shell, wait_for

HARDWARE = {
    # With -icount, QEMU 7.2 hangs when the second CPU starts.
    "x86_64": "-M q35 -cpu max -smp 2",
    # With -icount an instruction takes one cycle and one nanosecond, however busy the host is.
    "aarch64": "-M virt -cpu max,pauth-impdef=on,sve=off -smp 1 -icount shift=0",
}[MACHINE]
CONSOLE = {"x86_64": "ttyS0", "aarch64": "ttyAMA0"}[MACHINE]
# A busy host makes the guest's timers late, which the kernel must not take for a fault.
KERNEL_FLAGS = "quiet panic=-1 no_timer_check nowatchdog tsc=reliable cryptomgr.notests"
HANG_SECONDS = 600


class Machine:
    """Boots when it is first needed, and again if a test has left it hanging or dead."""

    def __init__(self, initrd):
        self.initrd = initrd
        self.log = initrd.with_name("console")
        self.qemu = None

    def boot(self):
        self.line, theirs = socket.socketpair()
        self.line.settimeout(HANG_SECONDS)
        self.answers = self.line.makefile("rb")
        megabytes = 1024 + 3 * (self.initrd.stat().st_size >> 20)
        command = [
            *f"qemu-system-{MACHINE} {HARDWARE} -accel tcg -m {megabytes}".split(),
            *["-nodefaults", "-nic", "none", "-display", "none", "-no-reboot", "-serial", "stdio"],
            *["-kernel", VMLINUZ, "-initrd", self.initrd],
            *["-append", f"console={CONSOLE} {KERNEL_FLAGS}"],
            *["-chardev", f"socket,id=jobs,fd={theirs.fileno()}"],
            *["-device", "virtio-serial-pci", "-device", "virtserialport,chardev=jobs"],
        ]
        with theirs, self.log.open("wb") as log:
            self.qemu = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
            )
        self.receive()

    def stop(self):
        if self.qemu:
            self.qemu.kill()
            self.qemu.wait()
            self.answers.close()
            self.line.close()
            self.qemu = None

    def receive(self):
        return self.answers.read(int(self.answers.readline()))

    def ask(self, request):
        """Gives the guest's /work, as it is after the request."""
        try:
            if not self.qemu:
                self.boot()
            self.line.sendall(f"{request}\n".encode())
            return tarfile.open(fileobj=io.BytesIO(self.receive()))
        except (OSError, ValueError) as failure:
            self.stop()
            console = self.log.read_text(errors="replace")[-4000:]
            raise AssertionError(f"the guest hung or died. Its console:\n{console}") from failure


class Guest(Shell):
    """A user in the guest's /work. After each job `folder` has a copy of the files there."""

    def __init__(self, machine, folder, user):
        super().__init__(folder, None, user)
        self.machine = machine

    def job(self, script, status=0):
        """Runs a script with `sh -e`. What it leaves running is killed when the test ends."""
        encoded = base64.b64encode(f"{script}\n".encode()).decode()
        with self.machine.ask(f"run {self.user} {encoded}") as archive:
            for member in archive:
                if member.isfile():
                    (copy := self.folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                    copy.write_bytes(archive.extractfile(member).read())
        done = subprocess.CompletedProcess(
            script, int(self.read(".status")), self.read(".stdout"), self.read(".stderr")
        )
        print(f"{self.user}$ {script}\n{done.stdout[:3000]}{done.stderr[:3000]}")
        assert status in (None, done.returncode), f"{script}: {done.returncode}\n{done.stderr}"
        return done

    def read(self, name):
        return (self.folder / name).read_text(errors="surrogateescape")

    def run(self, *words, status=0):
        return self.job(shlex.join(map(str, words)), status)

    def record(self, *words, status=0):
        return self.run("operf", *words, status=status)

    def record_system(self, script, *flags):
        """Records the whole guest while a script runs."""
        return self.record("--system-wide", *flags, "sh", "-ec", script)

    def start(self, command):
        """Starts a command in the background, and gives its process id."""
        return int(self.job(f"{command} >/dev/null & echo $!").stdout)

    @contextlib.contextmanager
    def recording(self, *flags):
        """Records the whole guest during a `with` block."""
        self.job(f"""
            {{
              operf --system-wide {shlex.join(flags)} 2>operf.log & echo $! >operf.pid
              set +e; wait $!; echo $? >operf.status
            }} &
            until [ -s operf.status ] || {{ [ -s operf.pid ] && grep -qs started operf.log; }}; do
              usleep 50000
            done
            [ ! -s operf.status ] || {{ cat operf.log >&2; false; }}
        """)
        yield
        self.job("""
            kill $(cat operf.pid)
            until [ -s operf.status ]; do usleep 50000; done
            cat operf.log >&2
            exit $(cat operf.status; rm operf.status operf.pid operf.log)
        """)

    def run_until_recorded(self, command, *conditions, samples=100):
        """Keeps a command running until the growing recording has so many samples that pass the
        conditions. No fixed time would do: on a busy host the recorder may be any amount late."""
        pid = self.start(command)
        flags = [f"--where={condition}" for condition in conditions]
        wait_for(lambda: self.counts("event", *flags).total() >= samples, HANG_SECONDS / 5)
        self.job(f"kill {pid}; while [ -d /proc/{pid} ]; do usleep 10000; done")
