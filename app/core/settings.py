"""Settings, each read from an environment variable: `FEEDLINE_` and its name in capitals."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, FilePath, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.core.home import home_folder

MIB = 1 << 20
GIB = 1 << 30


class _FromEnvironment(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FEEDLINE_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )


class Limits(_FromEnvironment):
    max_upload_bytes: PositiveInt = 4 * GIB
    max_gunzipped_bytes: PositiveInt = 16 * GIB
    max_record_bytes: PositiveInt = 16 * MIB
    max_text_chars: PositiveInt = 262_144
    max_pairs_per_record: PositiveInt = 10_000
    max_xlsx_bytes: PositiveInt = 100 * MIB
    max_json_bytes: PositiveInt = 16 * MIB
    max_json_values: PositiveInt = 1_200_000
    max_json_fields: PositiveInt = 200_000
    max_json_depth: PositiveInt = 64
    max_queued_jobs: PositiveInt = 100_000


class Settings(_FromEnvironment):
    database_url: str | None = Field(None, repr=False)
    redis_url: str | None = Field(None, repr=False)
    redis_ca_file: FilePath | None = None
    redis_verify: bool = True
    storage_url: str | None = Field(None, repr=False)

    api_processes: PositiveInt = 2
    api_threads: int = Field(32, ge=4)
    client_idle_seconds: PositiveFloat = 45
    bulk_slots: PositiveInt = 2
    feedback_slots: PositiveInt = 3
    lease_seconds: PositiveFloat = 15
    stall_seconds: PositiveFloat = 300
    keep_days: float = Field(7, ge=7, le=36_500)
    webhook_hosts: Annotated[frozenset[str], NoDecode] = frozenset()
    webhook_timeout_seconds: float = Field(10, gt=0, le=30)
    keep_span_days: float | None = Field(None, gt=0, le=36_500)
    log_level: Literal["info", "warning", "error"] = "info"

    limits: Limits = Field(default_factory=Limits)
    home: Path = Field(default_factory=home_folder)

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("webhook_hosts", mode="before")
    @classmethod
    def _bare_hosts(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        hosts = [
            host.strip("[]").removesuffix(".") for host in re.findall(r"[^\s,]+", given.lower())
        ]
        if not all(re.fullmatch(r"[\w.-]+|([0-9a-f]*:){2,}[0-9a-f.]*", host) for host in hosts):
            raise ValueError("give host names or addresses, without a scheme, port, range or *")
        return hosts

    @field_validator("database_url")
    @classmethod
    def _with_driver(cls, url: str | None) -> str | None:
        if url is None:
            return None
        url, found = re.subn(r"^postgres(ql)?(\+psycopg)?://", "postgresql+psycopg://", url)
        if not found:
            raise ValueError("give a postgresql:// URL, or leave it unset to use SQLite")
        return url

    @field_validator("redis_url")
    @classmethod
    def _redis_only(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(("redis://", "rediss://")):
            raise ValueError("give a redis:// or rediss:// URL, or leave it unset")
        return url
