"""Generated queries, typed key by key, are found at every step."""

import random

import pytest

from tests.text import keyboards
from tests.text.keyboards import table
from tests.text.matching import keys_of, kinds

JAPANESE = table(
    "東京=とうきょう 大阪=おおさか 新橋=しんばし 札幌=さっぽろ 抹茶=まっちゃ 温泉=おんせん "
    "日本=にほん 禁煙=きんえん 今夜=こんや 群馬=ぐんま 女=おんな 缶詰=かんづめ 切符=きっぷ "
    "牛乳=ぎゅうにゅう 旅行=りょこう 中華=ちゅうか 病院=びょういん 神社=じんじゃ 雑誌=ざっし "
    "縮み=ちぢみ 散歩=さんぽ 食べ放題=たべほうだい お弁当=おべんとう 引っ越し=ひっこし "
    "うどん=うどん こんにゃく=こんにゃく ラーメン=らーめん パーティー=ぱーてぃー ソファ=そふぁ "
    "ウォーキング=うぉーきんぐ ベッド=べっど チェック=ちぇっく ヴァイオリン=ゔぁいおりん "
    "ウィスキー=うぃすきー フォーク=ふぉーく バッグ=ばっぐ "
)
CHINESE = table(
    "重庆=chong,qing 火锅=huo,guo 银行=yin,hang 音乐=yin,yue 长城=chang,cheng 绿茶=lv,cha "
    "女装=nv,zhuang 西安=xi,an 手机=shou,ji 快乐=kuai,le 厦门=xia,men 會計=kuai,ji "
    "电影=dian,ying 旅游=lu,you "
)
KEYBOARDS = [
    keyboards.romaji_states,
    keyboards.ime_states,
    keyboards.flick_states,
    keyboards.half_width_states,
]


def missed(states, keys):
    return [state for state in states if not kinds(state, keys)]


@pytest.mark.parametrize("keyboard", KEYBOARDS)
def test_japanese(keyboard):
    rng = random.Random(1)
    queries = [rng.sample(sorted(JAPANESE), rng.randint(1, 3)) for _ in range(150)]
    for query, keys in zip(queries, keys_of([" ".join(q) for q in queries], "ja"), strict=True):
        start = rng.randrange(len(query))
        assert not missed(keyboard("".join(JAPANESE[w] for w in query[start:]), rng), keys), query
        converted = ""
        for word in query:
            states = keyboard(JAPANESE[word], rng)
            assert not missed([converted + state for state in [*states, word]], keys), query
            converted += word + rng.choice(["", " ", "　"])


def test_any_kana_by_any_habit():
    rng = random.Random(2)
    syllables = [s for s in keyboards.ROMAJI if s != "ー"]

    def syllable():
        chosen = rng.choice(syllables)
        doubled = "っ" * (rng.random() < 0.2 and chosen[0] not in "あいうえおなにぬねのまみむめも")
        return doubled + chosen + rng.choice(["", "", "", "ん", "ー", "う"])

    queries = ["か" + "".join(syllable() for _ in range(3)) for _ in range(300)]
    for language in ("ja", "en"):
        for query, keys in zip(queries, keys_of(queries, language), strict=True):
            assert not missed(rng.choice(KEYBOARDS)(query, rng), keys), query


def test_english_words_after_a_reading():
    names = ["hotel", "mac", "milk", "wifi", "xbox", "text", "john", "switch", "iqos", "inn", "gym"]
    for name, keys in zip(names, keys_of([f"東京 {n} 中古" for n in names], "ja"), strict=True):
        rest = f"{name} tyuuko"
        assert not missed([f"とうきょう {rest[:end]}" for end in range(len(rest) + 1)], keys)


def test_korean():
    rng = random.Random(3)

    def word():
        return "".join(chr(rng.randint(0xAC00, 0xD7A3)) for _ in range(rng.randint(1, 3)))

    queries = ["관악구 맛집", "닭갈비", "갑상선", *(f"{word()} {word()}" for _ in range(200))]
    assert {"고", "과", "관ㅇ", "관아"} <= set(keyboards.hangul_states(queries[0]))
    assert "값" in keyboards.hangul_states("갑상선")
    for query, keys in zip(queries, keys_of(queries, "ko"), strict=True):
        assert not missed(keyboards.hangul_states(query), keys), query
        assert not missed(keyboards.hangul_states(query.split()[-1]), keys), query


def test_chinese():
    rng = random.Random(4)
    queries = [rng.sample(sorted(CHINESE), rng.randint(1, 2)) for _ in range(150)]
    queries = [query for query in queries if "旅游" not in query or "v" not in str(pinyin(query))]
    for query, keys in zip(queries, keys_of(["".join(q) for q in queries], "zh"), strict=True):
        text, syllables = "".join(query), pinyin(query)
        ways = ["".join(syllable[0] for syllable in syllables)]
        ways += [text[:at] + rng.choice(["", "'", " "]).join(syllables[at:]) for at in range(5)]
        assert not missed([way[: end + 1] for way in ways for end in range(len(way))], keys), text


def pinyin(query):
    return [syllable for word in query for syllable in CHINESE[word].split(",")]
