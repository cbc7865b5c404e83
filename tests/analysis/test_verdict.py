"""The verdict against the best no-document baseline, over seeds, and in a paper's table."""

from itertools import groupby

import numpy as np
import polars as pl
import pytest

from docxfer import analysis, charts, report
from docxfer.analysis import RunResults
from docxfer.analysis.verdict import (
    CANNOT_TELL,
    DIFFERENCES,
    NOTHING_MORE,
    PAPERS_COST,
    TOO_FEW_SEEDS,
    YES,
    over_repeats,
)
from docxfer.metrics.measurement import ratio
from docxfer.metrics.significance import paired
from docxfer.report.questions import in_words
from docxfer.runs.store.tables import write_table
from tests.report.stores import ACCURACY, LEVELS, add_system, add_test_set, decide, edit_info, store
from tests.report.views import tables, words


def gaining(points):
    """Transfer in context is `points` above the control in accuracy, and level with it in BLEU."""
    return lambda metric, *_: 1.0 if "bleu" in metric else points + 1.0


def test_the_three_questions_are_answered_and_harm_comes_first(tmp_path):
    run = RunResults(decide(store(tmp_path, revised=-3), lead=6))
    assert in_words([run]) == [
        "Better pronouns, worse translations.",
        "What does it cost? BLEU falls. Under revised inference, which translates each sentence "
        "alone and then corrects words in context, the change from the control is −4.0 points of "
        "document BLEU (95% interval −6.0 to −2.0). Under the paper's document inference, which "
        "writes every word in context and does not decide the verdict, it is −5.0 points of "
        "document BLEU (95% interval −7.0 to −3.0).",
        "Does context help? Yes. Against the control without context, the student en→fr scores "
        "+30.0 points of contrastive accuracy (95% interval +28.0 to +32.0).",
        "Did the documents teach it? Yes. The best model that saw no documents, given the same "
        "context, is the baseline with the earlier sentences joined to the current one as plain "
        "text. Against it, transfer scores +6.0 points of contrastive accuracy (95% interval +4.0 "
        "to +8.0).",
    ]


@pytest.mark.parametrize(
    ("gain", "given", "verdict", "taught"),
    [
        (30, {"lead": 0.2}, CANNOT_TELL, "Cannot tell: there are too few test items"),
        (30, {"lead": -0.2}, NOTHING_MORE, "No: any lead is at most 2 points."),
        (30, {"lead": -5, "noise": 9}, CANNOT_TELL, "Cannot tell: there are too few test items"),
        (30, {"lead": -5}, NOTHING_MORE, "No."),
        (-9, {"lead": 6}, "no", "No gain from context"),
        (30, {"lead": 6, "cannot_tell": "all are formal"}, CANNOT_TELL, "No gain from context"),
    ],
)
def test_a_lead_over_the_control_alone_is_no_yes(tmp_path, gain, given, verdict, taught):
    run = RunResults(decide(store(tmp_path, gain=gaining(gain)), **given))
    assert analysis.verdicts(run)["verdict"].to_list() == [verdict]
    assert in_words([run])[2].startswith(f"Did the documents teach it? {taught}")


@pytest.mark.parametrize(
    ("gain", "lead", "verdict"),
    [
        (30, -5, "Better pronouns, worse translations."),
        (30, 1, "Better pronouns, worse translations."),
        (0, 0, "Worse translations."),
        (-9, -9, "Worse translations."),
    ],
)
def test_a_loss_under_the_default_inference_hides_behind_nothing(tmp_path, gain, lead, verdict):
    lines = in_words(
        [RunResults(decide(store(tmp_path, gain=gaining(gain), revised=-6), lead=lead))]
    )
    assert lines[0] == verdict
    assert lines[1].startswith("What does it cost? BLEU falls.")
    assert "the change from the control is −7.0 points of document BLEU" in lines[1]


def test_the_cost_of_the_papers_search_is_stated_and_does_not_decide(tmp_path):
    verdict, *_, cost = in_words([RunResults(decide(store(tmp_path, revised=1), lead=6))])
    assert verdict == "Yes. The documents taught the model to use its context."
    assert cost.startswith(
        "What does it cost? No loss of BLEU is shown under the default inference, but BLEU falls "
        "under the paper's."
    )
    assert cost.endswith("it is −5.0 points of document BLEU (95% interval −7.0 to −3.0).")


