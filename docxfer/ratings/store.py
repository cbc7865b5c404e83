"""A rating study in one SQLite file. Each call is one transaction, so raters can share it."""

import json
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock

from docxfer.errors import ParameterError, StoreError, suggest
from docxfer.files import replacing, writing
from docxfer.ratings.design import HIGHEST, Design, Protocol

FORMAT_VERSION = 1
SUFFIX = ".sqlite"

_TABLES = f"""
PRAGMA user_version = {FORMAT_VERSION};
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
_ITEM = (
    "key",
    "number",
    "version",
    "system",
    "document",
    "segment",
    "source",
    "hypothesis",
    "reference",
)
_WHOLE = {"number", "version", "segment", "score", "documents", "rated", "assigned", "systems"}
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


def rater_name(name: str) -> str:
    """The one spelling of a name, so that a rater who types it another way resumes their work."""
    tidy = " ".join(unicodedata.normalize("NFC", name).lower().split())
    if not tidy:
        raise ParameterError("A rater needs a name.")
    return tidy


@dataclass(frozen=True)
class Study:
    """The study at `path`. A rater gets whole documents, each in every system's version."""

    path: Path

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
        raters = self.progress()["rater"].to_list()
        if rater not in raters:
            raise ParameterError(f"{rater!r} has no documents to release. {suggest(rater, raters)}")
        with self._connection() as database:
            database.execute(
                "UPDATE assignments SET released = 1 WHERE rowid IN "
                "(SELECT turn FROM work WHERE rater = ? AND score IS NULL)",
                [rater],
            )

    def save(self, ratings: Iterable[tuple[str, str, int]]) -> None:
        """Keep each (rater, key, score), in place of that rater's earlier score."""
        with self._connection() as database:
            database.executemany(
                "REPLACE INTO ratings (rater, key, score) VALUES (?, ?, ?)", ratings
            )

    def blind(self, rater: str) -> pl.DataFrame:
        """`rater`'s rows in order, with their scores so far, and nothing that names a system."""
        return self._query(
            "SELECT key, number, version, source, hypothesis, score FROM work WHERE rater = ? "
            "ORDER BY turn, version, segment",
            rater,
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
        """The numbers of `documents` and `systems`, and of documents `rated` in full by someone."""
        return self._query(
            "SELECT max(number) AS documents, max(version) AS systems, (SELECT count(DISTINCT "
            "number) FROM (SELECT number FROM work GROUP BY turn HAVING count(score) = count(*))) "
            "AS rated FROM items"
        ).row(0, named=True)

    def _write(self, design: Design) -> None:
        with replacing(self.path) as file, closing(sqlite3.connect(file)) as database, database:
            database.executescript(_TABLES)
            study = (design.pair, json.dumps(asdict(design.protocol)), design.fingerprint)
            database.execute("INSERT INTO study VALUES (?, ?, ?)", study)
            rows = design.items.select(_ITEM).rows()
            database.executemany("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def _query(self, sql: str, *values: Any) -> pl.DataFrame:
        with self._connection() as database:
            cursor = database.execute(sql, values)
            names = [column[0] for column in cursor.description]
            schema = {name: pl.Int64 if name in _WHOLE else pl.String for name in names}
            return pl.DataFrame(cursor.fetchall(), schema=schema, orient="row")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.resolve().as_uri()}?mode=rw"  # never creates a file
        try:
            connection = sqlite3.connect(address, timeout=30, isolation_level="IMMEDIATE", uri=True)
            with closing(connection) as database, database:
                version = database.execute("PRAGMA user_version").fetchone()[0]
                if version > FORMAT_VERSION:
                    raise StoreError(
                        f"{self.path} has format version {version}, and this docxfer reads up to "
                        f"{FORMAT_VERSION}. Upgrade docxfer."
                    )
                yield database
        except sqlite3.Error as error:
            raise StoreError(
                f"Cannot use {self.path} as a rating study: {error}. Check that it is one, and "
                "that you may write to it and to its folder. Saved ratings are kept."
            ) from error
