import zipfile
from datetime import date
from pathlib import Path

import pytest

from esqac.errors import EsqacError
from esqac.rules import Block, Curated, Pin, Rules, files


def saved(text, name="list.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def test_plain_lines_stay_whole():
    text = '# a comment\nsalt, pepper\n\n007\nNA\n#1 dad mug\n27" monitor\nname\n"a, b"\n'
    texts = [entry.text for entry in files.read_curated(saved(text, "list.txt"))]
    assert texts == ["salt, pepper", "007", "NA", "#1 dad mug", '27" monitor', "name", "a, b"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp932"])
@pytest.mark.parametrize("mark", [",", ";", "\t"])
def test_a_catalogue_however_saved(encoding, mark):
    rows = [
        ["Spring catalogue"],
        [],
        ["SKU", " Text ", "Reading", "Count", "Area", "Genre"],
        ["1", "日本橋", "にほんばし|にっぽんばし", '"1,234"', "東京", "places"],
        ["", "", "", "", "", ""],
        ["2", '"tea,\ngreen"'],
    ]
    text = "\r\n".join(mark.join(row) for row in rows)
    assert files.read_curated(saved(text, encoding=encoding)) == (
        Curated("日本橋", ("にほんばし", "にっぽんばし"), 1234, "東京", "places"),
        Curated("tea, green"),
    )


def test_a_catalogue_in_a_workbook():
    def row(number, text, count):
        cell = f'<c r="A{number}" t="inlineStr"><is><t>{text}</t></is></c>'
        return f'<row r="{number}">{cell}<c r="B{number}"{count}</c></row>'

    rows = row(1, "text", ' t="inlineStr"><is><t>count</t></is>') + row(2, "007", "><v>12</v>")
    links = '<Relationships><Relationship Id="r1" Type="{}" Target="{}"/></Relationships>'
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile("list.xlsx", "w") as book:
        book.writestr("_rels/.rels", links.format(f"{kind}/officeDocument", "xl/workbook.xml"))
        book.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{kind}"><sheets><sheet name="A" r:id="r1"/></sheets></workbook>',
        )
        book.writestr(
            "xl/_rels/workbook.xml.rels", links.format(f"{kind}/worksheet", "worksheets/a.xml")
        )
        book.writestr(
            "xl/worksheets/a.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
        )
    assert files.read_curated("list.xlsx") == (Curated("007", count=12),)


def test_a_row_of_totals_is_no_suggestion():
    assert files.read_curated(saved("text,count\ntea,2\nTotal,2\n")) == (Curated("tea", count=2),)


def test_readings_and_counts_need_no_header():
    assert files.read_curated(saved("東京\tとうきょう\t5\n大阪\n", "list.txt")) == (
        Curated("東京", ("とうきょう",), 5),
        Curated("大阪"),
    )


@pytest.mark.parametrize(
    "text",
    [
        "日本,にほん\n日本,にっぽん\n",
        "日本\tにほん\tにっぽん\n",
        "Reading;Word;Note\nにほん|にっぽん;日本;a country\n",
        "text,reading1,reading2\n日本,にほん,にっぽん\n",
    ],
)
def test_readings(text):
    assert files.read_readings(saved(text)) == {"日本": ("にほん", "にっぽん")}


@pytest.mark.parametrize(
    "text",
    [
        "Ebisu,Shibuya\nShibuya,Tokyo\n",
        "child,parent\nEbisu,Shibuya\nShibuya,Tokyo\nTokyo,\n",
        "Parent;Child;Note\nShibuya;Ebisu;x\nTokyo;Shibuya;y\n",
        "Ebisu\tShibuya\tTokyo\tTokyo\n",
        "prefecture,city,station\nTokyo,Shibuya,Ebisu\n",
        "station,ward,city\nEbisu,Shibuya,Tokyo\n",
    ],
)
def test_parents(text):
    assert files.read_parents(saved(text)) == {"Ebisu": "Shibuya", "Shibuya": "Tokyo"}


def test_adult_terms():
    assert files.read_adult_terms(saved("# mine\nfoo\n!foo bar\n", "a.txt")) == ("foo", "!foo bar")
    assert files.read_adult_terms(saved("", "a.txt")) == ()


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (files.read_curated, "text,count\na,1\nb,many\n", "line 3: The count 'many'"),
        (files.read_curated, "text,count\n\na,-1\n", "line 3: The count of 'a'"),
        (files.read_curated, "text,count\n,4\n", "line 2: A curated text"),
        (files.read_curated, "text,count\nsalt, pepper,4\n", "line 2: The row has 3"),
        (files.read_curated, 'text,count\n"a,1\nb,2\n', "line 2: a quote"),
        (files.read_curated, "sku,label\nA1,tea\n", "line 1: it is unclear"),
        (files.read_curated, "\n", "is empty"),
        (files.read_readings, "東京,とうきょう\n大阪\n", "line 2: '大阪' has no reading"),
        (files.read_parents, "a,b\nb,c\nc,A\n", "line 3: 'c' lies within itself"),
        (files.read_parents, "a,b\nA,c\n", "line 2: 'A' has two parents"),
        (files.read_rules, '\n[[block]]\ntext = "("\nmatch = "pattern"\n', "line 2: The pattern"),
        (files.read_rules, '[[pin]]\ntext = "a"\n', "line 1: The pin lacks prefix"),
        (files.read_rules, '[[block]]\ntext = "a"\nkeep = ["b"]\n', "line 1: The block has 'keep'"),
        (files.read_rules, '[[blocks]]\ntext = "a"\n', "has 'blocks'"),
        (files.read_rules, "keep = [1]\n", "not text"),
        (files.read_rules, "\nformat 1\n", "line 2"),
        (files.read_rules, "format = 2\n", "Upgrade esqac"),
    ],
)
def test_errors_name_the_file_and_the_line(read, text, message):
    with pytest.raises(EsqacError, match=f"(?s)^list.csv.*{message}"):
        read(saved(text))


def test_a_missing_file_is_named():
    with pytest.raises(EsqacError, match=r"absent\.csv: no such file"):
        files.read_curated("absent.csv")


def test_the_rules_file_round_trips():
    rules = Rules(
        blocks=(Block('say "hi"', "word"), Block(r"^\d+'s$", "pattern")),
        pins=(Pin("と", "東京", area="大阪", end=date(2026, 12, 24)),),
        keep=("nfl 12",),
    )
    for written in (Rules(), rules):
        files.write_rules(written, "rules.toml")
        assert files.read_rules("rules.toml") == written


def test_writing_rules_spares_another_file():
    with pytest.raises(EsqacError, match="not a rules file"):
        files.write_rules(Rules(), saved("time,query\n"))
    assert Path("list.csv").read_text() == "time,query\n"
