import shlex

from esqac import sample
from tests.made_logs import run
from tests.serving import serving, texts


def test_off_a_terminal_the_demo_ends_with_a_command_that_serves_its_page(where):
    done = run(where, "demo")
    assert done.exit_code == 0
    assert "Serve the page now" not in done.output
    _, command, _, index, _, store = shlex.split(done.stdout.splitlines()[-1])
    assert command == "serve"

    with serving(where, index=index, store=store, page=True) as service:
        lifted = texts(service, sample.SEASON.prefix, **{"weight.season": 3})
        assert lifted[0] == sample.SEASON.query
        assert set(sample.AREA.areas) <= set(service.get("/page/contexts").json()["areas"])
        history = service.get("/page/history", params={"q": sample.BURST.query}).json()
    assert history["period"] == "week"
    assert max(history["points"], key=lambda point: point[1])[0] == "2026-09-24"
