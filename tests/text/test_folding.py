import re
import subprocess
import sys

import pytest

from esqac import text
from esqac.text.characters import character_rules
from esqac.text.steps import run
from tests.text.hostile import hostile_texts

FORMS = ["literal", "kana", "latin"]


@pytest.mark.parametrize(
    ("written", "folded"),
    [
        ("  Café  CRÈME ", "cafe creme "),
        ("Straße İstanbul Łódź", "strasse istanbul lodz"),
        ("Hitman™: men’s", "hitman mens"),
        ("ASP.NET, .NET... c++/c#", "asp net .net c++ c#"),
        ("ｶﾞｲﾄﾞ か\u3099 は゜", "がいどがぱ"),
        ("iPhoneケース　東京 x", "iphone けーす東京x"),
        ("霞ヶ関", "霞け関"),
        ("관악 닭", "ㄱㅗㅏㄴㅇㅏㄱㄷㅏㄹㄱ"),
        ("a\nb\x1fc\u200bd ❤\ufe0f", "a b cd ❤"),
        ("Йод ёж", "йод еж"),
        ("किताब ≠", "किताब ≠"),
    ],
)
def test_fold(written, folded):
    assert text.fold(written) == folded


def test_words_keep_the_spaces_between_japanese_words():
    assert text.words("東京　ラーメン・Spider-Man .NET") == [
        *["東京", "らーめん", "spider", "man", ".net"]
    ]


def test_identity_is_shared_by_variants_and_by_nothing_else():
    groups = [
        ["Spider-Man", "spiderman", "SPIDER MAN!", "ｓｐｉｄｅｒ　ｍａｎ"],
        ["東京 ラーメン", "東京らーめん", "東京・ﾗｰﾒﾝ"],
        ["iphone 14", "iPhone14", "iphone-14"],
        ["2011-12", "2011 12", "2011 - 12"],
        ["1/2", "½", "１／２"],
        ["", " ", "?!", "\u200b"],
        *[[one] for one in ["c++", "c#", "c", ".net", "net", "1.2", "12", "1 2", "1:2", "-12"]],
        *[[one] for one in ["かき", "かぎ", "ビル", "ビール", "мой", "мои", "कम", "काम"]],
    ]
    identities = [{text.identity(variant) for variant in group} for group in groups]
    assert [len(found) for found in identities] == [1] * len(groups)
    assert len(set.union(*identities)) == len(groups)
    assert text.identity("?!") == ""


def test_clean_removes_what_could_steer_a_terminal_or_a_page():
    assert text.clean(" A\x1b[0m\t\u202eb\x9b\u3000 c\ud800\x1f") == "A [0m b c"
    assert text.clean("👩\u200d🍳 Café™") == "👩\u200d🍳 Café™"


def test_context_names_keep_their_punctuation():
    assert len({text.context_key(name) for name in ["a.b", "a b", "a_b", "ab"]}) == 4
    assert text.context_key("  São  PAULO ") == "sao paulo"


@pytest.mark.parametrize("name", ["fold", "words", "identity", "clean"])
def test_many_texts_fold_as_each_does_alone(name):
    texts = hostile_texts(25_000, seed=1, boundaries=True)
    assert getattr(text, f"{name}_all")(texts) == list(map(getattr(text, name), texts))
    assert getattr(text, f"{name}_all")([]) == []


def test_folding_twice_changes_nothing():
    for written in [*character_rules(), *hostile_texts(5000, seed=2)]:
        for convert in (text.fold, text.context_key, text.clean):
            assert convert(convert(written)) == convert(written), ascii(written)
        assert not re.search("[A-Z\0-\x1f]", text.fold(written))


@pytest.mark.parametrize("form", FORMS)
def test_no_rule_reaches_across_a_boundary(form):
    texts = hostile_texts(4000, seed=3)
    for name, prefix in zip(texts[::2], texts[1::2], strict=True):
        (header,) = text.typed(name + "\x1f", form)
        assert [header] == text.typed(text.context_key(name) + "\x1f", form), ascii(name)
        lines = text.typed(f"{name}\x1f{prefix}", form)
        assert lines == [header + line for line in text.typed(prefix, form)], ascii(prefix)
        assert 1 <= len(lines) <= 3


def test_every_prefix_of_a_text_folds_to_a_prefix_of_its_key():
    for written in hostile_texts(3000, seed=4):
        # A mark that is still to come changes the letter before it.
        if not re.search("[\u3099-゜ﾞﾟ\u0306]", written):
            key = text.fold(written + " ")
            assert all(key.startswith(text.fold(written[:end])) for end in range(len(written)))


def test_what_a_typo_may_not_edit_is_written_three_times():
    assert run(text.chain("literal", True), "é1+東かㄱя🌯") == "e111+++ 東東東かㄱя🌯🌯🌯"


@pytest.mark.parametrize(
    ("queries", "language"),
    [
        ([], "en"),
        (["car", "café"], "en"),
        (["car"] * 999 + ["東京 ラーメン"], "ja"),
        (["東京駅", "新橋 居酒屋"], "ja"),
        (["刘德华", "重庆火锅", "鲜の每日"] * 20 + ["ナルト"], "zh"),
        (["劉德華", "臺灣 說明"], "zh"),
        (["관악구 맛집", "서울", "大韓"], "ko"),
    ],
)
def test_language_follows_the_scripts(queries, language):
    assert text.detect_language(queries) == language


def test_hangul_rules_are_left_out_where_no_text_needs_them():
    assert text.has_hangul(["a", "맛"])
    assert not text.has_hangul(["a", "東京"])
    assert "hangul" not in [step.name for step in text.chain("literal", hangul=False)]


def test_ascii_text_needs_no_table_and_no_heavy_library():
    program = """
import sys
from esqac import text
text.fold("A b"), text.identity("A b"), text.clean("A b"), text.context_key("A b")
assert text.characters.character_rules.cache_info().currsize == 0
assert text.hangul.syllable_keystrokes.cache_info().currsize == 0
assert not {"numpy", "pyarrow", "sudachipy", "pypinyin"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
