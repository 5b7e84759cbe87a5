"""Why a task failed, in words that may be published.

An error's message can hold anything, such as a patient's id or a file's name. So only our own
fixed sentences are passed on. The rest goes to the private folder, with the traceback.
"""

import traceback
from pathlib import Path

import torch

from ..cache.code import LIBRARIES, OUR_PACKAGES, package_folder
from ..errors import ContractError, NotMeasured

SEE_PRIVATE = "see failures.txt in the private folder"


def public_cause(error: BaseException) -> str:
    if isinstance(error, ContractError | NotMeasured) and _raised_by_us(error):
        return str(error)
    if isinstance(error, NotMeasured):
        return f"the plugin found nothing to measure: {SEE_PRIVATE}"
    if is_out_of_memory(error):
        return "it ran out of memory"
    known = ("builtins", "harness", *LIBRARIES)
    kind = next(each for each in type(error).__mro__ if each.__module__.split(".")[0] in known)
    return f"it raised {kind.__name__}: {SEE_PRIVATE}"


def is_out_of_memory(error: BaseException) -> bool:
    # torch's CPU allocator and the CUDA libraries raise a plain RuntimeError.
    said = any(each in str(error) for each in ("out of memory", "allocate memory", "ALLOC_FAILED"))
    plain = said and isinstance(error, RuntimeError)
    return plain or isinstance(error, MemoryError | torch.OutOfMemoryError)


def _raised_by_us(error: BaseException) -> bool:
    file = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
    return any(file.is_relative_to(package_folder(each)) for each in OUR_PACKAGES)
