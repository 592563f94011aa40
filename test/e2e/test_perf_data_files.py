"""Which files name the code of perf.data, and that each remedy works when it is followed."""

import os
import re
import shutil

import pytest
from support import need, need_root
from test_names import NO_ID, SHORT, assert_flat, install, with_and_without_build_id

LISTED_IDS = pytest.mark.parametrize("ids", [[], ["-B"]], ids=["listed_ids", "no_ids"])


def perf_record(sh, *words):
    sh.run(need("perf"), "record", "-N", "-e", "cpu-clock", "-F", 999, "-o", "data", *words)


def assert_unnamed(sh, cause, *flags):
    """Gives the remedy."""
    assert list(sh.counts("symbol", "--input=data", "--where=image=flat", *flags)) == ["[flat]"]
    told = sh.run("opreport", "-l", "--input=data", *flags).stderr
    return re.search(rf"flat without a name: .*{cause}.*\n(.*)", told)[1]


def assert_pointing_at_it_works(sh, remedy, recorded):
    assert "--image-path or --root" in remedy
    (sh.folder / "kept").mkdir()
    shutil.copy(recorded, sh.folder / "kept/flat")
    below = sh.folder / "root" / sh.folder.relative_to("/")
    below.mkdir(parents=True)
    shutil.copy(recorded, below / "flat")
    for flag in ("--image-path=kept", "--image-path=.", "--root=root"):
        assert_flat(sh, "--input=data", flag)


@pytest.mark.parametrize("change", ["ln flat other", "chmod 755 flat", "mv flat x; mv x flat"])
def test_a_link_or_a_mode_is_no_evidence_against_a_file(sh, build, change):
    install(build("flat.cpp"), sh.folder / "flat")
    perf_record(sh, "sh", "-c", f"./flat {' '.join(map(str, SHORT))}; {change}")
    assert_flat(sh, "--input=data")


@with_and_without_build_id
def test_a_binary_that_is_rebuilt_afterwards(sh, build, flags):
    program = install(build("flat.cpp", *flags), sh.folder / "flat")
    perf_record(sh, program, *SHORT)
    assert_flat(sh, "--input=data")
    install(build("flat.cpp", "-DREBUILT", *flags), program)
    remedy = assert_unnamed(sh, "(?:replaced|changed)")
    assert_pointing_at_it_works(sh, remedy, build("flat.cpp", *flags))


@LISTED_IDS
@pytest.mark.parametrize("how", ["cp", "mv", "rm flat; cp -p"])
def test_a_binary_that_is_replaced_under_perf(sh, build, ids, how):
    install(build("flat.cpp"), sh.folder / "flat")
    install(build("flat.cpp", "-DREBUILT"), sh.folder / "new")
    perf_record(sh, *ids, "sh", "-c", f"./flat {' '.join(map(str, SHORT))}; {how} new flat")
    remedy = assert_unnamed(sh, "may have been replaced")
    assert_unnamed(sh, "may have been replaced", "--image-path=.")
    assert_pointing_at_it_works(sh, remedy, build("flat.cpp"))


@LISTED_IDS
def test_a_binary_that_is_deleted(sh, build, ids):
    perf_record(sh, *ids, install(build("flat.cpp"), sh.folder / "flat"), *SHORT)
    os.unlink(sh.folder / "flat")
    assert_pointing_at_it_works(sh, assert_unnamed(sh, "missing"), build("flat.cpp"))


def test_another_build_at_the_same_path_outside_a_mount_namespace(sh, build):
    need_root()
    install(build("flat.cpp", "-DREBUILT"), sh.folder / "flat")
    script = f"mount --bind {build('flat.cpp')} flat; ./flat {' '.join(map(str, SHORT))}"
    perf_record(sh, need("unshare"), "-m", "sh", "-ec", script)
    assert_unnamed(sh, "may have been replaced")
    assert_flat(sh, "--input=data", "--image-path", build("flat.cpp").parent)


def test_a_file_without_a_build_id_whose_mode_has_changed(sh, build):
    program = install(build("flat.cpp", NO_ID), sh.folder / "flat")
    perf_record(sh, program, *SHORT)
    program.chmod(0o755)
    assert "--image-path" in assert_unnamed(sh, "may have been replaced")
    assert_flat(sh, "--input=data", "--image-path", sh.folder)


def test_a_file_that_was_touched_needs_a_separate_copy(sh, build):
    perf_record(sh, "-B", install(build("flat.cpp"), sh.folder / "flat"), *SHORT)
    (sh.folder / "flat").touch()
    for flags in ([], ["--root=/"]):
        remedy = assert_unnamed(sh, "may have been replaced", *flags)
        assert "a separate copy" in remedy
    assert_pointing_at_it_works(sh, remedy, sh.folder / "flat")


def test_the_flag_that_rules_out_a_replacement(sh, build):
    install(build("flat.cpp"), sh.folder / "flat")
    script = f"./flat {' '.join(map(str, SHORT))}; cp flat new; mv new flat"
    perf_record(sh, "sh", "-c", script)
    assert_unnamed(sh, "--buildid-mmap")
    perf_record(sh, "--buildid-mmap", "sh", "-c", script)
    assert_flat(sh, "--input=data")


def test_a_stripped_binary(sh, build):
    sh.run("strip", install(build("flat.cpp"), sh.folder / "flat"))
    perf_record(sh, "./flat", *SHORT)
    assert re.search("stripped\n.*--image-path", sh.run("opreport", "-l", "--input=data").stderr)
    assert_flat(sh, "--input=data", "--image-path", build("flat.cpp").parent)


def test_stacks_that_a_missing_binary_has_cut(sh, build):
    perf_record(sh, "--call-graph=dwarf", install(build("flat.cpp"), sh.folder / "flat"), *SHORT)
    os.unlink(sh.folder / "flat")
    assert "--root or --image-path" in sh.run("opreport", "--tree", "--input=data").stderr
    stats = sh.stats("--input=data", "--where=image=flat", "-p", build("flat.cpp").parent)
    assert float(stats["complete_stacks_percent"]) > 99


def test_text_in_which_perf_found_no_names(sh, build):
    perf_record(sh, install(build("flat.cpp"), sh.folder / "flat"), *SHORT)
    os.rename(sh.folder / "flat", sh.folder / "away")
    (sh.folder / "text").write_text(sh.run("perf", "script", "-i", "data").stdout)
    os.rename(sh.folder / "away", sh.folder / "flat")
    assert "the perf.data file itself" in sh.run("opreport", "-l", "--input=text").stderr
    assert_flat(sh, "--input=data")


def test_a_conversion_that_was_made_without_the_binary(sh, build):
    perf_record(sh, "-B", install(build("flat.cpp"), sh.folder / "flat"), *SHORT)
    os.unlink(sh.folder / "flat")
    sh.run("opimport", "data", "-o", "converted")
    told = sh.run("opreport", "-l", "--input=converted").stderr
    assert "convert again" in told and "--image-path" in told
    sh.run("opimport", "data", "-o", "converted", "--image-path", build("flat.cpp").parent)
    assert_flat(sh, "--input=converted")
