"""A `Model` that follows rules, for testing what stands in front of the interface."""

import numpy as np

from docxfer.inference.model import Alternative, Reading
from docxfer.method.search.translation import Translation
from docxfer.method.settings import Context


class RuleModel:
    """It spells ASCII alone, and translates by `rule`. Context `prefers` some characters."""

    context = Context(3, 512)

    def __init__(self, rule=str, prefers=None):
        self.rule, self.prefers, self.sources, self.windows = rule, prefers or {}, [], []

    def write(self, sources, prefixes=()):
        self.sources += [] if prefixes else sources
        pairs = zip(sources, prefixes or [""] * len(sources), strict=True)
        return [Translation(prefix + self.rule(source)[len(prefix) :]) for source, prefix in pairs]

    def read(self, windows, pairs, limits):
        return [Reading(tokens, []) for tokens in self.alternatives(windows)]

    def alternatives(self, windows):
        self.windows += windows
        return [
            [
                Alternative(target, position, target[:position] + self.prefers[char], 2.0, 0.0)
                for position, char in enumerate(target)
                if char in self.prefers
            ]
            for _, target, _ in windows
        ]

    def lengths(self, texts, target=False):
        return np.array([len(text) for text in texts], int)

    def check_lengths(self, texts, target=False):
        pass

    def spelling(self, char):
        return "token" if char.isascii() else "none"
