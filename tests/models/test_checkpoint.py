"""Tokenisers, languages and files: what is served, and what is refused."""

import json
import re
import shutil

import pytest
from langcodes import Language
from langcodes.data_dicts import MACROLANGUAGES
from safetensors.torch import load_file, save_file

import docxfer
from docxfer.method.settings import Pretrained
from docxfer.models import pretrained
from docxfer.models.pretrained.checkpoint import Checkpoint
from docxfer.models.pretrained.tags import _closest, _say_once, tags_for
from docxfer.support.errors import InputError, ParameterError

FRENCH = [("en", "fr")]


@pytest.fixture
def copied(checkpoint, tmp_path):
    return lambda name: shutil.copytree(checkpoint(name), tmp_path / name)


def test_no_text_spells_a_symbol(checkpoint, family):
    vocabulary = pretrained.load_vocabulary(str(checkpoint(family)))
    symbols, unknown = (
        vocabulary.symbols,
        Checkpoint(str(checkpoint(family))).tokeniser.unk_token_id,
    )
    spelt = ["[SEN]", "</s>", "<pad>", "<extra_id_0>", ">>fra<<", "__fr__", "fra_Latn"]
    texts = [*spelt, *(f"a{text} cat" for text in spelt)]
    for target in (False, True):
        tokens = set(vocabulary.encode(texts, target=target).values.tolist()) - {unknown}
        assert not tokens & {symbols.separator, symbols.end, symbols.start, *symbols.unused}


def test_text_survives_a_round_trip(checkpoint, family):
    vocabulary = pretrained.load_vocabulary(str(checkpoint(family)))
    texts = ["die Katze schläft.", ">> the cat << left", "a [SEN] cat </s>", ""]
    assert [vocabulary.decode(one) for one in vocabulary.encode(texts).tolist()] == texts
    assert len(vocabulary.encode([])) == 0


@pytest.mark.parametrize("name", ["mt5", "madlad"])
def test_a_character_that_the_vocabulary_lacks_falls_back_on_its_bytes(checkpoint, name):
    vocabulary = pretrained.load_vocabulary(str(checkpoint(name)))
    texts = ["the cat 龘 sat", "5 µm😀¥500", "a <0xE9> cat </s>"]
    encoded = vocabulary.encode(texts).tolist()
    assert [vocabulary.decode(tokens) for tokens in encoded] == texts
    spelt = vocabulary.checkpoint.tokeniser.convert_ids_to_tokens(encoded[0])
    first = spelt.index("<0xE9>")
    assert spelt[first : first + 3] == ["<0xE9>", "<0xBE>", "<0x98>"]
    assert vocabulary.pieces(encoded[0])[first : first + 3] == ["", "", "龘"]


@pytest.mark.parametrize(
    ("code", "offered", "chosen"),
    [
        ("ko-Hang", "kor_Hang jpn_Jpan", "kor_Hang"),
        ("nso", "ns no", "ns"),
        ("es-419", "es es_AR es_MX", "es"),
        ("pt-BR", "por pob", "pob"),
        ("pt", "por pob", "por"),
        ("pt-PT", "por pob", "por"),
        ("pt-BR", "pt pt_BR pt_PT", "pt_BR"),
        ("zh-Hans", "cmn cmn_Hans cmn_Hant yue_Hans", "cmn_Hans"),
        ("zh", "cmn cmn_Hans cmn_Hant", "cmn_Hans"),
        ("zh-CN", "zho cmn_Hans cmn_Hant", "cmn_Hans"),
        ("zh-HK", "cmn cmn_Hans cmn_Hant", "cmn_Hant"),
        ("zh-TW", "zh", "zh"),
        ("zh-TW", "zho_Hans", None),
        ("tw", "aka_Latn twi_Latn", "twi_Latn"),
        ("ak", "aka_Latn twi_Latn", "aka_Latn"),
        ("sr-Latn", "srp_Cyrl srp_Latn", "srp_Latn"),
        ("sr-Latn", "srp_Cyrl", None),
        ("sr-RS", "srp_Cyrl srp_Latn", "srp_Cyrl"),
        ("hi-Latn", "hi", None),
        ("pa-PK", "pan_Guru", None),
        ("ja-JP", "jpn jpn_Hani jpn_Hira jpn_Latn", "jpn"),
        ("ja", "jpn jpn_Hani jpn_Hira jpn_Latn", "jpn"),
        ("ko-KR", "kor_Hang", "kor_Hang"),
        ("be", "bel bel_Latn", "bel"),
        ("ar", "arb_Arab arb_Latn arz_Arab", "arb_Arab"),
        ("fa-AF", "pes_Arab prs_Arab", "prs_Arab"),
        ("fil", "tgl_Latn", "tgl_Latn"),
    ],
)
def test_a_code_gets_the_nearest_tag_and_never_another_script(code, offered, chosen):
    assert _closest(code, offered.split()) == chosen


