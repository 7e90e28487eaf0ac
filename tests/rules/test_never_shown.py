import csv
import gzip
from unicodedata import normalize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from esqac.rules import Rules
from esqac.rules.adult import shipped_adult_terms
from esqac.rules.unfit import CHECKS, plain, reasons

UNFIT = {
    "email address": """
        jane.doe@example.com | Contact JANE+shop@mail.example.co.uk now | x at y.de
        vermessung AT amt.example.de | jane (at) example (dot) com | jane[at]example.org
        jane at example dot com | jane @ example . com | jane_at_example.com | jane at gmail com
        jane@gmail | jane.doe@exa | jane@example,com | jane.doe gmail.com | taro★yahoo.co.jp
        taroアットexample.com | 太郎@example.jp | müller@bücher.example | mailto:jane
        hans at beispiel punkt de | jane@example.museum | 注文jane@example.comの確認
    """,
    "phone number": """
        (202) 555-0143 | 202-555-0143 | 202.555.0143 | 202 555 0143 | 2025550143 | 555-123-4567
        1-800-555-0199 | 12025550143 | +1 202 555 0143 | +12025550143 | +44 20 7946 0958
        +49 (0)30 901820 | 0049 30 901820 | 030/23125123 | 030 23125 123 | 020 7946 0958
        07700 900123 | 07700900123 | 090-1234-5678 | 09012345678 | 03-1234-5678 | 03(1234)5678
        090ー1234ー5678 | 0120-123-456 | 06 39 98 12 34 | 06.39.98.12.34 | 010-1234-5678
        138 0013 8000 | 13800138000 | 98765 43210 | 612 34 56 78 | (11) 91234-5678
        8 800 555 35 35 | call 555-0143 | tel:0312345678 | 電話09012345678です
        iphone 15 090-1234-5678 | who called me from 202-555-0143? | 202-555-0143 x12
        202–555–0143 | ٠٧٧٠٠٩٠٠١٢٣ | (+81) 90 1234 5678 | phone 2025550143 | 800-800-8000
    """,
    "card number": """
        4111111111111111 | 4111 1111 1111 1111 | 4111-1111-1111-1111 | 4111.1111.1111.1111
        41 11 11 11 11 11 11 11 | 4 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 | 3782 822463 10005
        378282246310005 | 5555 5555 5555 4444 12/28 123 | visa4012888888881881
        3530111333300000 | 6011 1111 1111 1117 | 2223003122003222 | 30569309025904
        4111 1111 1111 1112 | refund 5105105105105100 please | 4242424242424242
    """,
    "identity number": """
        078-05-1120 | ssn 078051120 | 078 05 1120 | 900101-1234567 | 11010519491231002X
        QQ 12 34 56 C | 123.456.789-09 | マイナンバー 1234 5678 9012
    """,
    "bank account number": """
        DE89 3704 0044 0532 0130 00 | de89370400440532013000 | iban GB82 WEST 1234 5698 7654 32
        IT60X0542811101000000123456 | NL91ABNA0417164300 | DE00 1234 5678 9012 3456 78
    """,
    "URL": """
        https://example.com | http://example.com/a?b=c | www.example.com | example.com/basket
        see shop.example.com today | example.com | "example.org" | example.co.uk | bit.ly/3abc
        site:example.com shoes | ftp://files | www example com | 192.0.2.1/admin | t.co/abc
        https //example.com | example。com | booking.com/deals | www.asp.net
    """,
    "campaign tag": """
        laborday_videogames_20110902 | SpringSale_Garden | 20260301_launch | utm_source=news
        shoes?utm_campaign=spring | gclid=abc123 | q=shoes&page=2 | newsletter_week12
        GiftIdeas_ForDad | summer-deals-email-20260701 | cmp-2025-spring-sale
    """,
    "list of ids": """
        1234567 2345678 3456789 | 1234567,2345678 | sku12345 sku23456 sku34567
        B08N5WRWNW B07XJ8C8F5 B09B8V1LZ3 | 10001;10002;10007 | 1234567 OR 7654321
    """,
    "id or key": "123e4567-e89b-12d3-a456-426614174000 | d41d8cd98f00b204e9800998ecf8427e",
    "no words": "# | *** | + -",
    "code or markup": "<script>alert(1)</script> | {search_term_string} | red%20shoes",
    "garbled text": "caf\ufffd",
    "adult term": """
        porn | free PORN videos | pörno | xxx | xxx videos | sex | sex-toys | blowjob | pornhub.
        nude photos | エロ動画 | えろ動画 無料 | ｱﾀﾞﾙﾄﾋﾞﾃﾞｵ | 無料AV女優 | 免费色情电影 | 成人網站
        エロ 動画 | アダルト 動画 | 成人 电影 | 야한 동영상
        야동 | 무료 야동을 | pornofilme kostenlos | videos de sexo | порно | food porn and porn
    """,
}

