"""A command that is node names its code, and leaves nothing behind."""

import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from runtime_support import (
    assert_few_cut,
    at_most,
    copy_workload,
    count,
    line_of,
    sampled,
    unprivileged,
    versions,
)
from support import IS_SANITIZED, need, need_root

FLAGS = "--perf-basic-prof --interpreted-frames-native-stack"
SPIN = "function spin() { for (const end = Date.now() + 400; Date.now() < end; ); } spin();"


@pytest.fixture(params=versions("node", "nodejs", "node"))
def node(request):
    return unprivileged(request, request.param)


def maps_of(sh):
    return [path for pid in sh.counts("pid") if (path := Path(f"/tmp/perf-{pid}.map")).exists()]


def test_functions_have_names_files_and_lines(node):
    script = copy_workload(node, "jit.js")
    done = node.record(node.path, script)
    assert "added libopnode.so to LD_PRELOAD" in done.stderr and FLAGS in done.stderr
    stacks = sampled(node.stacks())
    assert_few_cut(stacks)
    assert count(stacks, lambda stack: "[anon]" in stack) <= at_most(0.01, stacks.total())
    assert count(stacks, lambda stack: "fib" in stack) > 0.1 * stacks.total()
    assert node.counts("own_line")[f"{script}:{line_of('jit.js', 'function fib')}"] > 50
    assert maps_of(node) == [] and not list(node.folder.glob("*.log"))


@pytest.mark.parametrize(
    "tier",
    [["--no-sparkplug"], ["--short-builtin-calls"], ["--no-short-builtin-calls"]],
    ids=["interpreter", "baseline", "baseline with indirect calls"],
)
def test_unoptimized_functions_have_their_true_caller(node, tier):
    script = copy_workload(node, "small_functions.js")
    has_maglev = "  --maglev " in node.run(node.path, "--v8-options").stdout
    node.record(node.path, "--no-opt", *["--no-maglev"] * has_maglev, *tier, script)
    recorded = node.stacks()
    stacks = Counter({s: n for s, n in sampled(recorded).items() if "dispatch" in s})
    assert stacks.total() > 500
    below_outer = Counter()
    for stack, n in recorded.items():
        if "outer" in stack[:-1]:
            below_outer[stack[stack.index("outer") + 1]] += n
    assert not [name for name in below_outer if re.fullmatch("h[0-5]", name)]
    # All but a thousandth of the calls are made by dispatch.
    assert below_outer.total() - below_outer["dispatch"] <= at_most(0.003, stacks.total())


# Not even root may write in /proc.
@pytest.mark.parametrize("flags", [[], ["--heap"]], ids=["time", "heap"])
def test_nodes_log_stays_out_of_the_output_where_it_cannot_be_written(node, flags):
    script = node.folder / "tool"
    script.write_text(f"#!/usr/bin/env {node.path}\nconsole.log(1); {SPIN}\n")
    script.chmod(0o755)
    record = ("env", "-C", "/proc", "operf", *flags, "-d", node.folder / "oprofile_data")
    for command in ([node.path, script], [script, "--log-level=debug"], [script, "--logfile=a"]):
        assert node.run(*record, *command).stdout == "1\n"
        if not flags:
            assert node.counts("symbol", "--where=stack=spin").total() > 100
            assert maps_of(node) == []


def test_children_and_workers_print_no_log_either(node):
    script = node.folder / "parent.js"
    script.write_text(
        f"const child = ['-e', 'console.log(1); {SPIN}'], shown = {{ stdio: 'inherit' }};\n"
        "const { execFileSync } = require('node:child_process');\n"
        "execFileSync(process.execPath, child, { ...shown, cwd: '/proc' });\n"
        "execFileSync('env', ['-C', '/proc', process.execPath, ...child], shown);\n"
        "process.chdir('/proc');\n"
        "new (require('node:worker_threads').Worker)(child[1], { eval: true });\n"
    )
    assert node.record(node.path, script).stdout == "1\n" * 3
    assert len(node.counts("pid", "--where=stack=spin")) == 3


def test_workers_and_the_main_thread_all_have_names(node):
    script = node.folder / "workers.js"
    script.write_text(
        "const { Worker } = require('node:worker_threads');\n"
        + "".join(
            f"new Worker('{SPIN.replace('spin', name)}', {{ eval: true }});\n" for name in "ab"
        )
        + SPIN
    )
    node.record(node.path, script)
    stacks = sampled(node.stacks())
    assert count(stacks, lambda stack: "[anon]" in stack) <= at_most(0.01, stacks.total())
    for name in ("a", "b", "spin"):
        assert node.counts("symbol", f"--where=stack={name}").total() > 20


