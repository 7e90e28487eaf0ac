"""The builds of an index on a cluster: which is live, which are kept, and the swap between them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace

from esqac.engine.connection import Json
from esqac.engine.meta import Meta, stamp
from esqac.errors import EngineError, EsqacError

FORMAT = 1

KEPT = 3
"""Builds kept for rollback, the live one included."""


@dataclass(frozen=True)
class Build:
    """One concrete index. This description is stamped into its mapping."""

    name: str
    alias: str
    snapshot: str
    """The name of its snapshot in the store that built it. Republishing keeps this."""
    built_at: str
    as_of: str
    period: str
    suggestions: int
    rules: str
    """A digest of the blocks and pins that it was made under."""

    def mark(self) -> Json:
        return {"format": FORMAT, **asdict(self)}


def made(meta: Meta) -> dict[str, Build]:
    """Every index that esqac made for this alias, finished or not."""
    found = meta.engine.request("GET", f"/{meta.index}-*/_mapping?filter_path=*.mappings._meta")
    marks = {name: stamp(mapping) or {} for name, mapping in found.items()}
    # A copy of one of ours carries its stamp, but not under the stamped name.
    return {
        name: _build(mark)
        for name, mark in marks.items()
        if mark.get("alias") == meta.index and mark.get("name") == name
    }


def live(meta: Meta) -> Build | None:
    """The build that serves. An index or alias of that name that is someone else's is refused."""
    found = meta.engine.find(f"/{meta.index}/_mapping")
    if not found:
        return None
    name, mapping = next(iter(found.items()))
    mark = stamp(mapping) or {}
    if len(found) > 1 or mark.get("alias") != meta.index or mark.get("name") != name:
        raise EsqacError(
            f"{meta.index} on {meta.engine.address} is an index that esqac did not make, and it "
            "will not be touched.\nChoose another name with --index or ESQAC_INDEX."
        )
    return _build(mark)


def kept(meta: Meta) -> list[Build]:
    """The builds that can be rolled back to, oldest first, and then the live one."""
    serving = live(meta)
    if serving is None:
        return []
    existing = made(meta)
    names = (meta.read("builds") or {}).get("kept", [])
    if serving.name in names:
        names = names[: names.index(serving.name)]
    earlier = [existing[name] for name in names if name in existing]
    return [*(build for build in earlier if build.snapshot != serving.snapshot), serving]


def swap(meta: Meta, keep: Sequence[Build]) -> None:
    """Serve the last of `keep`, in one step, and remember the others for rollback."""
    old, new = live(meta), keep[-1]
    actions: list[Json] = [{"add": {"index": new.name, "alias": meta.index}}]
    if old is not None:
        actions.insert(0, {"remove": {"index": old.name, "alias": meta.index, "must_exist": True}})
    try:
        meta.engine.request("POST", "/_aliases", {"actions": actions})
    except EngineError:
        # A reply can be lost after the swap is made, and then the resent request fails.
        if _name(live(meta)) != new.name:
            raise
    if _name(live(meta)) != new.name:
        raise EsqacError(
            f"{meta.index} changed while esqac was publishing to it.\nRun the command again."
        )
    meta.write("builds", {"kept": [build.name for build in keep[-KEPT:]]})


def mark_for_repair(meta: Meta, build: Build) -> None:
    """Record that suggestions are being deleted from `build`, so that it matches no rules."""
    mark = replace(build, rules="").mark()
    meta.engine.request("PUT", f"/{build.name}/_mapping", {"_meta": {"esqac": mark}})


def tidy(meta: Meta) -> None:
    """Delete the builds that are not kept: old, replaced or unfinished. Needs the build lock."""
    for name in made(meta).keys() - {build.name for build in kept(meta)}:
        meta.engine.delete(f"/{name}")


def _name(build: Build | None) -> str | None:
    return build.name if build else None


def _build(mark: Json) -> Build:
    if mark["format"] != FORMAT:
        raise EsqacError(f"{mark['name']} was built by a newer esqac.\nUpgrade esqac to manage it.")
    return Build(**{field.name: mark[field.name] for field in fields(Build)})
