import bz2
import csv
import gzip
import io
import json
import lzma
import random
import uuid
import zipfile
from datetime import date, datetime

import pandas as pd
import pytest

from esqac.errors import EsqacError
from esqac.logs import LogOptions, files

CLEAN = "time,query,count\n2026-03-01,007,1234\n2026-03-02,NA,2\n2026-03-03,null,3\n"
ROWS = [(date(2026, 3, 1), "007", 1234), (date(2026, 3, 2), "NA", 2), (date(2026, 3, 3), "null", 3)]
ALL = "day, query, count"


@pytest.mark.parametrize(
    "log",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("007", "007\0\xa0"),
        *(CLEAN.replace(",", separator) for separator in ("\t", ";", "|", ", ")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n", "\n,,\n", ",\n")),
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32")),
        *(pack(CLEAN.encode()) for pack in (gzip.compress, bz2.compress, lzma.compress)),
        "Site search, March\n# exported today\n\n" + CLEAN + "Total,,1239\n",
        CLEAN.replace("time,query,count", " Date , Search Term ,SEARCHES"),
        CLEAN.replace("1234", '"1,234"'),
        CLEAN.replace("1234", "1.234").replace(",", ";"),
        CLEAN.replace("2026-03-03", "\ufefftime,query,count\n2026-03-03"),
    ],
    ids=lambda log: "",
)
def test_a_log_reads_the_same_however_it_was_saved(read, log):
    assert read(log, ALL) == ROWS


@pytest.mark.parametrize(
    ("encoding", "queries"),
    [
        ("cp932", ["東京 ラーメン", "すし"]),
        ("cp932", ["ｶﾒﾗ", "①髙島屋", "天気"]),
        ("cp932", ["東京"]),
        ("gb18030", ["北京天气", "汶川地震"]),
        ("gb18030", ["手机", "电脑", "苹果"]),
        ("cp1252", ["café", "müsli"]),
        ("cp1252", ["größe", "men’s shoes", "5 €"]),
        ("cp1252", ["crème brûlée"]),
        ("cp1252", ["éclair", "niño", "übung"]),
        ("utf-16", ["東京", "café"]),
    ],
)
def test_small_files_in_other_encodings(read, encoding, queries):
    log = "time,query\n" + "".join(f"2026-03-0{n + 1},{q}\n" for n, q in enumerate(queries))
    assert read(log.encode(encoding)) == queries


def test_an_encoding_can_be_named(read):
    assert read("time,query\n2026-03-01,чай\n".encode("koi8-r"), encoding="KOI8-R") == ["чай"]


def test_one_stray_byte_costs_only_its_row(read):
    log = ("time,query\n" + "2026-03-01,café\n" * 200).encode() + b"2026-03-01,caf\xe9\n"
    assert read(log) == ["café"] * 200
    assert read.report.rejected == {"undecodable query": 1}


def test_text_damaged_before_it_was_logged_does_not_hide_utf8(read):
    assert read("time,query\n2026-03-01,é\n2026-03-01,\ufffd\ufffd\n", max_bad=0.5) == ["é"]


QUOTED = (
    'time,query,area\n2026-03-01,"two\nlines, ""quoted""",A\n2026-03-02,"never closed,B\n'
    '2026-03-03,27" monitor,C\n2026-03-04,"exact" phrase,D\n2026-03-05,short\n'
    'never,x,E\n2026-03-06,"say \\"hi\\", ok",F\n2026-03-07,東京,G\n'
)


@pytest.mark.parametrize("block", [1 << 20, 4096 + 7, 4096 + 30, 4096 + 41])
def test_quotes_never_swallow_rows_wherever_blocks_end(read, monkeypatch, block):
    monkeypatch.setattr(files, "BLOCK_BYTES", block)
    log = "#" * 4095 + "\n" + QUOTED
    assert read(log, "query, area", max_bad=0.5) == [
        ('two\nlines, "quoted"', "A"),
        ('"never closed', "B"),
        ('27" monitor', "C"),
        ('"exact" phrase', "D"),
        ("short", None),
        ('say "hi", ok', "F"),
        ("東京", "G"),
    ]
    assert ",9,unreadable time,never," in read.report.rejects_path.read_text()


@pytest.mark.parametrize("seed", range(6))
def test_whatever_a_csv_writer_writes_comes_back(read, monkeypatch, seed):
    monkeypatch.setattr(files, "BLOCK_BYTES", 4096)
    chance, text = random.Random(seed), io.StringIO()
    pieces = ["a", "é", "東", '"', '""', ",", ";", "\t", "\n", " ", "\\", "#", "12", "'"]
    cells = ["".join(chance.choices(pieces, k=chance.randrange(6))) + "z" for _ in range(1200)]
    rows = [(cells[n], 1773522309 + n, cells[n + 600]) for n in range(600)]
    quoting = csv.QUOTE_ALL if seed % 2 else csv.QUOTE_MINIMAL
    writer = csv.writer(text, delimiter=",;\t"[seed % 3], quoting=quoting)
    writer.writerows([("query", "time", "area"), *rows])
    assert read(text.getvalue(), "query, area") == [(q.strip(), a.strip()) for q, _, a in rows]