def record_beside_a_map(sh, path, leave):
    """Records a node that starts when `leave(map)` has put something at its map's path."""
    sh.need_perf_events()
    script = "require('node:child_process').execFileSync('sh', ['-c', "
    script += """'echo $$; read go; exec "$0" -e "$1"', """
    script += f"process.execPath, '{SPIN}'], {{ stdio: 'inherit' }})"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    operf = sh.start("operf", path, "-e", script, **pipes)
    pid = int(operf.stdout.readline())
    stale = Path(f"/tmp/perf-{pid}.map")
    stale.unlink(missing_ok=True)
    leave(stale)
    try:
        before = stale.lstat()
        _, errors = operf.communicate("\n", timeout=60)
        assert operf.returncode == 0 and "ignored" not in errors, errors
        assert list(Path("/tmp").glob(f"perf-{pid}.*")) == [stale]
        assert stale.lstat()[:7] == before[:7]
    finally:
        (stale.rmdir if stale.is_dir() else stale.unlink)()
    assert sh.counts("symbol", "--where=stack=spin").total() > 100


def leave_another_users_map(path):
    path.write_text("0 ffffffffffff JS:stale\n")
    os.utime(path, (1, 1))
    os.chown(path, 1, 1)


@pytest.mark.parametrize(
    "leave", [Path.mkdir, os.mkfifo, lambda path: path.symlink_to("/dev/null")]
)
def test_node_runs_and_has_names_whatever_is_in_its_maps_place(node, leave):
    record_beside_a_map(node, node.path, leave)


def test_another_users_old_map_is_neither_used_nor_changed(anyone):
    need_root()
    record_beside_a_map(anyone, need("node"), leave_another_users_map)


