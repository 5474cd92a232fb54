"""From the values of --heuristic to advisors."""

from __future__ import annotations

import os
from collections.abc import Sequence

from minicc.advice import plugins
from minicc.advice.advisor import Advisor
from minicc.advice.decisions import DECISIONS
from minicc.advice.policies import BASELINES, Random
from minicc.errors import InputError, Loc, UsageError

POLICIES = ("never", "always", "rule", "random:SEED", "learned", "search")


class Search:
    """Stands for the advisor that `minicc.trials.search` finds once the program is known."""


def shipped_model(decision: str) -> str:
    return os.path.join(os.path.dirname(__file__), "models", f"{decision}.joblib")


def split_spec(spec: str) -> tuple[str, str] | None:
    """The decision and the policy, or None if this is the path of a model."""
    decision, equals, policy = spec.partition("=")
    if equals and (decision in DECISIONS or (decision.isalpha() and not os.path.exists(spec))):
        return decision, policy
    return None


def choose_advisors(specs: Sequence[str]) -> dict[str, Advisor | Search]:
    chosen: dict[str, Advisor | Search] = {}
    given: dict[str, str] = {}
    for spec in specs:
        named = split_spec(spec)
        decision, advisor = (named[0], _policy(*named)) if named else _model(spec)
        if decision in chosen:
            raise UsageError(f"two heuristics decide {decision}: '{given[decision]}' and '{spec}'")
        chosen[decision], given[decision] = advisor, spec
    return chosen


def _model(path: str) -> tuple[str, Advisor]:
    from minicc.advice.model import ModelAdvisor, read_model

    if path in DECISIONS and not os.path.exists(path):
        raise UsageError(f"--heuristic {path} needs a policy: {path}={'|'.join(POLICIES)}")
    model = read_model(path)
    try:
        return model.decision, ModelAdvisor(model)
    except LookupError as error:
        raise InputError(f"cannot use this model: {error}", Loc(path)) from None


def _policy(decision: str, policy: str) -> Advisor | Search:
    if decision not in DECISIONS:
        raise UsageError(f"unknown decision '{decision}'; choose from {', '.join(DECISIONS)}")
    name, _, argument = policy.partition(":")
    if policy in BASELINES:
        return BASELINES[policy]
    if policy == "search":
        return Search()
    if policy == "learned":
        return _model(shipped_model(decision))[1]
    if name == "random":
        try:
            return Random(int(argument))
        except ValueError:
            raise UsageError(
                f"'{policy}' needs a whole number, as in {decision}=random:1"
            ) from None
    added = plugins.installed(plugins.ADVISORS)
    if name not in added:
        known = ", ".join([*POLICIES, *added])
        hint = "; give a model's path without the decision" if os.path.isfile(policy) else ""
        raise UsageError(f"unknown policy '{policy}' for {decision}; choose from {known}{hint}")
    advisor: Advisor = plugins.load(added[name])(argument)
    return advisor