def of_seeds(workdir, leads, *, noise=2.0, costs=(0, 0, 0)):
    """One run for each lead, which gains 30 points and changes BLEU by its cost."""
    runs = [
        decide(
            store(workdir, seed=seed, gain=gaining(30), revised=1 + cost), lead=lead, noise=noise
        )
        for seed, (lead, cost) in enumerate(zip(leads, costs, strict=False), 1)
    ]
    return [RunResults(run) for run in runs]


@pytest.mark.parametrize(
    ("leads", "noise", "verdict", "answer"),
    [
        ((10, 14), 4, YES, "Each seed shows this on its own, but there are too few seeds"),
        # The mean is 2.57, and the seeds' margin alone is 4.303 * 1.060 / sqrt(3) = 2.63.
        ((1.6, 2.4, 3.7), 1.5, YES, "+2.6 points of contrastive accuracy (95% interval −0.5 to"),
        ((1, 14), 4, TOO_FEW_SEEDS, "Cannot tell: there are too few seeds"),
        ((-10, 10), 4, TOO_FEW_SEEDS, "Cannot tell: there are too few seeds"),
        ((2.4, 2.5, 2.6), 4, CANNOT_TELL, "Cannot tell: there are too few test items"),
        ((-6, -1), 2, NOTHING_MORE, "on average over these seeds, any lead is at most 2 points"),
    ],
)
def test_seeds_that_agree_keep_their_verdict_and_doubt_has_a_reason(
    tmp_path, leads, noise, verdict, answer
):
    runs = of_seeds(tmp_path, leads, noise=noise)
    assert analysis.verdicts(runs)["verdict"].to_list() == [verdict]
    assert answer in in_words(runs)[2]


@pytest.mark.parametrize(
    ("costs", "verdict"),
    [
        ((-5, -9), "Better pronouns, worse translations."),
        ((0, -7), "Cannot tell from so few seeds what it costs."),
        ((-1, 1), "Yes."),
    ],
)
def test_the_spread_of_two_seeds_neither_hides_a_loss_nor_invents_one(tmp_path, costs, verdict):
    assert in_words(of_seeds(tmp_path, (6, 6), costs=costs))[0].startswith(verdict)


def test_an_interval_over_seeds_stays_within_what_a_difference_can_be(tmp_path):
    runs = of_seeds(tmp_path, (0, 40))  # Student's t gives 20 ± 254.
    found = analysis.verdicts(runs).select("^same_context( .*)?$")
    assert found.row(0) == (20, -100, 100)


@pytest.mark.parametrize(
    ("metric", "high", "verdict"),
    [
        ("pronoun_f1", 1.9, NOTHING_MORE),
        ("chrf", 1.9, CANNOT_TELL),
        ("chrf", 0.4, NOTHING_MORE),
        ("comet", 0.4, CANNOT_TELL),
    ],
)
def test_what_counts_as_a_small_lead_depends_on_the_metric(tmp_path, metric, high, verdict):
    run = decide(store(tmp_path, gain=gaining(30)), lead=0, noise=high)
    renamed = run.table("comparisons").with_columns(pl.col("metric").replace(ACCURACY, metric))
    renamed = renamed.with_columns(test_set=pl.lit("documents"))
    write_table(renamed, run.path / "comparisons.parquet")
    edit_info(run, deciding=[run.info["deciding"][0] | {"metric": metric, "test_set": "documents"}])
    assert analysis.verdicts(RunResults(run))["verdict"].to_list() == [verdict]


@pytest.mark.parametrize(("lead", "verdict"), [(6, "agrees"), (1, "undecided"), (-5, "undecided")])
def test_a_finding_on_teaching_agrees_only_if_something_was_taught(tmp_path, lead, verdict):
    decide(store(tmp_path, gain=gaining(30)), lead=lead)
    decide(store(tmp_path, gain=gaining(9), setting="12N", teachers=["de"]), lead=-5)
    rows = analysis.findings(analysis.read_results(tmp_path))
    found = {row[0]: row[1:] for row in rows["finding", "verdict", "difference", "needs"].rows()}
    untaught = "a verdict that the documents taught the students"
    needs = None if verdict == "agrees" else untaught
    assert found["Students learn context from many teachers"] == (verdict, 31, needs)
    assert found["More teachers transfer better"] == (verdict, 21, needs)
    assert found["Students learn context from one teacher"] == ("undecided", 10, untaught)


def test_where_lower_is_better_a_fall_is_a_gain(tmp_path):
    stored = decide(store(tmp_path, gain=gaining(-9)), lead=-6)
    scores = stored.table("scores").with_columns(signature=pl.lit("custom:x|better:lower"))
    write_table(scores, stored.path / "scores.parquet")
    assert analysis.verdicts(RunResults(stored))["verdict"].to_list() == [YES]


