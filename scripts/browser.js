import { machine } from 'node:os';
import { findProgram } from './find-program.js';
import { Failure } from './report.js';
import { isRoot, tryApt } from './setup/apt.js';

/** Flags that keep Chromium off the network. As root it starts only without its sandbox. */
export const chromiumArgs = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--no-first-run',
  ...(isRoot ? ['--no-sandbox'] : []),
];

/**
 * @param {object} program
 * @param {string} program.setting The environment variable that may name it.
 * @param {string[]} program.names
 * @param {string} program.debianPackage
 * @param {string} program.advice
 * @returns {Promise<string>}
 */
async function findOrInstall({ setting, names, debianPackage, advice }) {
  const chosen = process.env[setting];
  if (chosen) {
    const path = findProgram([chosen]);
    if (!path) throw new Failure(`${setting} is set to ${chosen}, which is not a program.`);
    return path;
  }
  await tryApt(debianPackage, () => findProgram(names));
  const path = findProgram(names);
  if (!path)
    throw new Failure(`${advice} (on Debian: apt-get install ${debianPackage}), or set ${setting} to its path.`);
  return path;
}

/** The path of Chromium or Chrome. */
export function findChromium() {
  return findOrInstall({
    setting: 'CHROME',
    names: [
      'chromium',
      'chromium-browser',
      'google-chrome',
      'google-chrome-stable',
      '/Applications/Chromium.app/Contents/MacOS/Chromium',
      '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
    ],
    debianPackage: 'chromium',
    advice: 'The tests need a browser. Install Chromium or Chrome',
  });
}

/** The path of Firefox. */
export function findFirefox() {
  return findOrInstall({
    setting: 'FIREFOX',
    names: ['firefox-esr', 'firefox', '/Applications/Firefox.app/Contents/MacOS/firefox'],
    debianPackage: 'firefox-esr',
    advice: 'The torture tests need Firefox. Install it',
  });
}

/** The path of WebKitGTK's own small browser, which distributions keep off PATH. */
export function findMiniBrowser() {
  const directories = [`/usr/lib/${machine()}-linux-gnu`, '/usr/libexec', '/usr/lib'];
  return findOrInstall({
    setting: 'MINIBROWSER',
    names: directories.map((directory) => `${directory}/webkit2gtk-4.1/MiniBrowser`),
    debianPackage: 'webkit2gtk-driver',
    advice: "The torture tests need WebKitGTK's MiniBrowser. Install it",
  });
}

/** The path of Xvfb, since WebKitGTK has no headless mode. */
export function findXvfb() {
  return findOrInstall({
    setting: 'XVFB',
    names: ['Xvfb'],
    debianPackage: 'xvfb',
    advice: 'WebKitGTK needs a display. Install Xvfb',
  });
}

/** The path of ChromeDriver, through which wasm-bindgen-test drives the browser. */
export function findChromedriver() {
  return findOrInstall({
    setting: 'CHROMEDRIVER',
    names: ['chromedriver'],
    debianPackage: 'chromium-driver',
    advice: "The wasm tests need ChromeDriver. Install the one that matches your browser's version",
  });
}
