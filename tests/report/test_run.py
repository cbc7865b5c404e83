"""The run report, on stored runs whose numbers are known: see stores.py."""

import polars as pl
import pytest

from docxfer import analysis
from docxfer.analysis import RunResults
from docxfer.report import answer, context_check, locate, overview
from docxfer.report import run_report as views
from docxfer.report.card import model_card
from docxfer.report.page import Shared
from docxfer.report.run_report import write_report
from docxfer.report.wording import figure
from docxfer.runs.store.tables import write_table
from tests.report.stores import add_test_set, decide, edit_info, store
from tests.report.views import cells, chart_rows, choose, first_text, menus, tables, words


@pytest.fixture
def run(tmp_path):
    return lambda **given: RunResults(store(tmp_path, **given))


def rewritten(stored, name, change):
    write_table(change(stored.table(name)), stored.path / f"{name}.parquet")
    return RunResults(stored)


def test_the_first_lines_give_the_gain_and_its_cost(run):
    section = answer(run())
    assert first_text(section) == "Better pronouns, worse translations."
    assert "+30.0 points of contrastive accuracy (95% interval +28.0 to +32.0)" in words(section)
    assert "−5.0 points of document BLEU (95% interval −7.0 to −3.0)" in words(section)
    assert "synthetic" in words(section)


def test_a_table_under_the_verdict_holds_the_three_scores_that_decide_it(tmp_path):
    section = answer(RunResults(decide(store(tmp_path, revised=1), lead=6)))
    title = "Contrastive accuracy for en→fr, where chance is 50.0"
    best = (
        "The best model that saw no documents, given the same context\n"
        "the baseline with the earlier sentences joined to the current one as plain text"
    )
    _, notice, effect, table, *_ = section.parts()
    assert "synthetic" in words(notice)
    assert "built to have an effect" in words(effect)
    assert cells(table) == [
        [
            title,
            "By sentence\nthe control without context",
            "51.0 (49.0 to 53.0)",
            "+30.0 (+28.0 to +32.0)",
        ],
        [title, best, "75.0 (73.0 to 77.0)", "+6.0 (+4.0 to +8.0)"],
        [title, "Transfer\nthe document model", "81.0 (79.0 to 83.0)", "–"],
    ]


def test_the_notebooks_last_cell_prints_the_verdict_before_the_path(tmp_path, capsys):
    stored = decide(store(tmp_path, revised=1), lead=6)
    locate(stored)
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "Yes. The documents taught the model to use its context."
    assert lines[-2].startswith("The corpus stories is synthetic. The stories are built to have")
    assert lines[-1] == f"Report: {stored.report}"


def with_adapters(workdir):
    """A run that has two contrastive sets, and no translations under document inference."""
    stored = decide(store(workdir, revised=1, diagnostics=True), lead=6)
    for name in ("scores", "comparisons"):
        is_ranking = pl.col("metric").is_in(["contrastive_accuracy", "cxmi"])
        rows = stored.table(name).filter(is_ranking | (pl.col("inference") != "document"))
        other = rows.filter(metric="contrastive_accuracy").with_columns(test_set=pl.lit("<gender>"))
        write_table(pl.concat([rows, other]), stored.path / f"{name}.parquet")
    [entry] = stored.info["deciding"]
    parameters = stored.parameters | {"context": "joined", "adapter_rank": 8}
    edit_info(stored, parameters=parameters, deciding=[entry, entry | {"test_set": "<gender>"}])
    return rewritten(stored, "translations", lambda rows: rows.remove(inference="document"))


