"""The settings of pull requests: the table [pr], and LADS_* variables."""

import re
from email.utils import parseaddr
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from lads._clients.forge import Forge
from lads._clients.gitea import Gitea
from lads._clients.github import GitHub, GitHubApp
from lads._clients.gitlab import GitLab
from lads._deliver.pulls.rules import Rules
from lads._values.errors import InputError
from lads._values.runtime import Progress

_FORGES: dict[str, type[Forge]] = {"github": GitHub, "gitlab": GitLab, "gitea": Gitea}
_PUBLIC_SITES = {"github": "https://github.com", "gitlab": "https://gitlab.com"}


def _from_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Words = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_from_commas)]


class PullSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="LADS_", env_ignore_empty=True, frozen=True, extra="forbid", str_strip_whitespace=True
    )

    forge: Literal["github", "gitlab", "gitea"] | None = None
    forge_url: str | None = None
    forge_token: SecretStr | None = None
    github_app_id: str | int | None = None
    github_app_key: SecretStr | None = None
    forge_ca_file: Path | None = None
    project: str | None = None
    base: str | None = None
    environment: str = ""
    author: str = "lads <lads@noreply.invalid>"
    max_open: int = Field(10, ge=0)
    max_per_hour: int = Field(4, ge=0)
    ignore: Words = ()
    allowed_paths: Words = ()

    @field_validator("forge", mode="before")
    @classmethod
    def _in_any_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("project")
    @classmethod
    def _is_a_path(cls, value: str | None) -> str | None:
        path = value and value.strip("/").removesuffix(".git")
        if path is not None and not re.fullmatch(r"\w[\w.-]*(/(?!\.+(/|$))[\w.-]+)+", path, re.ASCII):
            raise ValueError("it must be OWNER/NAME")
        return path

    @field_validator("author")
    @classmethod
    def _has_an_address(cls, value: str) -> str:
        if "@" not in parseaddr(value)[1]:
            raise ValueError("it must be Name <address>")
        return value

    @property
    def token(self) -> str:
        return self.forge_token.get_secret_value().strip() if self.forge_token else ""

    @property
    def app_key(self) -> str:
        """A variable often holds a key on one line, with its line breaks spelt out."""
        return self.github_app_key.get_secret_value().replace("\\n", "\n").strip() if self.github_app_key else ""

    @property
    def rules(self) -> Rules:
        return Rules(self.ignore, self.allowed_paths, self.max_open, self.max_per_hour)


def forge_of(settings: PullSettings, progress: Progress) -> Forge:
    """Sends nothing yet."""
    if not (settings.forge and settings.project):
        raise InputError("name the forge and the project, as in --forge github --project OWNER/NAME")
    if not (url := settings.forge_url or _PUBLIC_SITES.get(settings.forge)):
        raise InputError(f"--forge {settings.forge} needs the server's address in --forge-url")
    if settings.github_app_id or settings.app_key:
        if not (settings.github_app_id and settings.app_key and settings.forge == "github"):
            raise InputError("a GitHub App needs --forge github, LADS_GITHUB_APP_ID and LADS_GITHUB_APP_KEY")
        app = str(settings.github_app_id)
        return GitHubApp(url, settings.project, app, settings.app_key, settings.forge_ca_file, progress)
    if not settings.token:
        raise InputError("set LADS_FORGE_TOKEN to a token that may push branches and open pull requests")
    return _FORGES[settings.forge](url, settings.project, settings.token, settings.forge_ca_file, progress)
