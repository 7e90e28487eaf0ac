"""The stored template beside the textbook method and the completion suggester, in one run.

    python -m benchmarks.serving --language ja --folder /tmp/esqac-benchmark

Needs wrk on the PATH, and an engine: ESQAC_URL, else the local one.
"""

import re
import statistics
import time
from pathlib import Path

import click
import numpy as np

import esqac
from benchmarks import peers, simulated_log
from benchmarks.load import load
from esqac import progress, text
from esqac.cli.output import show_table
from esqac.engine.connection import hits
from esqac.jobs.explain import live_snapshot
from esqac.jobs.site import opened
from esqac.signals.declared import SIGNALS

ROUNDS = 3
WARM_UP = 25
"""Seconds of load for each peer before any is measured, so that Java has compiled its path."""


@click.command(help=__doc__)
@click.option("--folder", type=Path, required=True, help="For the log and the store.")
@click.option("--queries", default=2_100_000, help="A few percent of them merge.")
@click.option("--rows", default=20_000_000)
@click.option("--language", type=click.Choice(["en", "ja"]), default="en")
@click.option("--seed", default=1)
@click.option("--seconds", default=5, help="The length of each measurement.")
@click.option("--reuse", is_flag=True, help="Keep the indexes that an earlier run made.")
def main(folder, queries, rows, language, seed, seconds, reuse):
    index = f"benchmark-{language}"
    where = {"index": index, "store": folder / f"{index}-{rows}-{queries}-{seed}"}
    textbook, completion = f"textbook-{language}", f"completion-{language}"
    names = {
        "esqac": (index, f"{index}-suggest"),
        "textbook": (textbook, textbook),
        "textbook, starts only": (textbook, f"{textbook}-starts"),
        "completion suggester": (completion, completion),
    }
    with progress.shown(), opened(where) as site:
        engine = site.meta.engine
        if not (reuse and engine.find(f"/{index}/_count")):
            log = where["store"].with_suffix(".parquet")
            folder.mkdir(parents=True, exist_ok=True)
            if not log.exists():
                simulated_log.write(log, rows, queries, language, seed)
            started = time.perf_counter()
            report = esqac.build(log, min_users=1, **where)
            print(*report.lines(), f"Built in {time.perf_counter() - started:.0f} s.", sep="\n")
        snapshot = live_snapshot(site)
        for name, fill in ((textbook, peers.textbook), (completion, peers.completion)):
            if not (reuse and engine.find(f"/_scripts/{name}")):
                with progress.step(f"Indexing {name}"):
                    fill(engine, name, snapshot)

        rng = np.random.default_rng(seed)
        mixed, short = (requests(rng, snapshot, 60_000, longest) for longest in (8, 1))
        describe(engine, names, snapshot, mixed, short)
        measure(engine.address, names, mixed, short, seconds)


def requests(rng, snapshot, count, longest):
    """Random weights and contexts, and prefixes of queries drawn by their traffic.

    A third of the Japanese prefixes are as written, a third in kana and a third in romaji.
    """
    traffic = snapshot.counts[:, 0].astype(float)
    queries = snapshot.texts.take(rng.choice(len(traffic), count, p=traffic / traffic.sum()))
    typed = [(query, "literal") for query in queries.to_pylist()]
    if snapshot.language == "ja":
        from sudachipy import Dictionary

        tokenizer = Dictionary().tokenizer()
        for turn in range(count):
            if turn % 3:
                kana = "".join(map(_reading, tokenizer.tokenize(typed[turn][0])))
                typed[turn] = (kana if turn % 3 == 1 else _romaji(kana), "kana")
    made = []
    for query, form in typed:
        prefix = query[: rng.integers(1, longest + 1)]
        params = {f"w_{signal.name}": round(rng.uniform(0, 3), 2) for signal in SIGNALS}
        params |= {"area": str(rng.choice(snapshot.areas.names))}
        params |= {"genre": str(rng.choice(snapshot.genres.names))}
        made.append((params | {"prefix": prefix}, text.typed(prefix, form)[0]))
    return made


