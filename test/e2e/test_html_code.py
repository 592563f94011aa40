"""The HTML report's source and assembly: whose code it shows, and what each line costs."""

import os
import re
import shutil
from collections import Counter

import pytest
from conftest import shell_of
from support import WORKLOADS, need

pytest.importorskip("selenium", reason="python3-selenium is not installed")

from html_support import Keys, number  # noqa: E402

CALLS = (WORKLOADS / "reading/calls.c").read_text().splitlines()


def line_with(text):
    return next(at for at, line in enumerate(CALLS, 1) if text in line)


@pytest.fixture(scope="module")
def calls(tools, build):
    with shell_of(None, tools) as shell:
        shell.record(build("reading/calls.c"))
        yield shell


def passing_through(shell, function, *flags):
    """The samples with a function on their stack."""
    return shell.counts("event", f"--where=stack={function}", *flags).total()


def test_a_caller_shows_the_calling_line_with_its_cost(page, calls):
    page.export(calls)
    page.choose("save_snapshot")
    page.click("#callees .row")
    assert re.search("memcpy|memmove|libc", page.text("#function-name"))
    page.click("#callers .row", "save_snapshot")
    assert "HOT copy" in page.text("#source .linked") and "call" in page.text(
        "#assembly [aria-selected=true]"
    )
    heats = page.line_samples()
    total = passing_through(calls, "save_snapshot")
    assert sum(heats.values()) == total and heats[line_with("HOT copy")] > 0.9 * total
    assert "includes its inlined code and its calls" in page.text("#code-meaning")


def test_the_call_that_was_followed_is_marked_even_if_another_costs_more(page, calls):
    page.export(calls)
    for callee, text in (("hash_a", "hash_a(8"), ("format_rows", "format_rows(9")):
        page.choose(callee)
        page.click("#callers .row", "main")
        (marked,) = page.texts("#source .linked")
        assert text in marked
        assert page.line_samples()[line_with(text)] >= passing_through(calls, callee) > 0


def test_the_cost_of_a_call_follows_the_time_range(page, calls):
    page.export(calls)
    slices = calls.counts("time:100ms", "--where=stack=format_rows")
    start, count = slices.most_common(1)[0]
    page.choose("main")
    page.type_into("#from", start, Keys.TAB, f"{float(start) + 0.1:.1f}")
    # The line's own instructions may have been sampled too.
    own = calls.counts("time:100ms,symbol")[start, "main"]
    assert count <= page.line_samples()[line_with("format_rows(9")] <= count + own
    assert line_with("checksum(7") not in page.line_samples()


def test_a_recursive_line_counts_each_sample_once(page, calls):
    page.export(calls)
    page.choose("fib")
    assert page.line_samples() == {line_with("long fib("): passing_through(calls, "fib")}
    page.choose("is_odd")
    assert max(page.line_samples().values()) <= passing_through(calls, "is_odd")


def test_heat_cells_have_their_counts_with_and_without_calls(page, calls):
    page.export(calls)
    page.choose("is_even")
    heat = page.find("#source .linked .heat")
    count = int(number(page.text("#source .linked .count")))
    assert re.match(
        rf"[\d.]+%: {count:,} samples?, .*s\nWithout calls", heat.get_attribute("title")
    )
    page.click("#with-calls")
    own = calls.counts("line", "--where=symbol=is_even")
    assert page.line_samples() == {int(line.split(":")[-1]): n for line, n in own.items()}
    assert "but not its calls" in page.text("#code-meaning")


def test_code_follows_the_choice_through_a_function_that_has_none(page, sh, build):
    shutil.copy(build("flat.cpp"), sh.folder)
    sh.record("sh", "-c", './flat 10 3 2; "$0" 20', build("annotate_inline.c"))
    (sh.folder / "flat").unlink()
    page.export(sh)
    for name in ("nested", "main", "direct"):
        page.choose(name, "annotate_inline")
        assert page.text("#code-title") == name
        assert any(f" {name}(" in row[-1] for row in page.rows("source")), name
        page.choose("alpha")
        assert "flat is not annotated" in page.text("#code-notes") and not page.texts("#code .row")


