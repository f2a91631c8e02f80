"""Say where a table is read or written: on this machine, in a bucket, or on a database server."""

import re

from pydantic import Field, field_validator

from ..core.settings import Settings

# In these stores an upload shows only once it is whole. Each is listed with the extra that installs its driver.
BUCKET_SCHEMES = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs", "az": "azure", "abfs": "azure", "abfss": "azure"}
NEEDS_TABLE = "An address is taken for a database's, unless it begins with s3://, gs:// or az://."
SECRET_IN_ADDRESS = r"(?i)://([^/@]*:.*@|.*(password|passwd|pwd)=|.*\?(.*&)?[\w-]*(secret|token|sig|signature)=)"


def is_bucket(path: str) -> bool:
    return "://" in path and path.partition("://")[0] in BUCKET_SCHEMES


class Place(Settings):
    path: str = Field(min_length=1)
    table: str | None = None
    password_env: str | None = Field(None, pattern=r"^[A-Z_][A-Z0-9_]*$")

    @property
    def is_local(self) -> bool:
        return "://" not in self.path

    @property
    def is_in_bucket(self) -> bool:
        return is_bucket(self.path)

    @property
    def is_on_server(self) -> bool:
        return not (self.is_local or self.is_in_bucket)

    @field_validator("path")
    @classmethod
    def _no_secret(cls, path: str) -> str:
        """Refuse an address with a secret in it, which would show in logs and the UI."""
        if re.search(SECRET_IN_ADDRESS, path):
            raise ValueError(
                "take the password out of the address. For a database, name its variable in `password_env`, or set "
                "PGPASSWORD. For a bucket, set the usual variables, such as AWS_SECRET_ACCESS_KEY."
            )
        return path
