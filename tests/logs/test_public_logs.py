from pathlib import Path

import pytest

DATA = Path(__file__).parents[3] / "shared" / "data"

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public logs are not here")


@pytest.mark.parametrize(
    ("name", "rows"),
    [("bing-by-country.tsv", 33_871), ("bestbuy.csv", 28_241), ("berlin-monthly.csv", 25_211)],
)
def test_every_row_is_accounted_for(read, name, rows):
    assert len(read(DATA / name)) + read.report.rows_rejected == rows
    assert read.report.rows_rejected < 10
    assert "--encoding" not in "\n".join(read.report.lines())


def test_chinese_clicks(read):
    rows = read(DATA / "sogou-clicks.gb18030.csv", "query, clicks")
    assert sum(clicks for _, clicks in rows) == 9_988 > len(rows)
    assert any("地震" in query for query, _ in rows)
