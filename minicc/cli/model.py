"""`minicc model`: what a model is, and how it was trained and scored."""

from __future__ import annotations

import os
import textwrap
from typing import Any

from minicc.advice.choose import shipped_model, split_spec
from minicc.advice.model import read_model
from minicc.cli.common import print_json
from minicc.cli.parser import Parser

_INDENT = 12


def main(argv: list[str]) -> int:
    parser = Parser(prog="minicc model", description="Describe a model file.")
    parser.add_argument("model", metavar="MODEL", help="a path, or DECISION=learned")
    parser.add_argument("--json", action="store_true", help="print one JSON object, with more")
    args = parser.parse(argv)
    decision, policy = split_spec(args.model) or ("", "")
    shipped = policy == "learned" and os.path.exists(shipped_model(decision))
    model = read_model(shipped_model(decision) if shipped else args.model)
    facts = {**model.about, "decision": model.decision, "features": list(model.features)}
    if args.json:
        print_json(facts)
        return 0
    if isinstance(score := facts.get("score"), dict):
        facts["score"] = {k: f"{v:.2%}" if isinstance(v, float) else v for k, v in score.items()}
    shown = "decision objective learner parameters labelling seed examples programs features score"
    for name in (*shown.split(), "verdict"):
        if name in facts:
            text = "".join(c if c.isprintable() else "?" for c in _words(facts[name]))
            print(textwrap.fill(name.ljust(_INDENT) + text, 100, subsequent_indent=" " * _INDENT))
    return 0


def _words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {each}" for name, each in value.items())
    if isinstance(value, list):
        return f"{len(value)}: {', '.join(map(str, value))}"
    return str(value)
