"""The scores written here are made up, to test the readers."""

import sqlite3
from contextlib import closing
from pathlib import Path

import openpyxl
import polars as pl
import pytest

import docxfer
from docxfer.ratings.database import RatingStudy
from docxfer.ratings.design import Protocol, draw
from docxfer.support.errors import DocxferWarning

TABLE = "system,document,segment,rater,score\na,007,1,007,4.5\na,7,1,7,2\n"
ROWS = [("a", "007", 1, "007", 4.5), ("a", "7", 1, "7", 2)]
MQM = "system\tdoc\tdoc_id\tseg_id\trater\tsource\ttarget\tcategory\tseverity\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, name="ratings.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return docxfer.read_ratings(tmp_path / name)

    return write_and_read


def core(ratings):
    return ratings.select("system", "document", "segment", "rater", "score").rows()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TABLE, "utf-8"),
        (TABLE.replace("\n", "\r\n"), "utf-8-sig"),
        (TABLE.replace(",", "\t"), "utf-16"),
        (TABLE.replace(",", ";").replace("4.5", "4,5"), "utf-8"),
        (
            "Ratings\n\nSystem,Doc ID,Seg ID,Annotator,Rating\na,007,1.0,007, 4.5\n,,,,\na,7,1,7,2",
            "utf-8",
        ),
    ],
)
def test_a_plain_table_as_people_save_it(read, text, encoding):
    assert core(read(text, encoding=encoding)) == ROWS


def test_a_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [TABLE.split()[0].split(","), *ROWS]:
        workbook.active.append(row)
    workbook.save(tmp_path / "ratings.en-de.xlsx")
    ratings = docxfer.read_ratings(tmp_path)
    assert (core(ratings), ratings["pair"][0]) == (ROWS, "en-de")


def test_quotation_marks_in_tsv_are_text_unless_a_spreadsheet_doubled_them(read):
    texts = ['"Yes.', '"Well"', 'No."', '"He said ""no""."']
    rows = "".join(f"a\t{n}\t1\t{text}\n" for n, text in enumerate(texts))
    ratings = read(f"system\tsegment\tscore\thypothesis\n{rows}", "ratings.tsv")
    assert ratings["hypothesis"].to_list() == [*texts[:3], 'He said "no".']


def test_z_scores_are_each_raters_own(read):
    scores = {"strict": [0, 1, 2], "kind": [2, 4, 6], "flat": [3, 3, 3]}
    rows = "".join(f"a,{n},{who},{x}\n" for who, own in scores.items() for n, x in enumerate(own))
    assert (
        read(f"system,segment,rater,score\n{rows}")["z_score"].to_list() == [-1, 0, 1] * 2 + [0] * 3
    )


def test_an_unused_column_is_no_text_and_accents_make_no_second_rater(read):
    ratings = read("system,segment,rater,score,hypothesis\na,1,é,1,\na,2,e\u0301,2,\n")
    assert ratings.select("rater", "hypothesis").rows() == [("é", None)] * 2


def test_two_spellings_of_a_name_are_kept_apart_with_a_warning(read):
    with pytest.warns(DocxferWarning, match=r"'alpha' and 'Alpha\.' count as two systems"):
        ratings = read("system,segment,score\nalpha,1,1\nAlpha.,2,2\n")
    assert ratings["system"].to_list() == ["alpha", "Alpha."]


def test_rows_without_a_score_are_named(read):
    with pytest.warns(DocxferWarning, match="line 4, 5, 6"):
        assert core(read(f"{TABLE}a,7,2,7,\na,7,3,7,NA\nTotal,,7,,6.5\n")) == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{TABLE}a,7,2,7,good", "line 4: the score 'good'"),
        (f"{TABLE}a,7,2,7,inf", "line 4: the score 'inf'"),
        (f'{TABLE}a,7,2,7,"1,234"', "line 4: the score '1,234'"),
        (f"{TABLE}a,7,two,7,1", "line 4: the segment 'two'"),
        (f"{TABLE},7,2,7,1", "line 4: the system is missing"),
        ("system,score\na,1", "system, segment and score"),
        (TABLE.split()[0], "no ratings"),
        ("", "no header row"),
        (f"{MQM}a\td\t1\t1\tr\ts\tt\tOther\tAwful", "line 2: the severity 'Awful'"),
    ],
)
def test_a_bad_file_names_its_fault(read, text, message):
    with pytest.raises(docxfer.DocxferError, match=message):
        read(text)


