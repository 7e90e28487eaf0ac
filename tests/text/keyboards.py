"""Simulated keyboards: what the search box holds after each keystroke."""

import re
import unicodedata


def table(listed):
    return dict(entry.split("=") for entry in listed.split())


ROMAJI = table(
    "あ=a い=i う=u え=e お=o か=ka,ca き=ki く=ku,cu け=ke こ=ko,co さ=sa し=shi,si す=su "
    "せ=se そ=so た=ta ち=chi,ti つ=tsu,tu て=te と=to な=na に=ni ぬ=nu ね=ne の=no は=ha "
    "ひ=hi ふ=fu,hu へ=he ほ=ho ま=ma み=mi む=mu め=me も=mo や=ya ゆ=yu よ=yo ら=ra り=ri "
    "る=ru れ=re ろ=ro わ=wa を=wo が=ga ぎ=gi ぐ=gu げ=ge ご=go ざ=za じ=ji,zi ず=zu ぜ=ze "
    "ぞ=zo だ=da ぢ=di づ=du で=de ど=do ば=ba び=bi ぶ=bu べ=be ぼ=bo ぱ=pa ぴ=pi ぷ=pu ぺ=pe "
    "ぽ=po ー=- ゔ=vu きょ=kyo,kixyo きゅ=kyu,kilyu しゃ=sha,sya しゅ=shu,syu しょ=sho,syo "
    "ちゃ=cha,tya,cya ちゅ=chu,tyu ちょ=cho,tyo ちぇ=che,tye じゃ=ja,zya,jya じゅ=ju,zyu,jyu "
    "じょ=jo,zyo,jyo にゃ=nya にゅ=nyu りょ=ryo ぎょ=gyo ぎゅ=gyu びょ=byo ふぁ=fa,huxa ふぃ=fi "
    "ふぇ=fe ふぉ=fo てぃ=thi,texi,teli でぃ=dhi,dexi うぃ=wi,uxi うぇ=we うぉ=who,ulo ゔぁ=va "
)
HALF_WIDTH = {unicodedata.normalize("NFKC", chr(code)): chr(code) for code in range(0xFF66, 0xFFA0)}
SMALL = dict(zip("ぁぃぅぇぉゃゅょっ", "あいうえおやゆよつ", strict=True))


def romaji_units(kana, rng):
    """(keys, kana) pairs for `kana`, with a habit drawn for each syllable."""
    units = []
    for syllable in reversed(re.findall(".[ぁぃぇぉゃゅょ]?", kana)):
        following = units[0][0] if units else ""
        if syllable == "っ":
            doubled = [following[0]] * 3 * (following[:2] not in ("ca", "cu", "co"))
            doubled += ["t"] * following.startswith("ch")
            keys = rng.choice([*doubled, "xtu", "ltsu"])
        elif syllable == "ん":
            single = ["n"] * bool(re.match("[^aiueoyn-]", following))
            keys = rng.choice(
                ["nn", "n'", "xn", *single, *"m" * bool(re.match("[bpm]", following))]
            )
        else:
            keys = rng.choice(ROMAJI[syllable].split(","))
        units.insert(0, (keys, syllable))
    return units


def romaji_states(kana, rng):
    """With the input method off."""
    keys = "".join(keys for keys, _ in romaji_units(kana, rng))
    return [keys[:end] for end in range(1, len(keys) + 1)]


def ime_states(kana, rng):
    """Finished syllables show as kana, and the rest as full-width letters."""
    states, done = [], ""
    for keys, syllable in romaji_units(kana, rng):
        waiting = len(keys) + (len(keys) == 1 and syllable in "っん")
        for end in range(1, waiting):
            states.append(done + "".join(chr(ord(key) + 0xFEE0) for key in keys[:end]))
        done += syllable
        states.append(done)
    return states


def flick_states(kana, rng):
    """Each kana comes plain and large, and a further key then cycles through its marks."""
    states = []
    for at, final in enumerate(kana):
        plain = SMALL.get(final) or unicodedata.normalize("NFD", final)[0]
        on_the_way = {"づ": "っ", "ゔ": "ぅ"}.get(final, plain)
        if final in "ぱぴぷぺぽ":
            on_the_way = chr(ord(final) - 1)
        states += [kana[:at] + shown for shown in (plain, on_the_way, final)]
    return states


def half_width_states(kana, rng):
    katakana = "".join(chr(ord(k) + 0x60) if k != "ー" else k for k in kana)
    keys = "".join(HALF_WIDTH[part] for part in unicodedata.normalize("NFD", katakana))
    return [keys[:end] for end in range(1, len(keys) + 1)]


def hangul_states(text):
    """On a two-set keyboard, where a consonant first joins the syllable before it if it can."""
    halves = dict(zip("ᅪᅫᅬᅯᅰᅱᅴᆪᆬᆭᆰᆱᆲᆳᆴᆵᆶᆹ", "ᅩᅩᅩᅮᅮᅮᅳᆨᆫᆫᆯᆯᆯᆯᆯᆯᆯᆸ", strict=True))
    states = []
    for at, syllable in enumerate(text):
        done, jamo = text[:at], unicodedata.normalize("NFD", syllable)
        if syllable != " ":
            name = unicodedata.name(jamo[0]).split()[-1]
            states.append(done + unicodedata.lookup(f"HANGUL LETTER {name}"))
            before = unicodedata.normalize("NFD", done[-1:])
            final = f"{unicodedata.name(before[2]).split()[-1]}-" if len(before) == 3 else ""
            for code in range(0x11A8, 0x11C3):
                if len(before) > 1 and unicodedata.name(chr(code)).endswith(f" {final}{name}"):
                    states.append(done[:-1] + before[:2] + chr(code))
            for end in range(1, len(jamo)):
                states += [
                    done + jamo[:end] + key for key in (halves.get(jamo[end], ""), jamo[end])
                ]
        states.append(done + syllable)
    return [unicodedata.normalize("NFC", state) for state in states]