FIT = """
    node.js | asp.net | asp.net core | .net 8 | vue.js tutorial | socket.io | react@18.2.0
    eat at joe's | panic at the disco | live at st. james | open at 9.30 | folding@home
    the idolm@ster | icon@2x.png | polka dot dress | dot com bubble | at&t | dr. martens
    amazon.com gift card | booking.com | 価格.com | readme.md | main.py | web.config | tcp/ip
    c++ 2011 2014 | 192.168.1.1 | 802.11ac | gmail login | yahoo mail | sign in at outlook
    http status 404 | max_map_count | stop_times | wholesale_price | e=mc2 | <div> | 100% cotton
    9780306406157 | 978-0-306-40615-7 | 978 0 306 40615 7 | 0306406152 | 0-306-40615-2
    080442957X | 0-8044-2957-X | 4901234567894 | 4006381333931 | 036000291452 | 0036000291452
    0 36000 29145 2 | 96385074 | 10036000291459 | isbn 1234567890 | 978-4-06-293842-6
    4-06-293842-1 | sku 2607017160 | 2467183 | B08N5WRWNW | 910-001439 | 010-00782-4
    WH-1000XM5 | SM-G991B/DS | 315122-111 | CW2288-111 | 04465-33450 | 90915-YZZD2 | lego 75192
    part 123-456-7890 | w003096809 | 1001234567 | 802.758.87 | 150-0001 | 90210-1234
    2023-2024 | 2019 2020 2021 2022 | 2026-03-01 | 01.03.2026 | 03/04/2026 10:30 | 20260301
    01.03.2026 - 31.03.2026 | 09.00-17.00 | 205/55 r16 | 1920x1080 | 120 x 60 x 75 | 0.5 0.7 0.9
    36 38 40 42 44 46 48 | 06 08 10 12 14 | 700 800 900 | 10000 20000 30000 mah | 1 000 000 000
    call of duty 2011 2012 | phone 2023 2024 | iphone 15 pro 256 | rtx 4090 24gb | 3.14159265358
    xbox 360 250 2011 | canon 70-200 2.8 | 1+1 | +size dress | 0 986 479 098
    windows 10.0.19045.3803
    sussex | sex education | Sex Pistols | moby dick | xxx large | nude heels | nude lipstick
    class | scunthorpe | cocktail | pussy willow | blue tits | unisex | analysis | super bowl xxx
    adult bike | adult video games | chicken breast | naked juice | ford escort | milford
    teen sex education | pornstar martini | food porn | same sex marriage | al fresco
    ユニセックス | ポルノグラフィティ | ピエロ動画 | イエロー | セックス・ピストルズ | 成人式 | 変態
    颜色情侣装 | 颜色 情报 | 成人高考 | 个性爱好 | 进出口交易 | 유니섹스 | 분야 동향 | 야도 아이
"""


def listed(texts):
    return [text.strip() for line in texts.strip().splitlines() for text in line.split(" | ")]


def wide(text):
    return text.translate({code: code + 0xFEE0 for code in range(0x21, 0x7F)} | {0x20: 0x3000})


@pytest.mark.parametrize("reason", UNFIT)
def test_unfit_texts_get_their_reason(reason):
    texts = listed(UNFIT[reason])
    assert {text: Rules().unfit(text) for text in texts} == dict.fromkeys(texts, reason)


@pytest.mark.parametrize("reason", UNFIT)
@pytest.mark.parametrize(
    "respell",
    [wide, lambda text: "\u200b".join(normalize("NFKC", text)), lambda text: f" {text}\n"],
)
def test_respelling_does_not_get_a_text_through(reason, respell):
    texts = [respell(text) for text in listed(UNFIT[reason])]
    assert [text for text in texts if not Rules().unfit(text)] == []


