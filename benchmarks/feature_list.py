"""Prints docs/features.md from the registry of features."""

from minicc.advice.decisions import DECISIONS
from minicc.advice.features import all_features

HEAD = """\
# Features

A model sees a question only through these numbers; true is 1 and false is 0. \
[models.md](models.md) shows how to add one. \
`benchmarks/feature_list.py` writes this page from the registry.

A *fixed* instruction is one whose operands change in the loop, that has an effect, or that lies \
in an inner loop. Frequencies are static estimates for one call of the function.
"""


def page() -> str:
    lines = [HEAD]
    for decision in DECISIONS.values():
        features = sorted(all_features(decision.name), key=lambda feature: feature.group)
        lines += [f"## {decision.name}\n", f"{len(features)} features, for {decision.summary}.\n"]
        lines += ["| Feature | Group | Meaning |", "|---|---|---|"]
        lines += [f"| `{each.name}` | {each.group} | {each.summary} |" for each in features]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