def test_a_run_with_adapters_has_a_verdict_for_each_set_and_one_cost(tmp_path):
    run = with_adapters(tmp_path)
    section = answer(run)
    assert first_text(section).startswith("Yes, for en→fr on pronouns and en→fr on <gender>.")
    assert [row["Score"][:4] for row in tables(section)[0]] == ["51.0", "75.0", "81.0"] * 2
    assert words(section).count("What does it cost") == 1
    assert "paper's" not in words(section)
    card = model_card(run, ["transfer"], gates_alone=True)
    assert "joined · adapters of rank 8" in card
    assert "Only the adapters are stored" in card
    assert "With `document`" not in card
    write_report(run.stored, tmp_path / "report.html")
    assert "<gender>" not in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("corpus", "given", "is_built"),
    [
        ("stories", {"antecedent": "topic"}, True),
        ("stories", {"antecedent": "latest"}, False),
        ("stories", {}, False),
        ("europarl", {"antecedent": "topic"}, False),
    ],
)
def test_stories_that_are_built_to_have_an_effect_say_so(tmp_path, corpus, given, is_built):
    stored = store(tmp_path, corpus=corpus)
    older = {name: value for name, value in stored.parameters.items() if name != "antecedent"}
    edit_info(stored, parameters=older | given)
    run, results = RunResults(stored), analysis.read_results(tmp_path)
    texts = [words(answer(run)), model_card(run, ["transfer"]), run.label]
    texts += [words(overview(results)), results.label, results.title(corpus)]
    assert ["built to have an effect" in text for text in texts] == [is_built] * 6


def by_language(**gains):
    return lambda metric, language, split: gains.get(language, 1.0)


def free(metric, language, split):
    return 0.0 if "bleu" in metric else 31.0


CANNOT = "Cannot tell from this test set."


@pytest.mark.parametrize(
    ("given", "opening", "also"),
    [
        ({"gain": by_language(fr=2.5)}, CANNOT, "too few test items to tell this difference"),
        ({"gain": by_language(fr=-9), "revised": 1}, "No.", "en→fr scores −10.0 points"),
        ({"gain": by_language(fr=-9)}, "Worse translations.", "en→fr scores −10.0 points"),
        ({"gain": by_language(fr=9)}, "Yes.", "What does it cost? BLEU rises."),
        ({"gain": free}, "Yes.", "No loss of BLEU is shown. Under document inference, the change"),
        ({"noise": None}, CANNOT, "too few documents for an interval"),
        ({"control": False}, "Better pronouns, worse", "No control was trained"),
        ({"contrastive": False}, "Worse translations.", "rests on BLEU"),
        ({"direction": "xx-en", "gain": free}, "Yes.", "fr→en scores +30.0 points of pronoun F1"),
        ({"context": "anchored", "gain": free}, "Yes.", "sentences given less attention"),
        ({"context": "anchored", "gates_only": True}, "Better", "is its own control"),
        (
            {"setting": "supervised"},
            "Better pronouns, worse translations, for en→de, en→es, en→it and en→fr.",
            "nothing here is zero-shot",
        ),
        (
            {"setting": "12N", "teachers": ["de"], "gain": by_language(es=20, it=-20)},
            "In part. For en→es: yes. For en→it: worse translations. For en→fr: cannot tell from "
            "this test set.",
            "Does context help (en→fr)? Cannot tell: there are too few test items",
        ),
    ],
)
def test_the_answer_is_honest(run, given, opening, also):
    section = answer(run(**given))
    assert first_text(section).startswith(opening)
    assert also in words(section)


@pytest.mark.parametrize(
    ("given", "verdict"),
    [
        ({"gain": free}, "Context helps, but the documents taught nothing more."),
        ({}, "Better pronouns, worse translations."),
    ],
)
def test_a_gain_that_the_control_has_too_in_context_is_no_yes(tmp_path, given, verdict):
    level = {"difference": 0.0, "low": -1.0, "high": 1.0}
    level = {x: pl.when(comparison="same_context").then(level[x]).otherwise(x) for x in level}
    run = rewritten(
        store(tmp_path, **given), "comparisons", lambda rows: rows.with_columns(**level)
    )
    assert first_text(answer(run)) == verdict
    assert "Did the documents teach it? No: any lead is at most 2 points." in words(answer(run))
    assert "points of document BLEU" in words(answer(run))


@pytest.mark.parametrize(
    ("context", "measured", "verdict"),
    [
        ("concat", True, "yes"),
        ("anchored", False, "cannot tell from this test set"),
        ("multi-encoder", False, "cannot tell from this test set"),  # joined was not measured
    ],
)
def test_without_a_contrastive_set_yes_needs_the_control_in_context(
    tmp_path, context, measured, verdict
):
    stored = store(tmp_path, direction="xx-en", contrastive=False, gain=free, context=context)
    kept = (pl.col("system") == "transfer") | (pl.col("inference") == "sentence") | measured
    run = rewritten(stored, "scores", lambda rows: rows.filter(kept))
    assert analysis.verdicts(run)["verdict"].to_list() == [verdict]


