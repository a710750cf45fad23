"""The shipped Prometheus rules."""

import re

import yaml

from .support import SOURCE_DIR

RULES_DIR = SOURCE_DIR / "dashboards/rules"
RULE_FILES = [RULES_DIR / "alerts.yml", RULES_DIR / "recording.yml"]

DURATION = re.compile(r"(\[|\boffset |\bfor: )(\d+)([mhd])\b")
MINUTES = {"m": 1, "h": 60, "d": 24 * 60}


def shipped_rules(kind):
    """Maps the names of the rules of one kind, "alert" or "record", to the rules."""
    return {rule[kind]: rule
            for path in RULE_FILES
            for group in yaml.safe_load(path.read_text())["groups"]
            for rule in group["rules"] if kind in rule}


def hasten(text):
    """Makes a second of each minute in the windows, offsets and waits of rules or a query."""
    return DURATION.sub(lambda found: f"{found[1]}{int(found[2]) * MINUTES[found[3]]}s", text)


def metric_names(text):
    """The names of wavegauge's metrics and recorded series in rules or a query."""
    return set(re.findall(r"(?:\w+:)?wavegauge_\w+(?::\w+)?(?![\w(])", text))
