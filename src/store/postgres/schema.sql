-- One transaction. Whoever gets the lock second finds the first table there, and changes nothing.
SELECT pg_advisory_xact_lock(hashtext('helmline_schema'));

CREATE TABLE helmline_schema (version integer NOT NULL);
INSERT INTO helmline_schema VALUES (1);

-- All text from users is bytea, which holds NUL and does not depend on the database's encoding.
CREATE TABLE helmline_sessions (
    id uuid PRIMARY KEY,
    workspace bytea NOT NULL,
    -- For listings, from the rows.
    name bytea,
    lowercase_name bytea,
    first_prompt bytea,
    cwd bytea,
    created_ms bigint,
    last_used timestamptz NOT NULL DEFAULT now(),
    -- 0 while the id is only reserved.
    size bigint NOT NULL DEFAULT 0,
    appends bigint NOT NULL DEFAULT 0,
    -- The lease. Its writer numbers its appends, and only one above `ticket` is taken.
    writer uuid,
    ticket bigint NOT NULL DEFAULT 0,
    lease_end timestamptz NOT NULL
);
CREATE INDEX ON helmline_sessions USING hash (workspace);
CREATE INDEX ON helmline_sessions USING hash (lowercase_name);

-- One row for each append. `agent` is empty in the session's own journal.
CREATE TABLE helmline_rows (
    session uuid REFERENCES helmline_sessions ON DELETE CASCADE,
    agent bytea,
    position bigint,
    lines bytea NOT NULL,
    PRIMARY KEY (session, agent, position)
);

CREATE TABLE helmline_subagents (
    session uuid REFERENCES helmline_sessions ON DELETE CASCADE,
    agent bytea,
    metadata bytea NOT NULL,
    PRIMARY KEY (session, agent)
);

CREATE TABLE helmline_contents (
    session uuid REFERENCES helmline_sessions ON DELETE CASCADE,
    hash text,
    contents bytea NOT NULL,
    PRIMARY KEY (session, hash)
);
