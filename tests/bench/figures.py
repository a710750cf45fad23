"""Prints figures as rows of a Markdown table, and remembers which missed their bound."""

import math
import statistics
from collections.abc import Sequence

Values = Sequence[float]

missed: list[str] = []


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 999.5 else f"{value:.3g}"


def spread(values: Values, unit: str = "") -> str:
    low, middle, high = map(number, statistics.quantiles(values, method="inclusive"))
    return f"{middle}{unit} ({low} to {high})"


def ratios(numerators: Values, denominators: Values) -> list[float]:
    return [above / below for above, below in zip(numerators, denominators)]


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def judge(what: str, holds: bool) -> str:
    if not holds:
        missed.append(what)
    return "holds" if holds else "**missed**"


def note(what: str, text: str) -> None:
    print_row(what, text, "")


def report(what: str, values: Values, unit: str, at_least: float = 0,
           at_most: float = math.inf) -> None:
    must = f"at least {at_least}{unit}" if at_least else f"at most {at_most}{unit}"
    print_row(what, spread(values, unit),
              f"{must}: {judge(what, at_least <= statistics.median(values) <= at_most)}")


def guard(what: str, ours: Values, released: Values, unit: str) -> None:
    """Our median may not pass the release's upper quartile."""
    holds = statistics.median(ours) <= statistics.quantiles(released, method="inclusive")[2]
    print_row(what, spread(ours, unit),
              f"the release's {spread(released, unit)}: {judge(what, holds)}")
