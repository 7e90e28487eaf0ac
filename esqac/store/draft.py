"""A change to the store in the making. Nobody sees any of it before `commit`."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from esqac.store.disk import Disk, token
from esqac.store.joining import join_clicks
from esqac.store.manifest import Day, Manifest, Part
from esqac.store.overlap import same_content
from esqac.store.parts import read_parts, write_parts

_MAX_PARTS = 8
_SMALL_PART = 1_000_000


class Draft:
    def __init__(self, disk: Disk, scratch: Path) -> None:
        self.disk, self.scratch = disk, scratch
        self.before = disk.manifest()
        self.days = dict(self.before.days)

    def day(self, day: date) -> Day:
        return self.days.get(day, Day())

    def append(self, day: date, parts: tuple[Part, ...]) -> None:
        """Add rows to a day, keeping its files few however often that happens."""
        rows = (*self.day(day).rows, *parts)
        small = [part for part in rows if part.rows < _SMALL_PART]
        if len(small) > _MAX_PARTS:
            merged = write_parts(self.disk, day, [read_parts(self.disk, small)])
            rows = (*(part for part in rows if part not in small), *merged)
        self.days[day] = replace(self.day(day), rows=rows)

    def without(
        self, day: date, parts: tuple[Part, ...], unwanted: Callable[[pa.Table], pa.Array]
    ) -> tuple[Part, ...]:
        """The parts, with those that hold unwanted rows written again without them."""
        kept: list[Part] = []
        for part in parts:
            rows = read_parts(self.disk, [part])
            left = rows.filter(pc.invert(unwanted(rows)))
            kept += [part] if len(left) == len(rows) else write_parts(self.disk, day, [left])
        return tuple(kept)

    def remove(self, day: date, unwanted: Callable[[pa.Table], pa.Array]) -> None:
        stored = self.day(day)
        self.days[day] = replace(stored, rows=self.without(day, stored.rows, unwanted))

    def is_changed(self, day: date) -> bool:
        """Whether the day's rows now say anything else than they did."""
        was, now = self.before.days.get(day, Day()), self.day(day)
        if (was.thinned, was.thinned_clicks) != (now.thinned, now.thinned_clicks):
            return True
        old, new = was.rows, now.rows
        if old == new or sum(part.rows for part in old) != sum(part.rows for part in new):
            return old != new
        return not same_content(read_parts(self.disk, old), read_parts(self.disk, new))

    def commit(self, manifest: Manifest) -> Manifest:
        """Publish `manifest` with the draft's days."""
        changed = {day for day in self.days if self.is_changed(day)}
        # A search is numbered by its log and line, so rows that only moved are joined anew too.
        moved = changed | {
            d for d, now in self.days.items() if now.rows != self.before.days.get(d, Day()).rows
        }
        revision = token() if changed else self.before.revision
        for day, made in join_clicks(self.disk, self.days, moved).items():
            if changed and (day in changed or made != self.days[day]):
                made = replace(made, revision=revision)
            self.days[day] = made
        days = {day: stored for day, stored in self.days.items() if any(stored.parts())}
        return self._publish(replace(manifest, revision=revision, days=days))

    def settle(self, manifest: Manifest) -> Manifest:
        """Publish a manifest whose days, those that are left, count as they did."""
        revision = token()
        days = {
            day: stored if stored.revision else replace(stored, revision=revision)
            for day, stored in manifest.days.items()
        }
        if days.keys() == self.before.days.keys():
            revision = self.before.revision
        return self._publish(replace(manifest, revision=revision, days=days))

    def _publish(self, manifest: Manifest) -> Manifest:
        if manifest != self.before:
            self.disk.commit(manifest)
        return manifest
