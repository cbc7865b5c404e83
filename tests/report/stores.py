"""Finished runs with invented, round numbers, so that what a view shows can be worked out by hand.

The baseline scores `LEVELS`, the control one more, and the transfer model in context `gain` more
than the baseline. Every interval is the value ± `noise`. A run has `revised` rows only if it is
given their gain, and is otherwise like those of the last release.
"""

import json
from itertools import product

import polars as pl

from docxfer.runs.parameters.definitions import Parameters
from docxfer.runs.run import Run
from docxfer.runs.store.tables import TABLES, write_table

ACCURACY = "contrastive_accuracy"
LEVELS = {ACCURACY: 50.0, "pronoun_f1": 60.0, "doc_bleu": 40.0, "bleu": 38.0, "bleu_uncased": 39.0}
SIZES = {"de": 9000, "es": 1000, "it": 1200, "fr": 8000}
OUTPUTS = list(product(("baseline", "control", "transfer"), ("sentence", "document")))


def usual_gain(metric, language, split):
    return 31.0 if metric in (ACCURACY, "pronoun_f1") else -4.0


def store(
    workdir,
    *,
    gain=usual_gain,
    revised=None,
    noise=2.0,
    contrastive=True,
    other_context=53.0,
    source="It is red.",
    fingerprint="f" * 16,
    **given,
):
    """Write one run with the parameters `given`. By default, French is the student."""
    given = {"languages": list(SIZES), "diagnostics": False, "workdir": str(workdir)} | given
    languages = given["languages"]
    supervised = given.get("setting") == "supervised"
    given.setdefault("teachers", languages if supervised else languages[:-1])
    given["students"] = [language for language in languages if language not in given["teachers"]]
    parameters = Parameters.parse(given).with_defaults().model_dump(mode="json")
    rows = {name: [] for name in TABLES}
    for language in languages:
        place = {"language": language}
        place["role"] = "teacher" if language in given["teachers"] else "student"
        _results(rows, parameters, place, gain, revised, noise, contrastive)
        _texts(rows, parameters, place, source, contrastive)
        if revised is not None:
            _revisions(rows, place)
        _training(rows, parameters, place)
        if parameters["diagnostics"]:
            _diagnostics(rows, place, other_context, contrastive)
    for system, measure, step in product(
        ("baseline", "transfer"), ("train", "dev chunks"), (10, 20)
    ):
        rows["curves"].append(
            {"system": system, "measure": measure, "step": step, "loss": 40 / step}
        )
    folder = workdir / "runs" / f"run-{len(list(workdir.glob('runs/*'))):03}"
    corpus = {"name": parameters["corpus"], "synthetic": parameters["corpus"] == "stories"}
    info = {
        "name": folder.name,
        "parameters": parameters,
        "corpus": corpus | {"fingerprint": fingerprint + parameters["direction"], "warnings": []},
        "checkpoint": None,
        "vocabulary_size": 500,
        "device": "cpu",
        "versions": {"docxfer": "0"},
        "timings": {"baseline": 1.5},
        "reused": [],
    }
    Run(folder).write(info, {name: pl.DataFrame(rows[name], TABLES[name]) for name in TABLES})
    return Run(folder)


def sweep(workdir, shares, gain, **given):
    """Every N21 and 12N configuration at each share. `gain` takes the run's values as well."""
    for language, setting, p in product(SIZES, ("N21", "12N"), shares):
        teachers = [name for name in SIZES if (name == language) == (setting == "12N")]
        values = {"setting": setting, "p": p, "teachers": teachers} | given

        def own(metric, language, split, values=values):
            return gain(metric=metric, language=language, split=split, **values)

        store(workdir, gain=own, control=p == 0.3, **values)


def edit_info(run, **values):
    (run.path / "run.json").write_text(json.dumps(run.info | values))


