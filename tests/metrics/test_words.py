import json
import re
from unicodedata import normalize

import polars as pl
import pytest

import docxfer
from docxfer.corpus.outputs import read_outputs
from docxfer.metrics.reference_based import measure
from docxfer.metrics.words import cannot_tell, discourse_metrics, word_list
from docxfer.tools.evaluation.scoreboard import as_text, score_outputs

# Each row has a hypothesis, its reference, and then three counts, taken word by word: the matches,
# the listed words of the hypothesis, and those of the reference.
WORKED = {
    ("pronoun_f1", "de"): [
        ("Er ist rot.", "Sie ist rot.", 0, 1, 1),
        ("Sie sagt, sie kennt ihn.", "Sie sagt, er kennt ihn.", 2, 3, 3),  # one sie, and ihn
        ("Kennen Sie es?", "Kennst du es?", 1, 1, 1),  # This Sie is a form of address.
    ],
    ("formality_f1", "de"): [
        ("Kennen Sie Ihre Nummer?", "Kennst du deine Nummer?", 0, 2, 2),
        ("Ich danke Ihnen, sie auch.", "Wir danken Ihnen.", 1, 1, 1),
        ("Sie ist da. Ihr Hund: „Sie bellt“, sagst Du.", "Du sagst es.", 1, 1, 1),  # only Du
    ],
    ("pronoun_f1", "fr"): [
        ("Il dit qu'il la voit.", "Elle dit qu’il la voit.", 1, 2, 2),
        ("Sont-elles là ?", "Elles sont sur l'île.", 1, 1, 1),
    ],
    ("formality_f1", "fr"): [
        ("Je t’aime, tu sais.", "Je t'aime, vous savez.", 1, 2, 2),
        ("A-t-il votre clé ? C'est vous.", "Il a votre clé.", 1, 2, 1),
    ],
    ("pronoun_f1", "es"): [
        ("Él vio el mar con ella.", "Ella vio el mar con ella.", 1, 2, 2),
        ("Vinieron.", "Ellos vinieron.", 0, 0, 1),
    ],
    ("formality_f1", "es"): [("¿Tú tienes tu té?", "¿Tiene usted tu té?", 1, 2, 2)],
    ("pronoun_f1", "it"): [("Lei e lui parlano con Lei.", "Lui e lui parlano con te.", 1, 2, 2)],
    ("formality_f1", "it"): [("Do a Lei il Suo libro, e a lei.", "Ti do il Suo libro.", 1, 2, 2)],
    ("pronoun_f1", "pt"): [("Ela viu o carro dele.", "Ela viu o carro dela e ele.", 1, 2, 3)],
    ("formality_f1", "pt"): [("Você viu o teu carro?", "Tu viste o teu carro?", 1, 2, 2)],
    ("pronoun_f1", "nl"): [("Hij ziet haar en het huis.", "Zij ziet haar.", 1, 2, 2)],
    ("formality_f1", "nl"): [("Heeft u uw boek?", "Heb je uw boek, jij?", 1, 2, 3)],
    ("pronoun_f1", "ro"): [("Ea îl vede.", "El îl vede.", 1, 2, 2)],
    ("formality_f1", "ro"): [("Îţi spun ţie.", "Îți spun dumneavoastră.", 1, 2, 2)],
    ("pronoun_f1", "cs"): [("Ona ho vidí.", "Vidí ho i ji.", 1, 2, 2)],
    ("formality_f1", "cs"): [("Děkuji Vám za váš čas.", "Děkuji vám za tvůj čas.", 1, 2, 2)],
    ("pronoun_f1", "pl"): [("On ją widzi.", "Widzi ją.", 1, 2, 1)],
    ("formality_f1", "pl"): [("Czy Pan ma twój klucz?", "Czy pan ma klucz?", 1, 2, 1)],
    ("pronoun_f1", "ru"): [("Он видит ее.", "Она видит её.", 1, 2, 2)],
    ("formality_f1", "ru"): [
        ("Вы взяли ваш ключ?", "Ты взял твой ключ?", 0, 2, 2),
        ("Спасибо Вам.", "Спасибо вам, выход там.", 1, 1, 1),
    ],
}
SWEDISH = {"masculine": "han honom", "feminine": ["hon", "henne"]}


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize(("metric", "language"), WORKED)
def test_values_worked_out_word_by_word(metric, language, form):
    hypotheses, references, *counts = zip(*WORKED[metric, language], strict=True)
    hypotheses = [normalize(form, text) for text in hypotheses]
    found = measure(metric, hypotheses, references, language=language)
    assert found.statistics.T.tolist() == [*map(list, counts)]
    matches, written, expected = map(sum, counts)
    score = docxfer.evaluate(hypotheses, references, language=language, metrics=metric)[metric]
    assert score.value == pytest.approx(200 * matches / (written + expected))


def test_english_keeps_its_signature():
    assert measure("pronoun_f1", ["He"], ["He"], language="en").signature == (
        "nrefs:1|words:he,his,him,himself,she,her,hers,herself|clip:segment|docxfer:1"
    )


def test_the_metrics_that_apply_follow_the_language():
    found = [discourse_metrics(language) for language in ("pt-BR", "deu", "en", "fi")]
    assert found == [["pronoun_f1", "formality_f1"]] * 2 + [["pronoun_f1"], []]


def test_compare_and_the_command_take_them(tmp_path):
    texts = {"base": "Tu vois.\nIl part.", "new": "Vous voyez.\nIl part."}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    base, new = (text.splitlines() for text in texts.values())
    assert docxfer.compare(base, new, new, language="fr", metric="formality_f1").difference == 100
    outputs = read_outputs([tmp_path / name for name in texts], [tmp_path / "new"], language="fr")
    board = score_outputs(outputs, "fr", None, "bootstrap", {})
    assert re.search(r"formality.* new +100\.00 +– +\+100\.00", as_text(board))
    assert "NaN" not in json.dumps(board)


