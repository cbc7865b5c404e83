"""A run's deciding metric, its untaught references, and the verdict of `docxfer run`."""

import polars as pl
import pytest
from typer.testing import CliRunner

import docxfer
from docxfer import analysis
from docxfer.analysis import RunResults
from docxfer.cli.run_commands import commands
from docxfer.report import answer
from docxfer.runs.assessment.deciding import Deciding
from docxfer.runs.assessment.rescoring import rescore
from docxfer.runs.pipeline.plan import Plan
from docxfer.support.errors import ParameterError
from tests.report.views import words
from tests.runs.toy_study import rows, write_tsv


def chosen(parameters):
    return Plan.of(parameters).choose_deciding()


def with_words(small, *openings):
    """Begin the French sentences with each of `openings` in turn. 8 of them are tested."""
    french = [
        (f"{openings[i % len(openings)]} {x}", *rest) for i, (x, *rest) in enumerate(rows("fr"))
    ]
    write_tsv(small["corpus"] / "toy.fr-en.tsv", french)
    return small


@pytest.mark.parametrize(
    ("openings", "decide_on", "metric", "doubt"),
    [
        (("il il il vous vous vous", "elle elle elle tu tu tu"), None, "pronoun_f1", None),
        (("il il il vous vous vous", "il il il tu tu tu"), None, "formality_f1", None),
        (("il il il",), None, "pronoun_f1", "24 of its 24 words in the references are masculine"),
        (("vous vous vous",), "Formality_F1", "formality_f1", "24 of its 24 words in the refer"),
        (("il",), "ter", "ter", None),
    ],
)
def test_the_references_choose_the_metric(small, openings, decide_on, metric, doubt):
    [found] = chosen(with_words(small, *openings) | {"decide_on": decide_on})
    assert (found.language, found.metric, found.test_set) == ("fr", metric, "documents")
    assert found.cannot_tell.startswith(doubt) if doubt else found.cannot_tell is None


def test_a_contrastive_set_decides_and_bleu_is_the_last_resort(small):
    stories = {"languages": "es,it", "workdir": small["workdir"]}
    assert chosen(stories) == [Deciding("it", "contrastive_accuracy", "pronouns")]
    write_tsv(small["corpus"] / "toy.fi-en.tsv", rows("fi"))
    assert chosen(small | {"students": "fi"}) == [Deciding("fi", "doc_bleu", "documents")]


@pytest.mark.parametrize(
    ("decide_on", "message"),
    [("pronoun", "pronoun_f1"), ("contrastive_accuracy", "fr has no contrastive test set")],
)
def test_a_metric_that_cannot_decide_is_refused_before_training(small, decide_on, message):
    with pytest.raises(ParameterError, match=message):
        docxfer.run(**small, decide_on=decide_on)
    assert not list(small["workdir"].glob("**/*.safetensors"))


def test_the_best_untaught_reference_on_dev_is_the_only_one_tested(small):
    first = docxfer.run(**small)
    length = docxfer.Metric("length", lambda texts, *_: map(len, texts), higher_is_better=False)
    given = small | {"metrics": [length], "decide_on": "length"}
    assert set(docxfer.Experiment(**given).dry_run()["status"][:-1]) == {"reused"}
    run = docxfer.run(**given)
    scores = run.table("scores").filter(pl.col("condition").str.starts_with("reading="))
    assert scores["language", "metric", "inference"].unique().rows() == [
        ("fr", "length", "revised")
    ]
    dev, [test] = scores.filter(split="dev"), scores.filter(split="test").to_dicts()
    assert len(dev) == 6  # two systems, which each read in three ways
    assert dev.filter(system=test["system"], condition=test["condition"])["value"].item() == min(
        dev["value"]
    )
    ours = RunResults(run).score("transfer", "revised", language="fr", metric="length")
    [verdict] = analysis.verdicts(RunResults(run)).to_dicts()
    assert verdict["same_context"] == pytest.approx(ours["value"] - test["value"])

    # Giving the metric again scores it anew, and that keeps the no-document baselines.
    assert analysis.verdicts(RunResults(docxfer.run(**given))).to_dicts() == [verdict]
    rescore(run, [length])  # `run.test` does this too, and measures no reference afterwards.
    assert analysis.verdicts(RunResults(run)).to_dicts() == [verdict]

    # The first run keeps its name and its metric, whatever is added to it.
    assert docxfer.run(**small, metrics=[length]) == first
    assert analysis.verdicts(RunResults(first))["metric"].to_list() == ["pronoun_f1"]
    text = words(answer(RunResults(first)))
    assert "Cannot tell by pronoun F1: the references hold only 0 of its words" in text
    assert "added later do not affect the verdict" in text


def test_the_command_runs_each_seed_and_gives_one_verdict(small):
    given = small | {"control": False, "context": "multi-encoder", "decide_on": "chrf"}
    arguments = [f"{name}={value}" for name, value in given.items()]
    result = CliRunner().invoke(commands, ["run", *arguments, "seed=1,2"], catch_exceptions=False)
    assert [line.endswith(".html") for line in result.stdout.splitlines()] == [True, True]
    assert result.stderr.count("Did the documents teach it?") == 1
    assert "the test data and the seeds 1 and 2." in result.stderr
    [verdict] = analysis.verdicts(analysis.read_results(small["workdir"])).to_dicts()
    assert verdict["seeds"] == [1, 2]
    assert verdict["reference"].startswith("the baseline with")
