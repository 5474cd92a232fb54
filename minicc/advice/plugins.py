"""What installed packages add. Listing them is slow, so ask only about a name that is unknown."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from minicc.errors import InputError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

FEATURES = "minicc.features"  # each names a module that registers features when imported
ADVISORS = "minicc.advisors"  # each names a function from the text after "POLICY:" to an Advisor


@functools.cache
def installed(group: str) -> dict[str, EntryPoint]:
    from importlib.metadata import entry_points

    return {point.name: point for point in sorted(entry_points(group=group), key=lambda p: p.name)}


def load(point: EntryPoint) -> Any:
    try:
        return point.load()
    except Exception as error:
        problem = f"{type(error).__name__}: {error}"
        raise InputError(
            f"cannot load the plug-in '{point.name}' ({point.value}): {problem}"
        ) from error