def _reading(word):
    return word.surface() if word.surface().isspace() else word.reading_form() or word.surface()


def _romaji(kana):
    """Keystrokes for an IME, small kana and all."""
    sounds = text.typed(kana, "kana")[0]
    return re.sub("Y(?=[AIUEO])", "x", sounds).replace("Q", "xtu").replace("Y", "xy").lower()


def bodies(peer, names, made):
    template = names[peer][1]
    if peer == "esqac":
        return [{"id": template, "params": params} for params, _ in made]
    if peer.startswith("textbook"):
        return [{"id": template, "params": params | {"prefix": folded}} for params, folded in made]
    return [{"id": template, "params": {"prefix": folded}} for _, folded in made]


def describe(engine, names, snapshot, mixed, short):
    """Say how full the signals are, how long the shortlists, and whether the lists are right."""
    filled = (snapshot.levels != np.median(snapshot.levels, axis=0)).sum(axis=0).tolist()
    filled += [len(np.unique(own.suggestion)) for own in (snapshot.areas, snapshot.genres)]
    print(f"\n{len(snapshot.texts):,} suggestions; those with a level other than the usual one:")
    print(", ".join(f"{one.name} {count:,}" for one, count in zip(SIGNALS, filled, strict=True)))

    def search(peer, body):
        return engine.request("POST", f"/{names[peer][0]}/_search/template", body)

    def candidates(peer, made):
        for body in bodies(peer, names, made[:300]):
            query = engine.request("POST", "/_render/template", body)["template_output"]["query"]
            yield engine.request("POST", f"/{names[peer][0]}/_count", {"query": query})["count"]

    rows = [
        (
            f"{peer}, {label}",
            *(f"{value:,.0f}" for value in (np.mean(sizes), np.median(sizes), max(sizes))),
        )
        for peer in list(names)[:-1]
        for label, made in (("1 to 8 characters", mixed), ("one character", short))
        for sizes in [list(candidates(peer, made))]
    ]
    show_table(("Suggestions scored for a request", "mean", "median", "most"), rows)

    def listed(body):
        return [(hit["fields"], hit["_score"]) for hit in hits(search("esqac", body))]

    sample = bodies("esqac", names, mixed[:300])
    exact = sum(
        listed(body) == listed(body | {"params": body["params"] | {"exhaustive": True}})
        for body in sample
    )
    print(f"{exact} of {len(sample)} lists equal those from scoring every match.\n")


def measure(address, names, mixed, short, seconds):
    """Each peer in turn, `ROUNDS` times after a round to warm up; the median of each figure."""
    taken = {peer: [] for peer in names}
    for round_ in range(ROUNDS + 1):
        for peer, (name, _) in names.items():
            url, skip = f"{address}/{name}/_search/template", round_ * 15_000
            busy = load(url, bodies(peer, names, mixed), seconds if round_ else WARM_UP, 8, skip)
            alone = load(url, bodies(peer, names, short), seconds, 1, skip)
            taken[peer].append((busy.per_second, alone.median_ms, alone.p99_ms))
    figures = {
        peer: [statistics.median(column) for column in zip(*rounds[1:], strict=True)]
        for peer, rounds in taken.items()
    }
    ours = figures["esqac"]
    rows = [
        (
            peer,
            f"{rate:,.0f}",
            f"{ours[0] / rate:.2f}x",
            f"{median:.2f}",
            f"{p99:.2f}",
            f"{p99 / ours[2]:.2f}x",
        )
        for peer, (rate, median, p99) in figures.items()
    ]
    header = ("", "requests/s", "esqac's is", "one character: median ms", "p99 ms", "over esqac's")
    show_table(header, rows)


if __name__ == "__main__":
    main()
