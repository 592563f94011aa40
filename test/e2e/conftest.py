import contextlib
import glob
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite(
    "support", "runtime_support", "oprofile_rules", "output_support", "viewers"
)

from annotate_support import make_project  # noqa: E402
from support import BUILD, IS_SANITIZED, ROOT, WORKLOADS, Shell, need, need_root  # noqa: E402

# A suite that runs in the background inherits these as ignored, and would hand that on.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@contextlib.contextmanager
def open_folder():
    """pytest's own folders are closed to `nobody`."""
    with tempfile.TemporaryDirectory(prefix="opcore-test-") as name:
        os.chmod(name, 0o777)
        yield Path(name)


@pytest.fixture(scope="session")
def tools():
    with open_folder() as folder:
        shutil.copytree(BUILD / "bin", folder / "bin", symlinks=True)
        yield folder / "bin"


@contextlib.contextmanager
def shell_of(user, tools):
    with open_folder() as folder:
        shell = Shell(folder, tools, user)
        yield shell
        for process in shell.started:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()


@pytest.fixture
def sh(tools):
    with shell_of(None, tools) as shell:
        yield shell


@pytest.fixture
def nobody(tools):
    need_root()
    with shell_of("nobody", tools) as shell:
        yield shell


@pytest.fixture(params=["sh", "nobody"], ids=["caller", "nobody"])
def anyone(request):
    """Runs the test as whoever runs the suite, and again as `nobody`."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def idle_machine():
    """Pauses what `.ci/run` does beside the tests."""
    subprocess.run([ROOT / ".ci/signal-beside", "STOP"], check=True)
    yield
    subprocess.run([ROOT / ".ci/signal-beside", "CONT"], check=True)


@pytest.fixture(scope="session")
def project(tools):
    """A folder with a small program, its sources, and its recording `r`."""
    with shell_of(None, tools) as shell:
        make_project(shell)
        shutil.copy(shell.folder / "oprofile_data/samples/current.opcore", shell.folder / "r")
        yield shell.folder


@pytest.fixture
def here(sh, project):
    """A folder with two copies of a recording, and a hard link to its binary."""
    for name in ("r", "r2"):
        shutil.copy(project / "r", sh.folder / name)
    os.link(project / "program", sh.folder / "program")
    return sh.folder


@pytest.fixture(scope="session")
def build():
    """build("flat.cpp", "-static") compiles a workload, once, and gives the program's path."""
    built = {}
    with open_folder() as top:

        def compile_workload(source, *flags, compiler=None):
            if (key := (source, flags, compiler)) in built:
                return built[key]
            path = WORKLOADS / source
            program = Path(tempfile.mkdtemp(dir=top)) / path.stem
            program.parent.chmod(0o755)
            command = {
                ".c": [compiler or "gcc", "-O2", "-g", "-pthread", "-o", program, path, *flags],
                ".cpp": [compiler or "g++", "-O2", "-g", "-pthread", "-o", program, path, *flags],
                ".rs": ["rustc", "-O", "-g", "-o", program, *flags, path],
                ".d": ["gdc", "-O2", "-g", "-o", program, path, *flags],
                ".ml": ["ocamlopt", "-g", "-o", program, *flags, path.name],
                ".go": ["go", "build", "-o", program, *flags, path],
            }[path.suffix]
            need(command[0])
            if path.suffix == ".ml":  # ocamlopt writes beside its source.
                shutil.copy(path, program.parent)
            env = os.environ | {"CGO_ENABLED": "0", "GOTOOLCHAIN": "local"}
            subprocess.run(command, check=True, cwd=program.parent, env=env)
            built[key] = program
            return program

        yield compile_workload


@pytest.fixture(scope="module")
def browser():
    from browsers import start_browser

    with start_browser() as started:
        yield started


@pytest.fixture
def page(browser):
    """Any message on the console fails the test. A refused fetch would be one."""
    from html_support import Page

    browser.take_messages()
    yield Page(browser)
    assert browser.take_messages() == []


@pytest.fixture(scope="session")
def phases(tools, build):
    """A recording of a program that runs `nested`, then `direct`, then `straight`."""
    with shell_of(None, tools) as shell:
        shell.record("-F", 4000, build("annotate_inline.c"))
        yield shell


def pytest_terminal_summary(terminalreporter, config):
    if lines := getattr(config, "replay_tally", None):
        terminalreporter.section("OProfile's command lines")
        terminalreporter.write("\n".join(lines) + "\n")


@pytest.fixture
def heap(build):
    return build("heap.cpp", "-std=c++17", "-w")


@pytest.fixture(params=["libc", "jemalloc"])
def allocator(request):
    """The environment that chooses it."""
    if request.param == "libc":
        return {}
    if IS_SANITIZED:
        pytest.skip("a sanitized operf cannot run with another allocator")
    found = glob.glob("/usr/lib/*/libjemalloc.so.2") or pytest.skip("jemalloc is not installed")
    return {"LD_PRELOAD": found[0]}
