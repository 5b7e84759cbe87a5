"""From the values in a file to 256 shades of grey."""

import math

from ..contracts.window import BY_SCAN, DISPLAY, Window
from ..errors import InputError, unknown

UNSIGNED_OFFSET = 32768
"""What CT exported to 16-bit PNG commonly adds to Hounsfield units."""
LEAST_UNSIGNED = UNSIGNED_OFFSET - 4096
AIR = -900
"""CT of a body always holds values under this."""
DARK = 64
"""A set of pictures from 0 to 255 has values above this."""


NAMED = {
    "lung": Window("lung", -1350, 150),
    "soft-tissue": Window("soft-tissue", -160, 240),
    BY_SCAN: Window(BY_SCAN, 0, 1),
}


def parse_window(text: str) -> Window | None:
    """A name, "CENTRE,WIDTH", or "auto" for None."""
    name = text.strip().lower().replace("_", "-").replace(" ", "-")
    if name == "auto" or name in NAMED:
        return NAMED.get(name)
    try:
        centre, width = map(float, text.split(","))
    except ValueError:
        known = unknown("window", text, ["auto", *NAMED])
        raise InputError(f"{known}, or CENTRE,WIDTH such as -600,1500") from None
    if not (math.isfinite(centre) and 0 < width < math.inf):
        raise InputError(f"the window {text!r} needs a finite centre and a width above 0")
    return Window("custom", centre - width / 2, centre + width / 2)


def is_unsigned_ct(low: float, high: float) -> bool:
    return LEAST_UNSIGNED <= low <= UNSIGNED_OFFSET + AIR and high > UNSIGNED_OFFSET - 500


def for_bare_values(
    low: float, high: float, wanted: Window | None, *, top: float, whole: bool, may_be_ct: bool
) -> tuple[Window, float]:
    """The window and offset for files that do not say what their values mean.

    The choice is made once, from the range of the whole set. Values that have no unit are left to
    each scan's own window. A caller that `wanted` a window checks whether it got it.

    `top` is `high` without hot spots and odd series, and `whole` says that there are no fractions.
    """
    unsigned_ct = may_be_ct and is_unsigned_ct(low, high)
    fractions = low >= -1.5 and high <= 1.5
    if wanted and wanted.name == "custom" and (wanted.high - wanted.low <= 3 or not fractions):
        return wanted, UNSIGNED_OFFSET if unsigned_ct and wanted.high < low else 0
    if fractions:
        return Window(DISPLAY, -1 if low < -0.25 else 0, 1), 0
    # Small numbers with fractions are a measure, such as PET's SUV, and no shades of grey.
    if low >= -0.5 and high <= 255.5 and (whole or top > DARK):
        return Window(DISPLAY, 0, 255), 0
    if wanted and wanted.by_scan:
        return wanted, 0
    if may_be_ct and (unsigned_ct or low <= AIR or (wanted and low < 0)):
        return wanted or NAMED["lung"], UNSIGNED_OFFSET if unsigned_ct else 0
    return NAMED[BY_SCAN], 0
