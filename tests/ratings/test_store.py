import shutil
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import docxfer
from docxfer.ratings.database import RatingStudy, rater_name


def take_all(study, rater):
    while study.assign(rater):
        pass
    return set(study.blind(rater)["number"])


def test_a_rater_gets_six_documents_of_each_system_at_most(make_study):
    study = make_study()
    assert [len(take_all(study, rater)) for rater in "abc"] == [6, 4, 0]
    rows = study.work().filter(rater="a").unique(["system", "document"])
    assert Counter(rows["system"]) == {"alpha": 6, "beta": 6, "reference": 6}
    assert not {"system", "document", "reference"} & {*study.blind("a").columns}


def test_every_document_is_rated_once_before_any_is_rated_twice(make_study):
    study = make_study(raters_per_document=2)
    first, second = take_all(study, "a"), take_all(study, "b")
    assert (len(first | second), len(first & second)) == (10, 2)


def test_raters_working_at_once_share_no_document_and_lose_no_score(make_study):
    path = make_study().path

    def rate(rater):
        study = RatingStudy(path)
        take_all(study, rater)
        for key in study.blind(rater)["key"]:
            study.save([(rater, key, 4)])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(rate, "abcd"))
    ratings = docxfer.read_ratings(path)
    assert ratings.height == ratings.unique(["system", "document", "segment"]).height == 60


def test_a_second_score_replaces_the_first(make_study):
    study = make_study()
    study.assign("007")
    key = study.blind("007")["key"][0]
    study.save([("007", key, 2)])
    study.save([("007", key, 0)])
    ratings = docxfer.read_ratings(study.path)
    assert ratings.select("pair", "rater", "score").rows() == [("en-de", "007", 0)]
    replaced = study.replaced().select(
        "rater", "number", "version", "sentence", "score", "new_score"
    )
    assert replaced.rows() == [("007", 1, 1, 1, 2, 0)]


def test_a_document_is_done_when_it_has_all_its_raters(make_study):
    study = make_study(documents=2, raters_per_document=2)
    sizes = []
    for rater in "aab":
        study.assign(rater)
        study.save((rater, key, 3) for key in study.blind(rater)["key"])
        sizes.append((study.size()["rated"], study.size()["turns"]))
    assert sizes == [(0, 1), (0, 2), (1, 3)]


def test_a_version_1_study_is_read_untouched_and_migrated_whole_on_use(tmp_path):
    released = Path(__file__).parents[1] / "fixtures" / "version_1" / "synthetic-ratings.sqlite"
    path = Path(shutil.copy(released, tmp_path))

    def contents():
        with closing(sqlite3.connect(path)) as database:
            tables = ("study", "items", "assignments", "ratings")
            rows = [sorted(database.execute(f"SELECT * FROM {table}")) for table in tables]
            return database.execute("PRAGMA user_version").fetchone()[0], rows

    (version, before), ratings = contents(), docxfer.read_ratings(path)
    assert (version, path.read_bytes()) == (1, released.read_bytes())
    with ThreadPoolExecutor(4) as pool:  # four raters open it at once
        list(pool.map(RatingStudy.size, [RatingStudy(path)] * 4))
    assert contents() == (3, before)
    assert docxfer.read_ratings(path).equals(ratings)
    study = RatingStudy(path)
    study.save([("synthetic", study.blind("synthetic")["key"][0], 6)])
    assert docxfer.read_ratings(path)["score"].to_list() == [6, *ratings["score"][1:]]
    assert study.replaced().select("score", "new_score").rows() == [(0, 6)]


def test_a_version_2_study_keeps_every_score_with_its_file(tmp_path):
    released = Path(__file__).parents[1] / "fixtures" / "version_2" / "synthetic-ratings.sqlite"
    path = Path(shutil.copy(released, tmp_path))

    def rows(table):
        with closing(sqlite3.connect(path)) as database:
            return Counter(database.execute(f"SELECT rater, key, score, saved, {table}"))

    scores = rows("file FROM scores LEFT JOIN sheets ON sheets.id = sheet")
    ratings = rows("0 FROM ratings")
    RatingStudy(path).size()
    assert (rows("file FROM history"), rows("0 FROM ratings")) == (scores, ratings)


def test_released_documents_go_to_others_but_finished_ones_do_not(make_study):
    study = make_study(documents=2)
    take_all(study, "a")
    study.save(("a", key, 3) for key in study.blind("a")["key"][:7])
    study.release("a")
    assert take_all(study, "b") == {2}
    assert docxfer.read_ratings(study.path).height == 7
    assert study.size() == {"documents": 2, "systems": 3, "rated": 1, "turns": 1}


def test_making_a_study_again_keeps_its_ratings(make_study):
    study = make_study()
    study.assign("a")
    study.save([("a", study.blind("a")["key"][0], 5)])
    assert docxfer.read_ratings(make_study(seed=2).path)["score"].to_list() == [5]


def test_a_name_is_the_same_however_it_is_typed():
    assert rater_name(" Rater  E\u0301 ") == rater_name("rater é")


@pytest.mark.parametrize(
    ("change", "message"),
    [("PRAGMA user_version = 4", "version 4.*Upgrade"), ("DROP TABLE study", "as a rating study")],
)
def test_a_newer_or_foreign_database_is_refused(make_study, change, message):
    path = make_study().path
    with closing(sqlite3.connect(path)) as database:
        database.execute(change)
    with pytest.raises(docxfer.DocxferError, match=message):
        docxfer.read_ratings(path)
