"""The shipped Prometheus rules."""

import functools
import json
import re

import yaml

from .support import SOURCE_DIR

RULES_DIR = SOURCE_DIR / "dashboards/rules"
RULE_FILES = [RULES_DIR / "alerts.yml", RULES_DIR / "recording.yml"]

DURATION = re.compile(r"(\[|\boffset |\bfor: )(\d+)([mhd])\b")
MINUTES = {"m": 1, "h": 60, "d": 24 * 60}


@functools.cache
def groups_of(path):
    return yaml.safe_load(path.read_text())["groups"]


def shipped_rules(kind, paths=RULE_FILES):
    """Maps the names of the rules of one kind, "alert" or "record", to the rules."""
    return {rule[kind]: rule
            for path in paths
            for group in groups_of(path)
            for rule in group["rules"] if kind in rule}


def hasten(text):
    """Makes a second of each minute in the windows, offsets and waits of rules or a query."""
    return DURATION.sub(lambda found: f"{found[1]}{int(found[2]) * MINUTES[found[3]]}s", text)


def evaluated_each_second(directory, or_seconds=1):
    """Returns copies of the rule files that differ only in their groups' intervals."""
    for path in RULE_FILES:
        groups = [{**group, "interval": f"{or_seconds}s"} for group in groups_of(path)]
        (directory / path.name).write_text(json.dumps({"groups": groups}))
    return [directory / path.name for path in RULE_FILES]


def metric_names(text):
    """The names of wavegauge's metrics and recorded series in rules or a query."""
    return set(re.findall(r"(?:\w+:)?wavegauge_\w+(?::\w+)?(?![\w(])", text))
