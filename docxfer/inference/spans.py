"""Finding the spans of a sentence that must come through a translation unchanged."""

import unicodedata
from collections.abc import Callable

import regex

from docxfer.inference.model import Spelling
from docxfer.support.languages import UNSPACED

# Words in angle brackets are a tag only if one of the first few is an attribute with its value.
_ATTRIBUTES = r"""(?:\s++[\w:.-]++=|(?:\s++[\w:.-]++){1,3}\s*=\s*["'])[^<>]*+"""
_TAG = rf"</?[A-Za-z][\w:.-]*+(?:{_ATTRIBUTES})?\s*/?>"
# Asterisks are left to the model. It may drop them, but with placeholders it spoils "Do *not* go".
_EMPHASIS = r"(?:_++|~~)"
_ADDRESS = r"\]\([^\s()]++\)"  # the end of a link in Markdown
# Markup stands at the edges of words, which are translated: tags, emphasis and a link's brackets.
MARKUP = (
    rf"{_TAG}|(?<![\w*~]){_EMPHASIS}(?=\p{{L}})|(?<=[\p{{L}}.,!?]){_EMPHASIS}(?![\w*])"
    rf"|!?\[(?=[^\[\]]{{1,200}}{_ADDRESS})|{_ADDRESS}"
)
BULLET = r"(?:[*•◦▪+-]|#++|\(?(?:\d{1,2}|[a-z])\)|\[[ xX]\])(?=\s)"
EMOJI = (
    r"[\p{Extended_Pictographic}\p{Regional_Indicator}]"
    r"[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Grapheme_Extend}\p{EMod}\u200d]*+"
    r"|.\ufe0f?\u20e3"
    r"|(?<!\S)(?:[:;]-?[()DP]+|<3)(?!\w)"
)
PRINTF = r"(?<!\d)%(?:\(\w+\)|\d+\$)?[-+#]?[\d.]*+(?:l{0,2}[sdifux](?![a-z])|@)"

# These patterns keep to ASCII, because \w would run on through Chinese or Japanese text.
_NAME = r"[A-Za-z0-9_]"
_START = rf"(?<!{_NAME})"
_REST = r"""[^\s<>"，。、）」]*(?<![.,;:!?')\]»”’])"""  # the rest of an address or a path
_ENDINGS = (
    "com|org|net|edu|gov|io|info|eu|uk|de|fr|txt|pdf|docx?|xlsx?|pptx?|csv|json|xml|html?|ya?ml|md"
    "|py|js|sh|exe|zip|gz|log|ini|cfg|conf|png|jpe?g|gif|mp[34]"
)
_PROTECTED = [
    r"`++[^`]++`++(?![A-Za-z])",  # code
    r"&(?!apos|quot|amp|lt|gt|#124|#9[13])#?\w+;",  # Moses' escapes are part of a corpus's words.
    rf"{_START}(?i:[a-z]+://|www\.|mailto:){_REST}",
    r"(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]++@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+",
    rf"{_START}(?:[A-Za-z]:\\|\\\\\w){_REST}",  # a Windows path
    rf"""(?<![^\s("'“‘])(?:~|\.\.?)?/[A-Za-z_.]{_REST}""",  # a Unix path
    rf"(?<![A-Za-z0-9_./-])[A-Za-z0-9_./-]+\.(?:{_ENDINGS})(?!{_NAME})(?:[/?:]{_REST})?",
    r"\$?\{++[^{}]*+\}++",
    PRINTF,
    rf"%[A-Za-z_]{{2,}}%|(?<!\S)(?:[$@#]|--)[A-Za-z](?:-?{_NAME})+",  # variables, handles, flags
    rf"{_START}(?={_NAME}*?(?:[A-Za-z0-9]_+[A-Za-z0-9]|[Xx]\d)){_NAME}+",  # my_name, or X1
    rf"{_START}[A-Za-z_]{_NAME}*+(?:\.{_NAME}++){{0,5}}\(\)",  # a function
    rf"{_START}(?:NAME-[A-Z]|PRS-ORG)(?!{_NAME})",  # the anonymised names of WMT's chats
    rf"""(?<![^\s(\[=:"“«{UNSPACED}])[-−–+±]\p{{Sc}}?\d+(?:[.,]\d+)*""",  # Models drop a sign.
    EMOJI,
    rf"(?P<markup>{MARKUP})",
]
PROTECTED = regex.compile("|".join(_PROTECTED))

# These are codes, such as USB-C, or stand for anonymised text, but only among lower-case words.
# Other words in capitals are left to the model, which should translate UN or NON-SMOKING.
ANONYMISED = regex.compile(
    rf"{_START}(?:[A-Z]{{2,}}(?:-[A-Z\d]+)*-[A-Z]*\d[A-Z\d]*|[A-Z]{{2,}}-[A-Z]"
    rf"|[A-Z]*(?:NAME|NUMBER|ADDRESS)|EMAIL|URL|IBAN|IP|PASSWORD|ALPHANUMERICID)(?!{_NAME})"
)

# In a script without spaces, each character counts as a word.
_IN_WORD = rf"(?![{UNSPACED}])[\p{{L}}\p{{M}}\p{{N}}\p{{Sc}}\p{{So}}]"
_WORD = regex.compile(rf"(?:{_IN_WORD}|(?<=\d)[.,](?=\d))+|(?=[^\s\p{{C}}])\X")


def unspellable(text: str, spelling: Callable[[str], Spelling]) -> list[tuple[int, int]]:
    """The start and end of each run of words that hold a character which the vocabulary lacks.

    A model has met a rare letter of its own script, such as the one in "cœur", as bytes. So such a
    word counts only if it looks like a name.
    """
    doubtful = {x for x in set(text) if unicodedata.category(x)[0] in "LMNPS"}
    if all(spelling(char) == "token" for char in doubtful):
        return []
    scripts = {_script(x) for x in doubtful if x.isalpha() and spelling(x) == "token"}

    def lacks(char: str, word: str) -> bool:
        if char not in doubtful or spelling(char) != "bytes":
            return char in doubtful and spelling(char) == "none"
        is_name = word[0].isupper() and spelling(char.lower()) != "token"
        is_punctuation = unicodedata.category(char)[0] == "P"
        return not is_punctuation and (is_name or _script(char) not in scripts)

    spans: list[tuple[int, int]] = []
    for word in _WORD.finditer(text):
        if any(lacks(char, word[0]) for char in word[0]):
            goes_on = spans and not text[spans[-1][1] : word.start()].strip()
            spans.append((spans.pop()[0] if goes_on else word.start(), word.end()))
    return spans


def _script(char: str) -> str:
    """The first word of a character's name, such as LATIN or CJK."""
    return unicodedata.name(char, "").partition(" ")[0]