def add_test_set(run, name, value):
    """Give a finished run a further test set, on which every score and difference is `value`."""
    for table, column in {"scores": "value", "comparisons": "difference"}.items():
        rows = run.table(table)
        more = rows.filter(split="test").with_columns(
            pl.lit(value).alias(column), test_set=pl.lit(name), low=value - 1, high=value + 1
        )
        write_table(pl.concat([rows, more]), run.path / f"{table}.parquet")
    edit_info(run, added_tests={name: {"fr": {"n": 1, "overlap": 0}}})


def decide(run, *, lead, noise=2.0, cannot_tell=None):
    """Let accuracy decide a run, and put transfer `lead` above its best no-document baseline."""
    rows = run.table("comparisons")
    leads = rows.filter(comparison="same_context", role="student").with_columns(
        comparison=pl.lit("untaught"),
        against=pl.lit("baseline"),
        reading=pl.lit("joined"),
        difference=float(lead),
        low=float(lead - noise),
        high=float(lead + noise),
    )
    write_table(pl.concat([rows, leads]), run.path / "comparisons.parquet")
    scores = run.table("scores")
    ours = scores.filter(system="transfer", inference="document", metric=ACCURACY, role="student")
    best = ours.filter(condition="standard").with_columns(
        pl.col("value", "low", "high") - lead,
        system=pl.lit("baseline"),
        condition=pl.lit("reading=joined"),
    )
    write_table(pl.concat([scores, best]), run.path / "scores.parquet")
    entry = {"metric": ACCURACY, "test_set": "pronouns", "cannot_tell": cannot_tell}
    edit_info(run, deciding=[entry | {"language": code} for code in run.parameters["students"]])
    return run


def add_system(run, name, doc_bleu):
    """Give a run a French system from elsewhere, which has only a document BLEU."""
    row = {"system": name, "inference": "outside", "language": "fr", "role": "student"}
    row |= {"split": "test", "test_set": "documents", "metric": "doc_bleu", "condition": "standard"}
    difference = doc_bleu - LEVELS["doc_bleu"]
    test = {"comparison": "over_baseline", "against": "baseline", "difference": difference}
    new = {
        "scores": row | {"value": doc_bleu, "signature": "v:1"} | _around(doc_bleu, 2),
        "comparisons": row | test | {"p_value": 0.001} | _around(difference, 2),
    }
    rows = {table: pl.DataFrame([new[table]], TABLES[table]) for table in new}
    run.write(run.info, run.merged(rows))


def _around(value, noise):
    bounds = (None, None) if noise is None else (value - noise, value + noise)
    return {"low": bounds[0], "high": bounds[1], "n": 400}


def _results(rows, parameters, place, gain, revised, noise, contrastive):
    rival = "control" if parameters["control"] else "baseline"
    absent = {ACCURACY: not contrastive, "pronoun_f1": parameters["direction"] != "xx-en"}
    for split, metric in product(("dev", "test"), LEVELS):
        if absent.get(metric):
            continue
        key = place | {"split": split, "metric": metric, "condition": "standard"}
        key["test_set"] = "pronouns" if metric == ACCURACY else "documents"
        values = {output: LEVELS[metric] + (output[0] == "control") for output in OUTPUTS}
        values["transfer", "document"] += gain(metric, place["language"], split)
        if revised is not None and metric != ACCURACY:
            values["transfer", "revised"] = LEVELS[metric] + revised
        for (system, inference), value in values.items():
            if system == "control" and rival != "control":
                continue
            row = key | {"system": system, "inference": inference}
            rows["scores"].append(
                row | {"value": value, "signature": "v:1"} | _around(value, noise)
            )
            for name, other in _opponents(system, inference, metric, rival).items():
                difference = value - values[other]
                p_value = noise and (1e-5 if abs(difference) > noise else 0.5)
                test = {"comparison": name, "against": other[0], "against_inference": other[1]}
                test |= {"test": "sign" if name == "sign_test" else "bootstrap"}
                test |= {"difference": difference, "p_value": p_value}
                rows["comparisons"].append(row | test | _around(difference, noise))