def test_a_deciding_metric_of_the_users_keeps_its_decimals_in_the_table(tmp_path, monkeypatch):
    monkeypatch.setitem(LEVELS, "comet", 0.8)
    stored = store(tmp_path, gain=gaining(0.012), noise=0.004)
    entry = {"language": "fr", "metric": "comet", "test_set": "documents", "cannot_tell": None}
    edit_info(stored, deciding=[entry])
    [rows] = tables(report.answer(RunResults(stored)))
    assert [row["Score"] for row in rows] == ["1.800 (1.796 to 1.804)", "1.812 (1.808 to 1.816)"]
    assert rows[0]["Transfer minus this model"] == "+0.012 (+0.008 to +0.016)"


def test_an_older_run_is_held_to_its_best_reference_and_says_what_it_lacks(tmp_path):
    stored = store(tmp_path, gain=gaining(30))
    assert analysis.verdicts(RunResults(stored))["verdict"].to_list() == [YES]
    assert "joined as plain text may serve them better" in in_words([RunResults(stored)])[2]
    strong = pl.when(system="baseline", inference="document", metric=ACCURACY).then(30).otherwise(0)
    scores = stored.table("scores").with_columns(pl.col("value", "low", "high") + strong)
    write_table(scores, stored.path / "scores.parquet")
    found = analysis.verdicts(RunResults(stored)).select("verdict", "^same_context( .*)?$")
    assert found.row(0) == (CANNOT_TELL, 1, -3, 5)  # 81 ± 2 against 80 ± 2
    [rows] = tables(report.answer(RunResults(stored)))
    assert [row["Score"][:4] for row in rows] == ["51.0", "80.0", "81.0"]


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    """Three seeds that gain 9, 10 and 11, an outside system, and one run of another setting."""
    workdir = tmp_path_factory.mktemp("seeds")
    for seed in (1, 2, 3):
        run = decide(store(workdir, seed=seed, gain=gaining(8 + seed)), lead=5)
    add_system(run, "Online_B & co", doc_bleu=47.0)
    add_test_set(store(workdir, direction="xx-en", setting="12N", teachers=["de"]), "news", 7.0)
    return analysis.read_results(workdir)


def test_a_figure_over_seeds_has_one_interval_wherever_it_is_shown(seeds):
    results = seeds.filter(direction="en-xx")
    [row] = analysis.verdicts(results).to_dicts()
    margin = (2**2 + 4.3027**2 / 3) ** 0.5  # the documents' 2, and t(2) times the standard error
    assert (row["seeds"], row["verdict"]) == ([1, 2, 3], YES)
    expected = pytest.approx((10 - margin, 10 + margin), abs=1e-3)
    assert (row["gain low"], row["gain high"]) == expected
    gains = results.gains.filter(against="control", metric=ACCURACY, role="student")
    assert analysis.over_seeds(gains, ["p"])["low", "high"].row(0) == expected
    drawn = analysis.main_gains(results).filter(metric=ACCURACY, model="N21 Transfer w/ DocInfer")
    assert drawn.select(pl.col("low", "high") - 1).row(0) == expected  # over the baseline


@pytest.mark.parametrize(("least", "verdict"), [(1, TOO_FEW_SEEDS), (3, YES)])
def test_seeds_that_differ_widely_give_no_mark_and_a_verdict_only_if_each_is_clear(
    tmp_path, least, verdict
):
    for seed, gain in enumerate((least, 20, 4), 1):
        decide(store(tmp_path, seed=seed, gain=gaining(gain)), lead=gain)
    results = analysis.read_results(tmp_path)
    assert analysis.verdicts(results)["verdict"].to_list() == [verdict]
    assert analysis.main_table(results)["ACC En-Fr p_below"][:4].is_null().all()


def test_equal_seeds_on_too_few_documents_have_no_interval():
    rows = pl.DataFrame({"value": 3.0, "seed": [1, 2, 3], "teachers": "de", "p": 0.3})
    rows = rows.with_columns(low=pl.lit(None, pl.Float64), high=pl.lit(None, pl.Float64))
    assert analysis.over_seeds(rows, ["p"])["value", "low", "high"].row(0) == (3, None, None)


