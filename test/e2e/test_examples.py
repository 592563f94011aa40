"""The programs of examples/ that use the library's reports."""

import gzip
import re

from support import BUILD, need


def example(sh, name, *words, **options):
    return sh.run(BUILD / "bin" / name, *words, **options)


def test_a_call_tree_for_each_process(sh, build):
    program = build("flat.cpp")
    sh.record("-o", "two", "sh", "-c", f"{program} 10 0 0; {program} 0 10 0; true")
    trees = re.split(r"^(?=\d)", example(sh, "tree_per_process", "two").stdout, flags=re.M)
    ours = [each for each in trees if re.match(rf"\d+  {program}: ", each)]
    assert sorted(("alpha" in each, "beta" in each) for each in ours) == [(0, 1), (1, 0)]
    for tree in ours:
        main, callee = re.search(r"%( +)main\n.*%( +)(?:alpha|beta)", tree).groups()
        assert len(callee) == len(main) + 2


def test_a_gate_on_a_diff(sh):
    for name, count in (("base", 1000), ("new", 4000)):
        (sh.folder / name).write_text(f"main;parse 3000\nmain;draw {count}\n")
    assert example(sh, "gate_on_diff", "base", "base").stdout == ""
    assert "slower: draw by 300.0%" in example(sh, "gate_on_diff", "base", "new", status=1).stdout
    assert "absent" in example(sh, "gate_on_diff", "base", "absent", status=2).stderr


def test_an_annotated_function(sh, build):
    sh.record("-o", "flat", build("flat.cpp"), 10, 10, 0)
    lines = example(sh, "annotate_function", "flat", "alpha").stdout.splitlines()
    samples = sum(int(line.split()[0]) for line in lines)
    assert samples == sh.counts("symbol", "--input", "flat")["alpha"] > 0
    assert any(line.split()[2].startswith("ret") for line in lines)


def test_a_source_of_ones_own_is_exported(sh):
    example(sh, "export_own_source")
    assert b"game.script" in gzip.decompress((sh.folder / "script.pb.gz").read_bytes())
    assert (sh.folder / "script.html").read_text().lower().startswith("<!doctype html>")
    top = sh.run(need("go"), "tool", "pprof", "-top", "script.pb.gz").stdout
    assert re.search(r"6000 +75.00% .* move", top) and re.search(r"8000 +100% +play", top)
