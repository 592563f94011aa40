"""Odd names, files as people save them, and failing outputs, in each tool that meets them."""

import csv
import gzip
import io
import json
import lzma
import os
import re
import resource
import signal
import struct
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import shell_of
from kernel_support import KERNEL_AT, MODULE_AT, write_recording
from made_up import mapping, perf_data, sample
from support import need, need_x86_64, wait_for

ODD = os.fsdecode(b"=\x1b[2J\xff\xc2\x9b\nnext <odd a=\"&]]>;,'")
SOURCE = """volatile long sum;
__attribute__((noinline)) void hot(void) { for (long i = 0; i < 100000000; i++) sum += i; }
int main(void) { hot(); return 0; }
"""
# Runs three generated functions, then adds its argument to its perf map after a pause.
GENERATOR = r"""#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
int main(int count, char** words) {
  char* code = mmap((void*)0x10000000, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  for (int i = 0; i < 3; i++, code += 64) {
    memcpy(code, "\x48\xff\xcf\x75\xfb\xc3", 6);
    ((void (*)(long))code)(30000000);
  }
  if (count < 2) return 0;
  sleep(2);
  char path[64];
  sprintf(path, "/tmp/perf-%d.map", getpid());
  return fputs(words[1], fopen(path, "a")) < 0;
}
"""
PERF_MAP = b"10000000 10 first one\n10000040 10 second(int, x)\n10000080 10 third\n"
GENERATED = {"first one", "second(int, x)", "third"}
KALLSYMS = (
    f"{KERNEL_AT:x} T _stext\n{KERNEL_AT + 256:x} T first\n{KERNEL_AT + 512:x} t second\n"
    f"{KERNEL_AT + 768:x} T _etext\n{MODULE_AT:x} t third\t[my_mod]\n"
).encode()
SAVED = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "cr": lambda text: text.replace(b"\n", b"\r"),
    "byte-order mark": lambda text: b"\xef\xbb\xbf" + text,
    "blank lines": lambda text: b"\n" + text.replace(b"\n", b"\n \n"),
    "no last newline": lambda text: text[:-1],
}
each_way_of_saving = pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)


