"""OProfile's XML as a tree that keeps its white space, so that a rule can change just one thing.

Symbols are referred to by object. A report is read only if printing it gives the same text again,
which checks that its ids go by first mention and that its symbol table has just those.
"""

import re
from collections import Counter
from dataclasses import dataclass, field

from oprofile_tables import assert_same


@dataclass(eq=False)
class Symbol:
    attributes: str  # Those after the id.

    @property
    def name(self):
        return re.match(r'  name="([^"]*)"', self.attributes)[1]


@dataclass(eq=False)
class Node:
    tag: str
    attributes: str = ""  # Those after a symbol's id.
    symbol: Symbol = None
    counts: Counter = field(default_factory=Counter)  # By their attributes and place.
    children: list = field(default_factory=list)

    @property
    def name(self):
        return re.search(r' name="([^"]*)"', self.attributes)[1]

    def all(self, tag):
        return [child for child in self.children if child.tag == tag]

    def arcs(self, side):
        return [arc for each in self.all(side) for arc in each.children]

    @property
    def end(self):
        """The symbol element of an arc, which a module element may wrap."""
        assert self.tag == "symbol" or [child.tag for child in self.children] == ["symbol"]
        return self if self.tag == "symbol" else self.children[0]

    @property
    def size(self):
        return self.counts.total()


class Report:
    def __init__(self, text):
        parts = re.fullmatch(
            r"(.*?)^(<(?:binary|process) .*)<symboltable>\n(.*)(</symboltable>.*)",
            text,
            re.M | re.S,
        )
        assert parts
        self.head, body, table, self.tail = parts.groups()
        entries = re.findall(r'<symboldata  id="(\d+)"(  name="[^"]*".*)/>', table)
        symbols = {number: Symbol(attributes) for number, attributes in entries}
        self.symbols = list(symbols.values())
        self.top = Node("")
        path = [self.top]
        pattern = r'<count(.*)>\n(\d+)</count>|<(\w+)(?:  idref="(\d+)")?(.*)>|</\w+>'
        for kind, count, tag, number, attributes in re.findall(pattern, body):
            if count:
                # A process has one count for each thread, and only their order tells them apart.
                path[-1].counts[kind, 0 if kind else len(path[-1].counts)] += int(count)
            elif tag:
                assert number in symbols if tag == "symbol" else not number
                path[-1].children.append(Node(tag, attributes, symbols.get(number)))
                path.append(path[-1].children[-1])
            else:
                path.pop()
                assert path
        assert_same(text, str(self))

    def __str__(self):
        ids = {}

        def text_of(node):
            number = f'  idref="{ids.setdefault(node.symbol, len(ids))}"' if node.symbol else ""
            counts = "".join(
                f"<count{kind}>\n{n}</count>\n" for (kind, _), n in sorted(node.counts.items())
            )
            below = "".join(map(text_of, node.children))
            inside = below + counts if node.symbol else counts + below
            return f"<{node.tag}{number}{node.attributes}>\n{inside}</{node.tag}>\n"

        body = "".join(map(text_of, self.top.children))
        table = "".join(
            f'<symboldata  id="{ids[each]}"{each.attributes}/>\n'
            for each in self.symbols
            if each in ids
        )
        return f"{self.head}{body}<symboltable>\n{table}{self.tail}"

    def groups(self, node=None):
        """The elements that are neither a symbol nor inside one."""
        node = node or self.top
        yield node
        for child in node.children:
            if not child.symbol:
                yield from self.groups(child)

    def blocks(self):
        return [block for group in self.groups() for block in group.all("symbol")]

    def sort(self):
        """By count, as opcore does. Equal counts keep their order."""
        for group in self.groups():
            group.children.sort(key=lambda child: (0, -child.size) if child.symbol else (1, 0))
        for block in self.blocks():
            for side in block.children:
                side.children.sort(key=lambda arc: arc.end.size * (side.tag == "callers" or -1))

    def check_order(self):
        before = str(self)
        self.sort()
        assert_same(before, str(self))

    def check_arcs(self):
        """Each arc is in the blocks of both its ends, and each block has its own samples."""
        up, down = Counter(), Counter()
        for block in self.blocks():
            up[block.symbol, "self"] += block.size
            for arc in block.arcs("callers"):
                up[arc.end.symbol, block.symbol] += arc.end.size
            for arc in block.arcs("callees"):
                callee = "self" if "self" in arc.end.attributes else arc.end.symbol
                down[block.symbol, callee] += arc.end.size
        assert up == down

    def replace(self, symbols, whole):
        """Makes one symbol of several, and adds up the elements that are then the same."""

        def add_up(parent):
            kept = {}
            for child in parent.children:
                is_arc = parent.tag in ("callers", "callees")
                node = child.end if is_arc else child
                node.symbol = whole if node.symbol in symbols else node.symbol
                first = kept.setdefault((node.tag, node.symbol, node.attributes), child)
                if first is not child:
                    first = first.end if is_arc else first
                    first.counts += node.counts
                    first.children += node.children
            parent.children = list(kept.values())
            for child in parent.children:
                add_up(child)

        add_up(self.top)
        self.symbols = list(dict.fromkeys(whole if s in symbols else s for s in self.symbols))
        self.sort()
