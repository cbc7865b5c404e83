"""Which tests Holm's correction spans, in new runs and in those that earlier releases stored."""

import polars as pl
import pytest

from docxfer.runs.store.tables import read_table, typed, write_table
from tests.report.stores import ACCURACY, edit_info, store

# The student's family has three tests, which are multiplied by 3, 2 and 1 in order of their size.
TESTS = [
    ("student", ACCURACY, "document", 0.01, 0.03),
    ("student", "doc_bleu", "document", 0.02, 0.04),
    ("student", "doc_bleu", "revised", 0.3, 0.3),
    ("teacher", "doc_bleu", "revised", 0.001, 0.001),
    ("student", "cut_rate", "document", 0.004, 0.008),
    ("student", "cut_rate", "revised", None, None),
    ("student", "cut_rate", "sliding", 0.5, 0.5),
]
CORRECTED = pytest.approx([test[-1] for test in TESTS])


def gains(tests):
    names = ["role", "metric", "inference", "p_value"]
    rows = pl.DataFrame([test[:-1] for test in tests], names, orient="row")
    same = {"comparison": pl.lit("gain"), "split": pl.lit("test")}
    return typed("comparisons", [rows.with_columns(**same)])


@pytest.fixture
def run(tmp_path):
    stored = store(tmp_path)
    edit_info(stored, deciding=[{"language": "fr", "metric": ACCURACY, "test_set": "pronouns"}])
    return stored


def test_the_file_has_the_correction_over_the_students_deciding_metric_and_bleu(run):
    run.write(run.info, {"comparisons": gains(TESTS)})
    assert read_table(run.path / "comparisons.parquet")["p_holm"].to_list() == CORRECTED


def test_adding_a_metric_changes_no_other_p_value(run):
    added = [("student", "pronoun_f1", "revised", 0.002, 0.002)]
    run.write(run.info, {"comparisons": gains(TESTS + added)})
    *others, new = run.comparisons["p_holm"]
    assert (others, new) == (CORRECTED, 0.002)


def test_the_correction_that_an_earlier_release_stored_is_kept(run):
    stored = gains(TESTS).with_columns(p_holm=1.0)
    write_table(stored, run.path / "comparisons.parquet")
    added = gains([("student", "chrf", "revised", 0.002, 0.002)])
    run.write(run.info, {"comparisons": pl.concat([run.table("comparisons"), added])})
    assert run.comparisons["p_holm"].to_list() == [1.0] * len(TESTS) + [0.002]
