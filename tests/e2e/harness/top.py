"""Reads the two tables of `wavegauge top`, from a screen or from plain text."""

import re

GPU_ROW = r"\w\w:00\.0\S* "
PROCESS_ROW = r" *\d+ +\w\w:00\.0"


def _rows(text, titles_pattern, row_pattern):
    """A word belongs to the last title that begins before the word ends."""
    found = re.search(rf"^({titles_pattern}.*)\n((?:{row_pattern}.*\n)*)", text, re.M)
    if not found:
        return []
    titles = list(re.finditer(r"\S+", found[1]))
    rows = []
    for line in found[2].splitlines():
        cells = {title[0].lower(): [] for title in titles}
        for word in re.finditer(r"\S+", line):
            if not re.fullmatch("[■·]+|[#.]{8,}", word[0]):
                title = [title for title in titles if title.start() < word.end()][-1]
                cells[title[0].lower()].append(word[0])
        rows.append({title: " ".join(words) for title, words in cells.items()})
    return rows


def gpu_rows(text):
    """Each row maps the titles, in lower case, to its cells."""
    return _rows(text, "GPU +(?:MODEL|JOB)", GPU_ROW)


def process_rows(text):
    return _rows(text, " *PID +GPU", PROCESS_ROW)
