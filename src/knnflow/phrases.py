"""Numbers as messages, figures and the report write them."""


def counted(count: int, noun: str) -> str:
    """Return "1 row", "1,200 rows" or "2 classes"."""
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"


def percent(share: float) -> str:
    """Write a share as a percentage with one decimal."""
    return f"{share:.1%}"
