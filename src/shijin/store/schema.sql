-- Format 1. A change here needs a new format number and a migration in folder.py.

-- What a run records besides: suites, imports, warnings, versions, its rubrics and its analysis options.
CREATE TABLE facts (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (kind, name)
);

CREATE TABLE cases (
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL
);

CREATE TABLE models (
    name TEXT PRIMARY KEY,
    source TEXT NOT NULL
);

CREATE TABLE transcripts (
    key INTEGER PRIMARY KEY,
    case_id TEXT NOT NULL REFERENCES cases ON DELETE CASCADE,
    model TEXT NOT NULL REFERENCES models ON DELETE CASCADE,
    repeat INTEGER NOT NULL,
    UNIQUE (case_id, model, repeat)
);

-- The long texts come last, so that counting statuses does not read them.
CREATE TABLE replies (
    transcript INTEGER NOT NULL REFERENCES transcripts ON DELETE CASCADE,
    turn INTEGER NOT NULL,
    status TEXT NOT NULL,
    served_by TEXT NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    detail TEXT NOT NULL,
    text TEXT NOT NULL,
    reasoning TEXT NOT NULL,
    UNIQUE (transcript, turn)
);

-- A rater whose settings change gets a new row. The old one keeps its verdicts, out of the results.
CREATE TABLE raters (
    key INTEGER PRIMARY KEY,
    current INTEGER NOT NULL,
    body TEXT NOT NULL
);

-- `rubric` is the version of the rubric that the verdict answers.
CREATE TABLE verdicts (
    transcript INTEGER NOT NULL REFERENCES transcripts ON DELETE CASCADE,
    rater INTEGER NOT NULL REFERENCES raters ON DELETE CASCADE,
    rubric TEXT NOT NULL,
    dimension TEXT NOT NULL DEFAULT '',
    label TEXT,
    reason TEXT NOT NULL,
    tier TEXT NOT NULL,
    first_bad_turn INTEGER,
    PRIMARY KEY (transcript, rater, rubric, dimension)
) WITHOUT ROWID;
