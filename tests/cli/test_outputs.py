"""What `docxfer evaluate` makes of outputs and references in each form."""

import json
import unicodedata
from pathlib import Path

import pytest
import sacrebleu

from docxfer.corpus.outputs import read_outputs
from docxfer.support.errors import DocxferWarning, InputError
from docxfer.tools.evaluation.scoreboard import score_outputs

FILES = Path(__file__).parents[1] / "fixtures" / "files"
SYSTEM, TEST_SET, TEXT = (FILES / f"wmt25{end}" for end in ("-system.jsonl", ".jsonl", "-ref.txt"))
LINES = ["Le thé est très chaud.", "Il a été versé à côté.", "Où est le café ?", "Il est là, près."]


def scores(outputs, reference, metric="bleu", language="fr", **options):
    texts = read_outputs(outputs, [reference], language=language, may_merge=True, **options)
    board = score_outputs(texts, language, metric, "bootstrap", {})
    return [round(row["value"], 2) for row in board["scores"]]


def records(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def json_lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


@pytest.mark.parametrize("reference", [TEXT, TEST_SET])
def test_wmt25_is_scored_by_its_hypotheses_and_matched_by_document(save, reference):
    backwards = save("backwards.txt", json_lines(records(SYSTEM)[::-1]))
    array = save("array", json.dumps(records(SYSTEM), indent=1))
    assert scores([SYSTEM, backwards, array], reference) == [70.26] * 3


def test_wmt25_s_other_pairs_and_test_suites_are_passed_over(save):
    first, second = records(TEST_SET)
    others = [{"tgt_lang": "de_DE"}, {"src_lang": "cs"}, {"refs": {}}]
    extra = [first | other | {"doc_id": str(n)} for n, other in enumerate(others)]
    reference = save("all.jsonl", json_lines([second, *extra, first]))
    assert scores([SYSTEM], reference) == [70.26]
    with pytest.raises(InputError, match="lacks segment 1 of document en-fr_FR_#_social"):
        scores([save("half.jsonl", json_lines(records(SYSTEM)[:1]))], reference)
    with pytest.raises(InputError, match=r"holds en to fr-FR.*the language is 'it'"):
        scores([SYSTEM], reference, language="it")
    with pytest.raises(InputError, match="holds no references"):
        scores([SYSTEM], save("blind.jsonl", json_lines(extra[2:])))


@pytest.mark.parametrize(
    "content", ['{"text": "Oui."}\n{"text": "Non."}\n', '["Oui.",\n"Non."]', '[\n"Oui."]']
)
def test_json_is_never_scored_as_text(save, content):
    with pytest.raises(InputError, match="JSON"):
        scores([save("out.txt", content)], TEXT)
    with pytest.raises(InputError, match=r"JSON|languages"):
        scores([TEXT], save("ref.txt", content))


def test_references_split_by_tabs_are_never_scored_as_one():
    with pytest.raises(InputError, match=r"tabs-refs\.de, every line holds a tab"):
        scores([FILES / "tabs-hyp.de"], FILES / "tabs-refs.de", language="de")


FORMS = {
    "txt": lambda lines: "\n".join(lines),
    "sgm": lambda lines: '<refset><doc docid="é">{}</doc></refset>'.format(
        "".join(f'<seg id="{n}">{line}</seg>' for n, line in enumerate(lines, 1))
    ),
    "jsonl": lambda lines: "".join(f'{{"doc_id": "é", "hypothesis": "{x}"}}\n' for x in lines),
    "en-fr.tsv": lambda lines: "".join(f"It is tea {n}.\t{x}\té\n" for n, x in enumerate(lines)),
}


@pytest.mark.filterwarnings("ignore::docxfer.support.errors.DocxferWarning")
@pytest.mark.parametrize("forms", [("NFD", "NFC"), ("NFC", "NFD"), ("NFD", "NFD")])
@pytest.mark.parametrize("reference", ["txt", "sgm", "en-fr.tsv"])
def test_decomposed_accents_cost_nothing(save, forms, reference):
    def file(name, kind, form):
        return save(f"{name}.{kind}", unicodedata.normalize(form, FORMS[kind](LINES)))

    outputs = [file("out", kind, forms[0]) for kind in ("txt", "sgm", "jsonl")]
    assert scores(outputs, file("ref", reference, forms[1]), "bleu,chrf") == [100] * 6


@pytest.mark.parametrize(
    "layout",
    [
        "{} {}\n\n{} {}\n",
        "{} {}\n{} {}\n",
        "<d>\n{} {}\n<d>\n{}\n{}\n",
        '{{"doc_id": "b", "hypothesis": "{2} {3}"}}\n{{"doc_id": "a", "hypothesis": "{0} {1}"}}',
    ],
)
def test_doc_bleu_takes_lines_that_were_merged_within_a_document(save, layout):
    lines = [line.replace("est", "fut") for line in LINES]
    output, reference = save("out", layout.format(*lines)), save("ref", "\n".join(LINES))
    ids = save("ids", "a\na\nb\nb\n")
    whole = [[" ".join(texts[:2]), " ".join(texts[2:])] for texts in (lines, LINES)]
    expected = round(sacrebleu.corpus_bleu(whole[0], whole[1:]).score, 2)
    chrf = round(sacrebleu.corpus_chrf(whole[0], whole[1:]).score, 2)
    with pytest.warns(DocxferWarning, match="scored by whole documents"):
        assert scores([output, reference], reference, "doc_bleu,chrf", document_ids=ids) == [
            expected,
            100,
            chrf,
            100,
        ]
    with pytest.raises(InputError, match="only these metrics can be computed: doc_bleu, chrf"):
        scores([output], reference, "bleu", document_ids=ids)
    with pytest.raises(InputError, match="not aligned"):
        scores([save("cut", "\n".join(lines[:3]))], reference, "doc_bleu", document_ids=ids)
