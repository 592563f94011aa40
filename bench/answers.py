"""Checks that opcore and a peer gave the same answer. Each ends the benchmark if they did not."""

import json
import re
import sys
from collections import Counter
from pathlib import Path


def counted(report: str, row: str) -> Counter[str]:
    """`row` is a pattern with the groups `n` and `key`."""
    counts: Counter[str] = Counter()
    for found in re.finditer(row, report, re.MULTILINE):
        counts[found["key"]] += int(found["n"])
    return +counts


def agree(what: str, ours: Counter[str], theirs: Counter[str], share: float = 1) -> None:
    if not ours or (ours & theirs).total() < share * max(ours.total(), theirs.total()):
        differences = (ours - theirs).most_common(5), (theirs - ours).most_common(5)
        sys.exit(f"the {what} disagree; only ours, only theirs: {differences}")


def own_samples_by_library(call_graph: str) -> Counter[str]:
    return counted(call_graph, r"^(?P<n>\d+) +\S+ +(?P<key>wide|python3\S*|lib\S+) ")


def same_functions(ours: str, perfs: str) -> None:
    name = r" .*(?P<key>step<\d+>)"
    agree(
        "functions", counted(ours, r"^(?P<n>\d+)" + name), counted(perfs, r"% +(?P<n>\d+)" + name)
    )


def same_as_samply(ours: str, _: str) -> None:
    """samply saves no names, so this compares the libraries of samples and of callers."""
    profile = json.loads(Path("samply.json").read_text())
    leaves: Counter[str] = Counter()
    calls: set[str] = set()
    for thread in profile["threads"]:
        stacks, resources = thread["stackTable"], thread["resourceTable"]["lib"]
        by_function = [
            profile["libs"][resources[each]]["name"] if each >= 0 else ""
            for each in thread["funcTable"]["resource"]
        ]
        by_stack = [by_function[thread["frameTable"]["func"][each]] for each in stacks["frame"]]
        leaves.update(by_stack[each] for each in thread["samples"]["stack"] if each is not None)
        calls.update(by_stack[each] for each in stacks["prefix"] if each is not None)
    own = own_samples_by_library(ours)
    agree("libraries", own, Counter({name: leaves[name] for name in own}), 0.999)
    hottest = own.most_common(1)[0][0]
    if hottest not in calls or not re.search(
        rf"^  \d+ +\S+ +{re.escape(hottest)} ", ours, re.MULTILINE
    ):
        sys.exit(f"one of the two has no callers in {hottest}")


def same_total_as_samply(tree: str, _: str) -> None:
    """The tree's roots hold all samples but those below its threshold."""
    threads = json.loads(Path("samply.json").read_text())["threads"]
    theirs = Counter(all=sum(len(each["samples"]["stack"]) for each in threads))
    roots = counted(tree, r"^ +[\d.]+ +[\d.]+ +(?P<n>\d+)  (?P<key>\S)")
    agree("totals", Counter(all=roots.total()), theirs, 0.98)


def same_text(ours: str, theirs: str) -> None:
    agree("reports", Counter(ours.splitlines()), Counter(theirs.splitlines()))


def same_libraries(ours: str, perfs: str) -> None:
    row = r"^ +\S+% +\S+% +(?P<n>\d+) +\S+ +(?P<key>python3\S*|lib\S+) "
    agree("libraries", own_samples_by_library(ours), counted(perfs, row))


def same_lines(ours: str, perfs: str) -> None:
    """perf asks addr2line, which names the wrong file for some code from headers."""
    mine = counted(ours, r"^ *(?P<n>\d+) .*\.[ch] +(?P<key>[1-9]\d*)$")
    agree("lines", mine, counted(perfs, r"% +(?P<n>\d+) +\S+\.[ch]:(?P<key>[1-9]\d*)\b"), 0.95)


def same_instructions(ours: str, perfs: str) -> None:
    mine = counted(ours, r"^ *(?P<n>\d+) +[\d.]+ : +(?P<key>[0-9a-f]+):")
    agree("instructions", mine, counted(perfs, r"^ +(?P<n>\d+) +: +(?P<key>[0-9a-f]+):"))
