"""A flag, else the environment, else esqac.toml."""

from pathlib import Path

import pytest

from esqac import EsqacError
from esqac.settings import Settings


def test_the_defaults_mean_the_local_engine():
    settings = Settings.resolve()
    assert (settings.is_local, settings.index) == (True, "esqac")
    assert settings.store == Path(".esqac/esqac")


def test_each_layer_overrides_the_one_below(monkeypatch):
    Path("esqac.toml").write_text(
        '\ufeffurl = "http://a"\r\nindex = "a"\r\nstore = "a"\r\n', "utf-8"
    )
    monkeypatch.setenv("ESQAC_INDEX", "b")
    monkeypatch.setenv("ESQAC_STORE", "b")
    settings = Settings.resolve(store="c")
    assert (settings.url, settings.index, settings.store) == ("http://a", "b", Path("c"))


def test_a_cloud_id_replaces_a_url_from_below(monkeypatch):
    monkeypatch.setenv("ESQAC_URL", "http://a")
    assert Settings.resolve(cloud_id="name:abc").url is None


@pytest.mark.parametrize("content", ['ulr = "http://a"', "index = 3", "url = http://a"])
def test_a_wrong_file_is_named(content):
    Path("esqac.toml").write_text(content)
    with pytest.raises(EsqacError, match=r"esqac\.toml"):
        Settings.resolve()


def test_secrets_are_not_shown():
    settings = Settings.resolve("http://me:hunter2@a", api_key="hunter2", password="hunter2")
    assert "hunter2" not in repr(settings)
