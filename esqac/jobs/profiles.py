"""Profiles in the cluster. A change writes one document and some templates, and never the index."""

import hashlib
import os
import secrets
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Unpack

from esqac.engine.connection import Json
from esqac.errors import EngineError, EsqacError
from esqac.index import builds, shared, templates
from esqac.index.names import template_id
from esqac.jobs.options import File
from esqac.jobs.site import Site, opened
from esqac.rules import files as rule_files
from esqac.scoring import profile_file
from esqac.scoring.profile import DEFAULT_PROFILE, FROZEN, Difference, Profile, differences
from esqac.settings import Where

HISTORY = 50
"""Earlier defaults kept for `revert`."""

Given = Profile | File
"""A profile, the name of one in the cluster, or a file."""


@dataclass(frozen=True)
class Listed:
    profile: Profile
    template: str
    origin: str
    """How it came to be as it is."""
    changed_at: str | None
    earlier: int
    """How many times it can be reverted."""


@dataclass(frozen=True)
class ProfileChange:
    profile: Profile
    template: str
    differences: tuple[Difference, ...] | None
    """From what had this name before. None where nothing had."""

    def lines(self) -> list[str]:
        if self.differences is None:
            return [f"Added the profile {self.profile.name}, as the template {self.template}."]
        if not self.differences:
            return [f"The profile {self.profile.name} has these weights already."]
        return [
            f"Changed the profile {self.profile.name}, and the template {self.template}:",
            *(f"  {one}" for one in self.differences),
        ]


def list_profiles(**where: Unpack[Where]) -> list[Listed]:
    """The cluster's profiles, the default first."""
    with opened(where) as site:
        document = site.meta.read("profiles") or {}
        return [
            Listed(
                Profile.from_dict(entry),
                template_id(site.index, "suggest", name),
                entry["origin"],
                entry["changed_at"],
                len(document.get("history", [])) if name == DEFAULT_PROFILE else 0,
            )
            for name, entry in _entries(document).items()
        ]


def show_profile(profile: Given = DEFAULT_PROFILE, **where: Unpack[Where]) -> Profile:
    """A profile in the cluster or in a file, with every weight filled in."""
    with opened(where) as site:
        return _resolve(site, profile)


def profile_toml(profile: Given = DEFAULT_PROFILE, **where: Unpack[Where]) -> str:
    """`show_profile` as a file's text. That of a live profile can be edited and pushed."""
    with opened(where) as site:
        if is_name(profile) and (entry := _entries(site.meta.read("profiles")).get(str(profile))):
            return profile_file.dumps(Profile.from_dict(entry), entry["revision"])
        return profile_file.dumps(_resolve(site, profile))


def diff_profiles(old: Given, new: Given | None = None, **where: Unpack[Where]) -> list[Difference]:
    """The weights that differ between two profiles.

    A file alone is compared with the profile that pushing it would change, and a name alone with
    the default.
    """
    with opened(where) as site:
        first = _resolve(site, old)
        if new is not None:
            return differences(first, _resolve(site, new))
        live = shared.read_profiles(site.meta)
        own = None if is_name(old) else live.get(first.name)
        return differences(own or live[DEFAULT_PROFILE], first)


def push_profile(
    file: Profile | File, *, name: str | None = None, force: bool = False, **where: Unpack[Where]
) -> ProfileChange:
    """Store a profile in the cluster, with templates of its own.

    Without `force`, a file is refused if it would undo a change that it has not seen.
    """
    with opened(where) as site:
        if isinstance(file, Profile):
            return push(site, replace(file, name=name or file.name))
        profile, based_on = profile_file.read_with_revision(file)
        profile = replace(profile, name=name or profile.name)
        place = f"{socket.gethostname()}:{Path(file).resolve()}"
        mark = hashlib.sha256(os.fsencode(place)).hexdigest()[:16]

        def check(live: Json) -> None:
            if force or live["revision"] in (None, based_on) or mark in live.get("files", ()):
                return
            undone = differences(Profile.from_dict(live), profile)
            raise EsqacError(
                f"{file} has not seen the live profile {profile.name} ({live['origin']}, "
                f"{live['changed_at']}), and would change {'; '.join(map(str, undone[:3]))}"
                f"{' and more' * (len(undone) > 3)}.\nTake the change in with `esqac profile pull "
                f"{profile.name} FILE`, or overrule it with --force."
            )

        change = _put(
            site, profile, {"origin": f"pushed from {Path(file).name}", "files": [mark]}, check
        )
        remember_file(site, "profile", file, profile.name)
        return change


