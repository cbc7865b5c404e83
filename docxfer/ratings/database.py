"""A rating study in one SQLite file. Each call is one transaction, so raters can share it."""

import json
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import polars as pl

from docxfer.ratings.design import HIGHEST, Design, Protocol, RateParameters, draw, outputs_to_rate
from docxfer.ratings.history import CONFLICTS, MIGRATIONS, REPLACED, Entry, State, judge, reconsider
from docxfer.ratings.schema import same_pair
from docxfer.runs.store.finding import finished_runs
from docxfer.support.errors import ParameterError, StoreError, one_of
from docxfer.support.files import check_version, from_root, replacing, writing
from docxfer.support.locks import lock_of
from docxfer.support.progress import say

FORMAT_VERSION = 3

_VERSION_1 = f"""
CREATE TABLE study (pair TEXT NOT NULL, protocol TEXT NOT NULL, fingerprint TEXT NOT NULL);
CREATE TABLE items (
    key TEXT PRIMARY KEY, number INTEGER NOT NULL, version INTEGER NOT NULL,
    system TEXT NOT NULL, document TEXT NOT NULL, segment INTEGER NOT NULL,
    source TEXT NOT NULL, hypothesis TEXT NOT NULL, reference TEXT
);
CREATE INDEX items_by_number ON items (number);
CREATE TABLE assignments (
    rater TEXT NOT NULL, number INTEGER NOT NULL, released INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (rater, number)
);
CREATE TABLE ratings (
    rater TEXT NOT NULL, key TEXT NOT NULL REFERENCES items,
    score INTEGER NOT NULL CHECK (score BETWEEN 0 AND {HIGHEST}),
    saved TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    PRIMARY KEY (rater, key)
);
CREATE VIEW work AS
    SELECT assignments.rowid AS turn, rater, released, items.*, score
    FROM assignments JOIN items USING (number) LEFT JOIN ratings USING (rater, key);
"""
_ITEM_COLUMNS = "key number version system document segment source hypothesis reference"
_INTEGER_COLUMNS = (
    "id stamp number version segment sentence score new_score "
    "documents rated assigned systems turns"
)
_PROTOCOL = {number.name for number in fields(Protocol)}
_HISTORY = """
SELECT id, score, file, stamp, state FROM history WHERE rater = ? AND key = ? ORDER BY id
"""
_ADD = "INSERT INTO history (rater, key, score, stamp, file, state) "
_BLIND = """
SELECT key, number, version, source, hypothesis, work.score, coalesce(id, 0) AS stamp
FROM work LEFT JOIN (SELECT * FROM judgements WHERE successor IS NULL) USING (rater, key)
WHERE rater = ? ORDER BY turn, version, segment
"""
_SIZE = """
WITH finished AS (
    SELECT min(count(*), :raters) AS turns
    FROM (SELECT number FROM work GROUP BY turn HAVING count(score) = count(*)) GROUP BY number
)
SELECT max(number) AS documents, max(version) AS systems,
    (SELECT count(*) FROM finished WHERE turns = :raters) AS rated,
    (SELECT coalesce(sum(turns), 0) FROM finished) AS turns
FROM items
"""
_ASSIGN = """
INSERT INTO assignments (rater, number)
SELECT :rater, number FROM (
    SELECT number,
        (SELECT count(*) FROM assignments WHERE number = items.number AND NOT released) AS raters
    FROM items GROUP BY number
)
WHERE raters < :raters_per_document
    AND number NOT IN (SELECT number FROM assignments WHERE rater = :rater)
    AND (SELECT count(*) FROM assignments WHERE rater = :rater) < :documents_per_rater
ORDER BY raters, number LIMIT 1
"""

Rating = tuple[str, str, int]  # rater, key and score
StampedRating = tuple[str, str, int, int]  # a rating from a sheet, with the stamp of its row


def rater_name(name: str) -> str:
    """Normalise a name, so that a rater who types it differently still resumes their work."""
    tidy = " ".join(unicodedata.normalize("NFC", name).lower().split())
    if not tidy:
        raise ParameterError("A rater needs a name.")
    return tidy


