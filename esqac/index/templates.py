"""The stored search templates: templates/*.j2, filled in for a profile."""

import re
from collections.abc import Iterable
from functools import cache

import jinja2

from esqac import text
from esqac.engine.connection import Engine
from esqac.index import shipped
from esqac.index.names import TYPO_LENGTHS, template_id
from esqac.scoring.profile import Profile
from esqac.scoring.weights import MATCH_WEIGHTS, PINNED
from esqac.settings import DEFAULT_SIZE
from esqac.signals import declared

PER_PROFILE = ("suggest", "fuzzy")


def source(template: str, profile: Profile, pin_slots: int) -> str:
    """The Mustache source of one template."""
    filled = (
        _environment().get_template(f"{template}.j2").render(profile=profile, pin_slots=pin_slots)
    )
    # The engine renders and parses all of it on each request. No string in it holds a blank.
    return re.sub(r"\s+", "", filled).replace("{{{", "{ {{")


def store(engine: Engine, index: str, profiles: Iterable[Profile], pin_slots: int) -> None:
    """Store the templates of these profiles. They work on any build of the index."""
    wanted = {template_id(index, "endings"): source("endings", Profile(), pin_slots)} | {
        template_id(index, template, profile.name): source(template, profile, pin_slots)
        for profile in profiles
        for template in PER_PROFILE
    }
    for name, mustache in wanted.items():
        # The engine limits how many templates it compiles in a minute.
        stored = engine.find(f"/_scripts/{name}")
        if stored is None or stored["script"]["source"] != mustache:
            script = {"lang": "mustache", "source": mustache}
            engine.request("PUT", f"/_scripts/{name}", {"script": script})


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        *("<%", "%>", "<<", ">>", "<#", "#>"),
        loader=jinja2.FileSystemLoader(shipped.folder("templates")),
        undefined=jinja2.StrictUndefined,
    )
    environment.globals |= {
        "general": declared.GENERAL,
        "context": declared.CONTEXT,
        "level": declared.LEVEL,
        "context_level": declared.CONTEXT_LEVEL,
        "context_bits": declared.CONTEXT_BITS,
        "kinds": list(MATCH_WEIGHTS),
        "fields": text.FIELDS,
        "typo_fields": [field for field in text.FIELDS if field.name in ("start", "reading_kana")],
        "typo_lengths": TYPO_LENGTHS,
        "pin_score": PINNED,
        "default_size": DEFAULT_SIZE,
    }
    return environment