def _opponents(system, inference, metric, rival):
    in_context = (system, inference) == ("transfer", "document")
    applies = {
        ("gain", (rival, "sentence")): in_context or inference == "revised",
        ("same_context", (rival, "document")): in_context and metric == ACCURACY,
        ("sign_test", ("baseline", "sentence")): in_context and metric == "bleu_uncased",
        ("over_baseline", ("baseline", "sentence")): (system, inference) != OUTPUTS[0],
        ("over_sentence", (system, "sentence")): inference != "sentence",
    }
    return dict(pair for pair, yes in applies.items() if yes)


def _texts(rows, parameters, place, source, contrastive):
    place = place | {"split": "test"}
    for (system, inference), document, position in product(OUTPUTS, ("007", "7"), (0, 1)):
        if system == "control" and not parameters["control"]:
            continue
        right = (system, inference) == ("transfer", "document")
        row = place | {"system": system, "inference": inference}
        row |= {"document": document, "position": position, "chunk_position": position + 1}
        row |= {"source": f"{source} {document}", "reference": "Elle est rouge.", "fallback": False}
        rows["translations"].append(row | {"hypothesis": f"{'Elle' if right else 'Il'} est rouge."})
        if right and position and parameters["diagnostics"]:
            tokens = {"tokens": ["El", "le", " est", " rouge", "."], "gains": [1, 0, 0, -4, 0]}
            rows["context"].append(row | tokens)
    for candidates in (2, 2) if contrastive else ():
        item = {"system": "transfer", "inference": "document", "condition": "standard"}
        item |= {"test_set": "pronouns", "expected": "Elle", "candidates": candidates}
        rows["outcomes"].append(place | item)


def _revisions(rows, place):
    output = place | {"system": "transfer", "inference": "revised", "split": "test"}
    wanted = place | {"system": "transfer", "inference": "document"}
    for row in [row for row in rows["translations"] if wanted.items() <= row.items()]:
        revisions = [{"word": "<Il>", "suggestion": "Elle", "nats": 3.24}] * row["position"]
        written = {"hypothesis": "Elle est revue.", "revisions": revisions}
        rows["translations"].append(row | output | written)
    for test_set, rate in {"documents": 50.0, "pronouns": 90.0}.items():
        score = {"test_set": test_set, "metric": "revision_rate", "condition": "standard"}
        rows["scores"].append(output | score | {"value": rate, "signature": "v:1"})


def _training(rows, parameters, place):
    teacher = place["role"] == "teacher"
    samples = 100 if teacher else 700
    pool = {"kind": "chunk" if teacher else "sentence", "samples": samples}
    pool["target_tokens"] = samples * (70 if teacher else 10)
    rows["mix"].append(place | {"system": "transfer"} | pool)
    size = {"split": "train", "documents": 50, "sentences": SIZES[place["language"]]}
    rows["data"].append(place | size)


def _diagnostics(rows, place, other_context, contrastive):
    found = [
        ("transfer", "cxmi", "standard", 0.05, 0.01),
        ("transfer", "cxmi", "other_context", -0.02, 0.01),
        ("transfer", "bleu", "position=1", 38.0, 2),
        ("transfer", "bleu", "position=2", 41.0, 2),
    ]
    for size, bleu, ratio in ((1, 40.0, 1.0), (2, 30.0, 0.8), (5, 10.0, 0.4)):
        found.append(("baseline", "doc_bleu", f"unconstrained D={size}", bleu, 2))
        found.append(("baseline", "length_ratio", f"unconstrained D={size}", ratio, 0.1))
    if contrastive:
        found.append(("transfer", ACCURACY, "other_context", other_context, 2))
        found += [("transfer", ACCURACY, part, 80.0, 4) for part in ("pronoun=elle", "distance=1")]
    for system, metric, condition, value, noise in found:
        row = {"system": system, "inference": "document", "split": "test", "metric": metric}
        row |= {"test_set": "pronouns" if metric == ACCURACY else "documents"}
        row |= {"condition": condition, "value": value, "signature": "v:1"}
        rows["scores"].append(place | row | _around(value, noise))