def test_the_chosen_tag_is_printed_once(checkpoint, capsys):
    _say_once.cache_clear()
    folder, pairs = str(checkpoint("marian", tags=(">>por<<", ">>pob<<"))), [("en", "pt-BR")]
    capsys.readouterr()
    pretrained.fingerprint(folder, pairs)
    pretrained.architecture(folder, Pretrained(pairs, 0, 0))
    assert capsys.readouterr().err.count("From en into pt-BR, the model is given '>>pob<<'") == 1


def test_code_that_comes_with_a_checkpoint_is_not_run(copied):
    folder = copied("t5")
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    classes = dict.fromkeys(("AutoConfig", "AutoModelForSeq2SeqLM"), "own.Model")
    for name in ("config.json", "tokenizer_config.json"):
        own_code = {"auto_map": classes | {"AutoTokenizer": ["own.Tokeniser", None]}}
        (folder / name).write_text(json.dumps(json.loads((folder / name).read_text()) | own_code))
    pretrained.load_model(str(folder), Pretrained(FRENCH, 0, 0))
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    ("name", "pair", "source", "target"),
    [
        ("marian", ("en", "fr-CA"), [">>fra<<"], []),
        ("marian-en-fr", ("en-GB", "fr"), [], []),
        ("m2m", ("pt-BR", "zh"), ["__pt__"], ["__zh__"]),
        ("nllb", ("zh", "zh-TW"), ["zho_Hans"], ["zho_Hant"]),
        ("nllb", ("ar", "ko"), ["arb_Arab"], ["kor_Hang"]),
        ("nllb", ("no", "ps"), ["nob_Latn"], ["pbt_Arab"]),
        ("nllb", ("nn", "ms"), ["nno_Latn"], ["zsm_Latn"]),
        ("nllb", ("en", "tw"), ["eng_Latn"], ["twi_Latn"]),
        ("m2m", ("nb", "pbt"), ["__no__"], ["__ps__"]),
    ],
)
def test_languages_get_the_family_s_own_names(checkpoint, name, pair, source, target):
    opened = Checkpoint(str(checkpoint(name)))
    [tags], pieces = tags_for(opened, [pair]), opened.tokeniser.convert_ids_to_tokens
    assert (pieces(list(tags.source)), pieces(list(tags.target))) == (source, target)


@pytest.mark.parametrize(
    ("name", "pairs", "message"),
    [
        ("t5", [("en", "de"), ("en", "es")], "cannot translate en-es.*en-de, en-fr"),
        ("t5", [("fr", "en")], "cannot translate fr-en"),
        ("madlad", [("de", "es")], "into es, only into de, fr"),
        ("marian", [("en", "es")], "into es, only into deu, fra"),
        ("marian", [("de", "fr")], "from de, only from en"),
        ("marian-en-fr", [("en", "fr"), ("en", "de")], "into de, only into fr"),
        ("m2m", [("en", "gsw")], "into gsw"),
        ("m2m", [("en", "yue")], "into yue"),
        ("m2m", [("en", "nn")], "into nn"),
        ("nllb", [("en", "sr-Latn")], "into sr-Latn"),
        ("nllb", [("my own", "en")], "from my own"),
    ],
)
def test_what_a_model_cannot_serve_is_refused(checkpoint, name, pairs, message):
    with pytest.raises(ParameterError, match=message):
        pretrained.fingerprint(str(checkpoint(name)), pairs)


