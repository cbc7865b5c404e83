"""Liu & Zhang's Table 2: the multi-encoder against its sentence-level baseline."""

import polars as pl

from docxfer.report import published, wording
from docxfer.report.analysis.collection import Collection, Study
from docxfer.report.page import Block, Section, Table
from docxfer.report.wording import figure

# Liu & Zhang's metric and test, and what stands in for them in runs without `bleu_uncased`.
COMPARISONS = {"bleu_uncased": "sign_test", "bleu": "over_baseline"}


def tests(study: Study, metric: str) -> pl.DataFrame:
    """On test, for the students, or for every language of a supervised run."""
    asked = (pl.col("role") == "student") | (pl.col("setting") == "supervised")
    rows = study.comparisons.filter(asked, comparison=COMPARISONS[metric], metric=metric)
    return rows.filter(system="transfer", inference="document", split="test")


def multi_encoder(collection: Collection) -> Section:
    """Liu & Zhang's Table 2, with a row for each multi-encoder run and language."""
    own = [
        row for study in collection.studies.values() if study.multi_encoder for row in _rows(study)
    ]
    printed = [
        {
            "Source": "Published",
            "Corpus": row["corpus"],
            "Pair": row["pair"],
            "Training": "supervised",
        }
        | {name: published.printed(row[name]) for name in ("Base", "DNMT")}
        | {"Δ": published.printed(row["difference"], relative=True, below=row["p below"])}
        for row in published.read("liu_table2").to_dicts()
    ]
    note = (
        "Uncased BLEU of the baseline (Base) and the multi-encoder (DNMT). By Collins's sign test, "
        f"{wording.MARKS}, yours after Holm's correction. DNMT also had more steps than Base: the "
        "control shows what those alone bring."
    )
    blocks: list[Block] = [
        Table(
            pl.DataFrame(own + printed, infer_schema_length=None),
            "Liu & Zhang's Table 2",
            note,
            grouped=True,
        )
    ]
    if not own:
        blocks += collection.missing("There are no multi-encoder runs.", "multi-encoder")
    return Section("The multi-encoder", blocks)


def _rows(study: Study) -> list[dict[str, str]]:
    keys = ["direction", "setting", "documents", "p", "configuration", "language"]
    found = pl.concat(tests(study, metric) for metric in COMPARISONS)
    found = found.unique(keys, keep="first", maintain_order=True)
    rows = []
    for test in found.sort(keys[:-1], maintain_order=True).to_dicts():
        own = study.standard.filter(**{key: test[key] for key in [*keys, "metric", "split"]})
        values = {
            (system, inference): value
            for system, inference, value in own.select("system", "inference", "value").iter_rows()
        }
        rows.append(
            {
                "Source": "Your runs",
                "Corpus": study.title.replace(" · ", "\n", 1),
                "Pair": wording.pair(test["direction"], test["language"]).replace("→", "-").upper(),
                "Training": _training(study, test),
                "Base": figure(values.get(("baseline", "sentence"))),
                "DNMT": figure(values.get(("transfer", "document"))),
                "Δ": figure(test["difference"], signed=True) + wording.mark(test["p_holm"]),
                "Control": figure(values.get(("control", "sentence"))),
            }
        )
    return rows


def _training(study: Study, row: wording.Row) -> str:
    """What tells one of a study's rows from another."""
    parts = [row["setting"]]
    if row["setting"] != "supervised":
        parts = [f"{row['setting']} from {row['teachers']}"]
    if row["p"] != 1:
        parts.append(f"p = {row['p']:g}")
    if row["documents"] != "genuine":
        parts.append(wording.DOCUMENTS[row["documents"]])
    if study.runs["seed"].n_unique() > 1:
        parts.append(f"seed {row['seed']}")
    return ", ".join(parts) + ("\ncased BLEU, bootstrap test" if row["metric"] == "bleu" else "")
