import { copyFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as esbuild from 'esbuild';
import * as vite from 'vite';
import webpack from 'webpack';
import { serve } from '../../scripts/static-server.js';

const PAGES = ['embedded', 'slim', 'library'];

const viteOptions = (root) => ({ root, configFile: false, logLevel: 'error' });

/** Serves `out`, with a page for each bundle and no import map to fall back on. */
async function serveBundles(out, attribute) {
  for (const page of PAGES) {
    await writeFile(
      join(out, `${page}.html`),
      `<!doctype html><link rel="icon" href="data:,"><script ${attribute} src="${page}/main.js"></script>`,
    );
  }
  return serve({ routes: { '/': out } });
}

/** Each serves the app and resolves `{ url, close }`. Pages are built one by one, so that none leans on another. */
export const HOSTS = {
  'a plain page with an import map': (app) => serve({ routes: { '/': app } }),

  async "Vite's dev server"(app) {
    const warnings = [];
    const note = (message) => warnings.push(message);
    const customLogger = { ...vite.createLogger('silent'), warn: note, warnOnce: note, error: note };
    const server = await vite.createServer({
      ...viteOptions(app),
      customLogger,
      server: { host: '127.0.0.1', port: 0 },
    });
    await server.listen();
    return { url: new URL(server.resolvedUrls.local[0]).origin, warnings, close: () => server.close() };
  },

  async 'a Vite build'(app) {
    for (const page of PAGES) {
      await vite.build({
        ...viteOptions(app),
        build: { emptyOutDir: false, rolldownOptions: { input: join(app, `${page}.html`) } },
      });
    }
    return serve({ routes: { '/': join(app, 'dist') } });
  },

  async 'a webpack build'(app) {
    const out = join(app, 'by-webpack');
    for (const page of PAGES) {
      const stats = await promisify(webpack)({
        mode: 'production',
        context: app,
        entry: `./${page}.js`,
        output: { path: join(out, page) },
        performance: false,
      });
      if (stats.hasErrors() || stats.hasWarnings()) throw new Error(stats.toString('errors-warnings'));
    }
    return serveBundles(out, 'defer');
  },

  async 'an esbuild build'(app) {
    const out = join(app, 'by-esbuild');
    for (const page of PAGES) {
      const options = { absWorkingDir: app, entryPoints: { main: `${page}.js` }, outdir: join(out, page) };
      const { warnings } = await esbuild.build({
        ...options,
        bundle: true,
        minify: true,
        splitting: true,
        format: 'esm',
      });
      if (warnings.length > 0) throw new Error(warnings[0].text);
    }
    // esbuild does not follow `new URL(…, import.meta.url)`, so the manual says to copy this file.
    await copyFile(join(app, 'node_modules/chatkeep/dist/chatkeep.wasm'), join(out, 'slim/chatkeep.wasm'));
    return serveBundles(out, 'type="module"');
  },
};
