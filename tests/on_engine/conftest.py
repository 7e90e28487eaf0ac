import pytest


@pytest.fixture
def where(engine_url, index_name, tmp_path):
    """The keyword arguments that aim a public function at an index and a store of its own."""
    return {"url": engine_url, "index": index_name, "store": tmp_path / "store"}


@pytest.fixture(scope="module")
def module_where(engine_url, module_index_name, tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    return {"url": engine_url, "index": module_index_name, "store": store}
