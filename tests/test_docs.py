"""What the manual points to exists: links, anchors, paths and modules."""

import re
from collections import Counter
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*MANUAL, *ROOT.glob("*.md"), ROOT / "crashes" / "README.md", *(ROOT / "tests").glob("*/README.md")]
PACKAGES = ("ptoir", "reference", "compiler", "oracles", "ptofuzz", "benchmarks")
FOLDERS = (*PACKAGES, "tests", "docs", "gate", "crashes", ".ci", ".github")
SOURCES = [path for folder in (*PACKAGES, "tests") for path in (ROOT / folder).rglob("*.py")]

_PATH = re.compile(rf"(?<![\w./-])(?:{'|'.join(map(re.escape, FOLDERS))})/[\w./*-]*")
_PYTHON_FILE = re.compile(r"(?<![\w./-])[\w/-]+\.py\b")
_MODULE = re.compile(r"python -m ([\w.]+)")


def tokens(text):
    for token in MarkdownIt("commonmark").enable("table").parse(text):
        yield token
        yield from token.children or ()


def anchors(page):
    """As GitHub makes them."""
    found, seen, stream = set(), Counter(), tokens(page.read_text(encoding="utf-8"))
    for token in stream:
        if token.type == "heading_open":
            slug = re.sub(r"[^\w -]", "", next(stream).content.lower()).replace(" ", "-")
            found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
    return found


def links(text):
    targets = (token.attrGet("href") or token.attrGet("src") for token in tokens(text))
    return [target for target in targets if target and not re.match(r"\w+:", target)]


def broken_links(page, text):
    def exists(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    return [link for link in links(text) if not exists(link)]


def code_in(text):
    return "\n".join(token.content for token in tokens(text) if token.type in ("code_inline", "fence"))


def missing_paths(text):
    """A path starts at the repository's root. A Python file may also go by its bare name."""
    code, names = code_in(text), {path.name for path in SOURCES}
    paths = {*_PATH.findall(code), *_PYTHON_FILE.findall(code)} - names
    missing = [path for path in paths if not any(ROOT.glob(path.rstrip("./")))]
    for module in _MODULE.findall(code):
        path = ROOT / module.replace(".", "/")
        if not (path.with_suffix(".py").exists() or (path / "__main__.py").exists()):
            missing.append(module)
    return sorted(missing)


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_every_relative_link_and_anchor_exists(page):
    assert broken_links(page, page.read_text(encoding="utf-8")) == []


@pytest.mark.parametrize("page", [*MANUAL, ROOT / "README.md"], ids=name)
def test_every_path_and_module_that_is_named_exists(page):
    assert missing_paths(page.read_text(encoding="utf-8")) == []


def test_what_is_broken_is_noticed():
    text = """
| [a](docs/gone.md) | [b](README.md#gone) | [c](#documentation) | ![d](gone.png) |
|---|---|---|---|
| `ptofuzz/gone/` | `gone.py` | `ptofuzz/api.py` | `python -m benchmarks.gone` |
"""
    assert broken_links(ROOT / "README.md", text) == ["docs/gone.md", "README.md#gone", "gone.png"]
    assert missing_paths(text) == ["benchmarks.gone", "gone.py", "ptofuzz/gone/"]


def test_the_pages_that_the_code_names_exist():
    named = {
        page
        for source in SOURCES
        if source != Path(__file__)
        for page in re.findall(r"\bdocs/[\w/-]+\.md", source.read_text(encoding="utf-8"))
    }
    assert named and [page for page in named if not (ROOT / page).exists()] == []


def test_the_readme_lists_every_page():
    listed = links((ROOT / "README.md").read_text(encoding="utf-8"))
    assert [name(page) for page in MANUAL if name(page) not in listed] == []


def test_the_map_has_every_folder_of_source():
    page = (ROOT / "docs" / "internals" / "architecture.md").read_text(encoding="utf-8")
    mapped = code_in(page.partition("## Map")[2].partition("\n## ")[0]).split()
    files = (path for package in PACKAGES for path in (ROOT / package).rglob("*"))
    folders = {f"{name(path.parent)}/" for path in files if path.suffix in (".py", ".hpp", ".cpp", ".html")}
    assert sorted(folders.difference(mapped)) == []
