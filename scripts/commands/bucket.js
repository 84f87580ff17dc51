import { join } from 'node:path';
import { startBucket } from '../bucket/server.js';
import { cacheRoot } from '../paths.js';
import { portFrom } from '../ports.js';

const USUAL_PORT = 4679;

/** The same at every start, so that the settings that an app remembers go on working. It listens on loopback alone. */
const credentials = { accessKeyId: 'chatkeep', secretAccessKey: 'only-for-trying' };

export async function main() {
  const folder = join(cacheRoot, 'bucket');
  const { endpoint, bucket } = await startBucket({
    port: portFrom(process.env.PORT) || USUAL_PORT,
    folder,
    credentials,
  });
  console.log(`A bucket for trying sync is running, with its files in ${folder} (Ctrl-C stops it).
Enter these under Sync in two browser profiles, with the same sync passphrase in both:

  Endpoint    ${endpoint}
  Bucket      ${bucket}
  Access key  ${credentials.accessKeyId}
  Secret key  ${credentials.secretAccessKey}
`);
}