def test_mqm_errors_are_weighted_and_summed_for_each_rater(read):
    errors = [
        ("a", "r1", '"<v>Eins</v>', "Fluency/Punctuation", "Minor"),
        ("a", "r1", '"Eins', "Fluency/Punctuation", "Major"),
        ("a", "r1", '"Eins', "Style/Awkward", "minor"),
        ("a", "r2", '"Eins', "Non-translation!", "Major"),
        ("refined", "r1", "Zwei", "Other", "Neutral"),
        ("ref-A", "r1", "Drei", "No-error", "No-error"),
    ]
    rows = "".join("{}\td\t1\t9\t{}\tOne\t{}\t{}\t{}\n".format(*error) for error in errors)
    ratings = read(MQM + rows, "mqm_test_zhen.tsv")
    assert ratings["score"].to_list() == [-6.1, -25, 0, 0]
    first = ratings.select("pair", "segment", "hypothesis", "reference").row(0)
    assert first == ("zh-en", 9, '"Eins', "Drei")


def test_translations_that_differ_between_raters_are_named(read):
    texts = [(1, "r1", "Ein <v>Hund</v>."), (1, "r2", "Ein Hund<v> </v>."), (2, "r1", "Ja")]
    line = "a\td\t{0}\t{0}\t{1}\ts\t{2}\tOther\tMinor\n"
    rows = "".join(line.format(*row) for row in [*texts, (2, "r2", "Nein")])
    with pytest.warns(DocxferWarning, match=r"1 in all: segment 2 of 'd' by 'a'\.$"):
        assert read(MQM + rows, "mqm.tsv")["hypothesis"].to_list()[2:] == ["Ja", "Nein"]
    with pytest.warns(DocxferWarning, match="1 in all: segment 1 by 'a'"):
        read("system,segment,score,hypothesis\na,1,1,Ja\na,1,2,Nein\n")


def rated_study(path, outputs):
    study = RatingStudy(path)
    study.create(draw(outputs, "en-de", Protocol(10, 1, 10, 1)))
    while study.assign("a"):
        pass
    study.save(("a", key, 3) for key in study.blind("a")["key"])
    return path


ALPHA = pl.col("system") == "alpha"


@pytest.mark.parametrize(
    ("change", "apart", "documents"),
    [
        ({}, [], 10),
        ({"hypothesis": pl.when(ALPHA).then(pl.lit("new")).otherwise("hypothesis")}, ["alpha"], 10),
        ({"document": pl.col("document") + "x"}, ["alpha", "beta", "reference"], 20),
        ({"source": pl.col("source") + "x"}, ["alpha", "beta", "reference"], 20),
    ],
)
def test_two_studies_share_a_system_only_if_they_hold_the_same_translations(
    tmp_path, outputs, recwarn, change, apart, documents
):
    one = rated_study(tmp_path / "one.sqlite", outputs)
    two = rated_study(tmp_path / "two.sqlite", outputs.with_columns(**change))
    ratings = docxfer.read_ratings(one, two)
    own = {f"{file}.sqlite/{system}" for file in ("one", "two") for system in apart}
    assert set(ratings["system"]) == own | ({"alpha", "beta", "reference"} - {*apart})
    assert (ratings["document"].n_unique(), bool(recwarn)) == (documents, bool(apart))


def test_tables_share_a_system_unless_its_translations_differ(tmp_path):
    header = "system,segment,score,hypothesis\n"
    (tmp_path / "x.csv").write_text(f"{header}a,1,1,Ja\nb,1,1,Ja\nc,1,1,Ja\n")
    (tmp_path / "y.csv").write_text(f"{header}a,1,2,Ja\nb,2,2,Nein\nc,1,2,Nein\n")
    with pytest.warns(DocxferWarning, match="kept apart. 2 in all: x.csv/c, y.csv/c"):
        ratings = docxfer.read_ratings(tmp_path)
    assert ratings["system"].to_list() == ["a", "b", "x.csv/c", "a", "b", "y.csv/c"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ratings.csv", "system,segment,score,hypothesis\na,1,1,a\na,2,1,{}\n"),
        ("ratings.tsv", "system\tsegment\tscore\thypothesis\na\t1\t1\t{}\n"),
        ("mqm.tsv", MQM + "a\td\t1\t1\tr\ts\t{}\tOther\tMinor\n"),
        ("ad-seg-scores-ru-en.csv", "SYS SID RAW.SCR Z.SCR N\n{} 1 80 0.5 2\n"),
    ],
)
def test_a_cell_of_3_mb_is_refused(read, name, text):
    with pytest.raises(docxfer.DocxferError, match="segment limit of 1 MB"):
        read(text.format("x" * 3_000_000), name)


def test_a_study_is_held_to_the_limit_too(tmp_path, outputs):
    path = rated_study(tmp_path / "one.sqlite", outputs.head(1))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE items SET source = ?", ["x" * 3_000_000])
    with pytest.raises(docxfer.DocxferError, match="segment limit of 1 MB"):
        docxfer.read_ratings(path)


def test_a_fault_of_the_source_and_a_free_rendering_cost_nothing():
    ratings = docxfer.read_ratings(Path(__file__).with_name("mqm-source-issue.tsv"))
    assert [*map(str, ratings["score"])] == ["0.0"] * 3  # and not -0.0