def test_nllb_serves_every_macrolanguage_of_which_it_has_a_member(checkpoint):
    opened = Checkpoint(str(checkpoint("nllb")))
    codes = [token for token in opened.tokeniser.get_vocab() if re.fullmatch(r"\w{3}_\w{4}", token)]
    members = {Language.get(code).language for code in codes}
    macrolanguages = sorted({MACROLANGUAGES[one] for one in members & MACROLANGUAGES.keys()})
    assert len(macrolanguages) > 20
    assert len(tags_for(opened, [("en", code) for code in macrolanguages])) == len(macrolanguages)


def test_a_marian_group_is_trusted_but_writes_one_language_without_tags(checkpoint):
    folder = str(checkpoint("marian-en-fr", source="mul", target="ROMANCE"))
    assert pretrained.fingerprint(folder, [("de", "fr"), ("es", "fr")])
    with pytest.raises(ParameterError, match="cannot write both es and fr"):
        pretrained.fingerprint(folder, [("en", "fr"), ("en", "es")])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "bart"}, "of type 'bart'"),
        ({"model_type": "mbart"}, "of type 'mbart', which docxfer cannot run"),
        ({"share_encoder_decoder_embeddings": False}, "joint vocabulary"),
    ],
)
def test_other_architectures_are_refused(copied, change, message):
    file = copied("marian") / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(ParameterError, match=message):
        pretrained.fingerprint(str(file.parent), FRENCH)


def test_mt5_without_prompts_is_told_how_to_get_them(copied):
    file = copied("mt5") / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"task_specific_params": None}))
    with pytest.raises(ParameterError, match=r"no prompts.*translation_en_to_fr"):
        pretrained.fingerprint(str(file.parent), FRENCH)


def test_embeddings_that_differ_between_the_sides_are_refused(copied):
    file = copied("marian") / "model.safetensors"
    weights = load_file(file)
    weights["model.decoder.embed_tokens.weight"] = weights["model.shared.weight"] + 1
    save_file(weights, file, {"format": "pt"})
    with pytest.raises(ParameterError, match="separate source and target embeddings"):
        pretrained.load_model(str(file.parent), Pretrained(FRENCH, 0, 0))


def test_a_malformed_hub_name_is_refused(checkpoint):
    with pytest.raises(ParameterError, match="is no folder"):
        pretrained.fingerprint("no/such/folder", FRENCH)


def test_the_fingerprint_follows_the_weights_and_not_the_place(checkpoint, copied):
    original, folder = pretrained.fingerprint(str(checkpoint("t5")), FRENCH), copied("t5")
    assert pretrained.fingerprint(str(folder), FRENCH) == original
    weights = bytearray((folder / "model.safetensors").read_bytes())
    weights[-2] ^= 1
    (folder / "model.safetensors").write_bytes(weights)
    assert pretrained.fingerprint(str(folder), FRENCH) != original


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model.safetensors"])
@pytest.mark.parametrize("lost", [False, True])
def test_a_damaged_checkpoint_gives_a_clear_error(copied, file, lost):
    path = copied("t5") / file
    path.unlink() if lost else path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match=path.parent.name):
        pretrained.load_model(str(path.parent), Pretrained(FRENCH, 0, 0))


@pytest.mark.parametrize("direction", [None, "de-fr"])
def test_an_opus_mt_model_translates_the_pair_that_its_tokeniser_names(checkpoint, direction):
    model = docxfer.load(checkpoint("marian-en-fr", source="de"), direction=direction)
    assert model.pair(model.language(None)) == model.pair(model.language("fr")) == ("de", "fr")
    assert len(model.translate(["the cat"], language="fr")) == 1


def test_an_opus_mt_model_into_english_takes_english_as_its_language(checkpoint):
    folder = checkpoint("marian-en-fr", source="fr", target="en")
    for direction, language in ((None, "en"), ("xx-en", "fr")):
        model = docxfer.load(folder, direction=direction)
        assert model.pair(model.language(language)) == ("fr", "en")
