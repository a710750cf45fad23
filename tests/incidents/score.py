"""Scores the diagnosis on the catalogue of simulated incidents, and fails if a target is missed.

Start it with `run`. WG_BUILD_DIR says which build is scored. docs/jobs.md has the method.
"""

import argparse
import collections
import concurrent.futures
import contextlib
import io
import json
import math
import os
import re
import statistics
import sys

import catalogue
import replay
from harness import Prometheus

# promtool refuses a query that loads over 10,000 samples.
BATCH = 12

ODD_RANK = re.compile(
    r"Odd rank: (?:pod (?P<pod_name>\S+) on )?(?P<instance>\S+) GPU (?P<gpu>\S+)/0"
    r"(?:, rank (?P<rank>\d+))? \((?P<cause>\w+)(?:, (?P<host_state>\w+))?\)")

# An alert other than that for a stall is right if one of these is true of the job at its place.
ALERT_CAUSES = {
    "WavegaugeGpuDown": {"gpu_lost"}, "WavegaugeGpuReset": {"gpu_reset"},
    "WavegaugeUncorrectableEcc": {"ecc_uncorrectable"}, "WavegaugeDaemonDown": {"gone"},
    "WavegaugeXgmiLinkDown": {"xgmi_link_down"}, "WavegaugeWorkloadEvicted": {"evicted"},
    "WavegaugeQueuesOversubscribed": {"oversubscribed"}, "WavegaugeCollectorDown": {"gpu_lost"},
    "WavegaugeProcessesOversubscribed": {"oversubscribed"},
    "WavegaugeProcessesConflict": {"oversubscribed"},
}


def is_first_cause_right(outcome):
    return any(fact.covers(cause) for fact in outcome.job.planted
               for cause in outcome.reports[-1]["causes"][:1])


def is_true_of(job, cause):
    """A cause need not give the host state, the rank or the pod, but must give no wrong one."""
    names = [(rank.number, rank.pod_name) for rank in job.ranks
             if (rank.node.instance, rank.address) == (cause["instance"], cause["gpu"])]
    if any(cause[key] not in (None, truth)
           for pair in names for key, truth in zip(("rank", "pod_name"), pair)):
        return False

    # These two only admit that the cause was not seen.
    if cause["cause"] == "unseen" or cause["cause"] == "hung" and job.hang:
        return True
    return any(fact.covers({**cause, "host_state": cause["host_state"] or fact.host_state})
               for fact in job.true)


def is_page_right(job, second, labels):
    if labels["alertname"] == replay.STALL_ALERT:
        return job.hang and second >= job.hang

    finding = labels.get("finding", "").removesuffix("_differs")
    causes = ALERT_CAUSES.get(labels["alertname"], {finding})
    return any(fact.cause in causes and fact.instance == labels["instance"]
               and fact.gpu in (None, labels.get("gpu", fact.gpu))
               for fact in job.true | job.beside)


def wrong_statements(outcome):
    """Every cause of every report must be true at its place, and so must every page."""
    job = outcome.job
    for report in outcome.reports:
        yield from (f"it states {cause['cause']}: {cause['summary']}"
                    for cause in report["causes"] if not is_true_of(job, cause))
    yield from (f"it pages at {second} s: {labels}"
                for second, labels in outcome.pages if not is_page_right(job, second, labels))
    for odd in ODD_RANK.finditer(outcome.summary):
        if not is_true_of(job, {**odd.groupdict(), "rank": odd["rank"] and int(odd["rank"])}):
            yield f"its page says: {odd[0]}"
    if len(outcome.stall_pages()) > 1:
        yield f"it pages {len(outcome.stall_pages())} times for one stall"


def delay(seconds, job):
    return min((second - job.hang for second in seconds if second >= job.hang), default=math.inf)


def judge(outcome):
    job = outcome.job
    return {"seed": job.seed, "entry": job.entry, "sight": job.sight,
            "right": is_first_cause_right(outcome) if job.planted else None,
            "wrong": list(wrong_statements(outcome)),
            "to_stalled": delay(outcome.stalled, job) if job.hang else None,
            "to_page": delay(outcome.stall_pages(), job) if job.hang else None,
            "about": f"{'+'.join(job.parts)} at {job.onset} s on {job.shape[0]}x{job.shape[1]} "
                     f"{job.chip}, {job.owner or 'Slurm'}, {[node.sight for node in job.nodes]}",
            "planted": str(job.planted), "page": outcome.summary,
            "summary": outcome.reports[-1]["summary"]}


