import shutil

import pandas as pd
import pytest

import esqac
from tests.made_logs import counts
from tests.serving import Relay, serving

MARKUP = '<img src=x onerror="window.struck=1">'


@pytest.fixture(scope="module")
def shop(module_where):
    """A built index, with a second profile, that no test changes."""
    from esqac.scoring.profile import Band, Profile

    london = {"shoes": 900, "shirt": 500, "shorts": 30, "red shoes": 80, "blue shoes": 70}
    london |= {"black shoes": 60, "headphones": 200, MARKUP: 40, "shingles cure": 1}
    miami = {"shorts": 400, "東京 ラーメン": 90, "豆腐": 60, "ＳＨＯＥＳ": 20, "shiv": 50}
    log = pd.concat(
        [
            counts({"shoes": 100, "sheets": 2000}, time="2026-03-07", area="London", genre="home"),
            counts({"shirt": 10}, time="2026-03-09", area="London", genre="fashion"),
            counts(london, area="London", genre="fashion"),
            counts(miami, area="Miami", genre="<b>food</b>"),
        ]
    )
    esqac.keep(MARKUP, **module_where)
    esqac.block("shiv", **module_where)
    esqac.build(log, min_users=3, **module_where)
    bands = (Band(0, {"popularity": 0, "latest": 8}), Band(4, {"popularity": 3}))
    esqac.push_profile(Profile("fresh", bands), **module_where)
    return module_where


@pytest.fixture(scope="module")
def markup():
    return MARKUP


@pytest.fixture(scope="module")
def service(shop):
    with serving(shop, page="local") as client:
        yield client


@pytest.fixture
def relay(engine_url):
    with Relay(engine_url) as between:
        yield between


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if path is None:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def tab(browser):
    """A new tab. An uncaught error, or a breach of the page's policy, fails the test."""
    faults = []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        yield page
    assert not faults
