import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import docxfer
from docxfer.ratings.store import Study, rater_name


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
        study = Study(path)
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


def test_released_documents_go_to_others_but_finished_ones_do_not(make_study):
    study = make_study(documents=2)
    take_all(study, "a")
    study.save(("a", key, 3) for key in study.blind("a")["key"][:7])
    study.release("a")
    assert take_all(study, "b") == {2}
    assert docxfer.read_ratings(study.path).height == 7
    assert study.size() == {"documents": 2, "systems": 3, "rated": 1}


def test_making_a_study_again_keeps_its_ratings(make_study):
    study = make_study()
    study.assign("a")
    study.save([("a", study.blind("a")["key"][0], 5)])
    assert docxfer.read_ratings(make_study(seed=2).path)["score"].to_list() == [5]


def test_a_name_is_the_same_however_it_is_typed():
    assert rater_name(" Rater  E\u0301 ") == rater_name("rater é")


@pytest.mark.parametrize(
    ("change", "message"),
    [("PRAGMA user_version = 2", "version 2.*Upgrade"), ("DROP TABLE study", "as a rating study")],
)
def test_a_newer_or_foreign_database_is_refused(make_study, change, message):
    path = make_study().path
    with closing(sqlite3.connect(path)) as database:
        database.execute(change)
    with pytest.raises(docxfer.DocxferError, match=message):
        docxfer.read_ratings(path)