@dataclass(frozen=True)
class RatingStudy:
    """The study at `path`. A rater gets whole documents, each in every system's version."""

    path: Path
    memory: sqlite3.Connection | None = field(default=None, repr=False)

    @contextmanager
    def scratch_copy(self) -> Iterator["RatingStudy"]:
        """Copy the study to memory, so that migrations and received sheets leave its file alone."""
        with closing(sqlite3.connect(":memory:")) as memory:
            with self._opened() as database:
                database.backup(memory)
            yield RatingStudy(self.path, memory)

    def create(self, design: Design) -> None:
        """Write `design` here, unless someone else has just made a study."""
        study = (design.pair, json.dumps(asdict(design.protocol)), design.fingerprint)
        items = design.items.select(_ITEM_COLUMNS.split()).rows()
        with writing(self.path), lock_of(self.path):
            if self.path.exists():
                return
            with replacing(self.path) as file, closing(sqlite3.connect(file)) as database, database:
                database.executescript(_VERSION_1 + MIGRATIONS[1])
                database.execute("INSERT INTO study VALUES (?, ?, ?)", study)
                database.executemany("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", items)

    def settings(self) -> tuple[str, Protocol, str]:
        """The pair, the protocol and the fingerprint of the design."""
        pair, protocol, fingerprint = self._query("SELECT * FROM study").row(0)
        return pair, Protocol(**json.loads(protocol)), fingerprint

    def assign(self, rater: str) -> bool:
        """Give `rater` one more of the least rated documents, if the protocol leaves them any."""
        values = {"rater": rater, **asdict(self.settings()[1])}
        with self._connection() as database:
            return database.execute(_ASSIGN, values).rowcount == 1

    def release(self, rater: str) -> None:
        """Offer `rater`'s unfinished documents to others. Their ratings so far are kept."""
        rater = one_of("release", rater, self.progress()["rater"])
        with self._connection() as database:
            database.execute(
                "UPDATE assignments SET released = 1 WHERE rowid IN "
                "(SELECT turn FROM work WHERE rater = ? AND score IS NULL)",
                [rater],
            )

    def save(self, ratings: Iterable[Rating]) -> None:
        """Keep scores that were given just now."""
        insert = "INSERT INTO history (rater, key, score) VALUES (?, ?, ?)"
        with self._connection() as database:
            database.executemany(insert, ratings)

    def save_sheet(self, ratings: Iterable[StampedRating], file: str) -> list[State]:
        """Store what is new in a sheet, and return the state of each new score."""
        states = []
        with self._connection() as database:
            database.execute("BEGIN IMMEDIATE")
            for rater, key, score, stamp in ratings:
                history = [Entry(*row) for row in database.execute(_HISTORY, (rater, key))]
                if state := judge(history, score, file, stamp):
                    row = rater, key, score, stamp, file, state
                    database.execute(_ADD + "VALUES (?, ?, ?, ?, ?, ?)", row)
                    states.append(state)
        return states

    def conflicts(self) -> pl.DataFrame:
        """Each score that counts although a sheet has a `new_score`, under the conflict's `id`."""
        return self._changes(CONFLICTS)

    def settle(self, accept: Sequence[range] = (), reject: Sequence[range] = ()) -> None:
        """Accept or reject the sheet's score in the conflicts whose ids are in these ranges.

        The same call again changes nothing. A decision can be changed, until the sentence gets
        another score. Both ends of a range must be conflicts, so it never takes in a later one.
        """
        disputed = self._query("SELECT id, rater, key FROM history WHERE state = 'disputed'")
        for end in (end for ids in (*accept, *reject) for end in (ids.start, ids.stop - 1)):
            if end not in disputed["id"].to_list():
                raise ParameterError(f"There is no conflict {end}. Check accept and reject.")
        unsettled, decisions = set(self.conflicts()["id"]), []
        for number, rater, key in disputed.rows():
            accepted, rejected = (any(number in ids for ids in given) for given in (accept, reject))
            if accepted and rejected:
                raise ParameterError(f"Conflict {number} is in accept and in reject. Choose one.")
            if (accepted or rejected) and number in unsettled:
                decisions.append(("accepted" if accepted else "noted", number))
            elif accepted or rejected:
                history = [Entry(*row) for row in self._query(_HISTORY, (rater, key)).rows()]
                decisions += reconsider(history, number, accept=accepted)
        again = "SELECT rater, key, score, stamp, file, ? FROM history WHERE id = ?"
        with self._connection() as database:
            database.executemany(_ADD + again, decisions)

    def replaced(self) -> pl.DataFrame:
        """The scores that their raters changed later, oldest first, numbered as in the form."""
        return self._changes(REPLACED).drop("id")

    def blind(self, rater: str) -> pl.DataFrame:
        """`rater`'s rows in order, with their scores so far, and nothing that names a system."""
        return self._query(_BLIND, [rater])

    def work(self) -> pl.DataFrame:
        """Every assigned row, unblinded. `score` is null where it is still to be given."""
        return self._query(
            "SELECT key, pair, system, document, segment, rater, score, hypothesis, source, "
            "reference FROM work, study ORDER BY turn, version, segment"
        )

    def progress(self) -> pl.DataFrame:
        """Each rater's documents, and how many of their sentences are rated."""
        return self._query(
            "SELECT rater, count(DISTINCT number) AS documents, count(score) AS rated, "
            "count(*) AS assigned FROM work GROUP BY rater"
        )

    def size(self) -> dict[str, int]:
        """Count the study's `documents` and `systems`, and how much of the work is done.

        `rated` counts the documents that have all their ratings, and `turns` the times that a rater
        has finished a document that still needed one.
        """
        raters = self.settings()[1].raters_per_document
        return self._query(_SIZE, {"raters": raters}).row(0, named=True)

    def _changes(self, sql: str) -> pl.DataFrame:
        """The rows of `sql`, in which each file is named by its folder and its name alone."""
        files = pl.col("origin", "new_origin").str.replace(r".*[/\\]([^/\\]+[/\\])", "$1")
        return self._query(sql).with_columns(files)

    def _query(self, sql: str, values: Any = ()) -> pl.DataFrame:
        with self._connection() as database:
            cursor = database.execute(sql, values)
            names = [column[0] for column in cursor.description]
            schema = {
                name: pl.Int64 if name in _INTEGER_COLUMNS.split() else pl.String for name in names
            }
            return pl.DataFrame(cursor.fetchall(), schema=schema, orient="row")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """Open one transaction, after migrating the file to the newest format."""
        with self._opened() as database:
            if self._version(database) in MIGRATIONS:
                with database:
                    database.execute("BEGIN IMMEDIATE")
                    # The version is read again, since another rater may have migrated the file.
                    for statement in MIGRATIONS.get(self._version(database), "").split(";"):
                        database.execute(statement)
            with database:
                yield database

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.resolve().as_uri()}?mode=rw"  # never creates a file
        try:
            if self.memory:
                yield self.memory
                return
            database = sqlite3.connect(address, timeout=30, isolation_level="IMMEDIATE", uri=True)
            with closing(database):
                yield database
        except sqlite3.Error as error:
            raise StoreError(
                f"Cannot use {self.path} as a rating study: {error}. Check that it is one, and "
                "that you may write to it and to its folder. Saved ratings are kept."
            ) from error

    def _version(self, database: sqlite3.Connection) -> int:
        version: int = database.execute("PRAGMA user_version").fetchone()[0]
        check_version(self.path, version, FORMAT_VERSION)
        return version


