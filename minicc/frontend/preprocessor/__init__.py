"""The C preprocessor.

`directives` walks the files and hands their text lines to `expander`, which replaces macros.
"""

from minicc.frontend.preprocessor.directives import preprocess
from minicc.frontend.preprocessor.output import Preprocessed

__all__ = ["Preprocessed", "preprocess"]
