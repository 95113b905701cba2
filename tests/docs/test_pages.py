"""The manual agrees with itself and with the code."""

import re
import shlex

import pytest
from pydantic import BaseModel

from absa_bridge.ledger.attention_kinds import KINDS
from scripts import generate_reference
from tests.support.manual import DOCS, blocks, headings, section, steps, tokens
from tests.support.office import ROOT

PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
ATTENTION = DOCS / "operators/attention"
PARTS = ("What you see.", "Is money at risk?", "Ask the bank.", "Steps.", "It worked when")


def links(page):
    """The file and the anchor of each link and picture that stays in the project."""
    for token in tokens(page):
        for child in token.children or ():
            target = child.attrs.get("href") or child.attrs.get("src")
            if target and "://" not in target:
                path, _, anchor = target.partition("#")
                yield (page.parent / path).resolve() if path else page, anchor


def sources():
    files = [
        *(ROOT / "absa_bridge").rglob("*.py"),
        *ROOT.glob("absa_bridge/**/*.yaml"),
        *ROOT.glob("config/*"),
    ]
    return "\n".join(path.read_text(encoding="utf-8") for path in files)


def described_kinds():
    """Each kind's page. Its heading is its stored name, and every other heading has a capital."""
    pattern = re.compile(r"^## ([a-z_]+)$", re.MULTILINE)
    return {kind: page for page in ATTENTION.glob("*.md") for kind in pattern.findall(page.read_text())}


def test_every_link_and_anchor_resolves():
    broken = [
        f"{page.relative_to(ROOT)}: {path}#{anchor}"
        for page in PAGES
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in headings(path))
    ]
    assert broken == []


def test_every_page_is_in_an_index():
    listed = {path for index in PAGES if index.name == "README.md" for path, _ in links(index)}
    assert set(DOCS.rglob("*.md")) - listed == set()


def test_pages_that_the_code_names_exist():
    named = set(re.findall(r"\bdocs/[\w/-]+\.md", sources()))
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_generated_pages_are_current():
    for path, text in generate_reference.pages().items():
        assert path.read_text(encoding="utf-8") == text, "Run `make docs`."


def test_settings_page_gives_each_section_once_and_its_forms_together():
    page = (DOCS / "reference/settings.md").read_text(encoding="utf-8")
    titles = re.findall(r"^#+ (.+)$", page, re.MULTILINE)
    assert len(titles) == len(set(titles))
    transport = page.split("### `profiles.NAME.transport`")[1].split("###")[0]
    assert [transport.count(f"| `{key}` |") for key in ("delivery", "kind", "host")] == [1, 2, 1]


def test_setting_without_a_description_is_refused():
    with pytest.raises(ValueError, match=r"Undescribed\.port has no description"):
        list(generate_reference.section_tables([Undescribed], ""))


class Undescribed(BaseModel):
    host: str
    """The server."""
    port: int


def test_every_command_and_option_in_a_block_exists():
    options = {
        tuple(context.command_path.split()): {
            name for one in context.command.get_params(context) for name in (*one.opts, *one.secondary_opts)
        }
        for context in generate_reference.commands()
    }
    lines = [
        line for page in PAGES for block in blocks(str(page), "sh", "console") for line, _ in steps(block)
    ]
    for words in (shlex.split(line, comments=True) for line in lines if line.startswith("absa-bridge ")):
        if words[1] == "--user":
            del words[1:3]
        command = max((path for path in options if tuple(words[: len(path)]) == path), key=len)
        assert len(command) > 1 or words[1].startswith("--"), words
        assert {word for word in words if word.startswith("--")} <= options[command], words


def test_kinds_of_attention_item_are_those_that_have_a_section():
    assert set(KINDS) == set(described_kinds())


def test_every_attention_section_is_in_the_index_and_has_its_five_parts():
    listed = set(links(ATTENTION / "README.md"))
    for kind, page in described_kinds().items():
        assert (page, kind) in listed
        text = "\n".join(token.content for token in section(f"{page}#{kind}"))
        assert [part for part in PARTS if f"**{part}**" not in text] == [], kind