@pytest.mark.parametrize(
    "flags",
    [[], ["-D_FILE_OFFSET_BITS=64"], ["-fsanitize=address"]],
    ids=["plain", "large", "asan"],
)
def test_a_child_that_is_not_node_opens_files_as_ever(sh, flags):
    (sh.folder / "child.c").write_text(
        "#include <dlfcn.h>\n#include <stdio.h>\n"
        'int main(void) { dlopen("absent.so", RTLD_NOW); FILE* made = fopen("made", "w");\n'
        '  fputs(dlerror(), made); return fclose(made) != 0 || fopen("absent", "r") != NULL; }\n'
    )
    sh.run(need("gcc"), *flags, "-o", "child", "child.c", "-ldl")
    script = "require('node:child_process').execFileSync('./child', { stdio: 'inherit' })"
    sh.record(need("node"), "-e", script, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert "absent.so" in (sh.folder / "made").read_text()


def test_opcore_may_be_in_a_folder_with_a_space(node, tools):
    node.need_perf_events()
    moved = shutil.copytree(tools, node.folder / "my tools", symlinks=True)
    record = ("env", "-C", "/proc", moved / "operf", "-d", node.folder / "oprofile_data")
    script = f"console.log(process.env.LD_LIBRARY_PATH); {SPIN}"
    done = node.run(*record, node.path, "-e", script, env={"LD_LIBRARY_PATH": "/mine"})
    assert done.stdout == f"/mine:{moved}\n"
    assert node.counts("symbol", "--where=stack=spin").total() > 100
    script = "new Array(1e6).fill(1).length + process.env.LD_LIBRARY_PATH"
    done = node.run(*record, "--heap", node.path, "-p", script, env={"LD_LIBRARY_PATH": ""})
    assert done.stdout == f"1000000{moved}\n" and "did not load" not in done.stderr
    assert node.counts("pid").total() > 0


def test_a_child_without_the_library_runs_as_ever_and_is_told_what_it_lacks(node):
    child = f"['-C', '/proc', '-u', 'LD_PRELOAD', process.execPath, '-p', '{SPIN} 1']"
    script = f"require('node:child_process').execFileSync('env', {child}, {{ stdio: 'inherit' }})"
    done = node.record(node.path, "-e", script)
    assert done.stdout == "1\n" and "node runs without --perf-basic-prof" in done.stderr


def test_the_options_of_an_env_file_hold(node):
    if "--env-file" not in node.run(node.path, "--help").stdout:
        pytest.skip("this node has no --env-file")
    (node.folder / "first.js").write_text("globalThis.given = 7")
    (node.folder / ".env").write_text("NODE_OPTIONS=--require ./first.js\n")
    assert node.record(node.path, "--env-file=.env", "-p", f"{SPIN} given").stdout == "7\n"
    assert node.counts("symbol", "--where=stack=spin").total() > 100


@pytest.mark.parametrize("profiled", ["building", "loading"])
def test_a_startup_snapshot_works(node, profiled):
    (node.folder / "first.js").write_text("globalThis.given = 7")
    (node.folder / "main.js").write_text(f"{SPIN} console.log(given)")
    build, load = (node.record, node.run) if profiled == "building" else (node.run, node.record)
    build(node.path, "--snapshot-blob", "blob", "--build-snapshot", "first.js")
    assert load(node.path, "--snapshot-blob=blob", "main.js").stdout == "7\n"
    if profiled == "loading" and int(node.run(node.path, "-v").stdout[1:3]) >= 24:
        assert node.counts("symbol", "--where=stack=spin").total() > 100


def test_code_that_is_replaced_at_once_never_gets_a_later_name(node):
    script = copy_workload(node, "short_lived.js")
    node.record(node.path, "--expose-gc", script)
    stacks = sampled(node.stacks())
    pairs = Counter()
    for stack, n in stacks.items():
        if found := re.search(r"\bphase(\d)\b.*;only(\d)\b", ";".join(stack)):
            pairs[found[1] == found[2]] += n
    assert pairs[True] > 100 and pairs[False] == 0


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizer must be the first library of operf")
def test_what_the_user_preloads_stays_first(node):
    done = node.record(node.path, "-p", "process.env.LD_PRELOAD", env={"LD_PRELOAD": "libm.so.6"})
    assert [Path(each).name for each in done.stdout.split(":")] == ["libm.so.6", "libopnode.so\n"]


def test_a_script_keeps_the_users_options_and_its_children_are_named(node):
    script = node.folder / "my tool.mjs"
    script.write_text(
        f"#!/usr/bin/env {node.path}\nimport {{ execFileSync }} from 'node:child_process';\n"
        f"console.log(process.env.NODE_OPTIONS); {SPIN}\n"
        f"execFileSync(process.execPath, ['-e', '{SPIN}'], {{ cwd: 'inner' }});\n"
        "console.log((await import('node:fs')).readdirSync('.').join());\n"
    )
    script.chmod(0o755)
    (node.folder / "inner").mkdir()
    (node.folder / "inner").chmod(0o777)
    done = node.record(script, env={"NODE_OPTIONS": "--no-warnings"})
    assert done.stdout == "--no-warnings\ninner,my tool.mjs,oprofile_data\n"
    assert len(node.counts("pid", "--where=stack=spin")) == 2
    assert node.counts("own_line")[f"{script}:3"] > 100
    assert maps_of(node) == [] and not list(node.folder.rglob("*.log"))


def test_a_function_may_be_named_after_a_url(node):
    script = node.folder / "routes.js"
    script.write_text(f"({{ 'GET http://a/b'() {{ {SPIN} }} }})['GET http://a/b']()")
    for words in ([script], ["-e", script.read_text()]):
        node.record(node.path, *words)
        assert count(node.stacks(), lambda stack: "GET http://a/b" in stack) > 100


def test_files_that_the_user_asked_for_stay(node):
    node.record(node.path, "--perf-basic-prof", "--prof", "-e", SPIN)
    (kept,) = maps_of(node)
    kept.unlink()
    assert len(list(node.folder.glob("isolate-*.log"))) == 1


def test_a_regular_expression_is_not_recorded(node):
    script = "const r = new RegExp('hun' + 'ter2|(a+)+b');"
    script += "for (const n of [1, 2, 25]) r.test('a'.repeat(n))"
    node.record(node.path, "-e", script)
    names = node.counts("symbol")
    assert names["RegExp"] > 20 and not any("hunter2" in name for name in names)


@pytest.mark.parametrize(
    "command",
    [
        ("sh", "-c", "echo $NODE_OPTIONS$LD_PRELOAD"),
        ("--no-runtimes", "node"),
        ("node", "--jitless"),
    ],
)
def test_no_other_commands_environment_changes(sh, command):
    need("node")
    done = sh.record(*command, "-p", "process.env.NODE_OPTIONS ?? process.env.LD_PRELOAD ?? ''")
    assert done.stdout == "\n" and "NODE_OPTIONS" not in done.stderr.split("Profiling done")[0]


@pytest.mark.parametrize(
    ("flags", "missing"),
    [([], "--perf-basic-prof"), (["--perf-basic-prof"], "--interpreted-frames-native-stack")],
)
def test_another_node_is_told_what_it_lacks(node, flags, missing):
    script = f"console.log('running'); for (;;) {{ {SPIN} }}"
    target = node.start(node.path, *flags, "-e", script, stdout=subprocess.PIPE)
    target.stdout.readline()
    done = node.record("--pid", target.pid, "--duration=700ms")
    Path(f"/tmp/perf-{target.pid}.map").unlink(missing_ok=True)
    assert done.stderr.count(f"because node runs without {missing}\n") == 1
    assert f"NODE_OPTIONS='{FLAGS}'" in done.stderr
