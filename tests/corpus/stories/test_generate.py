"""The generated text is checked by reading it, with no help from the plot behind it."""

import hashlib
import re
from collections import Counter

import polars as pl
import pytest

from docxfer.corpus import stories
from docxfer.corpus.lookup import open_corpus
from docxfer.corpus.options import CorpusOptions
from docxfer.corpus.stories import lexicon
from docxfer.corpus.stories.plot import Style
from docxfer.corpus.table import CONTRASTIVE_SCHEMA, MONOLINGUAL_SCHEMA, SCHEMA

THINGS = {noun.spelling["en"]: noun for noun in lexicon.THINGS}
PEOPLE = {noun.spelling["en"].lower(): noun for noun in lexicon.PEOPLE}
HUMAN_PRONOUNS = {"he": "m", "his": "m", "she": "f", "her": "f"}


def generate(rule, languages=stories.LANGUAGES, multi_clause_share=0.7, **changes):
    defaults = {"into_pivot": False, "seed": 1, "style": Style.of(rule, multi_clause_share)}
    sizes = {"dev_documents": None, "test_documents": None}
    return stories.generate(languages, **{**defaults, **sizes, **changes}).languages


@pytest.fixture(scope="module", params=["topic", "latest"])
def rule(request):
    return request.param


@pytest.fixture(scope="module")
def from_english(rule):
    return generate(rule)


@pytest.fixture(scope="module")
def into_english(rule):
    return generate(rule, into_pivot=True)


def words(text):
    return re.findall(r"\w+", text.lower())


def antecedent(rule, sentences, nouns):
    """Which of `nouns` a pronoun after these English sentences means, and how far back it is."""
    for distance, sentence in enumerate(reversed(sentences), 1):
        if named := [nouns[word] for word in words(sentence) if word in nouns]:
            return named[0 if rule == "topic" else -1], distance
    return None, None


def texts(table, column):
    return set(table.group_by("document").agg(pl.col(column).str.join(" "))[column])


def test_sizes_and_schemas(from_english):
    for language, size in {"de": 3000, "es": 1000, "it": 1000, "fr": 3000}.items():
        data = from_english[language]
        parts = data.train, data.monolingual, data.dev, data.test
        assert [part["document"].n_unique() for part in parts] == [size, size, 20, 50]
        assert [part.schema for part in parts] == [SCHEMA, MONOLINGUAL_SCHEMA, SCHEMA, SCHEMA]
        assert [(s.name, s.split, s.items.height, s.items.schema) for s in data.contrastive] == [
            ("pronouns", "dev", 126, CONTRASTIVE_SCHEMA),
            ("pronouns", "test", 432, CONTRASTIVE_SCHEMA),
        ]


def test_held_out_stories_are_shared_and_unseen(into_english):
    german = into_english["de"]
    held_out = texts(german.dev, "target") | texts(german.test, "target")
    assert len(held_out) == 70
    for data in into_english.values():
        assert data.test["target"].equals(german.test["target"])
        assert not held_out & (texts(data.train, "target") | texts(data.monolingual, "text"))
        assert not texts(data.train, "target") & texts(data.monolingual, "text")


def test_a_language_depends_on_the_seed_alone(rule, from_english, into_english):
    italian = from_english["it"]
    alone = generate(rule, ["it"], test_documents=3)["it"]
    assert alone.train.equals(italian.train)
    assert alone.contrastive[1].items.equals(italian.contrastive[1].items)
    assert alone.test.equals(italian.test.head(alone.test.height))
    assert into_english["it"].train["source"].to_list() == italian.train["target"].to_list()
    assert not generate(rule, ["it"], seed=2)["it"].train.equals(italian.train)


@pytest.mark.parametrize("share", [0, 0.7, 1])
def test_the_share_of_sentences_with_several_clauses(rule, share):
    sentences = generate(rule, ["es"], multi_clause_share=share)["es"].train["source"]
    assert sentences.str.contains(",").mean() == pytest.approx(share, abs=0.02)


