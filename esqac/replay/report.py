"""An evaluation as one HTML page, with no script and nothing to fetch."""

import jinja2
import pandas as pd

from esqac.replay import wording
from esqac.replay.baselines import BEST_WINDOW
from esqac.replay.evaluation import Evaluation
from esqac.replay.plots import WIDTH, Intervals, Lines

_MOST_CONTEXTS = 15


def page(found: Evaluation) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    first = found.profiles[0]
    rows = {by: wording.sliced(found, by, _MOST_CONTEXTS) for by in found.slices["by"].unique()}
    against = found.comparisons.query("measure == 'mrr' and ranker == @first")
    return environment.get_template("report.html.j2").render(
        found=found,
        say=wording,
        width=WIDTH,
        first=first,
        reference=BEST_WINDOW,
        most=_MOST_CONTEXTS,
        overall=Intervals.of(against.set_index("against")),
        signals=Intervals.of(found.signals.sort_values("difference", ascending=False)),
        windows=Lines.of(found.windows[::-1].rename(columns={"mrr": "most popular in the window"})),
        lines={by: _lines(rows[by]) for by in ("length", "period")},
        gains={
            by: Intervals.of(own[own["ranker"] == first].set_index("slice"))
            for by, own in rows.items()
            if by not in ("length", "period")
        },
    )


def _lines(rows: pd.DataFrame) -> Lines:
    table = rows.pivot(index="slice", columns="ranker", values="mrr")
    return Lines.of(table.reindex(rows["slice"].unique())[rows["ranker"].unique()])