def test_a_users_list_is_scored_from_summed_counts_and_only_in_its_language():
    own = docxfer.word_f1("swedish", SWEDISH, language="swe")
    texts = ["Han ser henne och hon ser handen.", "Han går."], ["Hon ser henne.", "Hon går."]
    scores = docxfer.evaluate(*texts, language="sv", metrics=[own])
    assert scores["swedish"].value == pytest.approx(200 * 2 / (4 + 3))
    assert own.function(*texts, None) == [80, 0]
    assert docxfer.evaluate(*texts, language="da", metrics=[own])["swedish"].value is None


@pytest.mark.parametrize(
    ("language", "forms", "text", "found"),
    [
        ("hi", {"a": "तुम", "b": "आप"}, "तुम और तुम्हारा आपे", {"तुम": 1}),
        ("ja", {"a": "彼", "b": "彼女"}, "彼女は彼と彼女を見た", {"彼": 1, "彼女": 2}),
        ("da", {"a": "du", "b": "De"}, "De ved, at De og de kommer.", {"De": 1}),
        ("pt", {"a": "você", "b": ["o senhor"]}, "O senhor viu ao senhor.", {"o senhor": 1}),
    ],
)
def test_a_users_words_are_found_whole_in_any_script(language, forms, text, found):
    assert docxfer.word_f1("own", forms, language=language).function.find(text) == found


@pytest.mark.parametrize("forms", [["han", "hon"], {"a": "han"}, {"a": "han", "b": [""]}])
def test_a_list_needs_words_in_two_forms(forms):
    with pytest.raises(docxfer.DocxferError, match="two or more, each with its words"):
        docxfer.word_f1("own", forms, language="sv")


@pytest.mark.parametrize(
    ("formal", "informal", "reason"),
    [
        (10, 9, "the references hold only 19 of its words, and it needs 20"),
        (18, 2, "18 of its 20 words in the references are formal"),
        (0, 20, "20 of its 20 words in the references are informal"),
        (17, 3, None),
    ],
)
def test_few_words_or_a_single_form_cannot_tell(formal, informal, reason):
    references = ["Vous voyez."] * formal + [[None, "Tu vois."]] * informal
    assert cannot_tell("formality_f1", references, language="fr") == reason
    assert cannot_tell("doc_bleu", references, language="fr") is None


@pytest.mark.parametrize("language", ["de", "fr"])
def test_formal_chats_cannot_tell(real_data, language):
    chats = pl.read_csv(real_data / f"wmt24-chat/valid/en-{language}.csv.gz")
    references = chats.filter(target_language=language)["reference"]
    assert cannot_tell("formality_f1", references, language=language).endswith("are formal")


def test_the_pronouns_of_talks_can_tell(real_data):
    talks = docxfer.read_corpus(real_data / "iwslt16-fr/*tst2010*")
    french = talks["source" if talks["source_language"][0] == "fr" else "target"]
    assert cannot_tell("pronoun_f1", french, language="fr") is None


def real_references(folder, language):
    if language == "ru":
        items = docxfer.read_contrastive(folder / "voita-en-ru/deixis_dev.json.gz")
        return [
            " ".join([*before, last]) for before, last in items["target_context", "target"].rows()
        ]
    if language == "pt":  # The news addresses hardly anyone.
        return docxfer.read_corpus(folder / "bible/bible.zh-pt.tsv.gz")["target"][:2000].to_list()
    if language == "es":
        return (folder / "europarl-unaligned/ep-00-01-17.es").read_text("utf-8").splitlines()
    code = {"cs": "ces", "de": "deu", "fr": "fra", "pl": "pol", "ro": "ron"}[language]
    return (folder / f"ntrex/newstest2019-ref.{code}.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize("metric", ["pronoun_f1", "formality_f1"])
@pytest.mark.parametrize("language", ["cs", "de", "es", "fr", "pl", "pt", "ro", "ru"])
def test_swapping_the_forms_in_real_references_loses_half(real_data, metric, language):
    references = real_references(real_data, language)
    forms = [words for _, words in word_list(metric, language).forms]
    counterpart = {
        word.lower(): others[index % len(others)]
        for words, others in zip(forms, [*forms[1:], forms[0]], strict=True)
        for index, word in enumerate(words)
    }
    swapped = [
        re.sub(r"\w+", lambda word: counterpart.get(word[0].lower(), word[0]), text)
        for text in references
    ]
    perfect, wrong = (
        measure(metric, texts, references, language=language) for texts in (references, swapped)
    )
    assert perfect.statistics[:, 2].sum() >= 20
    assert perfect.value == 100
    assert wrong.value <= 50


@pytest.mark.parametrize(
    ("metric", "language", "text", "found"),
    [
        ("pronoun_f1", "ro", "L-am văzut, să-l chemi pe site-ul lor.", {"l-": 1, "-l": 1}),
        ("formality_f1", "ro", "V-am spus, te-am văzut.", {"v-": 1, "te": 1}),
        ("formality_f1", "fr", "Ce sont les tiens.", {"tiens": 1}),
        ("pronoun_f1", "zh", "他说她有其他吉他，它们很旧。", {"他": 1, "她": 1, "它": 1}),
        ("formality_f1", "zh", "你好，您的迷你车。", {"你": 1, "您": 1}),
    ],
)
def test_clitics_and_chinese_pronouns_are_counted(metric, language, text, found):
    assert word_list(metric, language).find(text) == found
