import pytest

from esqac.errors import EsqacError
from esqac.rules import Block, Rules

CASES = [
    # match, text, what it hides, what it leaves
    (
        "exact",
        "Café Noir",
        ["cafe noir", "ＣＡＦＥ　ＮＯＩＲ ", "cafe-noir"],
        ["cafe noir 2", "cafe"],
    ),
    ("exact", "ラーメン", ["らーめん", "ﾗｰﾒﾝ"], ["ラーメン屋"]),
    ("exact", "c++", ["C++"], ["c", "c#"]),
    ("word", "ass", ["ass", "kick-ASS 2", "an ass.", "ass動画"], ["class", "assess", "äss3"]),
    ("word", "acme", ["acme's tools", "l’acme", "acme®"], ["acmes", "acmeist"]),
    ("word", "red wine", ["dry Red  Wine", "redwine", "red-wine glass"], ["red wines", "wine red"]),
    ("word", "コロナ", ["新型ころなウイルス", "ｺﾛﾅ 症状", "covidコロナ"], ["コロン"]),
    ("word", "東京タワー", ["東京 タワー 夜景"], ["東京"]),
    ("word", "av女優", ["人気AV 女優"], ["nav女優"]),
    ("word", "바보", ["바보야", "너는 바보"], ["바봉", "바봐"]),
    ("word", "술", ["술을", "술 가게"], ["수리", "수레"]),
    ("word", "кот", ["рыжий КОТ"], ["котлета"]),
    ("word", "a.*b", ["a *b"], ["axb"]),
    ("word", "🍆", ["big🍆"], ["big"]),
    ("pattern", r"^free\b", ["FREE stuff", "ｆｒｅｅ"], ["freedom", "sugar free"]),
    ("pattern", r"\d{4}$", ["fifa ２０２６ "], ["2026 fifa"]),
    ("pattern", r"\ACAFÉ\Z", ["cafe", "Café"], ["cafes"]),
    ("pattern", r"^\D+\S$", ["abc"], ["a1c"]),
    ("pattern", "straße|œuf", ["strasse", "oeuf"], ["strase"]),
    ("pattern", "^caf[éè]$", ["café", "cafe"], ["cafa"]),
    ("pattern", "コロナ.*薬", ["ころな 治療薬", "covid コロナ薬"], ["薬 コロナ"]),
    ("pattern", "ｶﾞﾝ+$", ["ガンン"], ["カン"]),
    ("pattern", r"^[ァ-ンー]+$", ["ラーメン", "らーめん"], ["拉麺"]),
    ("pattern", r"^\p{Katakana}+$", ["パン"], ["pan"]),
    ("pattern", r"東京 タワー|av女優|\u5927阪", ["東京タワー", "av女優", "大阪"], ["東京"]),
    ("pattern", "^[가-힣]+$", ["서울"], ["seoul"]),
    ("pattern", r"^\w+$", ["москва"], ["new york"]),
    ("pattern", "spider-man", ["Spider Man", "spider-man 2"], ["spider"]),
    ("pattern", "joe's", ["Joe’s bar", "joes"], ["joe"]),
    ("pattern", r"^sale_", ["Sale_2026"], ["sale shoes"]),
    ("pattern", r"\.exe$", ["setup.EXE"], ["an exe"]),
    ("pattern", "[_/]", ["a_b", "a/b"], ["a b"]),
    ("pattern", "a[^x]*z", ["abz"], ["a", "z"]),
]


@pytest.mark.parametrize(("match", "text", "hidden", "left"), CASES)
def test_a_block_hides_what_it_should(match, text, hidden, left):
    rules = Rules(blocks=(Block(text, match),))
    expected = dict.fromkeys(left, False) | dict.fromkeys(hidden, True) | {"": False}
    assert {query: rules.blocked(query) for query in expected} == expected
    assert rules.blocked_all(list(expected)) == list(expected.values())


def test_blocks_of_all_kinds_work_together():
    words = [Block(f"word{number}", "word") for number in range(3000)]
    rules = Rules(blocks=(*words, Block("b"), Block("(?-i)^x", "pattern"), Block("y$", "pattern")))
    texts = ["a word2999", "word3000", "line\nword1", "B", "xa", "ay", "yx"]
    assert rules.blocked_all(texts) == [True, False, True, True, True, True, False]


def test_keep_does_not_lift_a_block():
    assert Rules(blocks=(Block("acme"),), keep=("acme",)).blocked("acme")


def test_a_pattern_with_nested_repeats_finishes():
    assert not Rules(blocks=(Block("^(a+)+$", "pattern"),)).blocked("a" * 200 + "b")


@pytest.mark.parametrize("pattern", ["", ".*", ".", "^", "a|", "x?", r"\S", r"\b", "[^#]"])
def test_a_pattern_for_everything_is_refused(pattern):
    with pytest.raises(EsqacError, match="every suggestion"):
        Block(pattern, "pattern")


@pytest.mark.parametrize(
    "pattern", ["(", "a)|(b", "[a", "*a", "(?<=a)b", r"(a)\1", "a\\", "a{9999}"]
)
def test_a_broken_pattern_is_refused(pattern):
    with pytest.raises(EsqacError, match="cannot be read"):
        Block(pattern, "pattern")


@pytest.mark.parametrize(
    ("text", "match"),
    [("", "exact"), (" - ", "word"), ("a" * 201, "word"), ("a", "regex"), (7, "exact")],
)
def test_other_bad_blocks_are_refused(text, match):
    with pytest.raises(EsqacError):
        Block(text, match)
