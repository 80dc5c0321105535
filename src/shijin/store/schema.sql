-- Format 2. A change here needs a new format number and a migration in folder.py.

-- What a run records besides: suites, imports, warnings, versions, its rubrics and its analysis options.
CREATE TABLE IF NOT EXISTS facts (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (kind, name)
);

CREATE TABLE IF NOT EXISTS cases (
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS models (
    name TEXT PRIMARY KEY,
    source TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS transcripts (
    key INTEGER PRIMARY KEY,
    case_id TEXT NOT NULL REFERENCES cases ON DELETE CASCADE,
    model TEXT NOT NULL REFERENCES models ON DELETE CASCADE,
    repeat INTEGER NOT NULL,
    UNIQUE (case_id, model, repeat)
);

-- The long texts come last, so that counting statuses does not read them.
CREATE TABLE IF NOT EXISTS replies (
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
CREATE TABLE IF NOT EXISTS raters (
    key INTEGER PRIMARY KEY,
    current INTEGER NOT NULL,
    body TEXT NOT NULL
);

-- `rubric` is the version of the rubric that the verdict answers.
CREATE TABLE IF NOT EXISTS verdicts (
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

-- Format 1 lacks the tables below, so they are read only where a fact says that the run is an audit.

-- An audit's texts and rows, and what its detectors were trained on, in parts that are each Parquet.
CREATE TABLE IF NOT EXISTS frames (
    key INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    body BLOB NOT NULL
);

CREATE INDEX IF NOT EXISTS frames_by_name ON frames (name);

-- One row a batch: little-endian arrays of uint32, float32 and int8, and a JSON object of details by place.
CREATE TABLE IF NOT EXISTS checks (
    batch INTEGER PRIMARY KEY,
    detector TEXT NOT NULL,
    texts BLOB NOT NULL,
    scores BLOB NOT NULL,
    verdicts BLOB NOT NULL,
    details BLOB NOT NULL
);

CREATE INDEX IF NOT EXISTS checks_by_detector ON checks (detector);
