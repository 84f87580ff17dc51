import { env } from 'node:process';

const target = env.CHATKEEP_ENDPOINT ?? 'http://localhost:11434/v1';

export default {
  server: { proxy: { '/v1': { target, changeOrigin: true, rewrite: (path) => path.slice('/v1'.length) } } },
};
