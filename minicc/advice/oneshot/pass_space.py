"""The ways to run minicc's passes that a model chooses among."""

from __future__ import annotations

from minicc.advice.oneshot.space import Changes, Space
from minicc.passes.parameters import PARAMETERS, Setting
from minicc.passes.table import LEVELS


def _without(name: str) -> str:
    return f"-fno-{name}"


def _with(name: str, value: int) -> str:
    return f"--param={name}={value}"


_SWITCHES = {_without(name): name for name in LEVELS["3"]}
_VALUES = {
    name: {_with(name, value): (name, value) for value in each.choices if value != each.usual}
    for name, each in PARAMETERS.items()
}
_ASSIGNMENTS = {change: pair for knob in _VALUES.values() for change, pair in knob.items()}

_PROMISING: dict[str, float] = {}

SWITCHES = tuple(_SWITCHES)
SPACE = Space(
    (*((change,) for change in SWITCHES), *map(tuple, _VALUES.values())), ((),), _PROMISING
)


def subject(change: str) -> str:
    """The pass that it switches off, or the parameter that it sets."""
    return _SWITCHES.get(change) or _ASSIGNMENTS[change][0]


def as_setting(changes: Changes) -> Setting:
    passes = tuple(name for name in LEVELS["3"] if _without(name) not in changes)
    values = (_ASSIGNMENTS[change] for change in changes if change in _ASSIGNMENTS)
    return Setting(passes, tuple(each for each in values if PARAMETERS[each[0]].step in passes))


def as_options(setting: Setting) -> str:
    """The command line that gives the same code."""
    off = [change for change, name in _SWITCHES.items() if name not in setting.passes]
    return " ".join(["-O3", *off, *(_with(*each) for each in setting.parameters)])