def limit(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


SMALL_DISK = limit(resource.RLIMIT_FSIZE, 10)


@pytest.fixture(scope="module")
def recording(tools):
    """Its own name is odd, as are those of its program, source file, function and variable."""
    with shell_of(None, tools) as sh:
        (sh.folder / f"{ODD}.c").write_text(SOURCE)
        sh.run(need("gcc"), "-O1", "-g", "-o", "plain", f"./{ODD}.c")
        names = [f"--redefine-sym=hot={ODD}", f"--redefine-sym=sum={ODD}s"]
        sh.run(need("objcopy"), *names, "plain", ODD)
        sh.record("-F", "4000", "-o", path := sh.folder / f"{ODD}.opcore", f"./{ODD}", ODD)
        yield path


def given(line, recording):
    inputs = [recording, "--vs", recording] if "opdiff" in line else ["--input", recording]
    return [*line.split(), *inputs]


def files_below(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_plain(text):
    assert not re.search("[\x1b\x9b\udc80-\udcff]|\nnext", text)


@pytest.mark.parametrize(
    "line",
    [
        *(f"opreport {flags}" for flags in ("-f", "-dgf", "-cgf", "--tree", "--stats")),
        *(f"opannotate {flags}" for flags in ("-s", "-sa", "-sa --no-extras")),
        *(f"opexport --format={name}" for name in ("folded", "callgrind")),
        "oparchive -l",
    ],
)
def test_names_stay_text_on_a_terminal(sh, recording, line):
    done = sh.run(*given(line, recording))
    assert "\\x1b[2J\\xff" in done.stdout
    assert_plain(done.stdout + done.stderr)


@pytest.mark.parametrize("line", ["opreport -dg", "opreport --stats", "opannotate -sa", "opdiff"])
def test_names_stay_text_in_json(sh, recording, line):
    text = sh.run(*given(f"{line} --format=json", recording)).stdout
    assert "x1b[2J" in json.dumps(json.loads(text)) and "\\u001b" not in text
    assert_plain(text)


@pytest.mark.parametrize("flag", ["-c", "--tree", "--stats", "--group-by=comm,symbol,file"])
def test_no_cell_is_a_formula(sh, recording, flag):
    text = sh.run(*given(f"opreport {flag} --format=csv", recording)).stdout
    rows = list(csv.reader(io.StringIO(text)))
    assert len({len(row) for row in rows}) == 1 and "x1b[2J" in text
    assert not [cell for row in rows for cell in row if cell.startswith("=")]


@pytest.mark.parametrize("flags", ["-X", "-Xdg", "-Xc"])
def test_names_stay_text_in_xml(sh, recording, flags):
    tree = ElementTree.fromstring(sh.run(*given(f"opreport {flags}", recording)).stdout)
    assert any(each.get("name", "").endswith("<odd a=\"&]]>;,'") for each in tree.iter())


@pytest.mark.parametrize("line", ["opreport -lX", "opexport --format=svg", "opdiff --format=svg"])
def test_characters_that_xml_forbids_are_not_written(sh, line):
    (sh.folder / "stacks").write_bytes("p;a\ufffe\uffff 500\n".encode())
    ElementTree.fromstring(sh.run(*given(line, "stacks")).stdout)


@pytest.mark.parametrize("tool", ["opreport", "opannotate -s", "opgprof", "oparchive -l", "opdiff"])
def test_an_error_names_an_odd_file_as_text(sh, tool):
    (sh.folder / ODD).write_text("no profile")
    told = sh.run(*given(tool, ODD), status=2 if tool == "opdiff" else 1).stderr
    assert "=\\x1b[2J\\xff" in told and "is not a profile" in told
    assert_plain(told)


def test_ocount_names_an_odd_program_as_text(sh, recording):
    done = sh.run("ocount", recording.with_name(ODD))
    assert "=\\x1b[2J\\xff" in done.stdout
    assert_plain(done.stdout + done.stderr)


@pytest.mark.parametrize(
    "line",
    ["opannotate -s", "opannotate -a --format=json", "opdiff", "oparchive -l", "opgprof -o-"],
)
def test_other_tools_meet_a_closed_pipe_and_a_full_disk(sh, recording, line):
    theirs, ours = os.pipe()
    os.close(theirs)
    piped = sh.start(*given(line, recording), stdout=ours)
    os.close(ours)
    assert piped.wait() == -signal.SIGPIPE and "error" not in piped.stderr.read()
    with open("/dev/full", "w") as full:
        filled = sh.start(*given(line, recording), stdout=full)
    assert filled.wait() > 0 and "standard output: cannot write: No space" in filled.stderr.read()


def test_a_closed_pipe_ends_a_count_quietly_and_spares_the_command(sh):
    theirs, ours = os.pipe()
    os.close(theirs)
    count = sh.start("ocount", "-i", 10, "sh", "-c", "sleep 0.1; touch ended", stdout=ours)
    os.close(ours)
    told = count.stderr.read()
    assert (sh.folder / "ended").exists()
    assert "error" not in told


@pytest.mark.parametrize("tool", ["opannotate -s", "oparchive", "opdiff", "opgprof", "opimport"])
def test_earlier_output_survives_a_full_disk(sh, recording, tool):
    sh.run(*(words := given(f"{tool} -o out", recording)))
    earlier = files_below(sh.folder)
    done = sh.run(*words, status=2 if tool == "opdiff" else 1, preexec_fn=SMALL_DISK)
    assert re.search("error: out.*: cannot write: File too large", done.stderr)
    assert earlier and files_below(sh.folder) == earlier


def test_earlier_counts_survive_a_full_disk(sh):
    (sh.folder / "out").write_text("earlier")
    done = sh.run("ocount", "-f", "out", "true", status=2, preexec_fn=SMALL_DISK)
    assert "out: cannot write" in done.stderr
    assert files_below(sh.folder) == {sh.folder / "out": b"earlier"}


def test_an_interrupted_tool_leaves_no_file(sh, recording):
    os.mkfifo(sh.folder / "slow")
    tool = sh.start("opdiff", "slow", "--vs", recording, "-o", "out")
    with open(sh.folder / "slow", "w"):
        tool.terminate()
        tool.wait()
    assert os.listdir(sh.folder) == ["slow"]


def test_a_second_recorder_of_one_file_is_refused(sh):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    sh.start("operf", "-o", "out", "sh", "-c", "echo; cat", **pipes)
    wait_for((sh.folder / "out").exists)
    assert "error: out:" in sh.record("-o", "out", "true", status=1).stderr


@pytest.fixture(scope="module")
def generator(tools):
    need_x86_64()
    with shell_of(None, tools) as sh:
        sh.run(need("gcc"), "-O1", "-o", "generator", "-xc", "-", input=GENERATOR)
        yield sh.folder / "generator"


def generated_names(sh, generator, perf_map, *later):
    (sh.folder / "map").write_bytes(perf_map)
    script = 'echo $$; cat map >/tmp/perf-$$.map; exec "$@"'
    pid = sh.record("-F", 4000, "sh", "-c", script, "sh", generator, *later).stdout.strip()
    Path(f"/tmp/perf-{pid}.map").unlink()
    return {row["symbol"] for row in sh.rows("symbol", "--where=image=[anon]")}


@each_way_of_saving
def test_perf_maps_as_people_save_them(sh, generator, save):
    assert generated_names(sh, generator, save(PERF_MAP)) == GENERATED


def test_a_perf_map_may_pause_in_the_middle_of_a_line(sh, generator):
    """A compiler that writes through stdio leaves half a line until its next block is full."""
    assert generated_names(sh, generator, PERF_MAP[:-3], "rd\n") == GENERATED
    assert "skipped" not in sh.run("opreport").stderr


def with_kallsyms(sh, content):
    mappings = [("[kernel.kallsyms]_stext", KERNEL_AT, 4096, ""), ("[my_mod]", MODULE_AT, 4096, "")]
    samples = {KERNEL_AT + 256: 300, KERNEL_AT + 512: 200, MODULE_AT: 100}
    write_recording(sh.folder / "perf.data", mappings, samples)
    (sh.folder / "list").write_bytes(content)
    return ["--input=perf.data", "--kallsyms=list"]


@pytest.mark.parametrize("save", [*SAVED.values(), gzip.compress], ids=[*SAVED, "gzip"])
def test_symbol_lists_as_people_save_them(sh, save):
    found = sh.counts("symbol", *with_kallsyms(sh, save(KALLSYMS)))
    assert found == {"first": 300, "second": 200, "third": 100}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(KALLSYMS[:51]) + gzip.compress(KALLSYMS[51:])[:12], "cut short"),
        (KALLSYMS.decode().encode("utf-16"), "UTF-16"),
    ],
    ids=["cut", "utf-16"],
)
def test_a_bad_symbol_list_is_named_with_the_cause(sh, content, cause):
    told = sh.run("opreport", "-l", *with_kallsyms(sh, content), status=None).stderr
    assert re.search(f"list.*{cause}", told)


