"""An experiment's events, summed for each user."""

import glob
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import duckdb
import pandas as pd
import pyarrow as pa

from esqac.errors import EsqacError
from esqac.experiments.events import Kind
from esqac.experiments.experiment import Experiment
from esqac.experiments.files import SCHEMA, EventLog, read_events
from esqac.experiments.spool import Spool
from esqac.logs.cells import OFFLINE
from esqac.store import Store
from esqac.store.users import Users

ROBOT_EVENTS = 1000
ROBOT_FACTOR = 50
"""A robot has over `ROBOT_EVENTS` events, and this many times those of the 99th percentile."""

_SPOOLED = """
    FROM read_json($files, format = 'newline_delimited', ignore_errors = true, columns = {
        unit: 'UBIGINT', kind: 'VARCHAR', variant: 'VARCHAR', team: 'VARCHAR', time: 'DOUBLE',
        prefix_length: 'DOUBLE', rank: 'DOUBLE', keystrokes: 'DOUBLE', value: 'DOUBLE'
    }, hive_partitioning = false)
    WHERE unit IS NOT NULL
"""

_USERS = """
    WITH marked AS (
        SELECT *,
            kind = 'exposure' AS shown,
            $one_row_a_search OR NOT shown AS ends,
            kind = 'selection' OR (ends AND (rank IS NOT NULL OR team IS NOT NULL)) AS taken,
            CASE WHEN taken THEN coalesce(keystrokes, prefix_length) WHEN ends THEN keystrokes END
                AS typed
        FROM events
    )
    SELECT
        unit IN (FROM forgotten) AS forgotten,
        min(variant) FILTER (shown) AS variant,
        coalesce(min(variant) != max(variant), false) AS mixed,
        count(*) AS events,
        count(*) FILTER (shown) AS exposures,
        count(*) FILTER (taken) AS selections,
        count(rank) FILTER (taken) AS ranked,
        coalesce(sum(rank) FILTER (taken), 0) AS ranks,
        count(typed) AS typed,
        coalesce(sum(typed), 0) AS keystrokes,
        coalesce(sum(value), 0) AS value,
        count(*) FILTER (taken AND team = 'a') AS a,
        count(*) FILTER (taken AND team = 'b') AS b,
        min(time) FILTER (shown) AS arrived
    FROM marked
    GROUP BY unit
"""


@dataclass(frozen=True)
class Tally:
    users: pd.DataFrame
    """A row for each user who counts."""
    left_out: Counter[str]


def tally(
    experiment: Experiment,
    store: Store,
    exposures: Sequence[EventLog],
    outcomes: Sequence[EventLog],
) -> Tally:
    """From the logs given, and from the spool too unless they include the exposures."""
    spool = Spool(store)
    spooled = [] if exposures else spool.files(experiment.name)
    if not exposures and not spooled:
        raise EsqacError(
            f"{spool.folder} holds no events of {experiment.name}.\nPost them to `esqac serve`, "
            "correct --store, or give your own log with --exposures."
        )
    known = Users(store) if store.exists else None
    forgotten = list(known.forgotten()) if known else []
    key = known.key if known and (spooled or forgotten) else ""
    left_out: Counter[str] = Counter()
    kinds: tuple[tuple[Kind, Sequence[EventLog]], ...] = (
        ("exposure", exposures),
        ("outcome", outcomes),
    )
    tables = [
        table
        for kind, logs in kinds
        for log in logs
        for table in read_events(log, kind, experiment, key, store.path, left_out)
    ]
    logged = pa.concat_tables([SCHEMA.empty_table(), *tables])
    # An exposure log that stands alone has each search's outcome in the same row.
    one_row_a_search = not spooled and logged["kind"].unique().to_pylist() == ["exposure"]
    with duckdb.connect(config=dict(OFFLINE)) as db:
        db.register("logged", logged)
        db.register("forgotten", pa.table({"unit": pa.array(forgotten, pa.uint64())}))
        events = f"FROM logged UNION ALL {_SPOOLED}" if spooled else "FROM logged"
        files = {"files": [glob.escape(str(path)) for path in spooled]} if spooled else {}
        users = db.execute(
            f"WITH events AS ({events}) FROM ({_USERS})",
            {"one_row_a_search": one_row_a_search and not outcomes} | files,
        ).df()

    # One crawler would widen every interval for good, and nobody can tell its id from a hash.
    busy = users["events"].quantile(0.99, interpolation="lower")
    is_robot = users["events"] > max(ROBOT_EVENTS, ROBOT_FACTOR * busy)
    reasons = {"forgotten users": users["forgotten"], "robots": is_robot}
    if experiment.method == "split":
        names = [variant.name for variant in experiment.variants]
        reasons["users with outcomes but no exposure"] = users["exposures"] == 0
        reasons["users seen in several variants"] = users["mixed"]
        reasons["users of no known variant"] = ~users["variant"].isin(names)
    counts = pd.Series(True, users.index)
    for reason, applies in reasons.items():
        left_out[reason] = int((applies & counts).sum())
        counts &= ~applies
    return Tally(users[counts], +left_out)
