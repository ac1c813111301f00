"""Caraway as a user installs it: outside the checkout, with only its declared dependencies."""

import re
from urllib.parse import urljoin

import pytest

from tests.installing import call, install, run_api_page
from tests.serving import ONE_POOL, ONE_POOL_NAME, Server, fetch

WHAT_IF = f"whatif.csv?scenario=sawtooth&vary={ONE_POOL[1]}&duration=60&pool={ONE_POOL_NAME}"


@pytest.fixture(scope="module", params=["wheel", pytest.param("git", marks=pytest.mark.long)])
def installed(request, tmp_path_factory):
    return install(tmp_path_factory.mktemp("installed"), request.param)


def test_it_serves_styled_pages_samples_and_what_ifs(installed, tmp_path):
    # A user's own folder of the same name as one of ours must not be imported instead.
    (tmp_path / "collectors").mkdir()
    (tmp_path / "collectors" / "__init__.py").write_text("raise SystemExit('the wrong one')")
    with Server(*ONE_POOL, "--interval", "30", command=[installed], cwd=tmp_path) as server:
        sheets = re.findall(r'rel="stylesheet" href="([^"]+)"', server.get().text)
        styles = [fetch(urljoin(server.url, sheet)) for sheet in sheets]
        assert {style.headers.get_content_type() for style in styles} == {"text/css"}
        assert any(".sidebar" in style.text for style in styles)
        assert len(server.samples(ONE_POOL_NAME, "JobsSubmitted")) > 120
        assert len(server.get(WHAT_IF).text.splitlines()) == 62
        assert server.get("metrics").status == 200
        read = (
            f"import caraway; assert len(caraway.open({server.data!r}).samples({ONE_POOL_NAME!r}))"
        )
        call(installed.with_name("python"), "-c", read, cwd=tmp_path)


def test_the_api_page_runs_and_the_package_says_that_it_is_typed(installed, tmp_path):
    run_api_page(installed.with_name("python"), [installed], tmp_path)
    assert list(installed.parent.parent.glob("lib/*/site-packages/caraway/py.typed"))