def test_the_main_table_has_the_control_the_gain_over_it_and_added_systems(seeds):
    table = analysis.main_table(seeds).filter(~pl.col("dataset").str.contains("published"))
    [rows] = tables(report.Table(table, digits=1))
    found, over_control = (
        {row["Model"]: (row["En→Xx BLEU"], row["ACC En-Fr"], row["F1"]) for row in group}
        for _, group in groupby(rows, lambda row: row["Dataset"])
    )
    assert (
        rows[-1]["Dataset"]
        == "stories (synthetic, and built to have an effect): gain over the control"
    )
    assert found["N21 Transfer w/ DocInfer"] == ("+1.0", "+11.0†", "not run")
    assert found["Control of N21 Transfer"] == ("+1.0", "+1.0", "not run")
    assert over_control["N21 Transfer w/ DocInfer"] == ("+0.0", "+10.0†", "not run")
    assert found["Online_B & co (added)"] == ("+7.0†", "–", "not run")
    latex = report.Table(table, digits=1, grouped=True).latex()
    assert r"Online\_B \& co (added) & " in latex
    assert latex.count("{") == latex.count("}")
    assert latex.count(r"\begin{tabular}") == latex.count(r"\end{tabular}")


def test_the_baselines_row_is_of_the_languages_that_the_differences_are_of(tmp_path):
    run = store(tmp_path, gain=gaining(9))
    weak_teachers = pl.col("value") - pl.when(role="teacher").then(20).otherwise(0)
    write_table(run.table("scores").with_columns(weak_teachers), run.path / "scores.parquet")
    table = analysis.main_table(analysis.read_results(tmp_path), published=False)
    figures = table.select(pl.col(pl.Float64).exclude("^.* p_below$"))
    assert figures.row(0, named=True) == {"p En→Xx": None, "En→Xx BLEU": 40, "ACC En-Fr": 50}


def test_what_was_added_shows_in_the_report_and_in_every_notebooks_overview(seeds):
    run = next(run for run in seeds.by_run() if run.parameters["seed"] == 3)
    assert "Online_B & co scores 47.0 in document BLEU for en→fr" in words(report.answer(run))
    assert analysis.score_table(run).select("system", "doc_bleu").row(-1) == ("Online_B & co", 7)
    added = tables(report.overview(seeds))[-1]
    assert {(row["Test set"], row["Difference"]) for row in added} == {("news", "+7.0")}


def test_a_teacher_and_student_that_were_never_run_say_so():
    cells = pl.DataFrame({"teacher": ["de", "fr"], "student": ["fr", "it"], "value": [1.0, 2.0]})
    gaps = charts.heat_map(cells, x="student", y="teacher").layer[-1]
    assert gaps.data.rows() == [("it", "de")]
    assert gaps.to_dict()["encoding"]["text"] == {"value": "not run"}


@pytest.mark.parametrize("documents", [10, 50])
@pytest.mark.parametrize("seed_noise", [0.0, 0.05])
def test_two_equal_systems_are_rarely_told_apart(documents, seed_noise):
    """Each system has documents that suit it, under all seeds. A seed shifts all of its scores.

    This is the case that favours a false yes: it has no cost, and the control is the reference.
    """
    generator, trials, rows = np.random.default_rng(1), 200, []
    for trial in range(trials):
        sizes = 5 + generator.poisson(generator.lognormal(2.5, 0.6, documents))
        suits = generator.normal(0.6, 0.1, (2, documents))
        for seed in (1, 2, 3):
            chances = (suits + generator.normal(0, seed_noise, (2, 1))).clip(0, 1)
            control, transfer = (
                ratio("f1", right, sizes, None, scale=100, signature="")
                for right in generator.binomial(sizes, chances)
            )
            found = paired(control, transfer)
            ends = {"": found.difference, " low": found.low, " high": found.high}
            row = {
                name + end: value
                for name in (*DIFFERENCES, PAPERS_COST)
                for end, value in ends.items()
            }
            row |= {"bleu_gain": 0.0, "bleu_gain low": -1.0, "bleu_gain high": 1.0}
            rows.append(row | {"trial": trial, "seed": seed, "sign": 1, "p_holm": found.p_value})
    texts = dict.fromkeys(("run", "reference", "cannot_tell", "caveat"), pl.lit(None, pl.String))
    texts |= dict.fromkeys(("metric", "same_context_metric"), pl.lit("pronoun_f1"))
    verdicts = over_repeats(pl.DataFrame(rows).with_columns(**texts), ["trial"])["verdict"]
    assert len(verdicts) == trials
    assert verdicts.is_in([YES, "no"]).mean() <= 0.06  # false findings of either sign
