import { it } from 'node:test';
import { run } from '../../scripts/command.js';
import { toolchainEnv } from '../../scripts/setup/toolchain.js';
import { twoProfiles } from '../sync/support/two-profiles.js';
import { isLong } from './rig.js';

// Their short forms are in the suites `native` and `sync`.
if (isLong) {
  twoProfiles('seaweedfs');

  it('10,000 seeds of the sync simulation pass', async () => {
    const env = { ...(await toolchainEnv()), SYNC_SEEDS: '10000' };
    await run(
      'cargo',
      [
        'test',
        '--locked',
        '--profile',
        'simulation',
        '--test',
        'native',
        '--',
        '--nocapture',
        'sync::simulation::all_devices',
      ],
      { env },
    );
  });
}
