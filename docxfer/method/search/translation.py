"""The one record of a translated sentence, from the search to a run's table."""

from typing import NamedTuple


class Revision(NamedTuple):
    word: str  # the word, or the few words, that context would change
    suggestion: str  # what it prefers in their place
    nats: float  # how much context adds to the suggestion's margin over the word


class Translation(NamedTuple):
    text: str = ""
    cut: bool = False  # whether the search reached its last limit, so the text may lack its end
    chunk_position: int = 1  # the sentence's position in its chunk, counted from 1
    fallback: bool = False  # whether its chunk failed, so it was translated alone or by clause
    revisions: tuple[Revision, ...] = ()