def test_an_unmeasured_cost_is_no_yes(tmp_path):
    others = pl.col("metric") != "doc_bleu"
    run = rewritten(store(tmp_path, gain=free), "comparisons", lambda rows: rows.filter(others))
    assert first_text(answer(run)) == "Cannot tell from this test set what it costs."
    assert "What does it cost? Cannot tell" in words(answer(run))


def test_an_added_test_set_is_shown_but_decides_nothing(tmp_path):
    stored = store(tmp_path, gain=free)
    add_test_set(stored, "news", -7.0)
    run = RunResults(stored)
    assert first_text(answer(run)) == "Yes. The documents taught the model to use its context."
    assert "en→fr scores +30.0 points of contrastive accuracy" in words(answer(run))
    assert "−7.0 points of document BLEU on news for en→fr" in words(answer(run))
    first = tables(views.scores(run))[0][0]
    assert (first["BLEU"], first["BLEU on news"]) == ("38.0", "−7.0")


@pytest.mark.parametrize("name", ["system", "low", "<b>my</b> score.1"])
def test_a_users_metric_of_any_name_is_reported(tmp_path, name):
    stored = store(tmp_path, diagnostics=True)
    for table in ("scores", "comparisons"):
        metric = pl.col("metric").replace("bleu_uncased", name)
        run = rewritten(stored, table, lambda rows, metric=metric: rows.with_columns(metric))
    rows = tables(views.scores(run))[0]
    assert [rows[place][f"{name} (your metric)"] for place in (0, -1)] == ["39.00", "−4.00†"]
    assert "<b>my" not in views.scores(run).html(Shared()) + model_card(run, ["transfer"])
    assert "39.000 (37.000 to 41.000)" in model_card(run, ["transfer"])


def test_the_model_card_gives_the_verdict_and_keeps_names_as_text(tmp_path):
    stored = store(tmp_path, corpus="<b>x</b>", context="anchored", gates_only=True)
    edit_info(stored, parameters=stored.parameters | {"recipe": "*rising*"})
    prose = model_card(RunResults(stored), ["transfer"]).split("## Parameters")[0]
    assert "<b>" not in prose
    assert r"\<b\>x\</b\> · en-xx · N21 · recipe \*rising\*" in prose
    assert "anchored, gates only" in prose
    assert "Better pronouns, worse translations." in prose
    assert "| en→fr, student | Document BLEU | −5.0 (−7.0 to −3.0) |" in prose


def test_the_words_that_context_helps_most(run):
    results = run(diagnostics=True)
    found = analysis.helped_words(results.sentences.filter(language="fr"), least=2)
    assert found.select("word", "gain", "count").rows() == [
        ("elle", 1, 2),  # two tokens
        ("est", 0, 2),
        ("rouge", -4, 2),
    ]
    tokens = ["Il", " l", "'", "a", " ", "vu", "门", "关", "。", ""]
    other = pl.DataFrame({"pair": "x", "tokens": [tokens], "gains": [list(map(float, range(10)))]})
    assert analysis.helped_words(other, least=1).select("word", "gain").rows() == [
        ("vu", 9),
        ("关", 7),
        ("门", 6),
        ("a", 3),
        ("l", 1),
        ("il", 0),
    ]


def test_bleu_by_position_is_relative_to_the_same_model_by_sentence(tmp_path):
    right, near, lost = "Elle est rouge et belle.", "Il est rouge et belle.", "Elle est"
    outputs = pl.when(inference="sentence").then(pl.lit(near))
    outputs = outputs.when(chunk_position=1).then(pl.lit(right)).otherwise(pl.lit(lost))
    texts = {"reference": pl.lit(right), "hypothesis": outputs}
    run = rewritten(store(tmp_path), "translations", lambda rows: rows.with_columns(**texts))
    alone = 100 * (5 / 6 * 4 / 5 * 3 / 4 * 2 / 3) ** 0.25  # one word of six is wrong
    found = analysis.by_position(run)
    assert found.select("language", "place", "n").rows() == [("fr", 1, 2), ("fr", 2, 2)]
    assert found["difference"].to_list() == pytest.approx([100 - alone, -alone])
    assert analysis.by_position(RunResults(store(tmp_path, constrained=False))).is_empty()


