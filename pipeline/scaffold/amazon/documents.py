"""This module reads the JSON in which Amazon Forecast describes data sets and predictors."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError
from pydantic.alias_generators import to_pascal

from ...core.errors import NightcastError
from ...core.settings import first_problem

# These are what its domains call the target.
TARGETS = ("target_value", "demand", "metric_value", "number_of_instances", "workforce_demand", "value")
SCHEMA_KEYS = ("Attributes", "attributes")  # The API has the first, and the developer guide the second.
# These keys are translated, or only say what a predictor is called and how it is doing.
UNDERSTOOD = (
    r"Forecast(Horizon|Frequency|Types|Dimensions)|TimeAlignmentBoundary|AttributeConfigs|Featurizations"
    r"|AdditionalDatasets|SupplementaryFeatures|ExplainPredictor|NumberOfBacktestWindows|PredictorName|Status|Message"
    r"|ResponseMetadata|PredictorExecutionDetails|EstimatedTime.*|.*(Time|Arns?)"
)
SECTIONS = ("DataConfig", "InputDataConfig", "FeaturizationConfig", "EvaluationParameters")
FREQUENCIES = {"Y": "YS", "M": "MS", "W": "W", "D": "D", "H": "h", "min": "min"}


class Attribute(BaseModel):
    name: str = Field(alias="AttributeName")
    type: Literal["string", "integer", "float", "timestamp", "geolocation"] = Field(alias="AttributeType")


class Dataset(BaseModel, alias_generator=to_pascal):
    """A data set is described by a bare schema, or by what `create-dataset` takes and `describe-dataset` gives."""

    attributes: list[Attribute] = Field(
        validation_alias=AliasChoices(*SCHEMA_KEYS, *(AliasPath("Schema", key) for key in SCHEMA_KEYS))
    )
    dataset_type: str | None = None
    data_frequency: str | None = None

    def named(self, *types: str) -> list[str]:
        return [attribute.name for attribute in self.attributes if not types or attribute.type in types]


def _in_either(name: str) -> Any:
    """Accept a key at the top, where an AutoPredictor has it, or under a legacy predictor's `FeaturizationConfig`."""
    return AliasChoices(name, AliasPath("FeaturizationConfig", name))


class Boundary(BaseModel, alias_generator=to_pascal):
    """A boundary says when a period starts."""

    month: str | None = None
    day_of_month: int = 1
    day_of_week: str | None = None
    hour: int = 0


class BuiltInData(BaseModel, alias_generator=to_pascal):
    """These are the service's own holidays or weather, as an AutoPredictor or a legacy predictor names them."""

    name: str
    countries: list[str] = Field([], validation_alias=AliasPath("Configuration", "CountryCode"))
    value: str | None = None


class Predictor(BaseModel, alias_generator=to_pascal):
    forecast_horizon: int | None = None
    forecast_frequency: str | None = Field(None, validation_alias=_in_either("ForecastFrequency"))
    forecast_types: list[float | Literal["mean"]] = []
    attribute_configs: list[dict[str, Any]] = Field([], validation_alias=AliasPath("DataConfig", "AttributeConfigs"))
    featurizations: list[dict[str, Any]] = Field([], validation_alias=_in_either("Featurizations"))
    forecast_dimensions: list[str] | None = Field(None, validation_alias=_in_either("ForecastDimensions"))
    time_alignment_boundary: Boundary = Boundary()
    built_in: list[BuiltInData] = Field(
        [],
        validation_alias=AliasChoices(
            AliasPath("DataConfig", "AdditionalDatasets"), AliasPath("InputDataConfig", "SupplementaryFeatures")
        ),
    )
    explain_predictor: bool = False
    windows: int | None = Field(None, validation_alias=AliasPath("EvaluationParameters", "NumberOfBacktestWindows"))
    other_settings: list[str] = []

    @property
    def holidays(self) -> list[str]:
        codes = (code for data in self.built_in if data.name == "holiday" for code in (*data.countries, data.value))
        return ["GB" if code == "UK" else code for code in codes if code]

    def transformations(self, attribute: str) -> dict[str, str]:
        found: dict[str, str] = {}
        for config in (*self.attribute_configs, *self.featurizations):
            if config.get("AttributeName") == attribute:
                found |= config.get("Transformations", {})
                for method in config.get("FeaturizationPipeline", ()):
                    found |= method.get("FeaturizationMethodParameters", {})
        return found


def read_documents(paths: Sequence[Path]) -> tuple[list[Dataset], Predictor]:
    datasets, predictor = [], Predictor()
    for path in paths:
        try:
            document = json.loads(path.read_bytes())
            if isinstance(document, dict) and "ForecastHorizon" in document:
                predictor = Predictor.model_validate(document | {"OtherSettings": _other_settings(document)})
            else:
                datasets.append(Dataset.model_validate(document))
        except ValidationError as error:
            raise NightcastError(f"{path} is no schema of Amazon Forecast: {first_problem(error)}") from None
        except (OSError, ValueError) as error:
            raise NightcastError(f"Cannot read {path}: {error}") from None
    return datasets, predictor


def _other_settings(document: dict[str, Any]) -> list[str]:
    """Name the settings of a predictor that are in use, and that nothing reads."""
    names = []
    for key, value in document.items():
        if key in SECTIONS and isinstance(value, dict):
            names += _other_settings(value)
        elif value and not re.fullmatch(UNDERSTOOD, key):
            names.append(key)
    return names


def frequency_alias(code: str) -> str:
    """Translate one of Amazon's frequencies, whose months and years go by their first day. Pass on any other."""
    match = re.fullmatch(r"(\d*)(Y|M|W|D|H|min)", code)
    if not match:
        return code
    step = "" if match[1] == "1" else match[1]
    return step + FREQUENCIES[match[2]]
