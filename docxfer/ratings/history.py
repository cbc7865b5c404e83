"""Every score that a rater gave to a sentence, and the rule for which of them counts.

Each row of a sheet has a stamp: the id of the score that it was sent out with, or 0 if it had none.
So the study knows what has changed on either side since then, and needs no clock.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from docxfer.ratings.design import HIGHEST

# The last accepted score counts. A disputed one waits for the user, and a noted one never counts.
State = Literal["accepted", "disputed", "noted"]

_TABLE = f"""
CREATE TABLE history (
    id INTEGER PRIMARY KEY, rater TEXT NOT NULL, key TEXT NOT NULL REFERENCES items,
    score INTEGER NOT NULL CHECK (score BETWEEN 0 AND {HIGHEST}),
    saved TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    file TEXT, stamp INTEGER NOT NULL DEFAULT 0, state TEXT NOT NULL DEFAULT 'accepted'
);
CREATE INDEX history_by_sentence ON history (rater, key);
"""
_VIEWS = """
CREATE VIEW judgements AS
    SELECT *, lead(id) OVER (PARTITION BY rater, key ORDER BY id) AS successor
    FROM history WHERE state = 'accepted';
CREATE VIEW ratings AS SELECT rater, key, score, saved FROM judgements WHERE successor IS NULL;
PRAGMA user_version = 3
"""
# Version 1 kept only the last score. Version 2 ordered all scores by the times of their files.
MIGRATIONS = {
    1: f"""{_TABLE}
    INSERT INTO history (rater, key, score, saved) SELECT rater, key, score, saved FROM ratings;
    DROP TABLE ratings;
    {_VIEWS}""",
    2: f"""{_TABLE}
    INSERT INTO history (rater, key, score, saved, file, state)
        SELECT rater, key, score, saved, file,
            CASE WHEN scores.id IN (SELECT id FROM judgements) THEN 'accepted' ELSE 'noted' END
        FROM scores LEFT JOIN sheets ON sheets.id = sheet ORDER BY saved, scores.id;
    DROP VIEW ratings;
    DROP VIEW judgements;
    DROP TABLE scores;
    DROP TABLE sheets;
    {_VIEWS}""",
}

_CHANGES = """
SELECT new.id, old.rater, number, version, sentence, old.score,
    coalesce(old.file, 'form') AS origin, new.score AS new_score,
    coalesce(new.file, 'form') AS new_origin, new.saved
FROM judgements AS old JOIN history AS new USING (rater, key) JOIN (
    SELECT *, row_number() OVER (PARTITION BY number, version ORDER BY segment) AS sentence
    FROM items
) USING (key)
WHERE old.score != new.score AND {} ORDER BY new.id
"""
REPLACED = _CHANGES.format("new.id = old.successor")
# A conflict ends with any later score from the form or from the same file. Settling adds one.
CONFLICTS = _CHANGES.format("""old.successor IS NULL AND new.state = 'disputed' AND NOT EXISTS (
    SELECT * FROM history WHERE rater = new.rater AND key = new.key AND id > new.id
        AND (file IS NULL OR file = new.file)
)""")


class Entry(NamedTuple):
    """A row of the history. Its `file` is None if the score came from the form."""

    id: int
    score: int
    file: str | None
    stamp: int
    state: State


def judge(history: Sequence[Entry], score: int, file: str, stamp: int) -> State | None:
    """The state of a sheet's `score`, given its sentence's `history`. None if it is nothing new."""
    accepted = [entry for entry in history if entry.state == "accepted"]
    sent = [entry for entry in accepted if entry.id == stamp]
    copies = [entry for entry in history if entry.file and entry.stamp == stamp]
    same_file = [entry for entry in copies if entry.file == file]
    seen_before = score in [entry.score for entry in (*sent, *copies)]
    unchanged = score == same_file[-1].score if same_file else seen_before
    if unchanged:
        return None
    if accepted and accepted[-1].score == score:
        return "noted"
    since_sent = accepted[accepted.index(sent[0]) + 1 :] if sent else accepted
    changed_elsewhere = any(entry not in same_file for entry in since_sent)
    # A file that goes back to an earlier score may have been overwritten by an older copy.
    return "disputed" if changed_elsewhere or seen_before else "accepted"


def reconsider(history: Sequence[Entry], conflict: int, *, accept: bool) -> list[tuple[State, int]]:
    """The entries to add again, each in a state, so that a settled conflict is settled so."""
    sheet = next(entry for entry in history if entry.id == conflict)

    def repeats_the_sheet(entry: Entry) -> bool:
        return (entry.score, entry.file, entry.stamp) == (sheet.score, sheet.file, sheet.stamp)

    last = history[-1]
    if not repeats_the_sheet(last) or (last.state == "accepted") == accept:
        return []
    if accept:
        return [("accepted", conflict)]
    before = [x for x in history if x.state == "accepted" and not repeats_the_sheet(x)]
    return [("accepted", before[-1].id), ("noted", conflict)]
