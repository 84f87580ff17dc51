// SQLite on `opfs-sahpool`, with FTS5 over the messages, a write-ahead log, full sync and prepared statements.
import sqlite3InitModule from '@sqlite.org/sqlite-wasm';
import { inBatches } from './rows.js';

const schemaWith = (tokenizer) => `
  PRAGMA locking_mode = exclusive; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32000;
  CREATE TABLE IF NOT EXISTS chats (name TEXT PRIMARY KEY, title TEXT, updatedAt INTEGER) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, chat TEXT, role TEXT, content TEXT, createdAt INTEGER);
  CREATE INDEX IF NOT EXISTS byChat ON messages (chat, id);
  CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (content, content = messages, content_rowid = id, tokenize = '${tokenizer}');`;

// These would each start a worker of their own, and are not used.
globalThis.sqlite3ApiConfig = { disable: { vfs: { opfs: true, 'opfs-wl': true, kvvfs: true } } };

const statements = new Map();
let db;

function run(sql, ...values) {
  const statement = statements.get(sql) ?? statements.set(sql, db.prepare(sql)).get(sql);
  if (values.length > 0) statement.bind(values);
  const rows = [];
  while (statement.step()) rows.push(statement.get(0));
  statement.reset();
  return rows;
}

/** Many rows cross from wasm several times faster as one JSON text. */
const objects = (fields, sql, ...values) =>
  JSON.parse(
    run(
      `SELECT json_group_array(json_object(${fields.map((field) => `'${field}', ${field}`)})) FROM (${sql})`,
      ...values,
    )[0],
  );

const matching = (expression, limit) =>
  objects(
    ['name', 'title', 'snippet', 'createdAt'],
    `SELECT name, title, snippet, createdAt FROM
       (SELECT rowid, snippet(words, 0, '', '', '…', 24) AS snippet FROM words WHERE words MATCH ? ORDER BY rank LIMIT ?) AS hit
       JOIN messages ON id = hit.rowid JOIN chats ON name = chat`,
    expression,
    limit,
  );

function add({ chat, role, content, createdAt }) {
  run('INSERT INTO messages (chat, role, content, createdAt) VALUES (?, ?, ?, ?)', chat, role, content, createdAt);
}

/** Runs `change` in one transaction, and indexes the messages that it adds. */
function adding(change) {
  db.transaction(() => {
    const [last] = run('SELECT ifnull(max(id), 0) FROM messages');
    change();
    run('INSERT INTO words (rowid, content) SELECT id, content FROM messages WHERE id > ?', last);
  });
}

const methods = {
  async open({ name, stems }) {
    const pool = await (await sqlite3InitModule()).installOpfsSAHPoolVfs({ directory: name });
    db = new pool.OpfsSAHPoolDb('/chats.db');
    db.exec(schemaWith(stems ? 'porter unicode61' : 'unicode61'));
  },
  importAll: (blob) =>
    inBatches(blob, (batch) =>
      adding(() => {
        for (const { chat, messages } of batch) {
          run('INSERT INTO chats VALUES (?, ?, ?)', chat.name, chat.title, chat.updatedAt);
          messages.forEach(add);
        }
      }),
    ),
  list: () => objects(['name', 'title', 'updatedAt'], 'SELECT * FROM chats ORDER BY updatedAt DESC'),
  read: (chat) =>
    objects(
      ['role', 'content', 'createdAt'],
      'SELECT * FROM messages WHERE chat = ? ORDER BY id DESC LIMIT 50',
      chat,
    ).reverse(),
  search: (query) => matching(`${query.replace(/\S+/g, '"$&"')}*`, 20),
  find([query, { match, limit = 20 }]) {
    const words = query.match(/"[^"]+"|[\p{L}\p{N}]+/gu).map((word) => (word.startsWith('"') ? word : `"${word}"`));
    return matching(words.join(match === 'any' ? ' OR ' : ' '), limit);
  },
  save: (message) =>
    adding(() => {
      add(message);
      run('UPDATE chats SET updatedAt = ? WHERE name = ?', message.createdAt, message.chat);
    }),
  remove: (chat) =>
    db.transaction(() => {
      run("INSERT INTO words (words, rowid, content) SELECT 'delete', id, content FROM messages WHERE chat = ?", chat);
      run('DELETE FROM messages WHERE chat = ?', chat);
      run('DELETE FROM chats WHERE name = ?', chat);
    }),
};

self.onmessage = async ({ data: [method, argument] }) => {
  try {
    self.postMessage({ value: await methods[method](argument) });
  } catch (error) {
    self.postMessage({ error: String(error) });
  }
};
