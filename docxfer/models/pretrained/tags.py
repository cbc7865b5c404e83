"""How each family is told the languages, and which pairs it cannot serve."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import langcodes
from langcodes.data_dicts import LANGUAGE_REPLACEMENTS
from langcodes.registry_parser import parse_registry

from docxfer.models.pretrained.checkpoint import Checkpoint
from docxfer.support.errors import ParameterError
from docxfer.support.languages import base_language, canonical
from docxfer.support.progress import say

# A Marian, an M2M-100, an NLLB and a MADLAD tag. The one group that matches is the language.
TAG = re.compile(r">>(.+)<<|__([a-z]{2,3})__|([a-z]{3}_[A-Z][a-z]{3})|<2([a-z][\w-]+)>")
# Models name these languages by their macrolanguage, which CLDR does not treat as the same.
_MACROLANGUAGES = {"nb": "no", "pbt": "ps", "quy": "qu", "fuv": "ff", "taq": "tmh"}
# OPUS and M2M-100 have codes of their own, and NLLB names the script of Korean by its main part.
_OWN_NAMES = {"pob": "pt-BR", "zhs": "zh-Hans", "zht": "zh-Hant", "ns": "nso", "kor_Hang": "ko"}

_say_once = cache(say)  # A run asks for the same tags several times.


@dataclass(frozen=True)
class Tags:
    """The tokens that name one pair's languages."""

    source: tuple[int, ...] = ()  # before the source
    target: tuple[int, ...] = ()  # after the decoder's start symbol

    def texts(self, checkpoint: Checkpoint) -> list[str]:
        """The text of the source's tags, and of the target's."""
        pieces = checkpoint.tokeniser.convert_ids_to_tokens
        sides = self.source, self.target
        return ["".join(pieces(list(side))).replace("▁", " ").strip() for side in sides]


def tags_for(checkpoint: Checkpoint, pairs: Sequence[Sequence[str]]) -> list[Tags]:
    """Choose each pair's tags, and say which they are."""
    family = {"marian": _marian, "m2m_100": _m2m}.get(checkpoint.config.model_type, _t5)
    tags = [family(checkpoint, source, target) for source, target in pairs]
    targets = sorted({target for _, target in pairs})
    if len(targets) > 1 and tags[0] == Tags():
        raise ParameterError(
            f"model: {checkpoint.name} has no tags for target languages, so it cannot write "
            f"both {targets[0]} and {targets[1]}. Choose a multilingual model, or one language."
        )
    for (source, target), chosen in zip(pairs, tags, strict=True):
        if texts := " and ".join(repr(text) for text in chosen.texts(checkpoint) if text):
            _say_once(f"From {source} into {target}, the model is given {texts}")
    return tags


def own_direction(checkpoint: Checkpoint) -> str:
    """The direction that a Marian model's tokeniser names, such as `fr-en`, or else `en-xx`."""
    if checkpoint.config.model_type != "marian":
        return "en-xx"
    sides = checkpoint.tokeniser.source_lang, checkpoint.tokeniser.target_lang
    source, target = (
        canonical(codes[0]) if len(codes) == 1 else "xx" for codes in map(_single_languages, sides)
    )
    return "en-xx" if source == target == "xx" else f"{source}-{target}"


def _t5(checkpoint: Checkpoint, source: str, target: str) -> Tags:
    """T5 takes the prompt that its configuration gives for the pair, and MADLAD takes `<2xx>`."""
    prompts = {
        match.groups(): task["prefix"]
        for name, task in (getattr(checkpoint.config, "task_specific_params", None) or {}).items()
        if (match := re.fullmatch(r"translation_(.+)_to_(.+)", name)) and "prefix" in task
    }
    for (reads, writes), prompt in prompts.items():
        if _closest(source, [reads]) and _closest(target, [writes]):
            return Tags(tuple(checkpoint.tokeniser.encode(prompt, add_special_tokens=False)))
    if tags := _tags(checkpoint.tokeniser):
        prompt = f"<2{_choose(checkpoint, 'into', target, tags)}>"
        return Tags(tuple(checkpoint.tokeniser.encode(prompt, add_special_tokens=False)))
    if not prompts:
        raise ParameterError(
            f"model: {checkpoint.name} has no prompts for translating. mT5, for example, comes "
            "without any. Copy it to a folder, and add a prompt for each pair to its config.json: "
            f'"task_specific_params": {{"translation_{source}_to_{target}": {{"prefix": "..."}}}}.'
        )
    offered = ", ".join("-".join(pair) for pair in prompts)
    raise ParameterError(
        f"model: {checkpoint.name} cannot translate {source}-{target}. The pairs in its "
        f"task_specific_params are: {offered}. Change languages or direction, or the model."
    )


