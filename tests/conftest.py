import pytest

from monitor import redaction
from tests.support.mysql import mariadb_server, mysql_server
from tests.support.postgresql import postgresql_server


@pytest.fixture(autouse=True)
def forget_secrets(monkeypatch):
    """Or one test's short password would be blanked out of the next one's messages."""
    monkeypatch.setattr(redaction, "_secrets", redaction._secrets)


@pytest.fixture(scope="session")
def postgresql():
    with postgresql_server() as server:
        yield server


@pytest.fixture
def postgresql_url(postgresql):
    return postgresql.new_database()


@pytest.fixture(scope="session")
def mariadb():
    with mariadb_server() as server:
        yield server


@pytest.fixture
def mariadb_url(mariadb):
    return mariadb.new_database()


@pytest.fixture(scope="session")
def mysql():
    with mysql_server() as server:
        yield server


@pytest.fixture
def mysql_url(mysql):
    return mysql.new_database()


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'log.db'}"


@pytest.fixture(
    params=["sqlite", "postgresql", "mariadb", pytest.param("mysql", marks=pytest.mark.slow)]
)
def url(request):
    """An empty database of each kind."""
    return request.getfixturevalue(f"{request.param}_url")
