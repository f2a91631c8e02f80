"""This module connects to any database for which SQLAlchemy has an address."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from ..config.place import NEEDS_TABLE, Place
from ..core.errors import NightcastError
from ..core.extras import missing_extra
from ..core.secrets import without_secrets

SECONDS_TO_CONNECT = 20
# An address that names no driver gets the one that Nightcast installs.
DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
}


@contextmanager
def open_server(place: Place, failure: str) -> Iterator[sa.Connection]:
    """Give a connection that commits only when told to. The message of any error begins with `failure`."""
    try:
        with _engine(place, failure).connect() as connection:
            yield connection
    except sa.exc.SQLAlchemyError as error:
        # SQLAlchemy's own text would add the statement and its rows to the driver's.
        raise NightcastError(f"{failure}: {without_secrets(getattr(error, 'orig', None) or error)}") from None


def schema_and_name(table: str) -> tuple[str | None, str]:
    schema, _, name = table.rpartition(".")
    return schema or None, name


def _engine(place: Place, failure: str) -> sa.Engine:
    if place.password_env and place.password_env not in os.environ:
        raise NightcastError(f"{failure}: the variable that `password_env` names is not set.")
    try:
        url = sa.make_url(place.path)
        url = url.set(DRIVERS.get(url.drivername), password=os.environ.get(place.password_env or ""))
        if url.drivername in DRIVERS.values():
            url = url.set(query={"connect_timeout": str(SECONDS_TO_CONNECT), **url.query})
        return sa.create_engine(url, poolclass=sa.NullPool)
    except ValueError as error:
        raise NightcastError(f"{failure}: the address is not valid: {error}.") from None
    except sa.exc.NoSuchModuleError:
        raise NightcastError(
            f"{failure}: SQLAlchemy knows no {url.drivername}://. Install its dialect. {NEEDS_TABLE}"
        ) from None
    except ImportError as error:
        if error.name == "pymysql":
            raise missing_extra(place.path, "mysql") from None
        raise NightcastError(f"{failure}: its driver is missing. Install the package that has {error.name}.") from None