def test_parquet_and_dataframes(read, tmp_path):
    frame = pd.DataFrame(ROWS, columns=["time", "query", "count"])
    frame.to_parquet(tmp_path / "log.parquet")
    stamped = frame.assign(time=pd.to_datetime(frame["time"]))
    for log in (
        tmp_path / "log.parquet",
        frame,
        stamped.set_index("time"),
        stamped.astype({"query": "category", "count": "Int64"}),
        stamped.assign(time=stamped["time"].dt.to_period("D")),
        frame.astype(str),
    ):
        assert read(log, ALL) == ROWS


def test_a_dataframe_may_mix_types_and_zones(read):
    times = [pd.Timestamp("2026-03-01 23:00Z"), "2026-03-03", datetime(2026, 3, 4, 23)]
    frame = pd.DataFrame({"time": times, "query": [123, "a", None], "user": None})
    assert read(frame, "day(day), query", timezone="Asia/Tokyo") == [(2, "123"), (3, "a")]


def test_ids_may_be_uuids_and_clicked_a_flag(read):
    user = uuid.UUID(int=7)
    frame = pd.DataFrame(
        {"time": "2026-03-01", "query": ["a", "b"], "user": user, "clicked": [0, 1]}
    )
    assert read(frame, "clicks") == [0, 1]
    assert read.store.forget([str(user)]).searches_removed == 2


def test_a_partition_folder_gives_its_column(read, tmp_path):
    frame = pd.DataFrame(ROWS, columns=["date", "query", "count"])
    frame.to_parquet(tmp_path / "lake", partition_cols=["date"])
    assert read(tmp_path / "lake", ALL) == ROWS


def test_a_workbook(read, tmp_path):
    def cell(value):
        text = f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return text if isinstance(value, str) else f"<c><v>{value}</v></c>"

    rows = [["Report"], ["Date", "Keyword", "Count"], [46082, "007", 1234], [46083.5, 360, 2]]
    sheet = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="r" Type="{}/{}" Target="{}"/></Relationships>'
    with zipfile.ZipFile(tmp_path / "log.xlsx", "w") as book:
        book.writestr("_rels/.rels", link.format(links, "officeDocument", "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", link.format(links, "worksheet", "s.xml"))
        book.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{links}"><sheets><sheet name="S" r:id="r"/></sheets></workbook>',
        )
        book.writestr("xl/s.xml", f"<worksheet><sheetData>{sheet}</sheetData></worksheet>")
    assert read(tmp_path / "log.xlsx", ALL) == [ROWS[0], (date(2026, 3, 2), "360", 2)]


def test_json_lines_and_arrays(read):
    records = [{"time": str(day), "query": query, "count": count} for day, query, count in ROWS]
    assert read("\n".join(map(json.dumps, records)), ALL) == ROWS
    assert read(json.dumps(records, indent=2), ALL) == ROWS


def test_folders_and_globs(read, tmp_path):
    (tmp_path / "logs/old").mkdir(parents=True)
    (tmp_path / "logs/search.log").write_text("time,query\n2026-03-02,b\n")
    (tmp_path / "logs/old/search.log.1").write_text("time,query\n2026-03-01,a\n")
    (tmp_path / "logs/README.txt").write_text("Our logs.")
    (tmp_path / "logs/new.csv").touch()
    assert read(tmp_path / "logs") == ["a", "b"]
    assert read(tmp_path / "logs/*.log") == ["b"]


def test_sources_are_one_of_three_or_none(read):
    sources = ["Typed", "autocomplete", "related_searches", "google"]
    frame = pd.DataFrame({"time": "2026-03-01", "query": list("abcd"), "source": sources})
    assert read(frame, "source") == ["typed", "suggestion", "link", None]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "$12", "1,234", "-3", "n/a"], [1234.5, 12, 1234, -3, None]),
        (["1.234,5", "12,50 €", "1.234", "1 000"], [1234.5, 12.5, 1234, 1000]),
        (["1.234", "１２", "1e3", "¥1,200"], [1.234, 12, 1000, 1200]),
    ],
)
def test_numbers_follow_their_column(read, cells, values):
    log = "time\tquery\tvalue\n" + "".join(f"2026-03-01\t{n}\t{c}\n" for n, c in enumerate(cells))
    assert read(log, "value") == values


def test_options_survive_json_and_refuse_nonsense():
    options = LogOptions({"query": "K"}, "asia/tokyo", "Shift_JIS", "day-first", "ga4", 0)
    assert LogOptions.from_dict(json.loads(json.dumps(options.to_dict()))) == options
    assert (options.timezone, options.max_bad) == ("Asia/Tokyo", 0)
    for name in ("timezone", "encoding", "date_format", "preset"):
        with pytest.raises(EsqacError, match=f"--{name.replace('_', '-')} 'Mars'"):
            LogOptions(**{name: "Mars"})
    with pytest.raises(EsqacError, match="no column 'Keyword'"):
        LogOptions({"Keyword": "query"})
