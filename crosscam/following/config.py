"""The section `follow` of `site.yaml`."""

import base64
from typing import Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    SecretStr,
    field_validator,
    model_validator,
)

_LEAST_KEY_BYTES = 24


def _key(secret: SecretStr) -> bytes:
    return base64.b64decode(secret.get_secret_value().removeprefix("whsec_"), validate=True)


class WebhookConfig(BaseModel):
    """Where each alert of the site is posted."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    url: HttpUrl
    #: The key that signs each message, in base64. The prefix `whsec_` is allowed.
    secret: SecretStr
    #: Whether a message holds the alert's crop.
    crops: bool = False
    #: The address at which users reach the site, for the link; by default the one it listens on.
    site_url: HttpUrl | None = None

    @property
    def key(self) -> bytes:
        return _key(self.secret)

    @field_validator("secret")
    @classmethod
    def _check_secret(cls, secret: SecretStr) -> SecretStr:
        try:
            enough = len(_key(secret)) >= _LEAST_KEY_BYTES
        except ValueError:
            enough = False
        if not enough:
            raise ValueError(
                f"give at least {_LEAST_KEY_BYTES} random bytes in base64,"
                " as `openssl rand -base64 32` prints them"
            )
        return secret


class FollowConfig(BaseModel):
    """The limits of follows, and the webhook."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    #: How long a follow lasts if its owner does not say; never longer than `longest_s`.
    default_s: float = Field(default=3600, ge=1)
    #: From a search's first follow to the end of its last renewal.
    longest_s: float = Field(default=86_400, ge=1, le=1e9)
    #: Follows that may run at once.
    most: int = Field(default=100, ge=0, le=1000)
    #: The estimated chance from which a visit raises an alert.
    probability: float = Field(default=0.6, ge=0.2, le=0.95)
    webhook: WebhookConfig | None = None

    @model_validator(mode="after")
    def _check_default(self) -> Self:
        if "default_s" in self.model_fields_set and self.default_s > self.longest_s:
            raise ValueError("default_s is over longest_s")
        return self
