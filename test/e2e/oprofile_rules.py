"""The ways in which opcore's output may differ from OProfile's, each with its reason.

A rule undoes one difference in the two outputs, which must in the end be equal byte for byte.
Faults are numbered as in the reference's BEHAVIOUR.md, section 14.
"""

import re
import struct
from dataclasses import dataclass
from functools import partial
from os.path import basename

from oprofile_tables import NOWHERE, SELF, Row, Table, percent, total_behind
from oprofile_xml import Report, Symbol

STRIPPED = ("libblob.so", "libc.so.6", "ld-linux-x86-64.so.2")
UNNAMED = (*STRIPPED, "no-vmlinux")
VDSO = re.compile(r"\[vdso\] \(tgid:[^)]*\)")


@dataclass(frozen=True)
class Rule:
    reason: str
    undo: object
    given: tuple = ()

    def __call__(self, *given):
        """The rule with what only the case can know."""
        return Rule(self.reason, self.undo, given)


def on_text(reason):
    return lambda undo: Rule(reason, lambda theirs, ours, _, *given: undo(theirs, ours, *given))


def on_data(reason, read):
    """The rule changes the two in place."""

    def make(undo):
        def undo_in_text(theirs, ours, command, *given):
            theirs, ours = read(theirs, ours, command)
            undo(theirs, ours, *given)
            return str(theirs), str(ours)

        return Rule(reason, undo_in_text)

    return make


# A rule may sort, so the order is checked first.
def read_tables(theirs, ours, command):
    theirs, ours = Table(theirs, command), Table(ours, command)
    theirs.check_order(by_first_class=True)
    ours.check_order()
    return theirs, ours


def read_xml(theirs, ours, _):
    theirs, ours = Report(theirs), Report(ours)
    if not theirs.top.all("process"):
        theirs.check_order()
    ours.check_order()
    return theirs, ours


on_tables = partial(on_data, read=read_tables)
on_xml = partial(on_data, read=read_xml)


@on_text("event descriptions")
def descriptions(theirs, ours):
    known = r"(Counted (?!CPU_CLK_UNHALTED)(\w+) events )\(.*?\)( with a unit mask of \w+ )\(.*\)"
    return re.sub(known, r"\1(\2)\3(as recorded)", theirs), ours


@on_text("fault 15: smart names")
def smart_names(theirs, ours):
    return theirs.replace("__cxx11::string", "string"), ours


@on_text("fault 20: CPU speed")
def cpu_speed(theirs, ours, megahertz):
    found = re.search(r"^0000032 (\w{8}) (\w{8})", ours, re.M)
    assert found and f"{struct.unpack('>d', bytes.fromhex(found[2] + found[1]))[0]:g}" == megahertz
    return theirs.replace("0000032 00000000 00000000", found[0]), ours


@on_text("order of listed files")
def listed_statistics(theirs, ours):
    """OProfile prints `stats//`, and those files in the order of its disk."""

    def tidy(found):
        return "".join(sorted(found[0].replace("stats//", "stats/").splitlines(keepends=True)))

    return re.sub(r"(.*/stats//.*\n)+", tidy, theirs), ours


# Fault 7: OProfile drops the samples of PLT stubs, from its totals too.
PLT = "fault 7: PLT samples"


@on_tables(PLT)
def plt(theirs, ours, hidden=0):
    """`hidden` samples are in rows under the threshold."""
    ours.totals[0] -= hidden
    for row in [row for row in ours.rows if re.fullmatch(r"\w+@plt", row.symbol)]:
        assert basename(row.image) in ("", "demo")
        assert not row.details or sum(each.counts[0] for each in row.details) == row.counts[0]
        ours.rows.remove(row)
        ours.totals = [a - b for a, b in zip(ours.totals, row.counts, strict=True)]
        ours.old_total -= row.old


@on_xml(PLT)
def plt_in_xml(theirs, ours):
    for group in ours.groups():
        for block in group.all("symbol"):
            if block.symbol.name.endswith("@plt"):
                group.children.remove(block)
                group.counts -= block.counts


