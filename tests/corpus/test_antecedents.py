"""The breakdown of the stories' items by the number of nouns that a pronoun could stand for."""

from random import Random

import polars as pl
import pytest

from docxfer.corpus.stories.grammar import render
from docxfer.corpus.stories.plot import Style, story
from docxfer.corpus.stories.pronouns import ONE, SEVERAL, categories


@pytest.mark.parametrize(
    ("source", "kinds"), [("en", {"thing"}), ("de", {"thing", "person"}), ("fr", {"person"})]
)
def test_the_text_gives_the_count_that_the_plot_has(source, kinds):
    random, contexts, expected = Random(1), [], []
    for _ in range(300):
        sentences = story(random, Style.of("topic", 0.7))[:2]
        clauses = [clause for sentence in sentences for clause in sentence.clauses]
        mentions = [x for clause in clauses for x in (clause.subject, clause.object) if x]
        nouns = {mention.noun for mention in mentions if mention.noun.kind in kinds}
        contexts.append([render(sentence, "en") for sentence in sentences])
        expected.append(SEVERAL if len(nouns) > 1 else ONE)
    items = pl.DataFrame({"source_context" if source == "en" else "target_context": contexts})
    assert categories(items, source).to_list() == expected
    assert set(expected) == {ONE, SEVERAL}
