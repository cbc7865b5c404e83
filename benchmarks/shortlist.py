"""How large fast mode's shortlists are, and what fast mode costs a trained model in BLEU.

`python -m benchmarks.shortlist [RUN]`, where RUN is the folder of a finished run.
"""

import sys
from pathlib import Path

import docxfer
from benchmarks.workloads import BASE, DATA
from docxfer.method.batches.vocabulary import JointVocabulary
from docxfer.method.system import shortlist
from docxfer.runs.parameters.definitions import Parameters
from docxfer.runs.run import Run


def sizes() -> None:
    tables = [docxfer.read_corpus(file) for file in sorted((DATA / "bible").glob("*-en.tsv.gz"))]
    sides = {table["source_language"][0]: table["source"].to_list() for table in tables}
    english = [text for table in tables for text in table["target"]]
    vocabulary = JointVocabulary.train(
        [*english, *(text for side in sides.values() for text in side)], BASE.vocab_size
    )
    for language, texts in (sides | {"en": english}).items():
        size = len(shortlist([vocabulary.encode(texts)], vocabulary.size))
        print(f"{language}: {size:,} of {vocabulary.size:,} tokens")


def cost(folder: Path) -> None:
    run = Run(folder)
    fast, parameters = docxfer.load(folder, fast=True), Parameters.parse(run.parameters)
    exact = run.table("translations").filter(system="transfer", split="test")
    for (language, inference), rows in exact.group_by("language", "inference", maintain_order=True):
        found = fast.translate(
            rows["source"].to_list(),
            language=language,
            inference=inference,
            document_ids=rows["document"].to_list(),
        )
        change = docxfer.compare(
            rows["hypothesis"],
            found,
            rows["reference"],
            language=parameters.pair(language)[1],
            document_ids=rows["document"],
        )
        print(
            f"{language}, {inference}: {change.difference:+.2f} BLEU "
            f"({change.low:+.2f} to {change.high:+.2f})"
        )


if __name__ == "__main__":
    cost(Path(sys.argv[1])) if sys.argv[1:] else sizes()
