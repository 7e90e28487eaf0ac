"""The engine and Python make the same of any text, in every chain."""

from pathlib import Path

import pytest

from esqac.engine.connection import Engine
from esqac.settings import Settings
from esqac.text import chain, context_chain
from esqac.text.characters import character_rules
from esqac.text.hangul import syllable_keystrokes
from esqac.text.romaji import sound_rules
from esqac.text.steps import run
from tests.text.hostile import hostile_texts

CHAINS = {
    f"{form}_{hangul}".lower(): context_chain(hangul) if form == "context" else chain(form, hangul)
    for form in ("literal", "kana", "latin", "context")
    for hangul in (False, True)
}


@pytest.fixture(scope="module")
def analyze(engine_url, module_index_name):
    engine = Engine.connect(Settings(engine_url, module_index_name, Path()))
    analysis = {
        "char_filter": {s.name: s.char_filter() for steps in CHAINS.values() for s in steps},
        "analyzer": {
            name: {"tokenizer": "keyword", "char_filter": [step.name for step in steps]}
            for name, steps in CHAINS.items()
        },
    }
    engine.request("PUT", f"/{module_index_name}", {"settings": {"analysis": analysis}})

    def analyze(name, texts):
        body = {"analyzer": name, "text": texts}
        reply = engine.request("POST", f"/{module_index_name}/_analyze", body)
        return [token["token"] for token in reply["tokens"]]

    yield analyze
    engine.close()


def check(analyze, name, texts):
    differing = [
        (text, theirs, ours)
        for text, theirs in zip(texts, analyze(name, texts), strict=True)
        if theirs != (ours := run(CHAINS[name], text))
    ]
    assert differing[:5] == []


@pytest.mark.parametrize("name", CHAINS)
def test_hostile_text(analyze, name):
    check(analyze, name, hostile_texts(4000, seed=6, boundaries=True))


def test_every_rule(analyze):
    check(analyze, "literal_true", list(character_rules()))
    check(analyze, "literal_true", [" ".join(syllable_keystrokes())])
    check(analyze, "kana_false", [f"と{old}".rstrip("ABC") for old in sound_rules()])


@pytest.mark.parametrize("name", ["literal_true", "kana_true", "latin_true", "context_true"])
def test_a_very_long_prefix(analyze, name):
    runs = [" ", ".", " .", "a", "n", "o-", "か", "ｶﾞ", "🌯", "𠮷a", "\x1f ", "관"]
    check(analyze, name, [f"x{piece * 10_000}{end}" for piece in runs for end in ("", "は")])