def test_each_error_has_the_weight_that_googles_marot_gives_it(read):
    weights = {
        "Accuracy/Mistranslation\tCritical": 5,
        "Accuracy/Source language fragment\tmajor": 5,
        "Source error\tMajor": 0,
        "Non-translation\tminor": 25,
        "punctuation\tminor": 0.1,
        "Style/Awkward\tTrivial": 0.1,
        "Missed\tHOTW-test": 0,
    }
    rows = "".join(f"a\td\t{n}\t{n}\tr\ts\tt\t{error}\n" for n, error in enumerate(weights))
    assert (-read(MQM + rows, "mqm.tsv")["score"]).to_list() == [*weights.values()]


MAROT = "system\tdoc\tdocSegId\tglobalSegId\trater\tsource\ttarget\tcategory\tseverity\tmetadata"


@pytest.mark.parametrize(
    ("header", "overall", "segments"),
    [
        (MQM, (31, 32), [31, 32]),
        (MQM.replace("\n", "\tcomment\n"), (31, 32), [31, 32]),
        (f"{MAROT}\t# Documentation: a link\n", (31, 32), [31, 32]),
        ("", (31, 32), [31, 32]),
        (f"{MAROT}\n", (0, 0), [1, 2]),
        (f"{MAROT}\n", ("d:1", "d:2"), [1, 2]),
    ],
)
def test_every_layout_of_mqm(read, header, overall, segments):
    rows = [
        f'a\td\t1\t{overall[0]}\tr\ts\tt\tOther\tmajor\t{{"note": "x"}}',
        f"a\td\t2\t{overall[1]}\tr\ts\tt\tOther\tminor\t{{}}",
        f'a\td\t2\t{overall[1]}\t\ts\tt\t\t\t{{"segment": {{}}}}',  # it holds no rating
    ]
    ratings = read(header + "\n".join(rows), "mqm_generalMT2024_jazh.tsv")
    assert ratings.select("pair", "segment", "score").rows() == [
        ("ja-zh", segments[0], -5),
        ("ja-zh", segments[1], -1),
    ]


def test_a_models_annotations_are_not_peoples(read):
    rows = "".join(f"a\td\t1\t1\t{rater}\ts\tt\tOther\tMinor\n" for rater in ("r", "AutoMQM-1"))
    with pytest.warns(DocxferWarning, match="1 rows by AutoMQM"):
        assert read(MQM + rows, "mqm.tsv")["rater"].to_list() == ["r"]


def test_direct_assessments_count_segments_through_sorted_documents(read, tmp_path):
    documents = "".join(
        f'<doc id="{name}"><src lang="ru"><seg id="1">s{name}</seg></src>'
        f'<ref lang="en"><seg id="1">r{name}</seg></ref>'
        f'<hyp system="X"><seg id="1">h{name}</seg></hyp></doc>'
        for name in "ba"
    )
    (tmp_path / "test.ru-en.xml").write_text(f"<dataset>{documents}</dataset>")
    alone = read("SYS SID RAW.SCR Z.SCR N \nX.3 1 80 0.5 2 \n", "ad-seg-scores-ru-en.csv")
    assert alone.select("system", "document", "score", "z_score").rows() == [("X", None, 80, 0.5)]
    quoted = read('"SYS SID RAW.SCR Z.SCR N "\n"X.3 1 80 0.5 2 "\n', "ad-seg-scores-ru-en.csv")
    assert quoted.equals(alone)
    joined = docxfer.read_ratings(tmp_path)
    assert joined.select("document", "hypothesis", "reference").rows() == [("a", "ha", "ra")]
    read("SYS SID RAW.SCR Z.SCR N \nX.3 3 80 0.5 2 \n", "ad-seg-scores-ru-en.csv")
    with pytest.raises(docxfer.DocxferError, match="segment 3, which is not among the 2"):
        docxfer.read_ratings(tmp_path)


def test_wmt21_system_scores_are_the_published_ones(real_data):
    folder = real_data / "wmt21-ru-en"
    lines = (folder / "ad-sys-ranking-ru-en-z-names.csv").read_text().splitlines()
    published = {
        name: (float(raw), float(z), int(n)) for raw, z, n, _, _, name in map(str.split, lines)
    }
    ratings = docxfer.read_ratings(folder)
    means = ratings.group_by("system").agg(
        pl.mean("score").round(1), pl.mean("z_score").round(3), pl.len()
    )
    assert {name: tuple(figures) for name, *figures in means.rows()} == published
    assert (ratings["document"].n_unique(), ratings["segment"].max()) == (107, 1000)
    assert set(ratings.filter(pl.col("hypothesis").is_null())["system"]) == {"HUMAN"}
