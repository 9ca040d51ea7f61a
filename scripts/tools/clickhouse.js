// Usage: node clickhouse.js insert|top DIR FILE ROWS [SETTINGS]
//
// The benchmarks' ClickHouse, in process. It inserts a file of JSON lines, ROWS at a time, into a MergeTree in DIR
// with a view that keeps a sketch of each minute. It prints what the inserts took, or the top list, as JSON.
// SETTINGS is a JSON object of the inserts' settings.
'use strict';

const fs = require('node:fs');
const { Session } = require('chdb');

const schema = [
  `CREATE TABLE events (item_id String, timestamp Int64 DEFAULT toUnixTimestamp64Milli(now64()))
    ENGINE = MergeTree ORDER BY tuple() SETTINGS fsync_after_insert = 1`,
  `CREATE MATERIALIZED VIEW minutes ENGINE = AggregatingMergeTree ORDER BY minute SETTINGS fsync_after_insert = 1 AS
    SELECT intDiv(timestamp, 60000) AS minute, approx_top_kState(1000, 4000)(item_id) AS top FROM events GROUP BY minute`,
];

/**
 * @param {Buffer} file
 * @param {number} rows
 * @returns {Buffer[]}
 */
function requests(file, rows) {
  const bodies = [];
  for (let start = 0, end = 0; start < file.length; start = end) {
    for (let n = 0; n < rows && end < file.length; n++) end = file.indexOf(10, end) + 1;
    bodies.push(file.subarray(start, end));
  }
  return bodies;
}

async function main() {
  const [mode, dir, file, rows, settingsText] = process.argv.slice(2);
  const settings = JSON.parse(settingsText ?? '{}');
  const bodies = requests(fs.readFileSync(file), Number(rows));
  // Asynchronous inserts are batched only if several wait at once.
  const sessions = Array.from({ length: settings.async_insert ? 8 : 1 }, () => new Session(dir));
  for (const statement of schema) sessions[0].query(statement);

  const began = performance.now();
  const before = process.cpuUsage();
  await Promise.all(sessions.map(async (session) => {
    for (let values = bodies.shift(); values; values = bodies.shift()) {
      await session.insert({ table: 'events', values, format: 'JSONEachRow', settings });
    }
  }));
  const { user, system } = process.cpuUsage(before);
  const wall = Math.round(1000 * (performance.now() - began));

  const events = Number(sessions[0].query('SELECT count() FROM events', 'TSV'));
  const top = mode === 'top' ? JSON.parse(sessions[0].query('SELECT approx_top_kMerge(1000, 4000)(top) AS top FROM minutes', 'JSONEachRow')).top : [];
  console.log(JSON.stringify({ cpu: user + system, wall, events, top }));
  for (const session of sessions) session.close();
}

main();
