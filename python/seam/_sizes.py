"""Numbers of bytes, as users spell them."""

import operator
import re
from fractions import Fraction

_SIZE = re.compile(r"\s*([0-9]+(?:\.[0-9]+)?)\s*(?:([KMGT])(I?))?B\s*")


def bytes_of(size: int | str, argument: str) -> int:
    refusal = f"{argument} is {size!r}; give bytes, or a size such as '5GB' or '500MiB'"
    if isinstance(size, str):
        found = _SIZE.fullmatch(size.upper())
        if found is None:
            raise ValueError(refusal)
        power = "KMGT".index(found[2]) + 1 if found[2] else 0
        count = int(Fraction(found[1]) * (1024 if found[3] else 1000) ** power)
    elif isinstance(size, float) and size % 1 == 0:
        count = int(size)
    elif hasattr(size, "__index__") and not isinstance(size, bool):
        count = operator.index(size)
    else:
        raise TypeError(refusal)
    if count < 1:
        raise ValueError(refusal)
    return min(count, 2**63 - 1)
