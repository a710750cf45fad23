"""The manual's pages, and the examples in them."""

import re

from .support import SOURCE_DIR

README = SOURCE_DIR / "README.md"
PAGES = sorted((SOURCE_DIR / "docs").rglob("*.md"))
TASK_PAGES = [SOURCE_DIR / f"docs/{name}.md" for name in (
    "job-hangs", "job-is-slow", "gpu-keeps-failing", "which-nodes-differ", "watch-my-run")]

# A GPU's address, a rank and an exit status are the same in every run. Other numbers may vary.
NUMBER = re.compile(r"(?m)(0000:\w\w:00\.0|rank \d+|^\d+$)|(?:\d[\d.]*(?:[hms](?![a-z]))?)+")


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def blocks(page, language):
    """The text of each fenced block whose language matches this expression."""
    fenced = re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```", page.read_text())
    return [text for name, text in fenced if re.fullmatch(language, name)]


def examples(page):
    """Yields each command, and the output that is shown below it or else None."""
    for block in blocks(page, "(?!promql|yaml|ini).*"):
        block = block.replace("\\\n", "")
        if block.startswith("$ "):
            for example in re.split(r"(?m)^\$ ", block)[1:]:
                yield tuple(example.split("\n", 1))
        else:
            yield from ((line.partition(" #")[0].strip(), None) for line in block.splitlines())


def without_what_varies(text):
    lines = NUMBER.sub(lambda found: found[1] or "N", text).splitlines()
    return [" ".join(line.split()) for line in lines]


def shows(shown, printed):
    """Three dots stand for any lines, or within a line for any part of it."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in without_what_varies(shown))
    text = "".join(f"{line}\n" for line in without_what_varies(printed))
    return bool(re.fullmatch(pattern, text))