def test_zstd_may_start_with_a_skippable_frame(sh):
    """pzstd writes one before each frame."""
    (sh.folder / "stacks").write_text("p;a 7\n")
    sh.run(need("zstd"), "stacks")
    packed = (sh.folder / "stacks.zst").read_bytes()
    (sh.folder / "input").write_bytes(struct.pack("<III", 0x184D2A50, 4, len(packed)) + packed)
    assert sh.counts("symbol", "--input=input") == {"a": 7}


def test_the_first_folded_line_has_the_limits_of_any_other(sh):
    (sh.folder / "deep").write_text("p" + ";a_function_with_a_name" * 60_000 + ";leaf 7\n")
    assert sh.counts("symbol", "--input=deep") == {"leaf": 7}
    (sh.folder / "deeper").write_text("p" + ";f" * 600_000 + " 7\n")
    assert "deeper:1: the line has more" in sh.run("opreport", "--input=deeper", status=1).stderr


def test_counts_that_would_overflow_are_refused_with_the_files_name(sh):
    (sh.folder / "fine").write_text("p;a 1\n")
    (sh.folder / "huge").write_text(f"p;a {2**63 - 1}\np;b 5\n")
    assert "huge" in sh.run("opreport", "--input=fine", "--input=huge", status=1).stderr


def test_more_binaries_than_the_soft_limit_of_open_files_keep_their_names(sh, generator):
    def few_files():
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
        )

    main = int(re.search(r"(\w+) T main", sh.run(need("nm"), generator).stdout)[1], 16)
    data = perf_data()
    for i in range(1, 201):
        (sh.folder / f"copy{i}").write_bytes(generator.read_bytes())
        data += mapping(1, i << 20, b"/copy%d" % i, 1 << 16) + sample(1, (i << 20) + main)
    (sh.folder / "perf.data").write_bytes(data)
    flags = ["--input=perf.data", "--root=.", "--group-by=symbol", "--format=csv"]
    assert "\nmain,200," in sh.run("opreport", *flags, preexec_fn=few_files).stdout


@pytest.mark.parametrize("tool", ["opreport", "opexport", "opgprof", "opdiff"])
def test_a_report_never_replaces_its_profile(sh, recording, tool):
    (sh.folder / "r").write_bytes(recording.read_bytes())
    told = sh.run(*given(f"{tool} -o ./r", "r"), status=2 if tool == "opdiff" else 1).stderr
    assert "./r: is the profile itself" in told
    assert (sh.folder / "r").read_bytes() == recording.read_bytes()


def test_a_private_report_stays_private(sh, recording):
    (sh.folder / "out").touch(0o600)
    sh.run(*given("opreport -o out", recording))
    assert (sh.folder / "out").stat().st_mode & 0o777 == 0o600


def test_opimport_writes_to_standard_output(sh):
    (sh.folder / "stacks").write_text("p;a 7\n")
    assert sh.run("sh", "-c", "opimport stacks -o - | opexport --input=-").stdout == "p;a 7\n"


def test_a_cut_wrapper_costs_its_half_line_and_another_kind_is_named(sh):
    (sh.folder / "cut").write_bytes(gzip.compress(b"p;a 7\np;b 12") + gzip.compress(b"3456\n")[:10])
    assert sh.counts("symbol", "--input=cut") == {"a": 7}
    (sh.folder / "xz").write_bytes(lzma.compress(b"p;a 7\n"))
    assert "Decompress it first" in sh.run("opreport", "--input=xz", status=1).stderr
