"""Tiny random checkpoints of every family, saved as transformers saves real ones."""

import io
import json
from functools import cache
from random import Random

import pytest
import sentencepiece
import torch
from safetensors.torch import load_file, save_file

from docxfer.corpus.stories.grammar import render
from docxfer.corpus.stories.plot import Style, story
from tests.runs.toy_study import write_tsv

TEXT = [
    "translate English to German: the cat sat on a mat. It slept, then left [SEN] </s> _0 >> <<",
    "translate English to French: le chat dort. Il est parti, puis die Katze schläft.",
    "Sie ging. My dog was very quiet; x/y",
]
# In T5's real checkpoints the prompts have the same length. These do not, on purpose.
PROMPTS = {"de": "translate English to German: ", "fr": "English to French: "}
LAYERS = {
    "d_model": 16,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 24,
    "decoder_ffn_dim": 20,
    "scale_embedding": True,
    "max_position_embeddings": 160,
    "init_std": 0.3,
}


def subwords(file, kind, size=70, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXT),
        model_writer=model,
        model_type=kind,
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
        **options,
    )
    file.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(str(file))
    return [(processor.id_to_piece(n), processor.get_score(n)) for n in range(3, len(processor))]


def numbered(file, pieces):
    file.write_text(json.dumps({piece: number for number, piece in enumerate(pieces)}))
    return str(file)


def t5(transformers, scratch, kind="T5", tags=(), **changes):
    # MADLAD has the end symbol where T5 has the unknown one. It and mT5 fall back on bytes.
    symbols = ["<unk>", "<pad>", "</s>"] if tags else ["<pad>", "</s>", "<unk>"]
    has_bytes = bool(tags) or kind == "MT5"
    pieces = [(symbol, 0.0) for symbol in symbols]
    pieces += subwords(scratch / "a", "unigram", 70 + 256 * has_bytes, byte_fallback=has_bytes)
    pieces += [(tag, 0.0) for tag in tags]
    pieces += [("<extra_id_1>", 0.0), ("<extra_id_0>", 0.0)]
    tokeniser = transformers.T5Tokenizer(vocab=pieces, extra_ids=2)
    tasks = {f"translation_en_to_{code}": {"prefix": text} for code, text in PROMPTS.items()}
    config = getattr(transformers, f"{kind}Config")(
        **{"vocab_size": len(tokeniser) + 3, "d_model": 16, "d_kv": 6, "d_ff": 24, "num_heads": 2},
        **{"num_layers": 2, "num_decoder_layers": 3, "decoder_start_token_id": 0},
        **{"pad_token_id": symbols.index("<pad>"), "eos_token_id": symbols.index("</s>")},
        **{"relative_attention_num_buckets": 8, "relative_attention_max_distance": 20},
        task_specific_params=None if tags else tasks,
        **changes,
    )
    model = getattr(transformers, f"{kind}ForConditionalGeneration")(config)
    if changes:
        model.lm_head.weight = torch.nn.Parameter(0.3 * torch.randn_like(model.shared.weight))
    return tokeniser, model


def marian(
    transformers, scratch, source="en", target="roa", tags=(">>fra<<", ">>deu<<"), head=None
):
    pieces = subwords(scratch / "source", "unigram") + subwords(scratch / "target", "bpe")
    tokens = ["</s>", "<unk>", *tags, *dict(pieces), "<pad>"]
    tokeniser = transformers.MarianTokenizer(
        *(str(scratch / "source"), str(scratch / "target"), numbered(scratch / "ids", tokens)),
        source_lang=source,
        target_lang=target,
    )
    pad = len(tokens) - 1
    config = transformers.MarianConfig(
        **{"vocab_size": len(tokens), "pad_token_id": pad, "decoder_start_token_id": pad},
        **{"eos_token_id": 0, "activation_function": "swish"},
        **LAYERS,
    )
    model = transformers.MarianMTModel(config)
    model.final_logits_bias.normal_()
    if head:  # an output layer of its own, which the configuration admits or not
        model.lm_head.weight = torch.nn.Parameter(0.3 * torch.randn_like(model.lm_head.weight))
        config.tie_word_embeddings = head == "undeclared"
    return tokeniser, model


def m2m(transformers, scratch, nllb=False):
    pieces = [piece for piece, _ in subwords(scratch / "a", "bpe", 250)]
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *pieces]
    if nllb:
        merges = [(a, b) for whole in pieces for a in pieces for b in pieces if a + b == whole]
        tokeniser = transformers.NllbTokenizer({one: n for n, one in enumerate(tokens)}, merges)
    else:
        tokeniser = transformers.M2M100Tokenizer(
            numbered(scratch / "ids", tokens), str(scratch / "a")
        )
    size = len(tokeniser) + 2 if nllb else len(tokens) + 108
    config = transformers.M2M100Config(vocab_size=size, **LAYERS)
    return tokeniser, transformers.M2M100ForConditionalGeneration(config)


GATED = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
BUILDERS = {
    "t5": (t5, {}),
    "flan-t5": (t5, GATED),
    "mt5": (t5, GATED | {"kind": "MT5"}),
    "madlad": (t5, GATED | {"tags": ("<2de>", "<2fr>")}),
    "marian-own-head": (marian, {"head": "declared"}),
    "marian": (marian, {}),
    "marian-en-fr": (marian, {"target": "fr", "tags": ()}),
    "m2m": (m2m, {}),
    "nllb": (m2m, {"nllb": True}),
}


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """`checkpoint("marian")` gives the folder of one. Tests must not change it."""
    transformers = pytest.importorskip("transformers")

    @cache
    def build(name, convertible=False, **changes):
        torch.manual_seed(0)
        builder, options = BUILDERS[name]
        scratch, folder = tmp_path_factory.mktemp("scratch"), tmp_path_factory.mktemp(name)
        tokeniser, model = builder(transformers, scratch, **options | changes)
        with torch.no_grad():  # norms and biases start alike, which would hide a swap of two
            for weight in model.parameters():
                weight += 0.2 * torch.randn_like(weight) * (weight.dim() == 1)
        if convertible and "t5" not in name:  # CTranslate2 has one number of heads
            model.config.decoder_attention_heads = model.config.encoder_attention_heads
        tokeniser.save_pretrained(folder)
        model.save_pretrained(folder)
        if name == "madlad":  # Its published file has the embedding under the decoder's name alone.
            weights = load_file(file := folder / "model.safetensors")
            weights.pop("encoder.embed_tokens.weight", None)
            weights["decoder.embed_tokens.weight"] = weights.pop("shared.weight")
            save_file(weights, file, {"format": "pt"})
        return folder

    return build


@pytest.fixture
def few_stories(tmp_path):
    """A corpus for the real t5-small, which is slow to encode and score the built-in one."""
    for code in ("de", "fr"):
        random = Random(code)
        rows = [
            (render(sentence, code), render(sentence, "en"), f"{code}{number}")
            for number in range(20)
            for sentence in story(random, Style.of("latest", multi_clause_share=0.2))
        ]
        write_tsv(tmp_path / "few" / f"few.{code}-en.tsv", rows)
    return tmp_path / "few"


@pytest.fixture(params=[name for name in BUILDERS if name != "marian-en-fr"])
def variant(request):
    """Each family, and each of its kin that is read differently."""
    return request.param


@pytest.fixture(params=["t5", "flan-t5", "marian", "m2m", "nllb"])
def family(request):
    return request.param