def test_every_pronoun_follows_the_rule(rule, from_english):
    seen = Counter()
    for story in from_english["de"].train.head(3000).partition_by("document"):
        for position, source, target in story["position", "source", "target"].iter_rows():
            earlier = story["source"].head(position)
            thing, person = (antecedent(rule, earlier, nouns)[0] for nouns in (THINGS, PEOPLE))
            for english, german in zip(source.split(","), target.split(","), strict=True):
                for word in words(english):
                    if word in THINGS:
                        thing = THINGS[word]
                    elif word in PEOPLE:
                        person = PEOPLE[word]
                    elif word in HUMAN_PRONOUNS:
                        assert person.gender["en"] == HUMAN_PRONOUNS[word]
                    elif word == "it":
                        masculine = "er" if "is" in words(english) else "ihn"
                        right = {"m": masculine, "f": "sie", "n": "es"}[thing.gender["de"]]
                        assert right in words(german)
                        seen[right] += 1
    assert min(seen[pronoun] for pronoun in ("er", "ihn", "sie", "es")) > 100


@pytest.mark.parametrize("language", stories.LANGUAGES)
def test_without_context_any_model_scores_chance(language, from_english, into_english):
    for data in (from_english[language], into_english[language]):
        assert [each.split for each in data.contrastive] == ["dev", "test"]
        for contrastive in data.contrastive:
            for group in contrastive.items.partition_by("source", "distance"):
                candidates = {group["target"][0], *group["variants"][0]}
                share = group.height / len(candidates)
                assert Counter(group["target"]) == dict.fromkeys(candidates, share)
            third = contrastive.items.height // 3
            assert Counter(contrastive.items["distance"]) == {1: third, 2: third, 3: third}


@pytest.mark.parametrize("language", stories.LANGUAGES)
def test_it_has_the_gender_of_the_noun_at_the_stated_distance(language, rule, from_english):
    genders = {"er": "m", "ihn": "m", "sie": "f", "es": "n", "il": "m", "le": "m", "elle": "f"}
    items = from_english[language].contrastive[1].items
    assert set(items["distance"]) == {1, 2, 3}
    for item in items.iter_rows(named=True):
        context, expected = item["source_context"], item["expected"]
        thing, distance = antecedent(rule, context, THINGS)
        assert thing.gender[language] == (
            genders.get(expected) or {"o": "m", "a": "f"}[expected[-1]]
        )
        assert distance == item["distance"] <= len(context) == len(item["target_context"]) <= 4
        assert "it" not in words(" ".join(context[len(context) - distance + 1 :]))
        assert not THINGS.keys() & words(item["source"])


@pytest.mark.parametrize("language", stories.LANGUAGES)
def test_english_pronouns_follow_the_noun_at_the_stated_distance(language, rule, into_english):
    items = into_english[language].contrastive[1].items
    assert set(items["distance"]) == {1, 2, 3}
    for item in items.iter_rows(named=True):
        nouns = THINGS | PEOPLE if language == "de" else PEOPLE
        if item["expected"] == "it":
            assert antecedent(rule, item["target_context"], THINGS)[1] == item["distance"]
        else:
            person, distance = antecedent(rule, item["target_context"], PEOPLE)
            assert person.gender["en"] == HUMAN_PRONOUNS[item["expected"]]
            assert distance == item["distance"]
        assert antecedent(rule, item["target_context"], nouns)[1] == item["distance"]
        assert not PEOPLE.keys() & words(item["target"])


@pytest.mark.parametrize("language", stories.LANGUAGES)
def test_copying_the_noun_named_last_scores_chance_under_topic_alone(
    language, rule, from_english, into_english
):
    people = THINGS | PEOPLE if language == "de" else PEOPLE
    for data, side, nouns, target in (
        (from_english, "source_context", THINGS, language),
        (into_english, "target_context", people, "en"),
    ):
        items = data[language].contrastive[1].items
        right, last = (
            [antecedent(reading, context, nouns)[0] for context in items[side]]
            for reading in (rule, "latest")
        )
        pairs = list(zip(right, last, strict=True))
        share = sum(x.gender[target] == y.gender[target] for x, y in pairs) / len(items)
        chance = 1 / (len(items["variants"][0]) + 1)
        assert share == pytest.approx(chance if rule == "topic" else 1)
        assert all((x is y) == (rule == "latest") for x, y in pairs)


def test_latest_is_the_corpus_that_released_runs_were_made_from():
    """Both hashes were taken at the release 873d07e."""
    source = open_corpus(CorpusOptions(antecedent="latest"))
    languages = source.read().languages.values()
    tables = [table for data in languages for table in (data.train, data.contrastive[1].items)]
    text = "".join(table.write_ndjson() for table in tables)
    assert source.fingerprint()[:8] == "8b4e97d1" != open_corpus(CorpusOptions()).fingerprint()[:8]
    assert hashlib.md5(text.encode()).hexdigest()[:8] == "9559fec6"
