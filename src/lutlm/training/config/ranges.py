"""The kinds of number that a key can be. msgspec holds a user's values to these bounds."""

import sys
from typing import Annotated

from msgspec import Meta

from lutlm.assembly.compiled.stages import MAX_WIDTH

UNBOUNDED = sys.float_info.max  # which still rules out infinity

Count = Annotated[int, Meta(ge=1)]
Width = Annotated[int, Meta(ge=1, le=MAX_WIDTH)]
Positive = Annotated[float, Meta(gt=0, le=UNBOUNDED)]
NonNegative = Annotated[float, Meta(ge=0, le=UNBOUNDED)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Density = Annotated[float, Meta(gt=0, le=1)]
DropoutRate = Annotated[float, Meta(ge=0, le=0.99)]
