"""One spelling for Japanese sounds, however they were typed.

Each kana is spelt as in Kunrei romaji, with capitals for what has no sound alone: きょ is `kiYo`,
っ is `Q` and ん is `nN`. Consonants that still wait for their vowel are then plain prefixes:
`sh` is `si`, `ky` is `kiY`, and `n` starts both な and ん.
"""

from functools import cache
from itertools import product

from esqac.text.characters import SEPARATORS

_ROWS = {
    "": "あいうえお",
    "k": "かきくけこ",
    "g": "がぎぐげご",
    "s": "さしすせそ",
    "z": "ざじずぜぞ",
    "t": "たちつてと",
    "d": "だぢづでど",
    "n": "なにぬねの",
    "h": "はひふへほ",
    "b": "ばびぶべぼ",
    "p": "ぱぴぷぺぽ",
    "m": "まみむめも",
    "r": "らりるれろ",
}
_OTHER_KANA = (
    "や=ya ゆ=yu よ=yo わ=wa を=wo ゐ=i ゑ=e ゔ=vu ん=nN っ=Q ー=- "
    "ゃ=Ya ゅ=Yu ょ=Yo ぁ=YA ぃ=Yi ぅ=YU ぇ=Ye ぉ=YO ゎ=YW"
)

# What input methods make of other consonants before a, i, u, e and o.
_TYPED_ROWS = {
    "y": "や い ゆ いぇ よ",
    "w": "わ うぃ う うぇ を",
    "wh": "うぁ うぃ う うぇ うぉ",
    "c": "か し く せ こ",
    "q": "くぁ くぃ く くぇ くぉ",
    "kw": "くぁ くぃ くぅ くぇ くぉ",
    "gw": "ぐぁ ぐぃ ぐぅ ぐぇ ぐぉ",
    "sh": "しゃ し しゅ しぇ しょ",
    "j": "じゃ じ じゅ じぇ じょ",
    "ch": "ちゃ ち ちゅ ちぇ ちょ",
    "ts": "つぁ つぃ つ つぇ つぉ",
    "th": "てゃ てぃ てゅ てぇ てょ",
    "dh": "でゃ でぃ でゅ でぇ でょ",
    "tw": "とぁ とぃ とぅ とぇ とぉ",
    "dw": "どぁ どぃ どぅ どぇ どぉ",
    "f": "ふぁ ふぃ ふ ふぇ ふぉ",
    "v": "ゔぁ ゔぃ ゔ ゔぇ ゔぉ",
    "x": "ぁ ぃ ぅ ぇ ぉ",
    "l": "ぁ ぃ ぅ ぇ ぉ",
}
_BEFORE_Y = {"j": "じ", "c": "ち", "f": "ふ", "v": "ゔ", "x": "", "l": ""}
_TYPED_ALONE = "nn=ん xn=ん xtu=っ ltu=っ xtsu=っ ltsu=っ xwa=ゎ lwa=ゎ xka=か xke=け"

# A flick keyboard types the plain kana, then cycles through these with a further key.
_FLICKS = (
    "かが きぎ くぐ けげ こご さざ しじ すず せぜ そぞ ただ ちぢ つっづ てで とど "
    "はばぱ ひびぴ ふぶぷ へべぺ ほぼぽ あぁ いぃ うぅゔ えぇ おぉ やゃ ゆゅ よょ わゎ"
)

# What a last consonant may turn into: its own row, a double consonant, or one thing more.
_PENDING = (
    "k=k,Qk g=g,Qg s=s,Qs z=z,Qz t=t,Qt d=d,Qd b=b,Qb p=p,Qp r=r,Qr j=zi,Qzi f=hu,Qhu v=vu,Qvu "
    "q=ku,Qku h=h,Qh,H c=ti,Qti,k w=w,Qw,uY y=y,Qy,iYe m=m,nN x=Y,Q,nN l=Y,Q n=n"
)

_LINE_MARKS = "ABC"


def _pairs(listed: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in listed.split())


@cache
def _kana_spellings() -> dict[str, str]:
    regular = {
        kana: consonant + vowel
        for consonant, row in _ROWS.items()
        for kana, vowel in zip(row, "aiueo", strict=True)
    }
    return regular | _pairs(_OTHER_KANA)