def open_study(parameters: RateParameters) -> RatingStudy | None:
    """Open the study, or create it if it is new. Return None if there is nothing to rate yet."""
    folder = from_root(parameters.workdir) / "ratings"
    study = RatingStudy(folder / f"{parameters.study}.sqlite")
    if study.path.exists():
        _check_unchanged(study, parameters)
        return study
    others = ", ".join(repr(file.stem) for file in sorted(folder.glob("[!.]*.sqlite")))
    absent = f"There is no study named {parameters.study!r} in {folder}"
    absent += f", which holds {others}." if others else "."
    if parameters.receive or parameters.release or parameters.accept or parameters.reject:
        raise ParameterError(f"{absent} Check study and workdir.")
    if not (parameters.outputs or parameters.run or finished_runs(parameters.workdir)):
        absent += " A new one needs a finished run, or outputs."
        if parameters.model_dump(exclude={"study", "workdir"}, exclude_defaults=True):
            raise ParameterError(f"{absent} Check study and workdir.")
        say(absent)
        return None
    pair, outputs = outputs_to_rate(parameters)
    design = draw(outputs, pair, Protocol(**parameters.model_dump(include=_PROTOCOL)))
    hint = " If you meant another, set study to it." if others else ""
    say(f"{absent} Making a new one.{hint}")
    study.create(design)
    return study


def _check_unchanged(study: RatingStudy, parameters: RateParameters) -> None:
    """Refuse parameters that differ from those with which the study was made."""
    pair, protocol, fingerprint = study.settings()
    numbers = parameters.model_dump(include=_PROTOCOL, exclude_defaults=True)
    differences = [
        f"{name} = {value}"
        for name, value in asdict(protocol).items()
        if numbers.get(name, value) != value
    ]
    if parameters.pair and not same_pair(parameters.pair, pair):
        differences.append(f"pair = {pair}")
    elif parameters.outputs or parameters.run or parameters.systems:
        _, outputs = outputs_to_rate(parameters)
        if draw(outputs, pair, protocol).fingerprint != fingerprint:
            differences.append("other translations")
    if differences:
        raise ParameterError(
            f"{study.path} was made with {', '.join(differences)}, and a study never changes. "
            "Set study to a new name."
        )
