"""The limits beyond which input is refused. Each error names its limit."""

from docxfer.support.errors import InputError

SEGMENT_BYTES = 1_000_000
RECORD_BYTES = 16 * SEGMENT_BYTES  # for a line or an XML element that holds several segments
NESTING = 100
EXPANSION = 1_000


def too_long(place: str) -> InputError:
    return InputError(
        f"{place} passes the segment limit of 1 MB. Split its text into shorter pieces."
    )


def too_deep(place: str) -> InputError:
    return InputError(f"{place} passes the nesting limit of {NESTING} levels.")


def too_expanded(place: str) -> InputError:
    return InputError(
        f"{place} passes the expansion limit: it unpacks to more than {EXPANSION:,} times its "
        "size. If you trust it, unpack it yourself."
    )


def declares_entity(place: str) -> InputError:
    return InputError(
        f"{place} has XML entity declarations, and the limit on them is zero. "
        "Write the entities out in the text."
    )


def exceeds(text: str, size: int = SEGMENT_BYTES) -> bool:
    """Whether `text` takes more than `size` bytes in UTF-8. Only long texts need encoding."""
    return len(text) * 4 > size and len(text.encode()) > size
