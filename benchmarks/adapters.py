"""A step of teaching t5-small's adapters on German passages, against transformers with `peft`.

Both sides get the same tokens, and train adapters of the queries and keys by the same two losses.
The peer encodes each source once, and applies the output layer only to the last sentence.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import peft
import torch
from torch.nn.functional import cross_entropy, logsigmoid
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSeq2SeqLM

import docxfer
from benchmarks import workloads
from benchmarks.timing import Ratios, against_best, in_turns
from docxfer.inference.model import Window
from docxfer.method.batches.samples import Samples, join
from docxfer.method.settings import Hardware
from docxfer.method.training.step import Stepper

_CHECKPOINT, _PROMPT = "google-t5/t5-small", "translate English to German: "
_BATCH_SIZE, _RANK, _RATE = 16, 8, 3e-3  # as in params/real-text.yaml
_SIZES = (2, 4, 8)  # of the peer's micro-batches: it is timed at each, and its best counts


def measure(rounds: int) -> Ratios:
    print(f"Teaching t5-small by {_BATCH_SIZE} ContraPro passages a step")
    model = docxfer.load(_CHECKPOINT, device="cpu")._pair_translator("de").model
    system = model.searcher.system.with_adapters(_RANK)
    vocabulary = system.vocabulary
    items = docxfer.read_contrastive(workloads.DATA / "contrapro-en-de")
    batches = []
    for part in items.sample(_BATCH_SIZE * (rounds + 1), seed=0).iter_slices(_BATCH_SIZE):
        windows = [
            Window(
                x["source"],
                x["target"],
                (*zip(x["source_context"], x["target_context"], strict=True),)[-2:],
            )
            for x in part.iter_rows(named=True)
        ]
        samples, skip = model._samples(windows)
        wrong = vocabulary.encode(part["variants"].list.first().to_list(), target=True)
        variants = join(wrong, np.ones(len(part), np.int64), vocabulary.symbols)
        batches.append(replace(samples, skip=skip, variants=variants))

    settings = replace(workloads.training("fp32"), label_smoothing=0.0, ranking_weight=1.0)
    stepper = Stepper(system.model.train(), settings, Hardware("cpu", 4096), vocabulary.symbols)
    theirs = _their_step(vocabulary.encode([_PROMPT]).tolist()[0])
    steps = {"docxfer": lambda batch: stepper.step(stepper.prepare(batch), 1, _RATE).item()}
    steps |= {f"peft, sorted in {size}s": partial(theirs, size) for size in _SIZES}
    rivals = {name: map(step, batches).__next__ for name, step in steps.items()}
    times = in_turns(rivals, rounds, round(np.mean([x.labelled_tokens for x in batches])))
    return {"adapters_vs_peft": against_best(times, "docxfer", "peft")}


def _their_step(prompt: list[int]) -> Callable[[int, Samples], None]:
    plain = AutoModelForSeq2SeqLM.from_pretrained(_CHECKPOINT, dropout_rate=0.0)
    model = peft.get_peft_model(plain, peft.LoraConfig(r=_RANK, target_modules=["q", "k"])).train()
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.Adam(trained, _RATE, (0.9, 0.98), fused=True)

    def padded(rows: list[list[int]], value: int = 0) -> torch.Tensor:
        return pad_sequence(list(map(torch.tensor, rows)), True, value)

    def step(size: int, samples: Samples) -> None:
        optimiser.zero_grad()
        for rows in np.array_split(np.argsort(samples.tokens), len(samples) // size):
            part = samples.take(rows)
            source = padded([prompt + row for row in part.source.tolist()])
            rights, skips = part.target.tolist(), part.skip.tolist()
            wrongs = [
                x[:n] + y for x, n, y in zip(rights, skips, part.variants.tolist(), strict=True)
            ]
            labels = padded(rights + wrongs, -100)
            encoded = model.encoder(source, attention_mask=source > 0).last_hidden_state
            states = model.decoder(
                model.prepare_decoder_input_ids_from_labels(labels),
                encoder_hidden_states=encoded.repeat(2, 1, 1),
                encoder_attention_mask=(source > 0).repeat(2, 1),
                use_cache=False,
            ).last_hidden_state
            is_last = (labels >= 0) & (
                torch.arange(labels.shape[1]) >= torch.tensor(skips * 2)[:, None]
            )
            logits = model.lm_head(states[is_last] * states.shape[-1] ** -0.5)
            losses = cross_entropy(logits, labels[is_last], reduction="none")
            right, wrong = (
                torch.zeros(len(labels)).index_add(0, is_last.nonzero()[:, 0], losses).chunk(2)
            )
            ranking = -logsigmoid(wrong - right).sum() / len(samples)
            (right.sum() / samples.labelled_tokens + ranking).backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimiser.step()

    return step