def test_only_test_scores_decide_the_answer(run):
    results = run(gain=lambda metric, language, split: 40.0 if split == "dev" else 1.0)
    assert first_text(answer(results)).startswith(CANNOT)


def test_an_untrained_model_and_frequent_fallback_are_pointed_out(tmp_path):
    stored = store(tmp_path)
    assert "barely" not in words(answer(RunResults(stored)))
    rows = stored.table("scores").with_columns(
        metric=pl.col("metric").replace("bleu_uncased", "fallback_rate"),
        value=pl.when(metric="bleu").then(0.4).otherwise("value"),
    )
    write_table(rows, stored.path / "scores.parquet")
    text = words(answer(RunResults(stored)))
    assert "barely learned to translate: its BLEU is 0.4 in en→fr." in text
    assert "without context: 35.0% in en→fr." in text


def test_a_real_corpus_is_not_called_synthetic(run):
    assert "synthetic" not in words(answer(run(corpus="europarl")))


def test_the_table_holds_the_baseline_and_differences_from_it(run):
    rows = tables(views.scores(run()))[0]
    assert [(row["System"], row["Inference"], row["Contrastive accuracy"]) for row in rows] == [
        ("baseline", "sentence", "50.0"),
        ("baseline", "document", "+0.0"),
        ("control", "sentence", "+1.0"),
        ("control", "document", "+1.0"),
        ("transfer", "sentence", "+0.0"),
        ("transfer", "document", "+31.0†"),
    ]


def test_a_mean_is_marked_only_if_every_language_is_significant(run):
    section = views.scores(run(setting="12N", teachers=["de"], gain=by_language(es=20, it=9)))
    assert tables(section)[0][-1]["BLEU"] == "+10.0"  # (20 + 9 + 1) / 3
    assert tables(choose(section, language="en→es, student"))[0][-1]["BLEU"] == "+20.0†"


def test_the_collapse_on_documents(run):
    [rows] = tables(views.collapse(run(diagnostics=True)))
    assert [list(row.values()) for row in rows] == [
        ["1", "40.0", "+0.0", "1.00"],
        ["2", "30.0", "−10.0", "0.80"],
        ["5", "10.0", "−30.0", "0.40"],
    ]


@pytest.mark.parametrize(
    ("given", "verdict", "reason"),
    [
        ({}, "uses its context", "53.0 with another document's, which is at most 10 points above"),
        ({"other_context": 75.0}, "passes only part", "more than 10 points above chance (50.0)"),
        ({"gain": by_language()}, "passes only part", "not clearly above chance"),
        ({"contrastive": False}, "uses its context", "above zero, at +0.050 nats per token"),
    ],
)
def test_the_check_on_context(run, given, verdict, reason):
    text = first_text(context_check(run(diagnostics=True, **given)))
    assert text.startswith(f"The student en→fr {verdict}")
    assert reason in text


@pytest.mark.parametrize(("alone", "holds"), [(70.0, True), (80.0, False)])
def test_on_an_unbalanced_set_the_check_compares_with_no_context(tmp_path, alone, holds):
    by_sentence = pl.when(system="transfer", inference="sentence", metric="contrastive_accuracy")
    scores = {"value": alone, "low": alone - 2}
    changed = {name: by_sentence.then(score).otherwise(name) for name, score in scores.items()}
    stored = store(tmp_path, diagnostics=True, other_context=alone + 1)
    run = rewritten(stored, "scores", lambda rows: rows.with_columns(**changed))
    assert analysis.context_checks(run)["holds"][0] == holds  # with its own context it scores 81
    assert f"above its accuracy without context ({alone})" in first_text(context_check(run))


def test_without_diagnostics_the_check_says_how_to_get_them(run):
    assert "diagnostics set to true" in words(context_check(run()))


def test_the_mix_is_the_one_drawn(run):
    # 300 chunks of 70 tokens, and 700 sentences of 10.
    assert "30.0% were chunks (p = 0.5), and they held 75%" in words(views.training(run(p=0.5)))


