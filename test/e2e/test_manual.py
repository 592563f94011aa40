"""The manual's code compiles, its links lead somewhere, and its tutorial works as typed."""

import re
import shutil
import subprocess

import pytest
from support import BUILD, ROOT, need

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def test_the_code_compiles():
    code = [block for page in PAGES for block in blocks(page, "cpp")]
    assert len(code) >= 7
    command = [need("g++"), "-std=c++20", "-fsyntax-only", "-Wall", "-Werror", f"-I{ROOT}/include"]
    command += [f"-I{BUILD}/include", f"-I{ROOT}/disasm/include"]
    subprocess.run([*command, "-xc++", "-"], input="".join(code), text=True, check=True)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", each).replace(" ", "-").lower() for each in titles
        ], (path, anchor)


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])


def test_the_tutorial_finds_and_fixes_its_hot_spot(sh):
    shutil.copytree(ROOT / "examples", sh.folder / "examples")
    commands = [
        line[2:]
        for block in blocks(ROOT / "docs/tutorial.md", "console")
        for line in block.splitlines()
        if line.startswith("$ ")
    ]
    shown = sh.run("bash", "-ec", "\n".join(commands)).stdout
    assert re.search(r"^ *\d+ +[\d.]+ :.*\+\+found.counts|count_words", shown, re.M)
    assert re.search(r"faster.*count_words|count_words.*faster", shown)
    assert len(set(re.findall(r"occurs \d+ times", shown))) == 1
