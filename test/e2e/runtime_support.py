"""Finds the Pythons, JVMs and nodes that the tests of runtimes run."""

import os
import shutil
from collections import Counter
from pathlib import Path

import pytest
from support import BUILD, IS_ROOT, UNSAMPLED, WORKLOADS

CUT = "[truncated]"
# scripts/test puts some there, and `scripts/test-full runtimes` all.
INSTALLED = Path(os.environ.get("OPCORE_RUNTIMES", BUILD / "runtimes"))


def versions(program, package, system):
    """The system's program and conda-forge's, as parameters of a fixture."""
    found = sorted(INSTALLED.glob(f"{package}-*/bin/{program}"))
    return [pytest.param(system, id="system")] + [
        pytest.param(str(each), id=each.parents[1].name) for each in found
    ]


def unprivileged(request, program):
    """A user who is not root, if one can reach the program. `path` is where that is."""
    path = shutil.which(program) or pytest.skip(f"{program} is not installed")
    is_open = all(each.stat().st_mode & 1 for each in Path(path).resolve().parents)
    shell = request.getfixturevalue("nobody" if IS_ROOT and is_open else "sh")
    shell.path = path
    return shell


def copy_workload(sh, name):
    return shutil.copy(WORKLOADS / name, sh.folder)


def sampled(stacks):
    return Counter({stack: n for stack, n in stacks.items() if stack[-1] not in UNSAMPLED})


def count(stacks, holds):
    return sum(n for stack, n in stacks.items() if holds(stack))


def in_order(stack, *names):
    """Whether a stack has those frames, with any others between them."""
    frames = iter(stack)
    return all(name in frames for name in names)


def at_most(share, total):
    """A count that a true share of that size exceeds once in a million runs."""
    return share * total + 4.9 * (share * total) ** 0.5 + 1


def assert_few_cut(stacks, share=0.01):
    assert stacks.total() >= 200
    cut = Counter({stack: n for stack, n in stacks.items() if CUT in stack})
    assert cut.total() <= at_most(share, stacks.total()), cut.most_common(5)


def line_of(workload, text):
    lines = (WORKLOADS / workload).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)
