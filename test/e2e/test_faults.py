"""Things that go wrong around a recorder or a report. test_record.py has signals and full rings."""

import os
import resource
import shutil
import signal
import subprocess

import pytest
from support import ROOT, assert_shares, need, wait_for

RECORDING = ROOT / "examples/word_count.opcore"
WRITERS = [
    ["opreport", "-c"],
    *(
        ["opexport", f"--format={name}"]
        for name in ("folded", "pprof", "callgrind", "speedscope", "firefox", "svg", "html")
    ),
]
each_writer = pytest.mark.parametrize("words", WRITERS, ids=lambda words: words[1])


def test_a_target_that_crashes_keeps_its_samples_and_its_signal(sh, build):
    script = f"ulimit -c 0; {build('flat.cpp')} 20 12 8; kill -SEGV $$"
    done = sh.record("sh", "-c", script, status=128 + signal.SIGSEGV)
    assert_shares(sh.counts("symbol"), {"alpha": 0.5, "beta": 0.3, "gamma_": 0.2})
    assert "end mark" not in done.stderr + sh.run("opreport").stderr


def test_a_binary_truncated_in_use_costs_at_most_its_own_names(sh, build):
    """Only a program that was started through its loader can be written to while it runs."""
    shutil.copy(build("flat.cpp"), program := sh.folder / "doomed")
    headers = sh.run(need("readelf"), "-l", program).stdout
    loader = headers.split("interpreter: ")[1].split("]")[0]
    script = f"ulimit -c 0; {loader} ./doomed 50000 0 0; {build('flat.cpp')} 0 20 0"
    recorder = sh.start("operf", "sh", "-c", script)
    wait_for(lambda: "alpha" in sh.run("opreport", "-l", status=None).stdout)
    os.truncate(program, 0)
    assert recorder.wait() == 0
    found = sh.counts("image,symbol")
    assert found[str(program), "alpha"] > 0 and found[str(build("flat.cpp")), "beta"] > 0
    assert not found[str(program), "beta"] and not found[str(program), "gamma_"]


@each_writer
def test_a_closed_pipe_ends_a_report_quietly(sh, words):
    theirs, ours = os.pipe()
    os.close(theirs)
    report = sh.start(*words, "--input", RECORDING, stdout=ours)
    os.close(ours)
    assert report.wait() == -signal.SIGPIPE
    assert "error" not in report.stderr.read()


@each_writer
def test_a_full_disk_fails_a_report(sh, words):
    with open("/dev/full", "w") as full:
        report = sh.start(*words, "--input", RECORDING, stdout=full, stderr=subprocess.PIPE)
    assert report.wait() == 1
    assert "No space left" in report.stderr.read()


@each_writer
def test_an_output_file_is_replaced_only_by_a_whole_one(sh, words):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    (sh.folder / "out").write_text("earlier")
    done = sh.run(*words, "--input", RECORDING, "-o", "out", status=1, preexec_fn=limit)
    assert "out: cannot write" in done.stderr
    assert [(path.name, path.read_text()) for path in sh.folder.iterdir()] == [("out", "earlier")]


@pytest.mark.parametrize("locale", ["C", "C.UTF-8", "de_DE.UTF-8", "no_SUCH.locale"])
def test_the_locale_changes_no_report(sh, locale):
    words = ["opreport", "-l", "--confidence", "-t", "0.5", "--input", RECORDING]
    assert sh.run(*words, env={"LC_ALL": locale}).stdout == sh.run(*words).stdout


def test_a_program_may_have_any_bytes_in_its_path(sh, build):
    folder = sh.folder / os.fsdecode(b'a b,c;d\ne"\xff\x1b[2J')
    folder.mkdir()
    shutil.copy(build("flat.cpp"), program := folder / os.fsdecode(b"=p;\n\xe9"))
    assert "\x1b" not in sh.record(program, 10, 0, 0).stderr
    (image, symbol), _ = sh.counts("image,symbol").most_common(1)[0]
    assert (image, symbol) == (f'{sh.folder}/a b,c;d\ne"\\xff\\x1b[2J/=p;\n\\xe9', "alpha")
    assert {stack[0] for stack in sh.stacks() if "alpha" in stack} == {"=p:\\x0a\\xe9"}
    assert "\x1b" not in sh.run("opreport", "-lf").stdout + sh.run("opannotate", "-a").stdout
