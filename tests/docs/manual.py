"""Reads the README and the pages of docs/."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose(page):
    return FENCE.sub("", text_of(page))


def blocks(page, language):
    return [body for tag, body in FENCE.findall(text_of(page)) if tag == language]


def block_with(page_name, language, words):
    """The first block of a page that holds these words."""
    return next(body for body in blocks(ROOT / page_name, language) if words in body)


def commands(page):
    """The lines that run the program, in shell blocks or after a `$` in any block, without their comments."""
    found = []
    for tag, body in FENCE.findall(text_of(page)):
        for line in body.replace("\\\n", " ").splitlines():
            if line.startswith("$ ") or tag == "sh":
                command = re.sub(r"\s+#.*", "", line.removeprefix("$ "))
                if re.match(r"(\w+=\S* )*(scripts/run|(\S*/)?warpsmith) ", command):
                    found.append(command)
    return found


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The targets that are not on the web."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if "://" not in target]