def is_miss(row):
    return row["right"] is False or bool(row["wrong"])


def score_batch(seeds):
    outcomes = [replay.play(catalogue.incident(seed)) for seed in seeds]
    replay.run_rules(outcomes)

    # The harness prints the log of each server that it stops.
    with contextlib.redirect_stdout(io.StringIO()), Prometheus() as prometheus:
        replay.ask_about(outcomes, prometheus)
    return [judge(outcome) for outcome in outcomes]


def figures(rows):
    """Right first causes, faults, incidents with a wrong statement, and the two median delays."""
    faults = [row["right"] for row in rows if row["right"] is not None]
    hangs = [row for row in rows if row["to_page"] is not None]
    return (sum(faults), len(faults), sum(bool(row["wrong"]) for row in rows),
            *(statistics.median(row[key] for row in hangs) if hangs else math.nan
              for key in ("to_stalled", "to_page")))


def in_words(seconds):
    return "-" if math.isnan(seconds) else "never" if math.isinf(seconds) else f"{seconds:.0f} s"


def print_by(key, rows):
    groups = collections.defaultdict(list)
    for row in rows:
        groups[row[key]].append(row)
    print(f"\n{key.upper():32} RUNS   RIGHT WRONG STALLED  PAGE")
    for name, group in groups.items():
        right, faults, wrong, *delays = figures(group)
        stalled, page = map(in_words, delays)
        print(f"{name:32} {len(group):4} {f'{right}/{faults}' if faults else '-':>7} {wrong:5} "
              f"{stalled:>7} {page:>5}")


def print_pages(rows):
    """A median hides the hangs that are given the time of a look-alike."""
    delays = [row["to_page"] for row in rows if row["to_page"] is not None]
    soon, never = sum(delay <= 120 for delay in delays), delays.count(math.inf)
    print(f"\nOf {len(delays)} hangs, {soon} paged within 120 s, "
          f"{len(delays) - soon - never} later and {never} never.")


def print_targets(rows):
    """Returns whether all hold. A target that no incident has tried does not."""
    right, faults, wrong, to_stalled, to_page = figures(rows)
    targets = [
        (f"the first cause is the planted one: {right} of {faults}, {right / max(faults, 1):.1%}",
         "95%", right >= 0.95 * faults > 0),
        (f"a wrong cause or page: {wrong} of {len(rows)}, {wrong / len(rows):.1%}",
         "1%", wrong <= 0.01 * len(rows)),
        (f"from a hang to stalled: median {in_words(to_stalled)}", "30 s", to_stalled <= 30),
        (f"from a hang to the page: median {in_words(to_page)}", "120 s", to_page <= 120)]

    print()
    for words, target, holds in targets:
        print(f"{'holds' if holds else 'FAILS'}  {words} (target {target})")
    return all(holds for *_, holds in targets)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--rounds", type=int, default=1, help="times through the catalogue")
    parser.add_argument("--seeds", type=int, nargs="+", help="only these, each shown in full")
    parser.add_argument("--only", default="", help="only the entries with this in their name")
    parser.add_argument("--jobs", type=int, default=1, help="batches at a time")
    options = parser.parse_args()

    count = options.rounds * len(catalogue.ENTRIES)
    seeds = options.seeds or [seed for seed in range(options.first, options.first + count)
                              if options.only in catalogue.incident(seed).entry]
    if not seeds:
        parser.error("no incident is chosen")

    # Prometheus and promtool are short-lived here, and spend a third less without collecting often.
    os.environ.update(GOGC="600", GOMAXPROCS="1")
    rows, batches = [], [seeds[at:at + BATCH] for at in range(0, len(seeds), BATCH)]
    with concurrent.futures.ProcessPoolExecutor(options.jobs) as pool:
        for batch in pool.map(score_batch, batches):
            rows += batch
            for row in batch:
                if options.seeds or is_miss(row):
                    print(json.dumps(row, indent=2), flush=True)

    print_by("entry", rows)
    print_by("sight", rows)
    print_pages(rows)

    # The targets are for the whole catalogue.
    if options.seeds or options.only:
        return any(map(is_miss, rows))
    return not print_targets(rows)


if __name__ == "__main__":
    sys.exit(main())