def pull_profile(name: str, file: File | None = None, **where: Unpack[Where]) -> Path:
    """Write a profile of the cluster to `file`, or to `<name>.toml`."""
    with opened(where) as site:
        entry = _entry(site, _entries(site.meta.read("profiles")), name)
        path = Path(file or f"{name}.toml")
        profile_file.write_profile(Profile.from_dict(entry), path, entry["revision"])
        remember_file(site, "profile", path, name)
        return path


def promote_profile(profile: Given, **where: Unpack[Where]) -> ProfileChange:
    """Make a copy of this profile the default. `revert_profile` undoes it."""
    with opened(where) as site:
        site.restore_shared()
        return apply(site, _resolve(site, profile))


def revert_profile(**where: Unpack[Where]) -> ProfileChange:
    """Go back to the default before this one. Each call goes one further back."""
    with opened(where) as site:

        def edit(entries: dict[str, Json], history: list[Json]) -> None:
            if not history:
                raise EsqacError(
                    f"{site.index} has no earlier default profile to go back to.\n"
                    "Choose one with `esqac profile promote NAME`."
                )
            earlier = history.pop()
            origin = f"reverted to: {earlier['origin'].removeprefix('reverted to: ')}"
            entries[DEFAULT_PROFILE] = _stamped(Profile.from_dict(earlier), {"origin": origin})

        return _changed(site, DEFAULT_PROFILE, *_change(site, edit))


def remove_profile(name: str, **where: Unpack[Where]) -> None:
    """Delete a named profile and its templates. An experiment keeps its own copy."""
    if name == DEFAULT_PROFILE:
        raise EsqacError(
            "The default profile cannot be removed.\nGo back with `esqac profile revert`."
        )
    with opened(where) as site:
        _change(site, lambda entries, _: entries.pop(_entry(site, entries, name)["name"]), [name])
        _note_files(site, lambda files: {k: v for k, v in files.items() if v["name"] != name})


def apply(site: Site, profile: Profile) -> ProfileChange:
    """Make `profile` the default. The one that it replaces is kept for `revert`."""
    origin = "applied" if profile.name == DEFAULT_PROFILE else f"promoted from {profile.name}"
    return _put(site, replace(profile, name=DEFAULT_PROFILE), {"origin": origin})


def push(site: Site, profile: Profile) -> ProfileChange:
    """Store `profile` under its name, in place of any that has it."""
    return _put(site, profile, {"origin": "pushed"})


def remember_file(
    site: Site, kind: Literal["profile", "rules"], path: File, name: str | None = None
) -> None:
    """Note a file that was just pushed or pulled, so that `drift` watches it."""
    place, note = str(Path(path).resolve()), {"kind": kind, "name": name}
    _note_files(site, lambda files: {k: v for k, v in files.items() if v != note} | {place: note})


def drift(site: Site) -> list[str]:
    """A sentence for each noted file or stored template that differs from the cluster."""
    found = []
    for path, note in _noted_files(site).items():
        # A file that is gone can undo nothing.
        if Path(path).exists():
            try:
                found += _file_drift(site, path, note)
            except EsqacError as error:
                if isinstance(error, EngineError):
                    raise
                found.append(str(error).split("\n")[0])
    if builds.live(site.meta) is None:
        return found
    try:
        stale = templates.stale(site.meta)
    except EngineError as error:
        # Reading templates takes a cluster privilege, which a monitor may lack.
        if error.status != 403:
            raise
        stale = []
    return found + [
        f"The template {name} is missing or does not match its profile; "
        "`esqac profile promote default` stores it again."
        for name in stale
    ]


@contextmanager
def changing(site: Site, former: Iterable[str] = ()) -> Iterator[None]:
    """Around a change of documents: the templates follow it, and the store backs it up."""
    builds.live(site.meta)
    site.restore_shared()
    yield
    try:
        templates.follow(site.meta, former)
    except EngineError as error:
        raise EsqacError(
            f"The change is recorded, but the templates do not follow it yet.\n{error}\n"
            "Then run `esqac profile promote default`, which stores them and changes nothing else."
        ) from None
    finally:
        # A build that holds the store makes its own copy as it ends.
        with suppress(EsqacError):
            site.back_up_shared()


