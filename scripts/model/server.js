import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { endWithThisProcess } from '../command.js';
import { LOOPBACK, freePort } from '../ports.js';
import { Failure, messageOf } from '../report.js';
import { llamaServer, modelFile } from './install.js';

const MODEL = 'smollm2';
const LOG_TAIL_LENGTH = 600;
const POLL_MS = 100;

/**
 * @typedef {object} RunningModel
 * @property {string} baseURL Its OpenAI-compatible API, which any origin may call.
 * @property {string} model
 * @property {Promise<string>} ended Resolves, with the reason, once the server is gone.
 * @property {() => Promise<void>} stop
 */

/**
 * Starts SmolLM2-135M-Instruct behind llama.cpp on loopback, and resolves once it answers.
 * The server ends with this process at the latest.
 * @param {{ contextSize?: number, onProgress?: (step: string) => void }} [options]
 * @returns {Promise<RunningModel>}
 */
export async function startModel({ contextSize = 2048, onProgress = () => {} } = {}) {
  onProgress('Getting llama.cpp');
  const program = await llamaServer();
  onProgress('Getting SmolLM2');
  const file = await modelFile();
  onProgress('Starting the server');

  const port = await freePort();
  const origin = `http://${LOOPBACK}:${port}`;
  const flags = {
    model: file,
    alias: MODEL,
    host: LOOPBACK,
    port,
    'ctx-size': contextSize,
    parallel: 1,
    // More threads spin while they wait for each other, which on a busy machine is slower.
    threads: 1,
    'chat-template-file': join(import.meta.dirname, 'chat.jinja'),
  };
  const args = Object.entries(flags).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const server = spawn(program, ['--jinja', ...args], { stdio: ['ignore', 'ignore', 'pipe'] });
  endWithThisProcess(server);

  let logTail = '';
  server.stderr.on('data', (text) => (logTail = (logTail + text).slice(-LOG_TAIL_LENGTH)));
  const ended = once(server, 'close').then(
    ([status, signal]) => `llama-server ended with ${signal ?? `status ${status}`}:\n${logTail.trim()}`,
    messageOf,
  );

  const isHealthy = () =>
    fetch(`${origin}/health`).then(
      ({ ok }) => ok,
      () => false,
    );
  while (!(await isHealthy())) {
    const reason = await Promise.race([ended, sleep(POLL_MS)]);
    if (reason) throw new Failure(reason);
  }

  return {
    baseURL: `${origin}/v1`,
    model: MODEL,
    ended,
    async stop() {
      server.kill();
      await ended;
    },
  };
}
