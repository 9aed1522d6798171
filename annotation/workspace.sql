-- A workspace. Rows are only ever added: where several speak of one thing, the last one holds.
CREATE TABLE campaign (id TEXT NOT NULL, settings TEXT NOT NULL, at TEXT DEFAULT CURRENT_TIMESTAMP);
CREATE TABLE schemes (
    version INTEGER PRIMARY KEY,
    content TEXT NOT NULL,
    at TEXT DEFAULT CURRENT_TIMESTAMP,
    -- A JSON object: the guidelines on claims and on evidence, where the campaign asks for those.
    guidelines TEXT NOT NULL DEFAULT '{}',
    -- A JSON object: each label that was ever renamed or merged, with its name now. Answers keep the name that they had.
    former TEXT NOT NULL DEFAULT '{}'
);
-- A copy of each corpus that was added, so that finalizing needs no other file.
-- Here and in items, format_version is the workspace's when the row was added.
CREATE TABLE corpora (
    seq INTEGER PRIMARY KEY,
    content TEXT NOT NULL,
    at TEXT DEFAULT CURRENT_TIMESTAMP,
    format_version INTEGER NOT NULL DEFAULT 1,
    -- A JSON object: the questions that it calls for, each with the annotated documents that lack its answer.
    -- NULL in rows from formats 1 to 3.
    asks TEXT
);
-- A row is a page, and kind is its question. A page of several sentences has an item for each, derived from its content.
CREATE TABLE items (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    round TEXT NOT NULL,
    content TEXT NOT NULL,
    at TEXT DEFAULT CURRENT_TIMESTAMP,
    format_version INTEGER NOT NULL DEFAULT 1
);
CREATE TABLE people (
    seq INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    active INTEGER NOT NULL,
    at TEXT DEFAULT CURRENT_TIMESTAMP,
    -- 1 if their work was given to others to do again.
    redone INTEGER NOT NULL DEFAULT 0
);
-- Here, item is the id of a page.
CREATE TABLE assignments (
    seq INTEGER PRIMARY KEY,
    item TEXT NOT NULL,
    person TEXT NOT NULL,
    active INTEGER NOT NULL,
    at TEXT DEFAULT CURRENT_TIMESTAMP
);
-- Items that the adjudicator is to see even if their annotators agree.
CREATE TABLE referrals (
    seq INTEGER PRIMARY KEY,
    item TEXT NOT NULL,
    at TEXT DEFAULT CURRENT_TIMESTAMP,
    -- 1 if `qam audit` chose it.
    by_audit INTEGER NOT NULL DEFAULT 0
);
-- label is NULL where what came back is no answer; problem then says why.
CREATE TABLE answers (
    seq INTEGER PRIMARY KEY,
    item TEXT NOT NULL,
    person TEXT NOT NULL,
    source TEXT NOT NULL,
    label TEXT,
    problem TEXT NOT NULL,
    note TEXT NOT NULL,
    shown TEXT NOT NULL,
    place TEXT NOT NULL,
    changed_at TEXT NOT NULL,
    round TEXT NOT NULL,
    scheme_version INTEGER NOT NULL,
    at TEXT DEFAULT CURRENT_TIMESTAMP,
    -- The seq of the first row that was stored together with this one. NULL in rows from format 1.
    batch INTEGER,
    -- For a ruling, a JSON list: the seq of each answer that it weighed. NULL in rows from format 1.
    weighed TEXT,
    -- How long the person spent on the whole page, where Label Studio says.
    seconds REAL NOT NULL DEFAULT 0,
    -- What was typed as a label and does not count yet, as on a page that is not finished.
    draft TEXT NOT NULL DEFAULT '',
    -- The number of the Label Studio account that gave it. NULL in rows from sheets, and from formats 1 to 3.
    account INTEGER
);
CREATE TABLE projects (
    seq INTEGER PRIMARY KEY,
    person TEXT NOT NULL,
    url TEXT NOT NULL,
    project_id INTEGER NOT NULL,
    at TEXT DEFAULT CURRENT_TIMESTAMP
);
-- Label Studio's exports name accounts by number only.
CREATE TABLE accounts (
    seq INTEGER PRIMARY KEY,
    url TEXT NOT NULL,
    account_id INTEGER NOT NULL,
    email TEXT NOT NULL,
    at TEXT DEFAULT CURRENT_TIMESTAMP
);
-- What a model of the campaign is. It has a row in people too, with the role "model" or "second reader".
CREATE TABLE models (
    seq INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    -- JSON objects. The account, of a language model's prompts and dates, is on the answers since the row before.
    settings TEXT NOT NULL,
    account TEXT NOT NULL,
    at TEXT DEFAULT CURRENT_TIMESTAMP
);
-- Documents that were assigned because a model expected many claims in them.
CREATE TABLE choices (
    seq INTEGER PRIMARY KEY,
    document TEXT NOT NULL,
    topic TEXT NOT NULL,
    at TEXT DEFAULT CURRENT_TIMESTAMP
);
