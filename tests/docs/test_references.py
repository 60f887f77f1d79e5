"""All that the manual points to exists: pages, headings, files and Python names."""

import re
from urllib.parse import urlsplit

import pytest

from agcon import sdk
from tests.docs.pages import DOCS, PAGES, ROOT, anchors, inline, name

each_page = pytest.mark.parametrize("page", PAGES, ids=name)


def links(page):
    addresses = [one.attrs["href"] for one in inline(page, "link_open")]
    addresses += [one.attrs["src"] for one in inline(page, "image")]
    local = [url for url in map(urlsplit, addresses) if not url.scheme]
    return [((page.parent / url.path).resolve() if url.path else page, url) for url in local]


@each_page
def test_links_and_anchors_resolve(page):
    broken = [
        url.geturl()
        for target, url in links(page)
        if not target.exists() or (url.fragment and url.fragment not in anchors(target))
    ]

    assert broken == []


def test_the_readme_lists_every_page():
    listed = {target for target, _ in links(ROOT / "README.md")}

    assert [page.name for page in DOCS.glob("*.md") if page.resolve() not in listed] == []


@each_page
def test_python_names_and_source_paths_exist(page):
    modules = {"sdk": sdk, "commands": sdk.commands, "events": sdk.events}
    missing = []
    for code in (one.content for one in inline(page, "code_inline")):
        if found := re.match(rf"({'|'.join(modules)})\.(?!py\b|md\b|txt\b)(\w+)", code):
            missing += [code] * (not hasattr(modules[found[1]], found[2]))
        elif re.fullmatch(r"(cli|config|host|model|protocol|runtimes|store|ui)/\S*(/|\.py)", code):
            missing += [code] * (not (ROOT / "console" / "agcon" / code).exists())
        else:
            paths = re.findall(r"(?<!\S)(?:tests|\.ci|conformance|proof)/[\w./-]+", code)
            missing += [
                path for path in paths if not (ROOT / path).exists() and "RUNTIME" not in path
            ]

    assert missing == []
