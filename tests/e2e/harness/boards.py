"""The shipped Grafana dashboards, read as Grafana would read them."""

import json
import re

from .support import SOURCE_DIR

BOARDS = {path.stem: json.loads(path.read_text())
          for path in sorted((SOURCE_DIR / "dashboards/grafana").glob("*.json"))}


def queries(board):
    """Yields the panel's title and the expression of each query."""
    for panel in board["panels"]:
        for target in panel.get("targets", []):
            yield panel["title"], target["expr"]


def interpolate(expression, values):
    return re.sub(r"\$(\w+)", lambda found: values[found[1]], expression)


def choices(board, label_values, values):
    """Yields each way to set the board's variables, on top of `values`.

    `label_values(series, label)` asks Prometheus. A variable that offers "All" is left at that.
    """
    variable = next((variable for variable in board["templating"]["list"]
                     if variable["type"] == "query" and variable["name"] not in values), None)
    if not variable:
        yield values
        return

    series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
    options = label_values(interpolate(series, values), label)
    if variable.get("includeAll"):
        options = ["(" + "|".join(map(re.escape, options)) + ")"]
    for option in options:
        quoted = json.dumps(option)[1:-1]
        yield from choices(board, label_values, {**values, variable["name"]: quoted})
