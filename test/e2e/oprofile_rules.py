"""The ways in which opcore's output may differ from OProfile's, each with its reason.

A rule rewrites both outputs, as lists of lines, so that one kind of difference disappears and all
else is still compared. Faults are numbered as in the reference's BEHAVIOUR.md, section 14.
"""

import re
from collections import Counter
from xml.etree import ElementTree

STRIPPED = re.compile(r"(?<![^\s/])(libblob\.so|libc\.so\.6|ld-linux-x86-64\.so\.2)(?=\s|$)")
ANONYMOUS = re.compile(r"(anon|\[vdso\]) \(tgid:")
DECIMAL = re.compile(r"[+-]?\d+\.\d+(e-\d+)?")
RULE = "-" * 79


def close(theirs, ours):
    """Two lines that differ only by what a few PLT samples do to percentages."""

    def same(a, b):
        if not (DECIMAL.fullmatch(a) and DECIMAL.fullmatch(b)):
            return a == b
        scale = 100 + float(a) if a[0] in "+-" else float(a)
        return abs(float(a) - float(b)) <= 0.002 * scale + 10.0 ** -len(a.split(".")[1])

    a, b = theirs.replace(",", " ,").split(), ours.replace(",", " ,").split()
    return len(a) == len(b) and all(map(same, a, b))


def titles(lines):
    found = [line for line in lines if re.match(r"(vma +)?samples ", line)]
    return re.split(r"  +", found[0]) if found else ["samples", "%"]


def is_row(line):
    return re.match(r"[0-9a-f]+ ", line) is not None


def without_rows(lines, is_gone):
    """Also drops the details under those rows, and the running totals that they were part of."""
    kept, gone, dropping = [], [], False
    running = {i for i, title in enumerate(titles(lines)) if title.startswith("cum.")}
    for line in lines:
        dropping = is_gone(line) if is_row(line) else dropping and line.startswith("  ")
        if dropping:
            gone += [line] * is_row(line)
        elif is_row(line) and running:
            kept.append(" ".join(w for i, w in enumerate(line.split()) if i not in running))
        else:
            kept.append(re.sub(r"cum\. \S+ +", "", line) if running else line)
    return kept, gone


def each(rewrite):
    return lambda theirs, ours, command: (rewrite(theirs, command), rewrite(ours, command))


@each
def event_descriptions(lines, command):
    return [re.sub(r"\([^)]*\)", "()", line) if "Counted " in line else line for line in lines]


@each
def stripped_libraries_get_names(lines, command):
    """Fault 8. Their functions must add up to OProfile's one row, unless a threshold cuts some."""
    if "opreport" not in command or RULE in lines or " -X" in command or "--xml" in command:
        return lines
    kept, gone = without_rows(lines, STRIPPED.search)
    sums = Counter()
    for line in gone if " -t " not in command else []:
        for i, title in enumerate(titles(lines)):
            if title == "samples" and "---" not in line:
                sums[STRIPPED.search(line)[1], i] += int(line.split()[i])
    return kept + [str(entry) for entry in sorted(sums.items())]


def plt_samples_stay_in_totals(theirs, ours, command):
    """Fault 7. gprof has no symbol for the PLT, and charges it to _init."""
    theirs, _ = without_rows(theirs, lambda line: False)
    ours, _ = without_rows(ours, lambda line: line.endswith("@plt"))
    ours = [line for line in ours if not line.endswith(" _init")]
    if len(theirs) == len(ours):
        ours = [a if close(a, b) else b for a, b in zip(theirs, ours, strict=True)]
    return theirs, ours


@each
def rows_sort_by_all_classes(lines, command):
    """Fault 12."""
    has_classes = any(line.startswith(("Samples on CPU", "Processes with")) for line in lines)
    return sorted(lines) if has_classes else lines


@each
def anonymous_code_pairs_up(lines, command):
    """Fault 13. Its rows then have one count, the new one."""
    if "{" not in command:
        return lines
    kept, gone = without_rows(lines, ANONYMOUS.search)
    return kept + sorted(line.split()[0] for line in gone if "---" not in line)


@each
def equal_arcs_have_no_order(lines, command):
    def key(line):
        return line.split()[0] if line.startswith("  ") else None

    result = []
    for line in lines:
        at = len(result)
        while RULE in lines and at and key(line) and key(result[at - 1]) == key(line):
            if result[at - 1] < line:
                break
            at -= 1
        result.insert(at, line)
    return result