def _endings() -> dict[str, list[str]]:
    """The spellings that a last character may stand for."""
    spellings = _kana_spellings()
    flicked = {
        cycle[place]: [spellings[kana] for kana in cycle[place:]]
        for cycle in _FLICKS.split()
        for place in range(len(cycle) - 1)
    }
    return flicked | {letter: ways.split(",") for letter, ways in _pairs(_PENDING).items()}


def branching() -> tuple[str, str]:
    """The pattern and replacement that copy a text once for each meaning of its last character.

    A table cannot see the end of the text, so each copy ends in a mark that `sound_rules` reads.
    """
    endings = _endings()
    groups = (
        f"(.*+)(?<=[{''.join(last for last, ways in endings.items() if len(ways) == count)}])"
        for count in (3, 2, 1)
    )
    return rf"(?s)\A(?:{'|'.join(groups)})", "$1$2$3A\n$1$2B\n$1C"


@cache
def syllables() -> dict[str, str]:
    """The kana for each romaji syllable."""
    rows = {consonant: list(row) for consonant, row in _ROWS.items()}
    before_y = {consonant: row[1] for consonant, row in _ROWS.items() if consonant} | _BEFORE_Y
    rows |= {f"{letter}y": [kana + y for y in "ゃぃゅぇょ"] for letter, kana in before_y.items()}
    rows |= {consonants: row.split() for consonants, row in _TYPED_ROWS.items()}
    return _pairs(_TYPED_ALONE) | {
        consonants + vowel: kana
        for consonants, row in rows.items()
        for vowel, kana in zip("aiueo", row, strict=True)
    }


@cache
def sound_rules() -> dict[str, str]:
    """Kana and romaji to the one spelling, without spaces and separators."""
    spellings = _kana_spellings()
    spell = str.maketrans(spellings)
    typed = {romaji: kana.translate(spell) for romaji, kana in syllables().items()}
    typed |= _unfinished(typed)
    endings = _endings()

    rules = dict.fromkeys(f" .'{SEPARATORS}{_LINE_MARKS}".replace("-", ""), "")
    # A consonant that gets no vowel, as in an English word, keeps its first meaning.
    rules |= {last: ways[0] for last, ways in endings.items()}
    rules |= {" -": "", "\nB": "", "\nC": "", "n": "nN", "h": "H"} | spellings | typed
    for last, ways in endings.items():
        rules |= {last + mark: way for mark, way in zip(_LINE_MARKS, ways, strict=False)}
    for romaji, sound in (typed | {letter: ways[0] for letter, ways in endings.items()}).items():
        first = romaji[0]
        if first in "bpm":
            rules["m" + romaji] = "nN" + sound
        if first in "kgszjtdhfbpvrwycq":
            rules[first + romaji] = "Q" + sound
        if romaji.startswith("ch") or romaji == "c":
            rules["t" + romaji] = "Q" + sound
    return {old: new for old, new in rules.items() if old != new or len(old) > 1}


def _unfinished(typed: dict[str, str]) -> dict[str, str]:
    """For two or three consonants with no vowel yet, what all their syllables start with."""
    sounds: dict[str, list[str]] = {}
    for romaji, sound in typed.items():
        for length in range(2, len(romaji)):
            sounds.setdefault(romaji[:length], []).append(sound)
    return {start: _shared_start(min(ways), max(ways)) for start, ways in sounds.items()}


def _shared_start(first: str, last: str) -> str:
    while not last.startswith(first):
        first = first[:-1]
    return first


@cache
def long_vowel_rules() -> dict[str, str]:
    """Each way to write a long vowel as the vowel twice: ー, a hyphen, `ou` and `oh`."""
    rules = {"-": "", "H": "h"} | {f"{vowel}-": vowel + vowel.lower() for vowel in "aiueAU"}
    # The next word may start with お or う, so a long o comes in runs.
    for first, length in product("oO", range(1, 5)):
        for rest in product("ou", repeat=length - 1):
            for second in "ou-H":
                rules[first + second + "".join(rest)] = first + "o" * length
                rules[first + "".join(rest) + second] = first + "o" * length
    return rules