def test_only_the_chosen_function_s_warnings_are_shown_and_after_its_source(page, sh):
    for name, body in (("gone", "churn(200000000)"), ("newer", "churn(100000000) + 1")):
        text = f'#include "work.h"\nuint64_t {name}(void) {{ return {body}; }}\n'
        (sh.folder / f"{name}.c").write_text(text)
    main = "long gone(void), newer(void);\nint main(void) { return gone() + newer() == 7; }\n"
    (sh.folder / "main.c").write_text(main)
    shutil.copy(WORKLOADS / "work.h", sh.folder)
    sh.run(need("gcc"), "-O2", "-g", "main.c", "gone.c", "newer.c")
    sh.record("./a.out")
    (sh.folder / "gone.c").unlink()
    later = (sh.folder / "a.out").stat().st_mtime + 10
    os.utime(sh.folder / "newer.c", (later, later))
    page.export(sh)
    for name, note in (("gone", "Not found: gone.c."), ("newer", "newer.c is newer than the")):
        page.choose(name)
        (shown,) = page.texts("#code-notes p")
        assert note in shown
        assert page.find("#code-notes").rect["y"] > page.find("#source").rect["y"]
    page.choose("main")
    assert not page.texts("#code-notes p")


def test_the_source_of_a_mere_caller_keeps_the_page_private(sh):
    (sh.folder / "secret.c").write_text(
        "long work(void);\nint main(void) { return work() == 7; }\n"
    )
    (sh.folder / "work.c").write_text('#include "work.h"\nlong work(void) { return churn(1e8); }\n')
    shutil.copy(WORKLOADS / "work.h", sh.folder)
    sh.run(need("gcc"), "-O2", "-g", "secret.c", "work.c")
    sh.record("./a.out")
    (sh.folder / "secret.c").chmod(0o600)
    sh.run("opexport", "-o", "report.html", "--where=symbol!=main", umask=0o022)
    assert (sh.folder / "report.html").stat().st_mode & 0o777 == 0o600


def assert_readable_names(page, search):
    """No two rows look alike, and those that a search finds fit. Gives their names as shown."""
    rows = page.rows("functions", as_shown=True)
    tagged = Counter((name, image) for _, _, _, name, image in rows)
    assert [each for each, count in tagged.items() if count > 1] == []
    page.type_into("#search", search)
    script = """return [...document.querySelectorAll("#functions .name:not(.inlined)")]
      .map((each) => [each.textContent, each.scrollWidth <= each.clientWidth])"""
    fits = dict(page.browser.execute_script(script))
    assert all(fits.values()), fits
    return list(fits)


def test_instances_of_a_template_differ_and_are_found_as_shown(page, sh, build):
    sh.record("-F", 4000, build("reading/templates.cpp"))
    page.export(sh)
    names = assert_readable_names(page, "/^shop::|^std::__introsort_loop|::_M_invoke$/")
    instances = [name for name in names if name.startswith("shop::process")]
    assert len(instances) == 4 and max(map(len, instances)) < 60
    for name in instances:
        page.type_into("#search", name)
        assert name in page.texts("#functions .name") and page.text("#matches").startswith("In ")

    page.export(sh, "-D", "normal")
    shown, whole = page.rows("functions", as_shown=True), page.rows("functions")
    assert [row[3] for row in shown] == [row[3] for row in whole]


def test_rust_methods_differ_and_start_with_their_source(page, sh, build):
    sh.record(build("reading/traits.rs"))
    page.export(sh)
    runs = [name for name in assert_readable_names(page, "Compaction") if name.endswith("::run")]
    assert len(runs) == 2
    for kind in ("LeveledCompaction", "TieredCompaction"):
        page.choose(next(name for name in runs if kind in name))
        assert page.rows("source")[0][0].endswith("traits.rs")
        assert any(f"for {kind}" in row[-1] and row[0] for row in page.rows("source"))
        assert not page.texts("#code-notes p")
