CREATE TABLE facts (
    seq     INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    at_ms   INTEGER NOT NULL,
    fact    TEXT NOT NULL
);
CREATE INDEX facts_by_session ON facts (session, seq);
CREATE INDEX facts_by_time ON facts (at_ms);

-- A row for each model request, under the sequence number of the fact that announced it.
CREATE TABLE spend (
    seq         INTEGER PRIMARY KEY,
    session     TEXT NOT NULL,
    agent       TEXT NOT NULL,
    provider    TEXT NOT NULL,
    model       TEXT NOT NULL,
    answered    INTEGER NOT NULL,
    input       INTEGER NOT NULL,
    output      INTEGER NOT NULL,
    cache_read  INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cost        REAL NOT NULL,
    estimated   INTEGER NOT NULL,
    -- Whether the main session's own totals include it.
    credited    INTEGER NOT NULL
);
CREATE INDEX spend_by_agent ON spend (session, agent, seq);
CREATE INDEX spend_by_session ON spend (session, seq);
CREATE INDEX spend_to_credit ON spend (session) WHERE NOT credited;

CREATE TABLE session_values (
    session TEXT NOT NULL,
    key     TEXT NOT NULL,
    value   TEXT NOT NULL,
    PRIMARY KEY (session, key)
) WITHOUT ROWID;

CREATE TABLE revisions (
    id      TEXT PRIMARY KEY,
    session TEXT NOT NULL,
    topic   TEXT NOT NULL,
    value   TEXT NOT NULL
);
CREATE INDEX revisions_by_topic ON revisions (session, topic);

CREATE TABLE wakes (
    session TEXT NOT NULL,
    module  TEXT NOT NULL,
    key     TEXT NOT NULL,
    -- Recorded in the session file when the wake is delivered.
    id      TEXT NOT NULL,
    wake    TEXT NOT NULL,
    PRIMARY KEY (session, module, key)
) WITHOUT ROWID;

-- The user's answers to our own trust prompt.
CREATE TABLE trust (
    folder  TEXT PRIMARY KEY,
    trusted INTEGER NOT NULL
) WITHOUT ROWID;
