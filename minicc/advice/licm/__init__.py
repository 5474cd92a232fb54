"""The features of `licm`. Importing this registers them; docs/features.md lists them."""

from minicc.advice.licm import instruction, places, registers
from minicc.advice.licm.survey import region

__all__ = ["instruction", "places", "region", "registers"]
