"""What the tests of `operf --heap` share."""

from support import short

EVENTS = ("alloc_space", "peak_space", "inuse_space")
EXACT = ("--heap", "--heap-interval", 1)
# A stated error is 1.96 standard deviations, and 4.9 are passed once in a million.
RARE = 4.9 / 1.96


def estimates(sh, key="symbol", *flags):
    """By event and label: bytes, their error, and objects."""
    found = {event: {} for event in EVENTS}
    for row in sh.rows(f"event,{key}", *flags):
        found[row["event"]][short(row[key])] = [int(row[c]) for c in ("weight", "error", "samples")]
    return found


def sizes(sh, event, key="symbol", *flags):
    return sh.weights(key, f"--where=event={event}", *flags)
