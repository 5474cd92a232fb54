"""How the simulator's loops are compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

Array = Any
Record = Any  # an item of an array whose type `record` made
F = TypeVar("F", bound=Callable[..., Any])

# The loops allocate nothing, so they need no reference counts (_nrt), and a floating-point division
# by zero must give an infinity.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def record(names: str, kind: type = np.int64) -> Any:
    return np.dtype([(name, kind) for name in names.split()], align=True)


def compiled(function: F) -> F:
    """A function that Python calls. It is cached beside its source, else in the user's cache."""
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # neither can be written
        return cast(F, numba.njit(**_OPTIONS)(function))


def inlined(function: F) -> F:
    """A function that only compiled ones call."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))
