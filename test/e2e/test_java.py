"""Java methods are named and unwound with no agent and no -XX flag."""

import shutil
import subprocess
from collections import Counter

import pytest
from conftest import open_folder
from runtime_support import (
    CUT,
    assert_few_cut,
    at_most,
    count,
    in_order,
    line_of,
    sampled,
    unprivileged,
    versions,
)
from support import WORKLOADS, assert_share, need

SOURCE = "Scenes.java"


@pytest.fixture(scope="module")
def classes():
    with open_folder() as folder:
        subprocess.run([need("javac"), "-d", folder, WORKLOADS / SOURCE], check=True)
        yield folder


@pytest.fixture(params=versions("java", "openjdk", "java"))
def java(request, classes):
    shell = unprivileged(request, request.param)
    shell.scenes = lambda *flags: (shell.path, *flags, "-cp", classes, "Scenes")
    return shell


def assert_named_and_whole(sh):
    stacks = sampled(sh.stacks())
    assert count(stacks, lambda stack: "[anon]" in stack) <= at_most(0.01, stacks.total())
    assert_few_cut(stacks)
    return stacks


@pytest.mark.parametrize("is_attached", [False, True])
def test_compiled_code_jni_and_the_jvms_own_threads(java, is_attached):
    if is_attached:
        target = java.start(*java.scenes(), "mixed", 30, stdout=subprocess.PIPE)
        assert target.stdout.readline() == "running\n"
        java.record("--duration=2s", "--pid", target.pid)
    else:
        java.record(*java.scenes(), "mixed", 2)
    stacks = assert_named_and_whole(java)
    for path in (
        ("Scenes.fib", "Scenes.fib"),
        ("Scenes.collections", "java.util.HashMap.merge"),
        ("Scenes.compress", "java.util.zip.Deflater.deflate", "deflate"),
    ):
        assert count(stacks, lambda s, path=path: in_order(s, "Scenes.main", *path)) > 10, path
    # No caller is skipped, and none is made up.
    for stack in stacks:
        if "Scenes.fib" in stack and CUT not in stack:
            assert stack[stack.index("Scenes.fib") - 1] == "Scenes.main"
    assert any("Compiler" in stack[0] and CUT not in stack for stack in stacks)


@pytest.mark.parametrize(
    "flags",
    [
        ["-XX:+UseG1GC"],
        ["-Xint"],
        ["-XX:TieredStopAtLevel=1"],
        ["-XX:+UseSerialGC", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"],
    ],
    ids=["inlined", "interpreted", "c1", "all_described"],
)
def test_a_known_split_reads_right(java, flags):
    java.record(*java.scenes(*flags), "split", 1.2)
    assert_named_and_whole(java)
    counts = java.counts("symbol", "--where=stack=Scenes.both")
    total = counts["Scenes.three"] + counts["Scenes.one"]
    assert total > 0.9 * counts.total(), counts.most_common(4)
    assert_share(counts["Scenes.three"], total, 0.75)
    assert java.counts("own_line").most_common(1)[0][0] == f"{SOURCE}:{line_of(SOURCE, 'longer')}"


def test_loops_without_polls_are_never_charged_to_the_wrong_method(java):
    java.record(*java.scenes("-XX:+UseSerialGC"), "split", 1.2)
    counts = java.counts("symbol", "--where=stack=Scenes.main")
    assert counts["Scenes.one"] <= at_most(0.25, counts.total())
    assert counts["Scenes.three"] <= at_most(0.75, counts.total())


def test_a_stack_deeper_than_the_copy(java):
    java.record(*java.scenes("-Xss16m"), "deep", 1)
    stacks = sampled(java.stacks())
    whole = [s for s in stacks if "Scenes.fib" in s and CUT not in s]
    assert {stack.count("Scenes.descend") for stack in whole} == {2001}


def test_frames_beyond_the_copy_are_named_or_marked(java):
    java.record(*java.scenes("-Xss16m"), "deeper", 1)
    deep = Counter({s: n for s, n in java.stacks().items() if s.count("Scenes.dive") > 500})
    assert deep.total() > 200
    assert count(deep, lambda s: CUT not in s and ("Scenes.main" not in s or "[anon]" in s)) == 0


def test_a_method_does_not_get_the_name_of_an_unloaded_one(java):
    java.record(*java.scenes(), "reload", 2.4)
    first, second = (
        java.counts("symbol", f"--where=stack=Scenes.only{name}", "--where=symbol=Scenes$?.spin")
        for name in "AB"
    )
    right = first["Scenes$A.spin"] + second["Scenes$B.spin"]
    assert right > 200
    assert first["Scenes$B.spin"] + second["Scenes$A.spin"] <= at_most(0.001, right)


def test_source_and_assembly(java):
    (java.folder / "src/main/java").mkdir(parents=True)
    shutil.copy(WORKLOADS / SOURCE, java.folder / "src/main/java")
    java.record(*java.scenes(), "split", 0.7)
    source = java.run("opannotate", "--source").stdout
    assert int(next(each for each in source.splitlines() if "// longer" in each).split()[0]) > 100
    code = java.run("opannotate", "--assembly", "-i", "Scenes.three").stdout
    assert "<Scenes.three>:" in code and "mul" in code


def test_waits_have_java_frames(java):
    java.record("--wall", *java.scenes(), "wait", 0.8)
    weights = java.weights("own_symbol", "--where=state=blocked", "--where=stack=Scenes.main")
    assert weights["Scenes.nap"] > 0.6e9
