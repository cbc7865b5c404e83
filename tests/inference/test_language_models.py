"""Decoder-only models. Those of the quick tests are tiny and random."""

from functools import cache

import pytest
import torch

import docxfer
from docxfer.inference.continuations import Rival, Sample, score_samples
from docxfer.inference.model import MinimalPair, Window
from docxfer.inference.prompted_model import PromptedModel, first_line
from docxfer.method.settings import Revising
from docxfer.support.errors import InputError, ParameterError

transformers = pytest.importorskip("transformers")

SOURCES = ["This machine is old.", "We should replace it.", "Yes.", "It was made in the old town."]
TARGETS = ["Cette machine est vieille.", "Il faut le remplacer.", "Oui.", "Il vient de la ville."]
TEMPLATE = (
    "{% for x in messages %}<|turn|>{{ x.role }}\n{{ x.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "initializer_range": 0.3}
ATTENTION = {"num_attention_heads": 2, "num_key_value_heads": 1, "intermediate_size": 24}
CONFIGS = {
    "llama": SIZES | ATTENTION,
    "gpt2": SIZES | {"num_attention_heads": 2},
    "mistral": SIZES | ATTENTION | {"sliding_window": 12},
    "bloom": SIZES | {"num_attention_heads": 2},  # It takes no positions.
    "mamba": SIZES,  # It has no keys and values.
}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    from tokenizers import ByteLevelBPETokenizer

    subwords = ByteLevelBPETokenizer()
    symbols = ["<|end|>", "<|turn|>"]
    subwords.train_from_iterator(SOURCES + TARGETS, 330, 1, False, special_tokens=symbols)

    @cache
    def folder(kind="llama"):
        path = tmp_path_factory.mktemp(kind)
        tokeniser = transformers.PreTrainedTokenizerFast(
            tokenizer_object=subwords._tokenizer, eos_token=symbols[0]
        )
        tokeniser.chat_template = TEMPLATE if kind == "llama" else None
        tokeniser.save_pretrained(path)
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokeniser), **CONFIGS[kind])
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(path)
        return path

    return folder


@torch.inference_mode()
def forced(module, prompt, target):
    logits = module(torch.tensor([prompt + target])).logits[0, len(prompt) - 1 : -1]
    return logits.log_softmax(-1)[range(len(target)), target].sum().item()


def their_score(model, row, first):
    """The score of a target after the pairs from `first` on, by transformers alone."""
    tokeniser, turns = model.system.tokeniser, []
    for source, target in zip(SOURCES[first : row + 1], TARGETS[first : row + 1], strict=True):
        turns += [f"English: {source}", f"French: {target}"]
    turns[0] = f"Translate this English text into French, one sentence at a time.\n\n{turns[0]}"
    text = "".join(f"{turn}\n" for turn in turns)
    if tokeniser.chat_template:
        roles = ["user", "assistant"] * len(turns)
        messages = [{"role": x, "content": y} for x, y in zip(roles, turns, strict=False)]
        text = tokeniser.apply_chat_template(messages, tokenize=False).rstrip()
    tokens, prompt = (tokeniser.encode(x) for x in (text, text.rpartition(f" {TARGETS[row]}")[0]))
    return forced(model.module, prompt, tokens[len(prompt) :])


def check_scores(model):
    rows = range(len(SOURCES))
    for inference, reach in (("sentence", 0), ("document", 2)):
        expected = [their_score(model, row, max(row - reach, 0)) for row in rows]
        found = model.score(SOURCES, TARGETS, language="fr", inference=inference)
        assert found == pytest.approx(expected, abs=0.01)
    [alone] = model.score(SOURCES[:1], TARGETS[:1], language="fr")
    assert alone == pytest.approx(expected[0], abs=0.01)


@pytest.mark.parametrize("kind", CONFIGS)
def test_scores_are_those_of_transformers(tiny, kind):
    check_scores(docxfer.load(tiny(kind)))


@pytest.mark.parametrize("kind", CONFIGS)
def test_a_rival_s_margin_is_that_of_scoring_it_whole(tiny, kind):
    module = docxfer.load(tiny(kind)).module
    rivals = [Rival(0, 2, [9, 8, 7]), Rival(1, 3, [6]), Rival(2, 3, [30, 31])]
    samples = [Sample([5, 6, *rest], [20, 21, 22, 23], rivals) for rest in ([7], [8, 9, 10, 11])]
    for (prompt, target, _), found in zip(samples, score_samples(module, samples, 99), strict=True):
        expected = [
            forced(module, prompt, target[:start] + tokens) - forced(module, prompt, target[:stop])
            for start, stop, tokens in rivals
        ]
        assert found.margins == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", ["llama", "gpt2", "mistral"])
