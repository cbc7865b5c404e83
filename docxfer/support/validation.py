"""The typed parser of users' settings, whether they come from YAML, `-p`, a shell or Python."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.constructor import BaseConstructor, ConstructorError
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from docxfer.support.errors import InputError, ParameterError, one_of, suggest
from docxfer.support.languages import canonical


def _split(value: Any) -> Any:
    if isinstance(value, str):
        return [item for item in re.split(r"[,\s]+", value.strip("[] ")) if item]
    # papermill reads YAML itself, and takes `no`, the code of Norwegian, for False.
    if isinstance(value, list | tuple):
        return ["no" if item is False else item for item in value]
    return ["no"] if value is False else value


def _distinct_codes(codes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(canonical, codes)))


Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Ratio = Annotated[float, Field(ge=0)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Names = Annotated[tuple[str, ...], BeforeValidator(_split)]
Languages = Annotated[Names, AfterValidator(_distinct_codes)]


class Settings(BaseModel):
    """Frozen settings that refuse unknown names, and take choices in any letter case."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Check `values`. `where` names their file in the error."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            problems = " ".join(_explain(problem) for problem in error.errors())
            raise ParameterError(f"{where}: {problems}" if where else problems) from None

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        tidy = {}
        for name, value in values.items():
            if name not in cls.model_fields:
                raise ValueError(f"Unknown name {name!r}. {suggest(str(name), cls.model_fields)}")
            tidy[name] = _tidy_value(name, value, cls.model_fields[name].annotation)
        return tidy


def _tidy_value(name: str, value: Any, annotation: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if get_origin(annotation) is Literal:
        try:
            return one_of(name, value, get_args(annotation))
        except ParameterError as error:  # Pydantic adds the setting's place to a ValueError.
            raise ValueError(error) from None
    optional = type(None) in get_args(annotation)
    if optional and isinstance(value, str) and value.strip().lower() in ("", "none", "null", "~"):
        return None
    return value


def _explain(problem: ErrorDetails) -> str:
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "value_error":
        message = str(problem["ctx"]["error"])
        return f"{name}: {message}" if name else message
    if problem["type"] == "missing":
        return f"{name} is missing."
    return f"{name} cannot be {problem['input']!r}: {problem['msg'].replace('Input', 'it', 1)}."


class _Merging(BaseConstructor):
    """The constructor that keeps scalars as text does not know YAML's merge key, `<<`."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        own = super().construct_mapping(node, deep)
        merged = own.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                raise ConstructorError(None, None, "<< should name a mapping", node.start_mark)
            own = other | own
        return own


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a YAML mapping with every scalar as text, so that `no` and `007` are not converted."""
    reader = YAML(typ="base", pure=True)
    reader.Constructor = _Merging
    try:
        values = reader.load(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        raise InputError(f"{path}, line {line}: this is not valid YAML: {error.problem}.") from None
    except (YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(values, dict | None):
        raise InputError(f"{path} should hold lines of the form `name: value`.")
    return values or {}
