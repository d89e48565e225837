export type TableName =
  "settings" | "links" | "removals" | "grants" | "runs" | "requests" | "answers" | "run_records" | "orders" | "tasks";

const records = (idType: "TEXT" | "INTEGER", ...names: string[]): string =>
  names.map((name) => `CREATE TABLE ${name} (id ${idType} PRIMARY KEY, record TEXT NOT NULL);`).join("");

/** Each entry takes the schema to the next version. A released entry never changes. */
export const migrations: string[] = [
  `${records("TEXT", "settings", "links", "farewells", "grants", "runs")}
  ${records("INTEGER", "requests", "answers")}
  CREATE TABLE reads (run TEXT, path TEXT, seen TEXT, written TEXT, PRIMARY KEY (run, path)) WITHOUT ROWID;
  CREATE TABLE history (
    number INTEGER PRIMARY KEY, request TEXT, run TEXT NOT NULL, version INTEGER NOT NULL, outcome TEXT NOT NULL
  );
  CREATE INDEX history_request ON history (request) WHERE request IS NOT NULL;`,

  `ALTER TABLE farewells RENAME TO removals;
  UPDATE settings SET id = 'firstNumber', record = record * 1000000000 WHERE id = 'starts';
  ${records("TEXT", "run_records", "orders", "tasks")}
  CREATE TABLE steps (
    run TEXT NOT NULL, number INTEGER NOT NULL, id TEXT NOT NULL, version INTEGER NOT NULL, step TEXT NOT NULL, output TEXT
  );
  CREATE UNIQUE INDEX steps_number ON steps (run, number);
  CREATE UNIQUE INDEX steps_id ON steps (run, id);
  CREATE INDEX steps_version ON steps (run, version);
  CREATE TABLE history_requests (number INTEGER PRIMARY KEY, request TEXT NOT NULL);
  ALTER TABLE history ADD COLUMN abandoned TEXT;
  CREATE INDEX history_automatic ON history (request IS NULL);
  INSERT INTO settings SELECT 'unmaskedHistory', 'true' WHERE EXISTS (SELECT * FROM history);
  UPDATE grants SET record = json_remove(json_set(record, '$.session', record ->> '$.run'), '$.run', '$.card');
  UPDATE links SET record = json_remove(
    json_set(record,
      '$.lastSeenAt', record -> '$.heardAt',
      '$.lastSeenEpoch', record -> '$.heardEpoch',
      '$.outcomesThrough', record -> '$.settledThrough',
      '$.status', replace(record ->> '$.status', 'heard', 'connected')
    ),
    '$.heardAt', '$.heardEpoch', '$.settledThrough'
  );
  DELETE FROM answers WHERE id IN (SELECT id FROM requests WHERE record ->> '$.request.kind' = 'turn');
  DELETE FROM requests WHERE record ->> '$.request.kind' = 'turn';
  UPDATE requests SET record = json_remove(
    json_set(record, '$.card', json_patch('{}', json_object(
      'content', record -> '$.raised.blank',
      'choices', record -> '$.raised.options',
      'snapshot', record -> '$.raised.grounds',
      'mode', record -> '$.raised.mode',
      'version', record -> '$.raised.version'
    ))),
    '$.raised', '$.aside'
  );
  UPDATE answers SET record = json_patch('{}', json_object(
    'name', iif(record ->> '$.handed', 'released', 'decided'),
    'answer', json_object(
      'decision', record -> '$.decision',
      'facts', json_set(record -> '$.result', '$.reason', json(iif(
        record -> '$.result.reason' IS NULL, 'null', json_object('code', 'given', 'text', record -> '$.result.reason')
      )))
    )
  ));`,
];
