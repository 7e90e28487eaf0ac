import re
from pathlib import Path

import pytest

from esqac import EsqacError
from esqac.scoring.profile import Band, Profile, differences
from esqac.scoring.profile_file import read_profile, read_with_revision, write_profile

BANDED = Profile("summer", (Band(0, {"season": 1 / 3}), Band(2, {"area": 0}), Band(5)))


def test_a_file_gives_back_what_was_written(tmp_path):
    write_profile(BANDED, tmp_path / "other-name.toml", "c0ffee")
    assert read_with_revision(tmp_path / "other-name.toml") == (BANDED, "c0ffee")


def test_a_few_weights_are_a_profile(tmp_path):
    path = tmp_path / "Summer Sale.toml"
    path.write_bytes(b"\xef\xbb\xbf[weights]\r\nseason = 2\r\nw_area = 0\r\n")
    assert read_profile(path) == Profile("summer-sale", (Band(0, {"season": 2, "area": 0}),))


def test_the_documented_band_inherits_the_weights_above_it(tmp_path):
    page = (Path(__file__).parents[2] / "docs/profiles.md").read_text(encoding="utf-8")
    (tmp_path / "summer.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.S)[1])
    assert read_profile(tmp_path / "summer.toml").bands == (
        Band(0, {"season": 2, "trend": 1.5}),
        Band(4, {"season": 0.5, "trend": 1.5}),
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no weights"),
        ("season = 2", "Unknown key 'season'"),
        ("[weights]\nseasn = 2", "Unknown weight 'seasn'"),
        ("[weights]\nseason = -1", "cannot be negative"),
        ("[weights]\nseason = nan", "must be a number"),
        ("[weights]\nseason = [1]", "must be a number"),
        ("[weights]\nseason = true", "not a number"),
        ("[weights]\nseason = 1\nw_season = 2", "Remove one"),
        ("[weights]\nseason = 1,5", "line 2"),
        ("weights = 3", "not a table"),
        ("name = 7\n[weights]", "not text"),
        ('name = "A/B"\n[weights]', "cannot be the name"),
        ("format = 2\nnovelty = 1", "Upgrade"),
        ("[band]\nstart = 3", r"\[\[band\]\]"),
        ("[[band]]\nweights = {}", "start is missing"),
        ("[[band]]\nstart = 3\nseason = 2", "Unknown key 'season'"),
        ("[[band]]\nstart = 5\n[[band]]\nstart = 3", "rising"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(EsqacError, match=rf"(?s)p\.toml: .*{cause}"):
        read_profile(tmp_path / "p.toml")


def test_another_kind_of_file_is_not_written_over(tmp_path):
    (tmp_path / "esqac.toml").write_text('index = "shop"')
    for path in (tmp_path / "esqac.toml", tmp_path):
        with pytest.raises(EsqacError, match="not a profile"):
            write_profile(BANDED, path)
    assert (tmp_path / "esqac.toml").read_text() == 'index = "shop"'


def test_differences_go_by_the_scores_and_not_by_the_bands():
    flat = Profile("a", (Band(0, {"season": 1}),))
    cut = Profile("b", (Band(0, {"season": 1}), Band(3, {"season": 1}), Band(6, {"season": 2})))
    assert list(map(str, differences(flat, cut))) == ["season: 1 -> 2 (prefix lengths 6+)"]
    assert differences(flat, Profile("c", cut.bands[:2])) == []