@pytest.mark.parametrize("respell", [str, str.lower, wide])
def test_lookalikes_stay(respell):
    texts = [respell(text) for text in listed(FIT)]
    assert {text: why for text in texts if (why := Rules().unfit(text))} == {}


def test_bulk_agrees_with_one_at_a_time():
    texts = ["", "two\nlines", *listed(FIT), "\ud800", *listed("\n".join(UNFIT.values())), ""]
    assert Rules().unfit_all(texts) == [Rules().unfit(text) for text in texts]
    assert Rules().unfit_all([]) == []


WORDS = "0 1 4 12 090 555 0143 4111 12345 2026 jane x de com io gmail at dot www sale tel ssn"
PIECES = [
    *WORDS.split(),
    *" .-_@/:+()　。＠１",
    *(" ", " at ", "(at)", "アット", "\u200b", "\xa0", "–"),
]


@settings(max_examples=100)
@given(st.randoms(use_true_random=True))
def test_the_quick_scan_misses_nothing_that_the_full_check_finds(random):
    texts = ["".join(random.choices(PIECES, k=random.randint(2, 9))) for _ in range(100)]
    unfit = [text for text in texts if any(check(plain(text)) for _, check in CHECKS)]
    assert [texts[position] for position in sorted(reasons(texts))] == unfit


@given(st.sampled_from(["4", "51", "55", "35", "6011"]), st.integers(0, 10**15), st.data())
def test_any_card_is_caught_however_spaced(issuer, number, data):
    body = (issuer + str(number * 7919 + 10**15))[:15]
    doubled = [int(digit) * (2 - i % 2) for i, digit in enumerate(reversed(body))]
    card = body + str(-sum(value // 10 + value % 10 for value in doubled) % 10)
    gaps = data.draw(st.lists(st.sampled_from(["", "", " ", "-"]), min_size=16, max_size=16))
    assert Rules().unfit("".join(map(str.__add__, gaps, card)))


@given(st.sampled_from(["978", "979", "49", "45", "40", "50", "0", "88"]), st.integers(0, 10**12))
def test_any_ean_stays(prefix, number):
    body = (prefix + str(number * 7919 + 10**12)[::-1])[:12]
    check = -sum(int(digit) * (3 if i % 2 else 1) for i, digit in enumerate(body)) % 10
    assert Rules().unfit(f"{body}{check}") is None


def test_keep_overrules_a_false_alarm():
    rules = Rules(keep=("Example.com", "XXX"))
    assert rules.unfit_all(["example.com", "xXx", "example.org"]) == [None, None, "URL"]


def test_the_adult_list_can_be_replaced_extended_or_emptied():
    texts = ["porn", "blue movie night", "blue movie poster", "blue", "deep blue"]
    own = ("Blue Movie", "!blue movie poster", "=blue")
    assert [bool(why) for why in Rules(adult_terms=own).unfit_all(texts)] == [0, 1, 0, 1, 0]
    assert all(Rules(adult_terms=(*shipped_adult_terms(), *own)).unfit_all(texts[:2]))
    assert not any(Rules(adult_terms=()).unfit_all(texts))


def test_every_shipped_term_catches_itself():
    terms = [term.lstrip("=") for term in shipped_adult_terms() if term[0] != "!"]
    assert [term for term in terms if not Rules().unfit(term)] == []


def test_real_logs_lose_their_tags_and_little_else(shared_data):
    def unfit(file):
        queries = sorted({row["query"] for row in csv.DictReader(file)})
        found = dict(zip(queries, Rules().unfit_all(queries), strict=True))
        return {query.lower(): why for query, why in found.items() if why}, len(queries)

    with (shared_data / "bestbuy.csv").open(encoding="utf-8") as file:
        found, total = unfit(file)
    assert found["laborday_videogames_20110902"] == "campaign tag"
    assert len(found) < total * 0.02
    with gzip.open(shared_data / "itwiki-weekly.csv.gz", "rt", encoding="utf-8") as file:
        found, total = unfit(file)
    assert set(found.values()) == {"adult term", "URL"}
    assert len(found) < total * 0.001