@on_text(PLT)
def plt_in_annotation(theirs, ours, samples):
    figure = re.compile(r"(?<= )(\d+) ([ \d]\d\.\d{4})\b")
    total = total_behind((int(count), share) for count, share in figure.findall(theirs))

    def of_all(found):
        assert found[2] == percent(int(found[1]), total)
        return f"{found[1]} {percent(int(found[1]), total + samples)}"

    return figure.sub(of_all, theirs), ours


@on_text(PLT)
def plt_in_gprof(theirs, ours, samples):
    """gprof has no symbol for the PLT, and charges it to _init."""
    row = re.compile(r"^ *[\d.]+( +([\d.]+) +([\d.]+) )", re.M)
    total = float(row.findall(theirs)[-1][1]) + samples
    theirs += f"0 {total:9.2f} {samples:8.2f}{'':29}_init\n"
    return row.sub(lambda found: f"{100 * float(found[3]) / total:6.2f}{found[1]}", theirs), ours


# Fault 8: OProfile has one row for all of a stripped library, named by its path.
LIBRARIES = "fault 8: stripped libraries"


def check_function_name(name, path, address):
    """An export, a function that is named by its address, or the rest of the library."""
    place = "[0-9a-f]+" if address is None else f"{int(address, 16):x}"
    assert re.fullmatch(rf"\w+|{re.escape(basename(path))}\+0x{place}|{re.escape(path)}", name)


@on_tables(LIBRARIES)
def stripped(theirs, ours, hidden=None):
    """`hidden` has the samples of each library's functions that are under the threshold."""
    paths = {r.image: r.symbol for r in theirs.rows if basename(r.symbol) in STRIPPED}
    for image, count in (hidden or {}).items():
        assert image in paths
        ours.rows.append(Row({"image name": image, "symbol name": paths[image]}, [count]))
    listed = [tuple(row.names.values()) for row in ours.rows]
    assert len(set(listed)) == len(listed)

    def as_one(row):
        if row.image not in paths:
            return row.names
        check_function_name(row.symbol, paths[row.image], row.names.get("vma"))
        assert not row.details or sum(each.counts[0] for each in row.details) == row.counts[0]
        whole = {"symbol name": paths[row.image], "vma": "00000000"}
        return {title: whole.get(title, name) for title, name in row.names.items()}

    ours.rename(as_one)


@on_xml(LIBRARIES)
def stripped_in_xml(theirs, ours):
    modules = [m for group in ours.groups() for m in group.all("module")]
    for path in {m.name for m in modules if basename(m.name) in STRIPPED}:
        functions = {b.symbol for m in modules if m.name == path for b in m.all("symbol")}
        for each in functions:
            found = re.fullmatch(r'  name="[^"]*"  startingaddr="([0-9a-f]{8})"', each.attributes)
            assert found
            check_function_name(each.name, path, found[1])
        ours.replace(functions, Symbol(f'  name="{path}"  startingaddr="00000000"'))


@on_xml(LIBRARIES)
def stripped_under_threshold_in_xml(theirs, ours, image):
    """The library reaches the threshold, but none of its functions does."""
    for group in theirs.groups():
        group.children = [c for c in group.children if c.symbol or basename(c.name) != image]


@on_tables("fault 8: compressed debug sections")
def system_debug_files(theirs, ours, aliases):
    """They give lines. `aliases` has OProfile's name for a function where it picks another."""
    for table in (theirs, ours):
        for row in table.rows:
            if row.image in ("libc.so.6", "ld-linux-x86-64.so.2"):
                has_line = re.search(r":[1-9]\d*$", row.names["linenr info"]) is not None
                assert has_line == (table is ours)
                row.names["linenr info"] = NOWHERE
    for row in ours.rows:
        row.names["symbol name"] = aliases.get(row.symbol, row.symbol)
    ours.sort()


# Fault 12: OProfile sorts by the first thread or CPU, and opcore by the sum.
ORDER = "fault 12: row order"


@on_tables(ORDER)
def row_order(theirs, ours):
    theirs.sort()


