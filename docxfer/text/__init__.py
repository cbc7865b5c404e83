"""Ordinary text on its way to a model and back. These are functions of strings, without torch."""
