"""A simulated search log of any size, in which every signal has something to count.

Words are made up, from English syllables or from common kanji and katakana. Queries have one to
four of them. Popularity follows Zipf's law; a query may have a season, a weekday, a rise or a
burst, and has a home area and a main genre.
"""

from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

DAYS = 400
LAST_DAY = date(2026, 11, 30)
AREAS = [f"area {number}" for number in range(47)]
GENRES = [f"genre {number}" for number in range(20)]

_ONSETS = "s c p m t b d r f l h g w n _ st v k j ch sh br tr cr pr gr y z qu"
_VOWELS = "a e i o u ea ou oo ai ee"
_CODAS = "_ _ n r t l s d m ck ng p st x"
_KANJI = (
    "大日新東高中山本小金水花家学川田京海天車白青手食長生電北南西文春夏秋冬神空時会石木火赤黒紙"
    "米茶魚肉酒駅店道町村島橋音色薬服園館温泉旅行料理写真映画教室公開動物野菜果子和洋古安健康美容"
)
_KATAKANA = (
    "ス カ ト マ コ ア シ ラ リ タ ク ル サ レ パ バ ド フ ホ ミ メ テ プ ブ ロ イ オ ナ キ ハ ビ "
    "デ ガ グ セ ソ チ ニ ネ ノ ピ ペ ポ ボ モ ワ シャ ショ チャ ジュ キャ ファ"
)


def zipf(count, exponent=1.0, shift=1.0):
    weights = (np.arange(count) + shift) ** -exponent
    return weights / weights.sum()


def write(path: Path, rows: int, queries: int, language: str, seed: int) -> None:
    """Write `rows` searches for `queries` distinct queries, as CSV or Parquet by the suffix."""
    rng = np.random.default_rng(seed)
    texts = _queries(rng, queries, language)
    habits = {
        "shape": rng.choice(5, queries, p=[0.68, 0.15, 0.08, 0.08, 0.01]),
        "peak": rng.integers(0, 365, queries),
        "area": rng.choice(len(AREAS), queries, p=zipf(len(AREAS), 0.8)),
        "genre": rng.choice(len(GENRES), (queries, 2), p=zipf(len(GENRES), 0.6)),
        "price": rng.lognormal(3, 1, queries),
    }
    popularity = np.cumsum(zipf(queries, 0.95, 20))

    def parts():
        for start in range(0, rows, 2_000_000):
            row = np.arange(start, min(start + 2_000_000, rows))
            drawn = np.minimum(np.searchsorted(popularity, rng.random(len(row))), queries - 1)
            query = np.where(row < queries, row, drawn)
            yield _searches(rng, query, texts, habits, users=max(rows // 10, 100))

    batches = parts()
    first = next(batches)
    searches = pa.RecordBatchReader.from_batches(first.schema, (first, *batches))
    with duckdb.connect() as db:
        db.execute("SET enable_progress_bar = false")
        db.register("searches", searches)
        db.execute("COPY (FROM searches ORDER BY time) TO ?", [str(path)])


def _searches(rng, query, texts, habits, users):
    count = len(query)
    shape, peak = habits["shape"][query], habits["peak"][query]
    steady = rng.integers(0, DAYS, count)
    seasonal = (peak + rng.normal(0, 12, count).astype(int)) % 365
    seasonal += 365 * ((seasonal + 365 < DAYS) & (rng.random(count) < 0.5))
    weekly = np.clip(steady - (steady - peak) % 7, 0, None)
    rising = (DAYS - 1 - rng.exponential(40, count).astype(int)) % DAYS
    burst = DAYS - 1 - peak % 20 + np.minimum(rng.geometric(0.6, count) - 1, peak % 20)
    habitual = np.choose(shape, [steady, seasonal, weekly, rising, burst])
    day = np.where(rng.random(count) < 0.7, habitual, steady)
    midnight = np.datetime64(LAST_DAY, "s") - (DAYS - 1 - day).astype("timedelta64[D]")

    anywhere = rng.choice(len(AREAS), count, p=zipf(len(AREAS), 0.8))
    area = np.where(rng.random(count) < 0.4, habits["area"][query], anywhere)
    genre = habits["genre"][query, (rng.random(count) < 0.15).astype(int)]
    genre = np.where(rng.random(count) < 0.03, rng.integers(0, len(GENRES), count), genre)
    return pa.record_batch(
        {
            "time": midnight + rng.integers(0, 86_400, count).astype("timedelta64[s]"),
            "user": rng.integers(1, users, count),
            "query": texts.take(query),
            "area": pa.array(AREAS).take(area),
            "genre": pa.array(GENRES).take(genre),
            "value": np.round(habits["price"][query] * (rng.random(count) < 0.1), 2),
        }
    )


def _queries(rng, count, language):
    make = _japanese_word if language == "ja" else _english_word
    words = pa.array(list(dict.fromkeys(make(rng) for _ in range(max(count // 12, 2_000)))))
    drawn = count * 2
    lengths = rng.choice([1, 2, 3, 4], drawn, p=[0.15, 0.45, 0.3, 0.1])
    chosen = words.take(rng.choice(len(words), lengths.sum(), p=zipf(len(words), 0.9, 10)))
    lists = pa.ListArray.from_arrays(np.concatenate([[0], np.cumsum(lengths)]), chosen)
    return pc.unique(pc.binary_join(lists, " "))[:count]


def _pick(rng, choices):
    """Earlier choices are likelier."""
    return choices[int(len(choices) * rng.random() ** 1.7)]


def _english_word(rng):
    syllables = 1 + (rng.random() < 0.75) + (rng.random() < 0.15)
    parts = (
        _pick(rng, part.split()) for _ in range(syllables) for part in (_ONSETS, _VOWELS, _CODAS)
    )
    return "".join(parts).replace("_", "")


def _japanese_word(rng):
    if rng.random() < 0.55:
        return "".join(_pick(rng, _KANJI) for _ in range(2 + (rng.random() < 0.3)))
    endings = ["", "", "", "ー", "ン"]
    return "".join(
        _pick(rng, _KATAKANA.split()) + _pick(rng, endings) for _ in range(rng.integers(2, 5))
    )
