"""OProfile's symbol tables and call graphs as data, so that a rule can change just one thing.

A table holds only counts and names. It is read only if printing it gives the same text again, which
checks every percentage, running total and column width.
"""

import re
from dataclasses import dataclass, field
from itertools import zip_longest

DASHES = "-" * 79
NOWHERE = "(no location information)"
SELF = " [self]"
PATH = r"\S+(?: \(tgid:[^)]*\))?"
# Each column's width and content.
COLUMNS = {
    "vma": (9, "[0-9a-f]+"),
    "samples": (9, r"\d+"),
    "cum. samples": (14, r"\S+"),
    "%": (9, r"\S+"),
    "cum. %": (11, r"\S+"),
    "diff %": (10, r"\S+"),
    "linenr info": (28, rf"{re.escape(NOWHERE)}|\S+:\d+"),
    "image name": (25, PATH),
    "app name": (25, PATH),
    "symbol name": (0, r"\S.*"),
}
NAMES = ("vma", "linenr info", "image name", "app name", "symbol name")


def assert_same(found, right):
    for line, right_line in zip_longest(found.split("\n"), right.split("\n")):
        assert line == right_line, f"found\n{line}\nin place of\n{right_line}"


def percent(count, total, sign=""):
    share = 100 * count / total if count else 0
    text = f"{share:{sign}7.4f}" if abs(share) > 0.001 else f"{share:{sign}7.1e}"
    return "      0" if share == 0 else text[:-1] if text.startswith("100.") else text


def total_behind(figures):
    """From pairs of a count and its printed percentage."""
    count, share = max(figures, default=(0, ""))
    assert count == 0 or float(share) > 0
    return round(100 * count / float(share)) if count else 0


@dataclass
class Row:
    names: dict  # By the column's title.
    counts: list  # One for each class.
    old: int = 0  # The count on the old side of a differential.
    details: list = field(default_factory=list)
    callers: list = field(default_factory=list)
    callees: list = field(default_factory=list)

    @property
    def symbol(self):
        return self.names["symbol name"]

    @property
    def image(self):
        return self.names.get("image name") or self.names.get("app name", "")


