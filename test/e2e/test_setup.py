"""How the scripts choose packages, and what they say where they cannot install any."""

import re

from support import ROOT, need

TOOLS = ["bash", "sed", "tr", "grep", "awk", "dirname", "env"]


def with_only(sh, *programs, **scripts):
    """An environment whose PATH has those programs, and those shell scripts."""
    folder = sh.folder / "path"
    folder.mkdir()
    for name in (*TOOLS, *programs):
        (folder / name).symlink_to(need(name))
    for name, text in scripts.items():
        script = folder / name.replace("_", "-")
        script.write_text(f"#!/bin/sh\n{text}\n")
        script.chmod(0o755)
    return {"PATH": str(folder), "OPCORE_BUILD_DIR": str(sh.folder / "build")}


def test_without_apt_the_scripts_stop_with_one_list(sh):
    env = with_only(sh, "c++")
    told = sh.run(ROOT / "scripts/test", status=1, env=env).stderr
    assert told.count("These are missing") == 1 and "not found" not in told
    listed = re.findall(r"^  (\S+)", told, re.M)[1:]
    assert listed == ["cmake", "ninja", "pkg-config", "python3", "pytest"]
    assert not (sh.folder / "build").exists()


def test_packages_are_chosen_by_what_apt_has(sh):
    offered = {
        "libboost1.81-dev": "(none)",
        "libboost-dev": "1.83",
        "llvm-20-dev": "20",
        "g++": "4",
    }
    policy = "".join(f"{name}:\n  Candidate: {version}\n" for name, version in offered.items())
    env = with_only(sh, apt_cache=f"printf '{policy}'")
    script = f"source {ROOT}/scripts/packages.sh; packages_of build"
    assert sh.run("bash", "-c", script, env=env).stdout.split() == [
        "g++",
        "libboost-dev",
        "llvm-20-dev",
    ]


def test_another_capstone_is_refused_when_configuring(sh):
    (sh.folder / "capstone.h").write_text("#define CS_API_MAJOR 6\n")
    words = ["-S", ROOT, "-B", "build", f"-DOPCORE_CAPSTONE_INCLUDE={sh.folder}"]
    assert "needs Capstone 4 or 5" in sh.run(need("cmake"), *words, status=1).stderr
