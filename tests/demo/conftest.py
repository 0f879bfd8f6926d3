import pytest

from tests.support.demo import Demo


@pytest.fixture(scope="session")
def finished_demo(tmp_path_factory):
    """A first run, shared by the tests that only read it."""
    demo = Demo(tmp_path_factory.mktemp("demo") / "a folder")
    demo.output = demo.once().stdout
    return demo
