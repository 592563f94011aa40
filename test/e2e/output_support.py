"""Every command that writes a file, and the check that one was refused."""

import re
import stat

FORMATS = ["folded", "pprof", "callgrind", "speedscope", "firefox", "svg", "html", "jsonl"]
# Each is followed by the output's name. The profile is `r`, and its binary is `program`.
REPORTS = {
    "opreport": "opreport --input r -o",
    **{name: f"opexport --input r --format={name} -o" for name in FORMATS},
    "opdiff": "opdiff r --vs r2 -o",
    "opgprof": "opgprof --input r program -o",
}
RECORDERS = {"operf": "operf -o {} ./program 1", "opimport": "opimport r -o {}"}
WRITERS = {
    **{name: words + " {}" for name, words in REPORTS.items()},
    **RECORDERS,
    "ocount": "ocount -f {} ./program 1",
}
FOLDER_WRITERS = {
    "session": "operf -d {} ./program 1",
    "rotation": "operf --rotate 1s -o {}/ ./program 1",
    "oparchive": "oparchive --input r -o {}",
    "opannotate": "opannotate --input r -sx -o {}",
    "partition": "opexport --input r --format=jsonl --partition -o {}",
}
IN_A_FOLDER = {
    **{name: words.format("{}/out") for name, words in WRITERS.items()},
    **FOLDER_WRITERS,
}


def snapshot(top):
    """Everything about the files in and below a folder that a write could change."""
    return {
        path: (status.st_ino, status.st_mode, status.st_uid, path.is_file() and path.read_bytes())
        for path in top.rglob("*")
        for status in [path.lstat()]
    }


def assert_refused(sh, command, cause, watched=None, **more):
    before = snapshot(watched or sh.folder)
    status = 2 if command.startswith("opdiff") else 1
    told = sh.run(*command.split(), status=status, **more).stderr
    assert re.search(cause, told), told
    assert snapshot(watched or sh.folder) == before


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)
