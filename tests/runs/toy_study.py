"""A synthetic corpus and a model so small that a run is little more than its imports."""

import json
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


def rows(code):
    """Thirty documents of four (foreign, English, document) rows. Translating adds a suffix."""
    draw = random.Random(code)
    sentences = [draw.choices(WORDS, k=draw.randint(4, 6)) for _ in range(120)]
    return [
        (" ".join(word + code for word in words) + ".", " ".join(words) + ".", f"{code}{line // 4}")
        for line, words in enumerate(sentences)
    ]


def write_tsv(file, rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join("\t".join(row) + "\n" for row in rows), "utf-8")


def write_chat(file):
    """The agent writes every other turn, in English. A conversation's last turn has two tags."""
    lines = [
        ("source_language", "target_language", "source", "reference", "doc_id", "sender", "tags")
    ]
    for line, (french, english, document) in enumerate(rows("fr")):
        turn = ("en", "fr", english, french) if line % 2 else ("fr", "en", french, english)
        tags = "['formality', 'pronouns']" if line % 4 == 3 else "[]"
        lines.append((*turn, document, "agent" if line % 2 else "customer", tags))
    write_tsv(file, lines)
    return file


def write_corpus(folder, languages=("de", "fr")):
    for code in languages:
        write_tsv(folder / f"toy.{code}-en.tsv", rows(code))
    return str(folder)


def made_anew(run):
    info = json.loads((run.path / "run.json").read_text("utf-8"))
    return set(info["timings"]) - set(info["reused"])
