"""Settings: an argument wins over a LADS_* variable, which wins over the user's own lads.toml."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import platformdirs
from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict

from lads._clients.cache import Cache
from lads._clients.schema_catalogs import PUBLIC_CATALOGS
from lads._kube.kinds import add_kinds
from lads._sources.text import decode
from lads._sources.units import SourceOptions
from lads._values.errors import InputError
from lads._values.runtime import Progress

FILE_NAME = "lads.toml"
_REPO_KEYS = ("kubernetes_version", "exclude", "policy")
_TABLES = ("pr", "serve")
_PATH_KEYS = ("ca_file", "kubeconfig", "cache_dir", "data_dir", "chart_dir", "shots", "policy", "kinds")

_Model = TypeVar("_Model", bound=BaseSettings)


def _from_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Words = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_from_commas)]
_Paths = Annotated[tuple[Path, ...], NoDecode, BeforeValidator(_from_commas)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LADS_", env_ignore_empty=True, frozen=True, extra="forbid")

    model: str | None = None
    base_url: str | None = None
    api_key: SecretStr | None = None
    profile: Literal["small", "large"] | None = None
    context_tokens: int | None = Field(None, ge=512)
    escalate_to: str | None = None
    escalate_url: str | None = None
    escalate_api_key: SecretStr | None = None
    ca_file: Path | None = None
    threads: int | None = Field(None, ge=1)
    no_model: bool = False
    no_candidates: bool = False
    max_attempts: int = Field(3, ge=1, le=20)
    timeout: float | None = Field(None, gt=0)
    verify: Literal["static", "api", "run"] = "api"
    trial: str | None = None
    allow_egress: bool = False
    probe_image: str = "busybox:1.36"
    kubeconfig: Path | None = None
    kubernetes_version: str | None = None
    shots: _Paths = ()
    policy: _Paths = ()
    kinds: _Paths = ()
    chart_dir: Path | None = None
    chart_hosts: Words = ()
    schema_catalogs: Words = PUBLIC_CATALOGS
    exclude: Words = ()
    qdrant_url: str | None = None
    offline: bool = False
    cache_dir: Path = Field(default_factory=lambda: platformdirs.user_cache_path("lads"))
    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("lads"))


def cache_of(settings: Settings, progress: Progress) -> Cache:
    return Cache(settings.cache_dir, settings.offline, progress)


def source_options(settings: Settings) -> SourceOptions:
    return SourceOptions(settings.chart_dir, settings.chart_hosts, settings.kubernetes_version)


def load_settings(config: Path | None = None, repo: Path | None = None, **given: Any) -> Settings:
    """An argument that is None, or an empty list, was not given."""
    own_file, own = _own_settings(config)
    repos = _repo_settings(repo) if repo and (repo / FILE_NAME).resolve() != own_file.resolve() else {}
    own = {key: value for key, value in own.items() if key not in _TABLES}
    settings = _merged(Settings, {**repos, **own}, str(own_file), given)
    add_kinds(settings.kinds)
    return settings.model_copy(update={"policy": tuple(dict.fromkeys((*settings.policy, *repos.get("policy", ()))))})


def load_table(model: type[_Model], table: str, config: Path | None = None, **given: Any) -> _Model:
    """One command's own settings, which are a table of the user's lads.toml."""
    own_file, own = _own_settings(config)
    values = own.get(table, {})
    if not isinstance(values, dict):
        raise InputError(f"{own_file}: `{table}` must be a table")
    values = {key.replace("-", "_"): value for key, value in values.items()}
    return _merged(model, values, f"[{table}] of {own_file}", given)


def _own_settings(config: Path | None) -> tuple[Path, dict[str, Any]]:
    file = config or platformdirs.user_config_path("lads") / FILE_NAME
    return file, _read(file) if config or file.is_file() else {}


def _merged(model: type[_Model], stored: dict[str, Any], stored_in: str, given: dict[str, Any]) -> _Model:
    arguments = {key: value for key, value in given.items() if value not in (None, [], ())}
    variables = EnvSettingsSource(model)()
    try:
        return model(**{**stored, **variables, **arguments})
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        name = str(first["loc"][0])
        if name in arguments or name not in {**stored, **variables}:
            source = f"--{name.replace('_', '-')}"
        else:
            source = f"LADS_{name.upper()}" if name in variables else f"{name} in {stored_in}"
        problem = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        raise InputError(f"{source}: {problem}") from None


def read_text(file: Path) -> str:
    """A file that the user named."""
    try:
        return decode(file.read_bytes(), str(file))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error


def _read(file: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file}: {error}") from error
    values = {key.replace("-", "_"): value for key, value in table.items()}
    for key in values.keys() & set(_PATH_KEYS):
        named = values[key] if isinstance(values[key], list) else [values[key]]
        paths = [file.parent / Path(str(each)).expanduser() for each in named]
        values[key] = paths if key in ("shots", "policy", "kinds") else next(iter(paths), None)
    if isinstance(catalogs := values.get("schema_catalogs"), list):
        values["schema_catalogs"] = [
            each if "://" in each or each == "none" else str(file.parent / Path(each).expanduser())
            for each in map(str, catalogs)
        ]
    return values


def _repo_settings(repo: Path) -> dict[str, Any]:
    """A pull request can change this file, so it may describe the repository and tighten the policy, and no more."""
    file = repo / FILE_NAME
    values = _read(file) if file.is_file() and not file.is_symlink() else {}
    if refused := sorted(values.keys() - set(_REPO_KEYS)):
        allowed = ", ".join(_REPO_KEYS)
        raise InputError(f"{file}: a repository's {FILE_NAME} may set only {allowed}, not {', '.join(refused)}")
    if any(not path.resolve().is_relative_to(repo.resolve()) for path in values.get("policy", ())):
        raise InputError(f"{file}: `policy` must name files inside the repository")
    return values