@pytest.mark.parametrize("gates_only", [False, True])
def test_a_control_that_is_the_baseline_has_no_training_of_its_own(tmp_path, gates_only):
    stored = store(tmp_path, context="anchored", gates_only=gates_only)
    for table in ("mix", "curves"):
        run = rewritten(stored, table, lambda rows: rows.with_columns(system=pl.lit("control")))
    assert run.mix.is_empty() == run.curves.is_empty() == gates_only


def test_stage_two_is_drawn_after_stage_one_and_long_curves_are_thinned(tmp_path):
    stored = store(tmp_path)
    steps = pl.DataFrame({"step": range(1, 6001)}).with_columns(measure=pl.lit("train"), loss=1.0)
    curves = [steps.with_columns(system=pl.lit(system)) for system in ("baseline", "transfer")]
    write_table(pl.concat(curves), stored.path / "curves.parquet")
    _, rows = chart_rows(views.training(RunResults(stored)))
    assert len(rows) <= 600
    assert {row["system"]: row["step"] for row in rows} == {"baseline": 6000, "transfer": 12000}


def test_the_browser_marks_pronouns_and_shades_tokens(run):
    section = views.browser(run(diagnostics=True, source="<b>It</b> & </script>"))
    html = choose(section, document="7").html(Shared())
    assert "&lt;b&gt;<b>It</b>&lt;/b&gt; &amp; &lt;/script&gt; 7<" in html
    assert "<b><u>Il</u></b> est rouge." in html
    assert 'rgba(0,158,115,0.30)" title="+1.00 nats"><b>El</b></span><b>le</b> est ' in html
    assert 'rgba(213,94,0,0.60)" title="-4.00 nats">rouge</span>' in html


@pytest.mark.parametrize(("candidates", "is_marked"), [(2, True), (None, False)])
def test_only_a_contrastive_set_adds_words_to_mark(tmp_path, candidates, is_marked):
    columns = {"expected": pl.lit("rouge"), "candidates": pl.lit(candidates, pl.Int64)}
    run = rewritten(store(tmp_path), "outcomes", lambda rows: rows.with_columns(**columns))
    assert ("<b>rouge</b>" in views.browser(run).html(Shared())) == is_marked


@pytest.mark.parametrize(
    ("difference", "text"), [(-0.046, "−0.0"), (0.046, "+0.0"), (-1e-14, "+0.0"), (-0.06, "−0.1")]
)
def test_a_small_loss_is_never_written_as_a_gain(difference, text):
    assert figure(difference, signed=True) == text


def test_sentences_outside_documents_keep_their_own_translations(tmp_path):
    stored = store(tmp_path)
    rows = stored.table("translations").with_columns(
        document=pl.lit(None, pl.String),
        position=0,
        hypothesis=pl.format("{}/{}", "document", "position"),
    )
    write_table(rows, stored.path / "translations.parquet")
    text = words(views.browser(RunResults(stored)))
    assert [text.count(f"007/{position}") for position in (0, 1)] == [3, 3]  # once a system


def test_a_page_holds_only_the_first_sentences_and_says_so(run, monkeypatch):
    monkeypatch.setattr("docxfer.report.run_report._PAGE_SENTENCES", 8)
    section = views.browser(run())
    assert {choice["document"] for choice in menus(section).choices} == {"007"}
    assert "holds 2 of each language's test sentences" in words(section)


@pytest.mark.parametrize(
    "given",
    [
        {"diagnostics": True},
        {"control": False, "contrastive": False, "noise": None},
        {"setting": "supervised", "languages": ["de"], "direction": "xx-en"},
    ],
)
def test_the_report_is_written_and_names_no_local_folder(tmp_path, given):
    write_report(store(tmp_path, **given), tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text("utf-8")
    assert html.index('id="answer"') < html.index('id="scores"') < html.index("Resolved parameters")
    assert str(tmp_path) not in html


def test_the_chance_level_counts_each_items_candidates(tmp_path):
    stored = store(tmp_path, languages=["de", "fr"])
    outcomes = stored.table("outcomes").with_columns(candidates=pl.Series([2, 2, 2, 4]))
    write_table(outcomes, stored.path / "outcomes.parquet")
    levels = RunResults(stored).scores.select("language", "chance").drop_nulls()
    assert dict(levels.rows()) == {"de": 50, "fr": 37.5}