@on_xml(ORDER)
def row_order_in_xml(theirs, ours):
    theirs.sort()


@on_text(ORDER)
def row_order_in_summary(theirs, ours):
    def counts(line):
        return [int(count) for count in re.findall(r"(\d+) +[\d.]+ ", line)]

    def by_size(found):
        rows = found[0].splitlines(keepends=True)
        assert rows == sorted(rows, key=lambda row: -counts(row)[0])
        return "".join(sorted(rows, key=lambda row: -sum(counts(row))))

    return re.sub(r"(\t +\d.*\n)+", by_size, theirs), ours


@on_xml("order of XML's symbol table")
def symbol_table_order(theirs, ours):
    for report in (theirs, ours):
        report.symbols.sort(key=lambda symbol: symbol.attributes)


@on_tables("fault 13: anonymous code pairs up")
def anonymous_pairs(theirs, ours):
    new = {row.image.split()[0]: row.names for row in theirs.rows if row.counts[0]}
    theirs.rename(lambda row: new[row.image.split()[0]] if "(tgid:" in row.image else row.names)


@on_tables("order of equal arcs")
def equal_arcs(theirs, ours):
    for row in theirs.rows + ours.rows:
        for arcs in (row.callers, row.callees):
            arcs.sort(key=lambda arc: list(arc.names.values()))
    theirs.sort()
    ours.sort()


@on_xml("order of equal arcs")
def equal_arcs_in_xml(theirs, ours):
    for report in (theirs, ours):
        for block in report.blocks():
            for side in block.children:
                side.children.sort(key=lambda arc: arc.end.symbol.attributes)
        report.sort()


# Fault 15: OProfile drops the arcs whose caller has no symbols.
ARCS = "fault 15: arcs from unnamed code"


@on_tables(ARCS)
def unnamed_callers(theirs, ours):
    ours.check_arcs()
    for row in ours.rows:
        row.callers = [arc for arc in row.callers if basename(arc.image) not in UNNAMED]
        if basename(row.image) in UNNAMED:
            row.callees = [arc for arc in row.callees if arc.symbol.endswith(SELF)]


@on_xml(ARCS)
def unnamed_callers_in_xml(theirs, ours):
    ours.check_arcs()
    modules = [m for group in ours.groups() for m in group.all("module")]
    unnamed = {b.symbol for m in modules if basename(m.name) in UNNAMED for b in m.all("symbol")}
    for block in ours.blocks():
        for side in block.all("callers"):
            side.children = [arc for arc in side.children if arc.end.symbol not in unnamed]
        for side in block.all("callees") if block.symbol in unnamed else []:
            side.children = [arc for arc in side.children if "self" in arc.end.attributes]


# Fault 6: as a callee, the vDSO is a second block, of anonymous code at the same addresses.
SPLIT_VDSO = "fault 6: the vDSO as a callee"


@on_tables(SPLIT_VDSO)
def one_vdso(theirs, ours):
    vdso = next(row for row in theirs.rows if VDSO.fullmatch(row.image))
    twin = vdso.image.replace("[vdso]", "anon")
    theirs.rename(lambda row: vdso.names if row.image == twin else row.names)


@on_xml(SPLIT_VDSO)
def one_vdso_in_xml(theirs, ours):
    vdso = next(each for each in theirs.symbols if VDSO.fullmatch(each.name))
    twin = vdso.name.replace("[vdso]", "anon")
    blocks = theirs.blocks()
    for node in [*theirs.groups(), *(arc for b in blocks for arc in b.arcs("callees"))]:
        node.attributes = node.attributes.replace(twin, vdso.name)
    theirs.replace({each for each in theirs.symbols if each.name == twin}, vdso)


def compare(theirs, ours, command, rules):
    for rule in rules:
        theirs, ours = rule.undo(theirs, ours, command, *rule.given)
    assert ours == theirs


def agree(theirs, ours, command, rules):
    try:
        compare(theirs, ours, command, rules)
    except AssertionError:
        return False
    return True
