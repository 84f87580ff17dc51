// Starts each browser as a person would, with no driver, on a profile that outlives it.
import assert from 'node:assert/strict';
import { on, once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromiumArgs, findChromium, findFirefox, findMiniBrowser, findXvfb } from '../../scripts/browser.js';
import { startGroup } from './process-group.js';

const FIREFOX_PREFERENCES = {
  // Nothing but the test's own server is contacted.
  'network.dns.disabled': true,
  'network.trr.mode': 5,
  'network.proxy.type': 0,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'app.normandy.enabled': false,
  'app.update.auto': false,
  'browser.newtabpage.enabled': false,
  'browser.newtab.preload': false,
  'browser.region.network.url': '',
  'browser.safebrowsing.downloads.enabled': false,
  'browser.safebrowsing.malware.enabled': false,
  'browser.safebrowsing.phishing.enabled': false,
  'browser.search.update': false,
  'datareporting.healthreport.uploadEnabled': false,
  'datareporting.policy.dataSubmissionEnabled': false,
  'datareporting.usage.uploadEnabled': false,
  'dom.push.connection.enabled': false,
  'extensions.getAddons.cache.enabled': false,
  'extensions.systemAddon.update.enabled': false,
  'extensions.update.enabled': false,
  'media.gmp-manager.updateEnabled': false,
  'services.settings.server': 'data:,#remote-settings-dummy/v1',
  'toolkit.telemetry.enabled': false,
  'toolkit.telemetry.unified': false,
  // It opens the one page that it is given, however it last ended.
  'browser.aboutwelcome.enabled': false,
  'browser.preonboarding.enabled': false,
  'browser.sessionstore.resume_from_crash': false,
  'browser.shell.checkDefaultBrowser': false,
  'browser.startup.homepage_override.mstone': 'ignore',
  'toolkit.startup.max_resumed_crashes': -1,
  'dom.disable_open_during_load': false,
};

/** Keeps all that the browser writes in `profile`, and keeps it from starting the desktop's services. */
const confinedTo = (profile) => ({
  PATH: process.env.PATH,
  HOME: profile,
  TMPDIR: profile,
  DBUS_SESSION_BUS_ADDRESS: 'disabled:',
  GIO_USE_VFS: 'local',
  GSETTINGS_BACKEND: 'memory',
  NO_AT_BRIDGE: '1',
});

/** The only way to a small quota in Chromium is its debugging protocol, through a page. */
function quotaSetter({ pipes: [commands, answers] }, url) {
  const incoming = on(answers, 'data');
  let [unread, id] = ['', 0];
  async function ask(method, params, sessionId) {
    commands.write(`${JSON.stringify({ id: ++id, method, params, sessionId })}\0`);
    for (;;) {
      const messages = (unread + (await incoming.next()).value[0]).split('\0');
      unread = messages.pop();
      const answer = messages.map((text) => JSON.parse(text)).find((message) => message.id === id);
      if (answer) return answer.result ?? assert.fail(`${method}: ${answer.error.message}`);
    }
  }
  let session;
  return async (quotaSize) => {
    session ??= await ask('Target.createTarget', { url: 'about:blank', background: true }).then(({ targetId }) =>
      ask('Target.attachToTarget', { targetId, flatten: true }),
    );
    await ask('Storage.overrideQuotaForOrigin', { origin: new URL(url).origin, quotaSize }, session.sessionId);
  };
}

async function prepareChromium() {
  const program = await findChromium();
  return ({ profile, url }) => {
    const args = [
      ...chromiumArgs,
      '--headless',
      '--disable-gpu',
      '--disable-breakpad',
      '--disable-popup-blocking',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
      '--no-proxy-server',
      '--remote-debugging-pipe',
      `--user-data-dir=${join(profile, 'data')}`,
    ];
    const group = startGroup(program, [...args, url], confinedTo(profile));
    return { ...group, setQuota: quotaSetter(group, url) };
  };
}

async function prepareFirefox() {
  const program = await findFirefox();
  return ({ profile, url, quota }) => {
    const preferences = {
      ...FIREFOX_PREFERENCES,
      'dom.quotaManager.temporaryStorage.fixedLimit': quota ? quota / 1024 : -1,
    };
    const lines = Object.entries(preferences).map(
      ([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`,
    );
    writeFileSync(join(profile, 'user.js'), lines.join(''));
    // Without the second, it ignores `services.settings.server`.
    const env = { ...confinedTo(profile), MOZ_CRASHREPORTER_DISABLE: '1', MOZ_REMOTE_SETTINGS_DEVTOOLS: '1' };
    return startGroup(program, ['--headless', '--no-remote', '--profile', profile, url], env);
  };
}

async function prepareWebKit(test) {
  const program = await findMiniBrowser();
  const screen = startGroup(await findXvfb(), ['-displayfd', '3', '-nolisten', 'tcp'], process.env);
  test.after(() => screen.kill('SIGTERM'));
  const [display] = await Promise.race([once(screen.pipes[0], 'data'), screen.died.then(assert.fail)]);
  return ({ profile, url }) => {
    const env = { ...confinedTo(profile), DISPLAY: `:${parseInt(display)}`, WEBKIT_DISABLE_COMPOSITING_MODE: '1' };
    return startGroup(program, ['--javascript-can-open-windows-automatically=true', url], env);
  };
}

/**
 * `prepare(test)` gives the function that starts it, with a `quota` or with a `setQuota` for later.
 * `auto` must pick the first of its `backends`.
 */
export const BROWSERS = [
  { name: 'Chromium', prepare: prepareChromium, backends: ['opfs', 'indexeddb'], hasQuotaSetting: true },
  { name: 'Firefox', prepare: prepareFirefox, backends: ['opfs', 'indexeddb'], hasQuotaSetting: true },
  { name: 'WebKitGTK', prepare: prepareWebKit, backends: ['indexeddb'] },
];

/** The same page's script, on `fileSystem`. */
export const NODE = {
  name: 'Node',
  backends: ['custom'],
  prepare:
    () =>
    ({ url }) =>
      startGroup(process.execPath, [join(import.meta.dirname, 'page/agent.js'), url], {}),
};
