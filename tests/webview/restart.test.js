import assert from 'node:assert/strict';
import { EventEmitter, on, once } from 'node:events';
import { appendFile, cp, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { it } from 'node:test';
import { findXvfb } from '../../scripts/browser.js';
import { serve } from '../../scripts/static-server.js';
import { buildWebViewExample, webViewExample } from '../../scripts/webview.js';
import { startGroup } from '../torture/process-group.js';

const KEY = 'key-of-the-native-side';
const event = (delta, reason) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: reason }] })}\n\n`;

/** One server is both the model and the other end of user.js. Each `next` gives a request that waits for its answer. */
async function startServer(test) {
  const arrivals = new EventEmitter();
  const queue = (name) => {
    const requests = on(arrivals, name);
    return async () => (await requests.next()).value[0];
  };
  const [nextReport, nextQuestion] = [queue('report'), queue('question')];
  async function receive(request, response) {
    const body = await json(request);
    if (body.report) arrivals.emit('report', { ...body.report, order: (order) => response.end(JSON.stringify(order)) });
    else
      arrivals.emit('question', {
        body,
        headers: request.headers,
        response: response.writeHead(200, { 'content-type': 'text/event-stream' }),
      });
  }
  const server = await serve({ routes: { '/v1/chat/completions': receive } });
  test.after(server.close);
  return { url: `${server.url}/v1`, nextReport, nextQuestion };
}

const program = await buildWebViewExample();

it(
  'streams a conversation over IPC, and shows it again after the app is killed',
  { timeout: 300_000 },
  async (test) => {
    const home = await mkdtemp(join(tmpdir(), 'chatkeep-webview-'));
    const page = join(home, 'page');
    await cp(join(webViewExample, 'page'), page, { recursive: true });
    await cp(join(import.meta.dirname, 'user.js'), join(page, 'user.js'));
    await appendFile(join(page, 'index.html'), '<script type="module" src="user.js"></script>');

    const server = await startServer(test);
    const screen = startGroup(await findXvfb(), ['-displayfd', '3', '-nolisten', 'tcp'], process.env);
    let app;
    test.after(async () => {
      await app?.kill();
      await screen.kill('SIGTERM');
      await rm(home, { recursive: true, force: true, maxRetries: 5 });
    });
    const [display] = await Promise.race([once(screen.pipes[0], 'data'), screen.died.then(assert.fail)]);
    const launch = () =>
      startGroup(program, [], {
        ...{
          HOME: home,
          DISPLAY: `:${parseInt(display)}`,
          DBUS_SESSION_BUS_ADDRESS: 'disabled:',
          NO_AT_BRIDGE: '1',
          WEBKIT_DISABLE_COMPOSITING_MODE: '1',
        },
        ...{
          CHAT_PAGE: page,
          CHAT_DATA: join(home, 'data'),
          CHAT_BASE_URL: server.url,
          CHAT_MODEL: 'pilot',
          CHAT_API_KEY: KEY,
        },
      });
    async function expectShown(shown) {
      const report = await Promise.race([server.nextReport(), app.died.then(assert.fail)]);
      assert.ifError(report.error);
      assert.deepEqual(report.shown, shown);
      return report;
    }

    app = launch();
    const opened = await expectShown([]);
    assert.equal(opened.isSecureContext, true);
    opened.order({ type: 'Tide at Å?', until: 'Low ', status: 'streaming' });
    const { body, headers, response } = await server.nextQuestion();
    assert.deepEqual([headers.authorization, body.model], [`Bearer ${KEY}`, 'pilot']);
    response.write(event({ content: 'Low ' }));
    const answer = 'Low 🌊 "); <b>now</b>';
    (await expectShown(['Tide at Å?', 'Low '])).order({ until: answer, status: 'idle' });
    response.end(`${event({ content: answer.slice(4) }, 'stop')}data: [DONE]\n\n`);
    await expectShown(['Tide at Å?', answer]);
    await app.kill();

    app = launch();
    (await expectShown(['Tide at Å?', answer])).order({ type: 'And later?' });
    const again = await server.nextQuestion();
    assert.deepEqual(
      again.body.messages.map(({ content }) => content),
      ['Answer briefly.', 'Tide at Å?', answer, 'And later?'],
    );
  },
);