def _marian(checkpoint: Checkpoint, source: str, target: str) -> Tags:
    """A Marian model that writes several languages takes `>>xx<<` before the source."""
    tokeniser, tags = checkpoint.tokeniser, _tags(checkpoint.tokeniser)
    if reads := _single_languages(tokeniser.source_lang):
        _choose(checkpoint, "from", source, reads)
    if tags:
        return Tags((tags[_choose(checkpoint, "into", target, tags)],))
    if writes := _single_languages(tokeniser.target_lang):
        _choose(checkpoint, "into", target, writes)
    return Tags()


def _m2m(checkpoint: Checkpoint, source: str, target: str) -> Tags:
    """M2M-100 and NLLB begin each side with the tag of its own language."""
    tags = _tags(checkpoint.tokeniser)
    return Tags(
        (tags[_choose(checkpoint, "from", source, tags)],),
        (tags[_choose(checkpoint, "into", target, tags)],),
    )


def _tags(tokeniser: Any) -> dict[str, int]:
    # M2M-100's tags lie past its vocabulary, in a table of their own.
    tokens = tokeniser.get_vocab() | getattr(tokeniser, "lang_token_to_id", {})
    matches = filter(None, map(TAG.fullmatch, tokens))
    return {match[match.lastindex or 0]: tokens[match[0]] for match in matches}


def _choose(checkpoint: Checkpoint, side: str, code: str, offered: Collection[str]) -> str:
    if (name := _closest(code, offered)) is None:
        raise ParameterError(
            f"model: {checkpoint.name} cannot translate {side} {code}, only {side} "
            f"{', '.join(sorted(offered))}. Change languages or direction, or the model."
        )
    return name


def _closest(code: str, offered: Collection[str]) -> str | None:
    """The model's name for the language, in its script and the nearest region."""
    if code in offered:
        return code
    if "-" in code and (spelt_otherwise := [x for x in offered if canonical(x) == code]):
        return spelt_otherwise[0]  # as kor_Hang is for ko-Hang
    names = [name for name in offered if _serves(name, code)]
    return min(names, key=lambda name: (_remoteness(name, code), name), default=None)


def _serves(name: str, code: str) -> bool:
    """Whether the model's `name` is the language of `code`, in the script that `code` implies."""
    if not all(langcodes.tag_is_valid(_OWN_NAMES.get(tag, tag)) for tag in (name, code)):
        return False
    theirs, wanted = _parsed(name), _parsed(code)
    bases = [base_language(str(language)) for language in (theirs, wanted)]
    if len({_MACROLANGUAGES.get(base, base) for base in bases}) > 1:
        return False
    names_no_script = "-" not in code.replace("_", "-")
    # A model with one name for Chinese has learned both of its scripts under that name.
    has_both_scripts = str(theirs) == "zh" and wanted.maximize().script in ("Hans", "Hant")
    same_script = theirs.maximize().script == wanted.maximize().script
    return names_no_script or has_both_scripts or same_script


def _remoteness(name: str, code: str) -> tuple[int, ...]:
    """CLDR's distance between two names of a language, followed by what breaks its ties."""
    theirs, wanted = _parsed(name), _parsed(code)
    other_region = theirs.territory not in (None, wanted.territory)
    spelt, spelt_code = (langcodes.get(_OWN_NAMES.get(tag, tag), False) for tag in (name, code))
    other_member = spelt.to_alpha3() != spelt_code.to_alpha3()  # CLDR takes Twi for Akan.
    details = bool(theirs.script) + bool(theirs.territory)
    other_script = theirs.maximize().script != wanted.maximize().script
    # For Latin America, plain Spanish serves better than Argentina's, which CLDR finds nearer.
    is_foreign = other_region and wanted.territory is not None
    return other_script, is_foreign, wanted.distance(theirs), other_region, -details, other_member


def _parsed(tag: str) -> langcodes.Language:
    return langcodes.get(langcodes.standardize_tag(_OWN_NAMES.get(tag, tag), macro=True))


def _single_languages(names: str | None) -> list[str]:
    """The languages that a Marian model lists for a side. A group such as `mul` gives none."""
    codes = (names or "").split("+")
    return codes if all(code.split("_")[0] in _registered() for code in codes) else []


@cache
def _registered() -> set[str]:
    """The codes of single languages, as opposed to those of groups such as `roa` or `mul`."""
    codes = {
        entry["Subtag"]
        for entry in parse_registry()
        if entry.get("Type") == "language" and entry.get("Scope") in (None, "macrolanguage")
    }
    return codes | {alias for alias, code in LANGUAGE_REPLACEMENTS.items() if code in codes}
