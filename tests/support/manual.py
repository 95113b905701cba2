"""Reads the manual, and runs its commands. docs/developers/writing-the-manual.md says how to use it."""

import re
import shlex
from contextlib import chdir
from functools import cache

from markdown_it import MarkdownIt

from tests.support.office import ROOT

DOCS = ROOT / "docs"


@cache
def tokens(path):
    return MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))


def headings(path):
    """Each heading's anchor, as GitHub makes it, with its place among the tokens."""
    return {
        re.sub(r"[^\w\- ]", "", tokens(path)[at + 1].content.lower()).replace(" ", "-"): at
        for at, token in enumerate(tokens(path))
        if token.type == "heading_open"
    }


def section(place):
    """The tokens of `folder/page.md`, or of `folder/page.md#anchor` with its subsections."""
    page, _, anchor = place.partition("#")
    found = tokens(DOCS / page)
    if not anchor:
        return found
    heading, *rest = found[headings(DOCS / page)[anchor] :]
    ends = (at for at, token in enumerate(rest) if token.type == "heading_open" and token.tag <= heading.tag)
    return rest[: next(ends, None)]


def blocks(place, *languages):
    return [token for token in section(place) if token.type == "fence" and token.info in languages]


def steps(block):
    """Each command line of a block, with the output that the page shows for it."""
    text = block.content.replace("\\\n", " ")
    if block.info == "console":
        return [step.partition("\n")[::2] for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]
    return [(line, "…") for line in text.splitlines() if line.strip()]


def follow(office, place, block=0, **blanks):
    """Runs one block of commands, and checks the output that it shows."""
    for token in section(place.partition("#")[0]):
        if token.type == "fence" and " " in token.info:
            (office.folder / token.info.split()[1]).write_text(token.content, encoding="utf-8")
    for line, shown in steps(blocks(place, "sh", "console")[block]):
        program, *words = shlex.split(line, comments=True)
        assert program == "absa-bridge", line
        with chdir(office.folder):
            printed = office(*(blanks.get(word, word) for word in words)).stdout
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("…"))
        assert re.fullmatch(pattern, " ".join(printed.split())), f"{place}: {line} printed:\n{printed}"
