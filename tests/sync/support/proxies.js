// What may stand between a device and its bucket: nginx, and a slow connection that drops.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { endWithThisProcess } from '../../../scripts/command.js';
import { LOOPBACK, freePort } from '../../../scripts/ports.js';
import { programOf } from '../../../scripts/setup/conda.js';
import { pinned } from '../../../scripts/setup/versions.js';

/** Starts nginx in front of `upstream`, with its default limit on a request's body. `requests` reads its log. */
export async function startNginx(upstream) {
  const program = await programOf({ program: 'nginx', condaPackage: `nginx=${pinned.nginx}` });
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'chatkeep-nginx-')), await freePort()];
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((it) => `${it}_temp_path ${it};`);
  // As root, nginx looks for the group `nobody`, which Debian lacks.
  const user = process.getuid?.() === 0 ? 'user root root;' : '';
  writeFileSync(
    join(folder, 'nginx.conf'),
    `${user} daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
    http {
      ${temporary.join(' ')}
      log_format short '$request_method $status $uri'; access_log access.log short;
      server {
        listen ${LOOPBACK}:${port};
        location / { proxy_pass ${upstream}; proxy_set_header Host $http_host; add_header Access-Control-Max-Age 7200; }
      }
    }`,
  );
  const child = spawn(program, ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  endWithThisProcess(child);
  const [endpoint, closed] = [`http://${LOOPBACK}:${port}`, once(child, 'close')];
  while (!(await fetch(endpoint, { method: 'HEAD' }).catch(() => undefined))) {
    if (await Promise.race([closed, sleep(50)])) throw new Error('nginx has ended');
  }
  return {
    endpoint,
    requests: () => readFileSync(join(folder, 'access.log'), 'utf8').trim().split('\n'),
    async stop() {
      child.kill();
      await closed;
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** Passes on what is sent at `bytesPerSecond` in all, and cuts every connection each time `dropEvery` bytes have come. */
export async function startPoorLink(test, upstream, { bytesPerSecond, dropEvery }) {
  const [link, sockets] = [{ sent: 0, drops: 0 }, new Set()];
  const dropAll = () => sockets.forEach((socket) => socket.destroy());
  let freeAt = 0;

  async function forward(near, far) {
    for await (const chunk of near) {
      link.sent += chunk.length;
      freeAt = Math.max(freeAt, Date.now()) + (1000 * chunk.length) / bytesPerSecond;
      await sleep(freeAt - Date.now());
      if (link.sent > (link.drops + 1) * dropEvery) {
        link.drops += 1;
        dropAll();
      }
      far.write(chunk);
    }
  }

  const server = createServer((near) => {
    const far = connect(new URL(upstream).port, LOOPBACK);
    const close = () => [near, far].forEach((socket) => (sockets.delete(socket), socket.destroy()));
    sockets.add(near);
    far.on('error', close).pipe(near);
    forward(near, far).then(close, close);
  }).listen(0, LOOPBACK);
  await once(server, 'listening');
  test.after(() => (server.close(), dropAll()));
  return Object.assign(link, { endpoint: `http://${LOOPBACK}:${server.address().port}` });
}
