"""The field test's audit passes a true profile, and finds false callers that are planted in it."""

from collections import Counter

import pytest
from address_stacks import is_complete, recorded_stacks
from call_audit import FALSE, PROVEN, audit, describe, pairs_with
from support import Shell, need_x86_64


@pytest.fixture(scope="module", params=[(), ("-s",), ("-fno-plt",)], ids=["plain", "bare", "got"])
def stacks(request, tools, build, tmp_path_factory):
    need_x86_64()
    shell = Shell(tmp_path_factory.mktemp("audit"), tools)
    shell.record(build("libc_work.c", *request.param), 30)
    return recorded_stacks(shell)


@pytest.fixture(scope="module")
def stack(stacks):
    """The commonest stack inside qsort, from `main`: then come `one_round` and the C library."""
    sorting = Counter({s: n for s, n in stacks.items() if any("qsort" in f.name for f in s[:-1])})
    whole = sorting.most_common(1)[0][0]
    main = next(i for i, frame in enumerate(whole) if i and frame.image == whole[0].image)
    return whole[main:]


def reasons(*frames):
    return [found.reason for found in audit(Counter([frames])) if found.verdict == FALSE]


def test_a_true_profile_passes(stacks, stack):
    findings = audit(stacks)
    assert not pairs_with(FALSE, findings), describe(findings, FALSE)
    proven = pairs_with(PROVEN, findings)
    assert stack[0:2] in proven and stack[1:3] in proven


def test_a_skipped_caller_is_found(stack):
    assert reasons(*stack) == []
    assert reasons(stack[0], *stack[2:]) == ["the call does not lead to the callee"]


def test_a_skipped_caller_behind_a_stub_is_found(stack):
    assert reasons(stack[1], stack[3]) == ["the call does not lead to the callee"]


def test_a_return_address_without_a_call_is_found(stack):
    moved = stack[0]._replace(address=stack[0].address + 1)
    assert reasons(moved, *stack[1:]) == ["no call before the return address"]


def test_a_stack_without_its_start_is_not_complete(stacks):
    # The time of the exec has no user frames, and is long after a sanitized operf has forked.
    whole = next(stack for stack, _ in stacks.most_common() if len(stack) > 1)
    assert is_complete(whole) and not is_complete(whole[1:])
