"""The tables. Each entry of MIGRATIONS raises the version by one; a released entry never changes.

A row's `body` is its record as JSON, and its other columns exist to be searched.
"""

MIGRATIONS = [
    """
    CREATE TABLE ledger (body TEXT NOT NULL);
    INSERT INTO ledger VALUES ('{{}}');
    CREATE TABLE notes (name {name} PRIMARY KEY, body TEXT NOT NULL);

    CREATE TABLE reports (
        revision {serial} PRIMARY KEY, id {name} NOT NULL UNIQUE, time DOUBLE PRECISION NOT NULL,
        node {name} NOT NULL, channel {name} NOT NULL, label {name} NOT NULL, kind {name} NOT NULL, body TEXT NOT NULL
    );
    CREATE INDEX reports_by_time ON reports (time, node, channel);
    CREATE INDEX reports_by_node ON reports (node, time);
    CREATE INDEX reports_by_label ON reports (label, time, node);
    CREATE INDEX reports_by_kind ON reports (kind, time, node) WHERE kind <> '';

    CREATE TABLE digests (
        node {name}, channel {name}, start DOUBLE PRECISION, readings BIGINT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (node, channel, start)
    ) {keyed};

    CREATE TABLE nodes (node {name} PRIMARY KEY, revision BIGINT NOT NULL, body TEXT NOT NULL);
    CREATE INDEX nodes_by_revision ON nodes (revision);
    CREATE TABLE unsettled (node {name} PRIMARY KEY, body TEXT NOT NULL);

    CREATE TABLE spans (
        id {name} PRIMARY KEY, incident {name} NOT NULL, node {name} NOT NULL, channel {name} NOT NULL,
        start DOUBLE PRECISION NOT NULL, finish DOUBLE PRECISION NOT NULL,
        opens DOUBLE PRECISION NOT NULL, closes DOUBLE PRECISION NOT NULL, lone INTEGER NOT NULL, body TEXT NOT NULL
    );
    CREATE INDEX spans_by_incident ON spans (incident);
    CREATE INDEX spans_by_node ON spans (node, closes, opens);
    CREATE INDEX spans_lone ON spans (closes, opens) WHERE lone = 1;
    CREATE TABLE witnesses (witness {name}, node {name}, body TEXT NOT NULL, PRIMARY KEY (witness, node)) {keyed};

    CREATE TABLE incidents (
        id {name} PRIMARY KEY, revision BIGINT NOT NULL, label {name} NOT NULL, kind {name} NOT NULL,
        status {name} NOT NULL, scale INTEGER NOT NULL, start DOUBLE PRECISION NOT NULL,
        finish DOUBLE PRECISION NOT NULL, body TEXT NOT NULL
    );
    CREATE INDEX incidents_by_revision ON incidents (revision);
    CREATE INDEX incidents_by_start ON incidents (start);
    CREATE INDEX incidents_by_scale ON incidents (scale, start, finish, label, kind, status);
    CREATE INDEX incidents_by_label ON incidents (label, start);
    CREATE INDEX incidents_by_kind ON incidents (kind, start);
    CREATE INDEX incidents_by_status ON incidents (status, start) WHERE status <> 'new';

    CREATE TABLE merges (id {name} PRIMARY KEY, survivor {name} NOT NULL, revision BIGINT NOT NULL);
    CREATE INDEX merges_by_survivor ON merges (survivor);
    CREATE INDEX merges_by_revision ON merges (revision);

    CREATE TABLE comments (id {serial} PRIMARY KEY, incident {name} NOT NULL, body TEXT NOT NULL);
    CREATE INDEX comments_by_incident ON comments (incident);

    CREATE TABLE gateways (gateway {name} PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE posted (revision {serial} PRIMARY KEY, body TEXT NOT NULL);

    CREATE TABLE announcements (
        target {name}, incident {name}, due DOUBLE PRECISION, body TEXT NOT NULL, PRIMARY KEY (target, incident)
    );
    CREATE INDEX announcements_by_due ON announcements (target, due);
    CREATE TABLE alerts (
        revision {serial} PRIMARY KEY, target {name} NOT NULL, due DOUBLE PRECISION NOT NULL, body TEXT NOT NULL
    );
    CREATE INDEX alerts_by_target ON alerts (target, revision)
    """,
    "CREATE TABLE seen (incident {name} PRIMARY KEY, body TEXT NOT NULL)",
]
