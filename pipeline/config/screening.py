"""The settings of the covariates' screening."""

from typing import Annotated

from pydantic import Field

from ..core.settings import Settings
from .source import Names

Share = Annotated[float, Field(ge=0, le=1)]


class ScreeningSettings(Settings):
    enabled: bool = True
    correlation: Share = 0.7
    correlated_share: Share = 0.2
    significance: Share = 0.05
    significant_share: Share = 0.2
    keep: Names = ()
