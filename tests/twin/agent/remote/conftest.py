import pytest
from policy_servers import GrootServer, OpenpiServer
from reaching_cell import inference


@pytest.fixture
def start_server():
    started = []

    def start(kind, infer=None, **options):
        started.append(kind(infer or inference(), **options))
        return started[-1]

    yield start
    for each in started:
        each.close()


@pytest.fixture(params=[GrootServer, OpenpiServer])
def kind(request):
    return request.param


@pytest.fixture
def server(start_server, kind):
    return start_server(kind)
