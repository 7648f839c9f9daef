import pytest

from web.serving import Server


@pytest.fixture
def server(world):
    with Server(world) as running:
        yield running


@pytest.fixture
def doubao(standins):
    """For what does not depend on the site: its turns are the quickest."""
    return standins["doubao"]
