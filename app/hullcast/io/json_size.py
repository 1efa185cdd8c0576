"""Sizes up JSON before it is parsed, since 50 MB of small values take seconds and gigabytes."""


def has_more_values(content: bytes, limit: int) -> bool:
    """Counted by the commas and brackets outside strings."""
    if len(content) <= limit:
        return False
    plain = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    if plain.count(b'"') > 4 * limit:
        return True
    marks = b",", b"[", b"{"
    if sum(map(plain.count, marks)) <= limit:
        return False
    return sum(map(b"".join(plain.split(b'"')[::2]).count, marks)) > limit
