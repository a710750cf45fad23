"""A strict reader of the Prometheus text formats."""

import dataclasses
import re

LABEL = re.compile(r'([a-zA-Z_]\w*)="((?:[^"\\]|\\[\\"n])*)"', re.ASCII)
SAMPLE = re.compile(
    rf"(?P<name>[a-zA-Z_:][\w:]*)(?:{{(?P<labels>{LABEL.pattern}(?:,{LABEL.pattern})*)}})?"
    r" (?P<value>\S+)", re.ASCII)
COMMENT = re.compile(r"# (HELP|TYPE|UNIT) (\S+) (.+)")


@dataclasses.dataclass
class Sample:
    name: str
    labels: dict
    value: float


def parse_sample(line):
    match = SAMPLE.fullmatch(line)
    assert match, f"not a sample: {line!r}"
    pairs = LABEL.findall(match["labels"] or "")
    labels = {name: re.sub(r"\\(.)", lambda m: "\n" if m[1] == "n" else m[1], value)
              for name, value in pairs}
    assert len(labels) == len(pairs), f"a label is repeated: {line!r}"
    return Sample(match["name"], labels, float(match["value"]))


class Metrics:
    """One scrape. Raises AssertionError for a malformed line or a series that comes twice."""

    def __init__(self, text):
        assert text.endswith("\n"), "the text is cut short"
        self.text = text
        self.samples = []
        self.types = {}
        self.help = {}
        seen = set()

        for line in text.removesuffix("# EOF\n").split("\n")[:-1]:
            if comment := COMMENT.fullmatch(line):
                self._describe(*comment.groups())
                continue
            sample = parse_sample(line)
            # To Prometheus, an empty label is the same as none.
            series = (sample.name, frozenset(pair for pair in sample.labels.items() if pair[1]))
            assert series not in seen, f"a series is repeated: {line!r}"
            seen.add(series)
            self.samples.append(sample)

    def _describe(self, keyword, family, text):
        table = {"TYPE": self.types, "HELP": self.help}.get(keyword, {})
        assert family not in table, f"{family} has a second {keyword} line"
        table[family] = text

    @property
    def names(self):
        return {sample.name for sample in self.samples}

    def select(self, name, /, **labels):
        """The samples of this name that have at least these labels."""
        return [sample for sample in self.samples
                if sample.name == name and labels.items() <= sample.labels.items()]

    def value(self, name, /, **labels):
        """The value of the one sample that matches, or None if it is absent."""
        found = self.select(name, **labels)
        assert len(found) <= 1, f"{len(found)} series match {name} {labels}"
        return found[0].value if found else None
