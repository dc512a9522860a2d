"""The bot's own settings: the table [serve], and LADS_* variables."""

from pathlib import Path

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from lads._api.pulls import Words


class ServeSettings(BaseSettings):
    """Times are in seconds."""

    model_config = SettingsConfigDict(
        env_prefix="LADS_", env_ignore_empty=True, frozen=True, extra="forbid", str_strip_whitespace=True
    )

    listen: str = "127.0.0.1:8080"
    webhook_secret: SecretStr | None = None
    live: str | None = None
    namespaces: Words = ()
    repo_url: str | None = None
    repo_folder: str = ""
    state_dir: Path | None = None
    queue_size: int = Field(5000, ge=1)
    max_body_bytes: int = Field(4 * 2**20, ge=1)
    group_wait: float = Field(10, ge=0)
    cooldown: float = Field(1800, ge=0)
    daily_tokens: int = Field(500_000, ge=0)
    scan_interval: float = Field(0, ge=0)
    upkeep_interval: float = Field(300, gt=0)

    @field_validator("listen")
    @classmethod
    def _has_a_port(cls, value: str) -> str:
        host, _, port = value.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 2**16):
            raise ValueError("it must be HOST:PORT, as in 127.0.0.1:8080")
        return value

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)

    @property
    def secret(self) -> str:
        return self.webhook_secret.get_secret_value().strip() if self.webhook_secret else ""
