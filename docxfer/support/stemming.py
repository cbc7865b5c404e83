"""Snowball's stemmers by language code, for preprocessing and for METEOR."""

from collections.abc import Callable
from functools import cache

# fmt: off
STEMMERS = {
    "ar": "arabic", "ca": "catalan", "da": "danish", "de": "german", "el": "greek",
    "en": "english", "es": "spanish", "eu": "basque", "fi": "finnish", "fr": "french",
    "ga": "irish", "hi": "hindi", "hu": "hungarian", "hy": "armenian", "id": "indonesian",
    "it": "italian", "lt": "lithuanian", "nb": "norwegian", "ne": "nepali", "nl": "dutch",
    "no": "norwegian", "pt": "portuguese", "ro": "romanian", "ru": "russian", "sr": "serbian",
    "sv": "swedish", "ta": "tamil", "tr": "turkish", "yi": "yiddish",
}
# fmt: on


@cache
def stemmer(language: str) -> Callable[[str], str]:
    """A function that stems one word. In a language without a stemmer it changes nothing."""
    if language not in STEMMERS:
        return str
    import snowballstemmer  # slow to import, because it loads every language

    return cache(snowballstemmer.stemmer(STEMMERS[language]).stemWord)