def _put(
    site: Site, profile: Profile, about: Json, check: Callable[[Json], None] = lambda _: None
) -> ProfileChange:
    if profile.name.startswith(FROZEN):
        raise EsqacError(
            f"Names that start with {FROZEN!r} are for the profiles that experiments freeze.\n"
            "Choose another with --name."
        )

    def edit(entries: dict[str, Json], history: list[Json]) -> None:
        live = entries.get(profile.name)
        if live is not None and not differences(Profile.from_dict(live), profile):
            # A file that agrees with the cluster has seen it, and may be edited from there.
            files = dict.fromkeys([*live.get("files", ()), *about.get("files", ())])
            entries[profile.name] = live | {"files": list(files)[-HISTORY:]}
            return
        if live is not None:
            check(live)
            history += [live] * (profile.name == DEFAULT_PROFILE)
        entries[profile.name] = _stamped(profile, about)

    return _changed(site, profile.name, *_change(site, edit))


def _change(
    site: Site, edit: Callable[[dict[str, Json], list[Json]], object], former: Iterable[str] = ()
) -> tuple[dict[str, Json], dict[str, Json]]:
    """Edit the profiles and the default's history in one step. Gives them before and after."""
    before: dict[str, Json] = {}

    def edited(document: Json | None) -> Json:
        nonlocal before
        before = _entries(document)
        entries, history = dict(before), list((document or {}).get("history", []))
        edit(entries, history)
        # A default that nobody chose is not stored, so that it improves with esqac's own.
        chosen = [one for one in entries.values() if one["revision"]]
        return {"profiles": chosen, "history": history[-HISTORY:]}

    with changing(site, former):
        after = _entries(site.meta.change("profiles", edited))
    return before, after


def _changed(
    site: Site, name: str, before: dict[str, Json], after: dict[str, Json]
) -> ProfileChange:
    new = Profile.from_dict(after[name])
    changes = tuple(differences(Profile.from_dict(before[name]), new)) if name in before else None
    return ProfileChange(new, template_id(site.index, "suggest", name), changes)


def _entries(document: Json | None) -> dict[str, Json]:
    unknown = {"origin": "built in", "changed_at": None, "revision": None}
    stored = (document or {}).get("profiles", [])
    return {entry["name"]: unknown | entry for entry in (Profile().to_dict(), *stored)}


def _entry(site: Site, entries: dict[str, Json], name: str) -> Json:
    if name not in entries:
        raise EsqacError(
            f"{site.index} has no profile {name!r}.\nIts profiles are {', '.join(entries)}."
        )
    return entries[name]


def _stamped(profile: Profile, about: Json) -> Json:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return profile.to_dict() | about | {"changed_at": now, "revision": secrets.token_hex(4)}


def is_name(given: Given) -> bool:
    return isinstance(given, str) and not given.lower().endswith(".toml") and os.sep not in given


def _resolve(site: Site, given: Given) -> Profile:
    if isinstance(given, Profile):
        return given
    if is_name(given):
        return shared.read_profile(site.meta, str(given))
    return profile_file.read_profile(given)


def _noted_files(site: Site) -> dict[str, Json]:
    return site.recall(f"files-{site.index}") or {}


def _note_files(site: Site, edit: Callable[[dict[str, Json]], dict[str, Json]]) -> None:
    # The cluster has changed by now, so a store that is busy or read-only is no failure.
    if site.store.exists and edit(_noted_files(site)) != _noted_files(site):
        with suppress(EsqacError), site.store.lock():
            site.store.remember(f"files-{site.index}", edit(_noted_files(site)))


def _file_drift(site: Site, path: str, note: Json) -> list[str]:
    if note["kind"] == "rules":
        filed, live = rule_files.read_rules(path), shared.read_rules(site.meta)
        ours, theirs = ({*one.blocks, *one.pins, *one.keep} for one in (filed, live))
        if ours == theirs:
            return []
        return [
            f"{path} lacks {len(theirs - ours)} of the live rules, and has {len(ours - theirs)} "
            "that the cluster lacks."
        ]
    profile = profile_file.read_profile(path)
    name = note["name"] or profile.name
    if (stored := shared.read_profiles(site.meta).get(name)) is None:
        return [f"{path} holds the profile {name}, which the cluster no longer has."]
    weights = dict.fromkeys(one.weight for one in differences(stored, profile))
    return [f"{path} differs from the live profile {name} in {', '.join(weights)}."] * bool(weights)
