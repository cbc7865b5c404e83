"""A synthetic corpus and a model so small that a run is little more than its imports."""

import random

WORDS = [f"{first}{second}" for first in ("ba", "ko", "mi", "tu") for second in ("l", "ns", "rd")]

PARAMETERS = {
    "pretrain_steps": 10,
    "finetune_steps": 5,
    "batch_size": 8,
    "layers": 1,
    "width": 32,
    "dev_documents": 2,
    "test_documents": 2,
    "beam": 1,
    "precision": "fp32",
    "device": "cpu",
    "control": False,
    "diagnostics": False,
    "sliding": False,
}


def write_corpus(folder, languages=("de", "fr")):
    """Thirty documents of four sentences. Translating adds a suffix to each word."""
    folder.mkdir(parents=True)
    for code in languages:
        draw = random.Random(code)
        rows = []
        for line in range(120):
            words = draw.choices(WORDS, k=draw.randint(4, 6))
            foreign = " ".join(word + code for word in words)
            rows.append(f"{foreign}.\t{' '.join(words)}.\t{code}{line // 4}\n")
        (folder / f"toy.{code}-en.tsv").write_text("".join(rows), "utf-8")
    return str(folder)
