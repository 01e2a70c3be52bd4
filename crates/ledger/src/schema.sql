-- Format 1. Times are milliseconds since the Unix epoch.

-- One row. Bytes of mail.pack past this length belong to a write that never finished.
-- needs_scrub is set while forgotten mail is still to be erased.
CREATE TABLE pack (length INTEGER NOT NULL, needs_scrub INTEGER NOT NULL) STRICT;
INSERT INTO pack VALUES (0, 0);

-- One row, which gets a new random number at each commit.
CREATE TABLE revision (number INTEGER NOT NULL) STRICT;
INSERT INTO revision VALUES (random());

CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    selection TEXT NOT NULL, -- sample, missed-by or labelled-by
    product TEXT,            -- whose verdicts selected or labelled the mail
    added INTEGER NOT NULL
) STRICT;

CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    key BLOB NOT NULL UNIQUE,
    message_id TEXT, -- the Message-ID or a table's id, normalised
    date INTEGER,
    size INTEGER,    -- this and the next two are null where no mail is stored
    pack_offset INTEGER,
    pack_length INTEGER,
    rebuilt INTEGER NOT NULL,
    sketch BLOB
) STRICT;

-- Only appended. A row says that a source held the message, and how it was labelled there.
-- A row with no source is a review, and settles the label or, without one, says "unsure".
CREATE TABLE labels (
    id INTEGER PRIMARY KEY,
    message INTEGER NOT NULL,
    source INTEGER,
    label TEXT,
    category TEXT,
    technique TEXT,
    campaign TEXT,
    place TEXT,
    author TEXT,
    reason TEXT,
    time INTEGER NOT NULL,
    undone INTEGER -- when the reviewer took it back
) STRICT;
CREATE INDEX labels_of_message ON labels (message, place);

-- A random order, fixed by the seed, of the messages up to last_message.
CREATE TABLE draws (
    id INTEGER PRIMARY KEY,
    seed INTEGER NOT NULL,
    last_message INTEGER NOT NULL,
    last_label INTEGER NOT NULL,
    time INTEGER NOT NULL
) STRICT;

-- The messages that a draw put before a reviewer, in that order.
CREATE TABLE picks (
    id INTEGER PRIMARY KEY,
    message INTEGER NOT NULL UNIQUE,
    draw INTEGER NOT NULL,
    goal TEXT NOT NULL,
    category TEXT,
    stratum TEXT NOT NULL,
    time INTEGER NOT NULL
) STRICT;

-- Only appended: runs, the lock, amendments, and changes to plan and labels.
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    act TEXT NOT NULL, -- JSON
    plan TEXT,         -- its public form as JSON; null where it is as at the event before
    plan_fingerprint TEXT NOT NULL,
    corpus_fingerprint TEXT
) STRICT;

CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE) STRICT;

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    product INTEGER NOT NULL,
    kind TEXT NOT NULL,     -- replay, import, or until-decided before the replays of a sequential run
    settings TEXT NOT NULL, -- those that decide the filter's verdicts
    seed INTEGER NOT NULL,  -- of the order
    started INTEGER NOT NULL,
    last_message INTEGER    -- the newest message when it started
) STRICT;

-- Only appended. Kept narrow, since every report reads all of it.
CREATE TABLE observations (
    id INTEGER PRIMARY KEY,
    message INTEGER NOT NULL,
    product INTEGER NOT NULL,
    outcome TEXT NOT NULL, -- or why there is none
    said TEXT,             -- the filter's own word
    score REAL,
    recipient TEXT,
    actor TEXT,            -- null for the product itself
    time INTEGER,          -- of the event; null where there is no window
    final INTEGER NOT NULL, -- with a time: something done after delivery, which opens no window
    listed TEXT,           -- the mark of an allow or block list that decided it
    purpose TEXT,          -- null for the trial itself
    run INTEGER NOT NULL,
    seen INTEGER NOT NULL
) STRICT;

CREATE TABLE evidence (
    observation INTEGER PRIMARY KEY,
    micros INTEGER, -- how long the scan took
    rules TEXT,     -- the rules that fired, a line each
    changes TEXT,   -- what was changed in the stored bytes before sending, a line each
    problem TEXT,   -- why there is no verdict
    raw BLOB
) STRICT;

-- How far each of a product's mailboxes and logs has been read.
CREATE TABLE streams (
    product TEXT NOT NULL,
    name TEXT NOT NULL,
    cursor TEXT,
    covered INTEGER, -- everything up to this time has been read
    PRIMARY KEY (product, name)
) STRICT;

-- Times for which a product's evidence is incomplete.
CREATE TABLE gaps (
    product TEXT NOT NULL,
    start INTEGER NOT NULL,
    end INTEGER NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (product, start, end, reason)
) STRICT;

-- A message as it is handed to one product's mail server. The row is saved before anything is sent.
CREATE TABLE copies (
    product TEXT NOT NULL,
    message INTEGER NOT NULL,
    recipient TEXT NOT NULL,
    token TEXT NOT NULL,      -- random
    message_id TEXT NOT NULL, -- as sent, normalised
    sent INTEGER,             -- the first try, once it has been accepted
    attempt INTEGER,          -- the run whose copy is followed: the first one seen
    arrived INTEGER,
    folder TEXT,              -- as last observed
    has_moved INTEGER,        -- set while a change in its places is not yet an observation
    PRIMARY KEY (product, message)
) STRICT, WITHOUT ROWID;
CREATE INDEX copies_by_token ON copies (token);
CREATE INDEX copies_by_message_id ON copies (message_id);
CREATE INDEX copies_that_moved ON copies (product, has_moved) WHERE has_moved;

-- Where in the product's mailbox each copy is now. It can be in several folders at once.
CREATE TABLE places (
    product TEXT NOT NULL,
    id TEXT NOT NULL, -- the mailbox's own
    message INTEGER NOT NULL,
    folder TEXT NOT NULL,
    outcome TEXT NOT NULL,
    arrived INTEGER,
    filed INTEGER,
    mark TEXT,        -- what its headers say of a list or a quarantine
    marked_as TEXT,
    PRIMARY KEY (product, id)
) STRICT;
CREATE INDEX places_of_message ON places (product, message);

-- What was found out about a product's path before a replay, or about its rows at an import.
CREATE TABLE checks (
    product TEXT NOT NULL,
    kind TEXT NOT NULL,
    detail TEXT NOT NULL,
    PRIMARY KEY (kind, product, detail)
) STRICT;

-- How many rows of the latest table of this file name could not be read.
CREATE TABLE failed_rows (
    product TEXT NOT NULL COLLATE NOCASE, -- empty for labels, which concern every product
    file TEXT NOT NULL,
    rows INTEGER NOT NULL,
    PRIMARY KEY (product, file)
) STRICT;

-- Mail that a tenant delivered, as its log describes it.
CREATE TABLE deliveries (
    message INTEGER PRIMARY KEY,
    time INTEGER NOT NULL, -- of the first copy: every product's window opens then
    sender TEXT,
    subject TEXT
) STRICT;

-- The times that each of a product's logs has been read for.
CREATE TABLE covers (
    product TEXT NOT NULL,
    log TEXT NOT NULL,
    start INTEGER NOT NULL,
    end INTEGER NOT NULL
) STRICT;

-- How many rows of a watched log stay out of the rates, such as those of outbound mail.
CREATE TABLE left_out (
    product TEXT NOT NULL,
    reason TEXT NOT NULL,
    rows INTEGER NOT NULL,
    PRIMARY KEY (product, reason)
) STRICT;
