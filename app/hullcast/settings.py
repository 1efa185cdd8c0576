"""Settings, from HULLCAST_* environment variables."""

from pathlib import Path
from typing import Annotated, Any

from platformdirs import user_data_path
from pydantic import AfterValidator, DirectoryPath, Field, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from hullcast.core.errors import SetupError
from hullcast.models.registry import SHIPPED_MODELS
from hullcast.models.sessions import Device


def _default_data_dir() -> Path:
    return user_data_path("hullcast", appauthor=False)


def _default_database_url(earlier_fields: dict[str, Any]) -> str:
    return f"sqlite:///{earlier_fields['data_dir'] / 'hullcast.db'}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HULLCAST_", env_ignore_empty=True)

    data_dir: Annotated[Path, AfterValidator(Path.expanduser)] = Field(
        default_factory=_default_data_dir
    )
    redis_url: str | None = Field(default=None, repr=False)
    database_url: str = Field(default_factory=_default_database_url, repr=False)
    broker_url: str | None = Field(default=None, repr=False)
    # What a header can carry unchanged.
    api_key: str | None = Field(default=None, repr=False, pattern="^[!-~]+$")
    # Between commas: further names under which a service without a key may be reached.
    allowed_hosts: str = ""
    cores: PositiveInt | None = None
    device: Device = "auto"
    models_dir: DirectoryPath = SHIPPED_MODELS


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = (
            f"HULLCAST_{str(f['loc'][0]).upper()}: {f['msg']}."
            for f in error.errors()
            if f["type"] != "default_factory_not_called"
        )
        raise SetupError(" ".join(faults)) from None