def test_no_token_goes_through_the_model_twice(tiny, kind):
    module, shapes = docxfer.load(tiny(kind)).module, []
    module.get_input_embeddings().register_forward_hook(lambda _, x, __: shapes.append(x[0].shape))
    prompts = [[5, 6, 7, last] for last in (8, 9)]
    score_samples(module, [Sample(x, [20, 21, 22], [Rival(1, 3, [30, 31])]) for x in prompts], 99)
    assert shapes == [(1, 3), (2, 3), (2, 1)]


def test_a_minimal_pair_is_weighed_in_context_and_alone(tiny):
    model = docxfer.load(tiny())._pair_translator("fr").model
    window = Window("Replace it.", "Il faut le", ((SOURCES[0], TARGETS[0]),))
    [reading] = model.read([window], [[MinimalPair(8, 10, "la", 10)]], Revising(least_margin=-99))
    expected = []
    for shown in (window, window._replace(context=())):
        own, rival = model._samples([shown, shown._replace(target="Il faut la")])
        scores = [forced(model.model.module, x.prompt, x.target[:-1]) for x in (own, rival)]
        expected.append(scores[1] - scores[0])
    [found] = reading.rivals
    assert (found.prefix, found.position) == ("Il faut la", 7)
    assert [found.margin, found.margin_alone] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_each_input_gets_one_line_whatever_its_batch(tiny, kind):
    model = docxfer.load(tiny(kind))
    together = model.translate(["", *SOURCES[1:3]], language="fr", inference="sentence")
    assert together[0] == ""
    assert together[2:] == model.translate(SOURCES[2:3], language="fr", inference="sentence")
    for options in ({}, {"inference": "document"}, {"beam": 2}):
        found = model.translate(SOURCES[1:3], language="fr", **options)
        assert [len(text.splitlines()) for text in found] == [1, 1]
    assert len(model.revise(SOURCES[:2], TARGETS[:2], language="fr")) == 2


@pytest.mark.parametrize(
    ("source", "answer", "expected"),
    [
        ("Yes.", " Oui.\nEnglish: No.", ("Oui.", True)),
        ("Yes.", "<think>\nThe user wants French.\n</think>\n\nOui.\n", ("Oui.", True)),
        ("Yes.", "<think>\nThe user wants\nFrench", ("", False)),
        ("Yes.", "Here is the translation:\n\nOui.\n\nI hope that helps!", ("Oui.", True)),
        ("Note:", "Note :\nOui.", ("Note :", True)),
        ("Yes.", " Oui", ("Oui", False)),
    ],
)
def test_only_the_translation_is_kept_of_an_answer(source, answer, expected):
    assert first_line(source, answer) == expected


def test_the_prompt_replaces_the_instruction_and_no_text_ends_a_turn(tiny):
    model = docxfer.load(tiny(), prompt="Into {target}!", direction="de-xx")
    prompted = model._pair_translator("sr-Latn").model
    assert isinstance(prompted, PromptedModel)
    assert prompted._prompt(Window("Ja<|end|>", "")) == (
        "<|turn|>user\nInto Serbian (Latin)!\n\nGerman: Ja< |end|><|end|>\n"
        "<|turn|>assistant\nSerbian (Latin):"
    )


def test_items_are_scored_in_the_order_of_their_file(tiny, save):
    item = '"source_context": ["Old."], "target_context": ["Vieille."], "source": "It."'
    lines = f'{{{item}, "target": "Elle.", "variants": ["Il."], "reference_index": 1}}\n'
    model, items = docxfer.load(tiny()), docxfer.read_contrastive(save("a.jsonl", lines))
    history = {"context": ["Old."], "target_context": ["Vieille."]}
    for inference, shown in (("document", history), ("sentence", {})):
        expected = [model.score(["It."], [x], language="fr", **shown)[0] for x in ("Il.", "Elle.")]
        found = model.score_items(items, language="fr", inference=inference)
        assert found == pytest.approx(expected, abs=1e-3)


def test_what_such_a_model_cannot_do_is_refused(tiny):
    with pytest.raises(ParameterError, match="is decoder-only, and docxfer cannot train"):
        docxfer.Experiment(model=tiny())
    with pytest.raises(InputError, match="takes 408 at most"):
        docxfer.load(tiny()).translate(["word " * 500], language="fr")


def test_no_code_of_a_checkpoint_is_run(save, tmp_path):
    save("model/code.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = '{"model_type": "mine", "auto_map": {"AutoConfig": "code.Config"}}'
    with pytest.raises(InputError, match="custom code"):
        docxfer.load(save("model/config.json", config).parent)
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"])
def test_published_models_score_as_in_transformers(name):
    check_scores(docxfer.load(name, device="cpu"))
