"""Random text, dense in the characters that folding has rules for."""

import random

from esqac.text.characters import character_rules

PIECES = [
    *"aiueonnmhtcsyxklAZN019     ...--''\"#+$\\=>{}()/,:\n\r\t\0",
    *"かはつうよっんーカﾊﾞﾟ゛\u3099\u309a東京𠮷관ㄳ가\u1100\u1161éİßς™½㈱…。・　\u0301\u200d\u202e",
    *"\x85\u2028\ufe0f🌯👍🏽𝐀\U000e0100\U0010ffff\uffffйи\u0306कि",
    *["ou", "sh", "ky", "tch", "nn", ".net", " .", "\\u0041", "$1", "=>"],
]


def hostile_texts(count, seed, boundaries=False):
    rng = random.Random(seed)
    pieces = PIECES + ["\x1f"] * 6 * boundaries
    ruled = list(character_rules())

    def piece():
        chance = rng.random()
        if chance < 0.03:
            return chr(rng.choice([rng.randrange(0x20, 0xD800), rng.randrange(0xE000, 0x30000)]))
        return rng.choice(ruled if chance < 0.1 else pieces)

    texts = ["".join(piece() for _ in range(rng.randint(0, 12))) for _ in range(count)]
    return [
        text.encode("ascii", "ignore").decode() if n % 3 == 0 else text
        for n, text in enumerate(texts)
    ]