@each
def arcs_of_unnamed_code_are_kept(lines, command):
    """Faults 6, 8 and 15. Own samples, and arcs between all other functions, must still agree."""
    if RULE not in lines:
        return lines
    first = lines.index(RULE)
    facts, unnamed = [], Counter()
    for block in "\n".join(lines[first:]).split(RULE):
        rows = [row for row in block.splitlines() if row]
        for at, row in enumerate(rows):
            centre = next(i for i, other in enumerate(rows) if is_row(other))
            both = f"{row} {rows[centre]}"
            image = STRIPPED.search(both) or ANONYMOUS.search(both)
            count, _, *name = row.split()
            is_within_kernel = (
                at != centre and "[self]" not in row and both.count("no-vmlinux") == 4
            )
            if count == "0" or "@plt" in both or is_within_kernel:
                continue
            if not image:
                facts.append(str((rows[centre].split()[2:], at < centre, at > centre, count, name)))
            elif at == centre:
                unnamed[image[1]] += int(count)
    return lines[:first] + sorted(facts) + [str(sorted(unnamed.items()))]


@each
def xml_is_compared_by_name(lines, command):
    """Faults 7, 8, 12 and 15 change its ids and order. Counts of named functions must agree."""
    if not lines or not lines[0].startswith("<?xml"):
        return lines
    top = ElementTree.fromstring("\n".join(lines))
    symbols = {s.attrib.pop("id"): str(sorted(s.attrib.items())) for s in top.iter("symboldata")}
    facts = Counter()
    # As a neighbour of the program's own function, a symbol does not say which image it is in.
    in_stripped = {
        symbol.get("idref")
        for module in top.iter("module")
        for symbol in module.findall("symbol")
        if STRIPPED.search(module.get("name"))
    }

    def walk(node, path):
        place = str(sorted((k, v) for k, v in node.attrib.items() if k != "idref"))
        is_foreign = any(STRIPPED.search(step.replace("'", " ")) for step in path)
        if node.tag == "symbol":
            place = "" if is_foreign else place + symbols[node.get("idref")]
            place = "libc.so.6" if node.get("idref") in in_stripped else place
        path = (*path, f"{node.tag} {place}")
        text = " ".join(path).replace("'", " ")
        is_arc = "callers" in text or "callees" in text
        is_doubtful = is_arc and (
            STRIPPED.search(text) or ANONYMOUS.search(text) or text.count("no-vmlinux") == 4
        )
        is_thinned = is_foreign and " -t " in command
        if (
            node.tag == "count"
            and "symbol " in text
            and "@plt" not in text
            and not (is_doubtful or is_thinned)
        ):
            facts[path[1:]] += int(node.text)
        for child in node:
            walk(child, path)

    walk(top, ())
    return lines[: lines.index("</setup>")] + sorted(map(str, facts.items()))


@each
def smart_names_have_no_cxx11(lines, command):
    """Fault 15."""
    return [line.replace("__cxx11::string", "string") for line in lines]


@each
def disassembler_spelling(lines, command):
    """Each instruction's counts, address and mnemonic must agree."""
    return [re.sub(r"(: +[0-9a-f]+:\t\S+).*", r"\1", line) for line in lines]


@each
def archive_paths_are_tidy(lines, command):
    """OProfile prints `stats//`, and those files in the order of its disk."""
    return sorted(line.replace("//", "/") for line in lines) if "--list-files" in command else lines


@each
def import_keeps_the_cpu_speed(lines, command):
    """Fault 20."""
    return [re.sub(r"^0000032 \w+ \w+", "0000032", line) for line in lines]


RULES = {
    "event descriptions": event_descriptions,
    "disassembler spelling": disassembler_spelling,
    "fault 15: smart names": smart_names_have_no_cxx11,
    "fault 20: CPU speed": import_keeps_the_cpu_speed,
    "order of listed files": archive_paths_are_tidy,
    "order of equal arcs": equal_arcs_have_no_order,
    "faults 6, 8, 15: arcs of unnamed code": arcs_of_unnamed_code_are_kept,
    "faults 7, 8, 12, 15 in XML": xml_is_compared_by_name,
    "fault 13: anonymous code pairs up": anonymous_code_pairs_up,
    "fault 8: stripped libraries": stripped_libraries_get_names,
    "fault 12: row order": rows_sort_by_all_classes,
    "fault 7: PLT samples": plt_samples_stay_in_totals,
}


def rewritten(theirs, ours, command, names):
    pair = theirs.splitlines(), ours.splitlines()
    for name in names:
        pair = RULES[name](*pair, command)
    return pair


def needed_rules(theirs, ours, command):
    """A smallest set of rules under which the outputs are equal. Fails if there is none."""
    names = list(RULES)
    expected, found = rewritten(theirs, ours, command, names)
    assert found == expected
    for name in list(names):
        fewer = [other for other in names if other != name]
        expected, found = rewritten(theirs, ours, command, fewer)
        names = fewer if found == expected else names
    return names
