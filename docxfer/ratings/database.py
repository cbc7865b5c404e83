"""A rating study in one SQLite file. Each call is one transaction, so raters can share it."""

import json
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock

from docxfer.errors import ParameterError, StoreError, one_of
from docxfer.files import check_version, from_root, replacing, writing
from docxfer.progress import say
from docxfer.ratings.design import HIGHEST, Design, Protocol, RateParameters, draw, outputs_to_rate
from docxfer.ratings.schema import same_pair
from docxfer.runs.run import finished_runs

FORMAT_VERSION = 2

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
# Version 2 keeps every score. A cell that repeats the score of the previous sheet is not a new
# judgement, because it must not undo a correction that was made in the form in the meantime.
_TO_VERSION_2 = f"""
CREATE TABLE sheets (id INTEGER PRIMARY KEY, file TEXT NOT NULL, digest TEXT NOT NULL);
CREATE TABLE scores (
    id INTEGER PRIMARY KEY, rater TEXT NOT NULL, key TEXT NOT NULL REFERENCES items,
    score INTEGER NOT NULL CHECK (score BETWEEN 0 AND {HIGHEST}),
    saved TEXT NOT NULL, sheet INTEGER REFERENCES sheets
);
INSERT INTO scores (rater, key, score, saved) SELECT rater, key, score, saved FROM ratings;
DROP TABLE ratings;
CREATE VIEW judgements AS
    SELECT *, lead(id) OVER (PARTITION BY rater, key ORDER BY saved, id) AS successor FROM (
        SELECT *,
            lag(score) OVER (PARTITION BY rater, key, sheet IS NULL ORDER BY saved, id) AS earlier
        FROM scores
    ) WHERE sheet IS NULL OR score IS NOT earlier;
CREATE VIEW ratings AS SELECT rater, key, score, saved FROM judgements WHERE successor IS NULL;
PRAGMA user_version = 2
"""
_ITEM_COLUMNS = "key number version system document segment source hypothesis reference"
_INTEGER_COLUMNS = (
    "number version segment sentence score new_score documents rated assigned systems turns"
)
_PROTOCOL = {number.name for number in fields(Protocol)}
_SAVE = "INSERT INTO scores (rater, key, score, saved, sheet) VALUES (?, ?, ?, ?, ?)"
_REPLACED = """
SELECT old.rater, number, version, sentence, old.score, coalesce(a.file, 'form') AS origin,
    new.score AS new_score, coalesce(b.file, 'form') AS new_origin, new.saved
FROM judgements AS old JOIN scores AS new ON new.id = old.successor
    LEFT JOIN sheets AS a ON a.id = old.sheet LEFT JOIN sheets AS b ON b.id = new.sheet
    JOIN (
        SELECT *, row_number() OVER (PARTITION BY number, version ORDER BY segment) AS sentence
        FROM items
    ) AS place ON place.key = old.key
WHERE old.score != new.score ORDER BY new.saved, new.id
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
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path.with_name(f".{self.path.name}.lock")):
                if not self.path.exists():
                    self._write(design)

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
        with self._connection() as database:
            database.executemany(_SAVE, ((*rating, _stamp(), None) for rating in ratings))

    def save_sheet(self, ratings: Sequence[Rating], file: str, digest: str, saved: float) -> bool:
        """Store the scores of a sheet that was `saved` at that POSIX time, unless it is known.

        Return whether it was new. A file that has changed and then changed back counts as new.
        """
        with self._connection() as database:
            database.execute("BEGIN IMMEDIATE")
            known = database.execute("SELECT file, digest FROM sheets ORDER BY id").fetchall()
            last = dict(known).get(file)
            if last == digest or (last is None and any(digest == old for _, old in known)):
                return False
            cursor = database.execute("INSERT INTO sheets VALUES (NULL, ?, ?)", (file, digest))
            origin = (min(_stamp(saved), _stamp()), cursor.lastrowid)  # A clock may run ahead.
            database.executemany(_SAVE, ((*rating, *origin) for rating in ratings))
            return True

    def replaced(self) -> pl.DataFrame:
        """The scores that their raters changed later, oldest first, numbered as in the form."""
        rows = self._query(_REPLACED)
        return rows.with_columns(pl.col("origin", "new_origin").str.replace(r".*[/\\]", ""))

    def blind(self, rater: str) -> pl.DataFrame:
        """`rater`'s rows in order, with their scores so far, and nothing that names a system."""
        return self._query(
            "SELECT key, number, version, source, hypothesis, score FROM work WHERE rater = ? "
            "ORDER BY turn, version, segment",
            [rater],
        )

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

    def _write(self, design: Design) -> None:
        with replacing(self.path) as file, closing(sqlite3.connect(file)) as database, database:
            database.executescript(_VERSION_1 + _TO_VERSION_2)
            study = (design.pair, json.dumps(asdict(design.protocol)), design.fingerprint)
            database.execute("INSERT INTO study VALUES (?, ?, ?)", study)
            rows = design.items.select(_ITEM_COLUMNS.split()).rows()
            database.executemany("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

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
            if self._version(database) == 1:
                with database:
                    database.execute("BEGIN IMMEDIATE")
                    if self._version(database) == 1:  # Another rater may have migrated it.
                        for statement in _TO_VERSION_2.split(";"):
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
    if parameters.receive or parameters.release:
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


def _stamp(seconds: float | None = None) -> str:
    """Format a time, by default now, in UTC as SQLite does, so that times sort as text."""
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return f"{moment:%Y-%m-%d %H:%M:%S.%f}"
