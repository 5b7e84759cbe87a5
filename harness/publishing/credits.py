"""The name of a run's data and the credit to its makers, from a file beside the results.

A results.json knows its data only by a digest, since a folder's name may give a patient away.
"""

import tomllib
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..errors import InputError, unknown

FILE = "credit.toml"


class Credit(BaseModel):
    """All are published as they stand."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, str_strip_whitespace=True)

    name: Annotated[str, Field(min_length=1, max_length=40)]
    credit: Annotated[str, Field(max_length=1000)] = ""
    note: Annotated[str, Field(max_length=1000)] = ""


def read_credit(folder: Path) -> Credit | None:
    path = folder / FILE
    if not path.is_file():
        return None
    try:
        return Credit.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        first = error.errors()[-1]
        if first["type"] == "extra_forbidden":
            cause = unknown("key", str(first["loc"][0]), Credit.model_fields)
            raise InputError(f"{path}: {cause}") from error
        raise InputError(f"{path}: {first['loc'][0]}: {first['msg']}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text, as TOML must be. Save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, OSError) as error:
        raise InputError(f"{path}: {error}") from error