class Table:
    def __init__(self, text, command):
        words = command.split()
        self.is_global = "-%" in words
        self.is_reversed = "-r" in words
        asked = re.search(r" (?:-s |--sort=)(\S+)", command)
        self.sort_keys = asked[1].split(",") if asked else []
        titles = re.search(r"^(vma +)?samples .*\n", text, re.M)
        self.head = text[: titles.end()] if titles else ""
        line = titles[0].strip() if titles else "samples  %  image name  symbol name"
        self.titles = re.split("  +", line)
        assert set(self.titles) <= set(COLUMNS), line
        self.is_graph = DASHES in text
        self.read_rows(text[len(self.head) :].splitlines())
        assert_same(text, str(self))

    def read_row(self, line, titles):
        """The row, and its cells by title: a list, with one for each class."""
        found = re.fullmatch(" +".join(f"({COLUMNS[t][1]})" for t in titles), line.strip())
        assert found, line
        cells = {title: [] for title in titles}
        for title, cell in zip(titles, found.groups(), strict=True):
            cells[title].append(cell)
        names = {title: cells[title][0] for title in NAMES if title in cells}
        return Row(names, [int(count) for count in cells["samples"]]), cells

    def read_rows(self, lines):
        self.rows, printed, callers = [], [], None
        for line in lines:
            if line == DASHES:
                callers = []
            elif not line.startswith(" "):
                row, cells = self.read_row(line, self.titles)
                row.callers, callers = callers or [], None
                if cells["%"] == ["---"]:
                    row.old, row.counts = row.counts[0], [0]
                self.rows.append(row)
                printed.append(cells)
            elif callers is not None:
                callers.append(self.read_row(line, self.titles)[0])
            else:
                assert self.rows, line
                below = self.rows[-1].callees if self.is_graph else self.rows[-1].details
                below.append(self.read_row(line, self.titles_below())[0])
        pairs = list(zip(self.rows, printed, strict=True))
        self.totals = [
            total_behind((row.counts[i], cells["%"][i]) for row, cells in pairs)
            for i in range(self.titles.count("samples"))
        ]
        self.old_total = 0
        if "diff %" in self.titles:
            self.read_old_side(pairs)

    def read_old_side(self, pairs):
        """Only one total makes every old share a whole number of samples."""
        shares = [
            (row, row.counts[0] / self.totals[0] / (1 + float(cells["diff %"][0]) / 100))
            for row, cells in pairs
            if cells["diff %"][0] not in ("+++", "---")
        ]
        for total in range(1, 10_000):
            if all(
                round(s * total) and abs(s * total - round(s * total)) < 0.01 for _, s in shares
            ):
                self.old_total = total
                for row, share in shares:
                    row.old = round(share * total)
                return
        raise AssertionError("no old profile gives these differences")

    def titles_below(self):
        return self.titles if self.is_graph else [t for t in self.titles if "name" not in t]

    def difference(self, row):
        if not row.old:
            return "+++"
        old, new = row.old * self.totals[0], row.counts[0] * self.old_total
        return percent(new - old, old, "+")

    def lines(self, rows, titles, totals, indent=""):
        running = [0] * len(totals)
        for row in rows:
            line, i = indent, -1
            for title in titles:
                if title in NAMES:
                    cell = row.names[title]
                elif title == "samples":
                    i += 1
                    running[i] += row.counts[i]
                    cell = str(row.counts[i] or row.old)
                elif row.old and not row.counts[0]:
                    cell = "---"
                elif title == "diff %":
                    cell = self.difference(row)
                else:
                    count = running[i] if title.startswith("cum.") else row.counts[i]
                    cell = percent(count, totals[i]) if "%" in title else str(count)
                line += f"{cell} ".ljust(COLUMNS[title][0])
            yield line.rstrip()

    def nested_lines(self, rows):
        sums = [sum(each) for each in zip(*(row.counts for row in rows), strict=True)]
        return self.lines(rows, self.titles_below(), self.totals if self.is_global else sums, "  ")

    def __str__(self):
        lines = [DASHES] * self.is_graph
        own_lines = self.lines(self.rows, self.titles, self.totals)
        for row, line in zip(self.rows, own_lines, strict=True):
            lines += [*self.nested_lines(row.callers), line]
            lines += [*self.nested_lines(row.details + row.callees), *[DASHES] * self.is_graph]
        return self.head + "".join(f"{line}\n" for line in lines)

    def place_of(self, row, by_first_class):
        file, _, line = row.names.get("linenr info", NOWHERE).rpartition(":")
        shown = [row.counts[0] or row.old, *row.counts[1:]]
        sizes = shown if self.head.count("Counted ") > 1 else [sum(shown), *shown]
        keys = {
            "sample": [-size for size in (shown[:1] if by_first_class else sizes)],
            "image": row.image,
            "app-name": row.names.get("app name", ""),
            "symbol": row.symbol,
            "debug": (file, int(line) if file else 0),
            "vma": int(row.names.get("vma", "0"), 16),
        }
        return [keys[name] for name in (*self.sort_keys, *keys)]

    def sort(self, by_first_class=False):
        """As opcore does, or as OProfile does. Arcs of equal counts keep their order."""
        self.rows.sort(key=lambda row: self.place_of(row, by_first_class), reverse=self.is_reversed)
        for row in self.rows:
            row.details.sort(key=lambda detail: int(detail.names["vma"], 16))
            row.callers.sort(key=lambda arc: sum(arc.counts))
            row.callees.sort(key=lambda arc: -sum(arc.counts))

    def check_order(self, by_first_class=False):
        before = str(self)
        self.sort(by_first_class)
        assert_same(before, str(self))

    def check_arcs(self):
        """Each arc is in the blocks of both its ends, and each block has its own samples."""

        def arc(caller, callee, counted):
            return (*caller.names.values(), *callee.names.values(), *counted.counts)

        down = [arc(r, c, c) for r in self.rows for c in r.callees if not c.symbol.endswith(SELF)]
        assert sorted(down) == sorted(arc(c, r, c) for r in self.rows for c in r.callers)
        for row in self.rows:
            own = Row(row.names | {"symbol name": row.symbol + SELF}, row.counts)
            assert [each for each in row.callees if each.symbol.endswith(SELF)] == [own]

    def rename(self, renamed):
        """Gives each row the names `renamed(row)`, and adds up those that then have the same."""

        def added_up(rows, names_of):
            sums = {}
            for row in rows:
                names = names_of(row)
                whole = sums.setdefault(tuple(names.values()), Row(names, [0] * len(row.counts)))
                whole.counts = [a + b for a, b in zip(whole.counts, row.counts, strict=True)]
                whole.old += row.old
                whole.details += row.details
                whole.callers += row.callers
                whole.callees += row.callees
            return list(sums.values())

        def renamed_arc(arc):
            symbol = arc.symbol.removesuffix(SELF)
            names = renamed(Row(arc.names | {"symbol name": symbol}, arc.counts))
            return names | {"symbol name": names["symbol name"] + arc.symbol[len(symbol) :]}

        self.rows = added_up(self.rows, renamed)
        for row in self.rows:
            row.callers = added_up(row.callers, renamed_arc)
            row.callees = added_up(row.callees, renamed_arc)
        self.sort()
