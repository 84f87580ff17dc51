// Runs any program with the toolchain on PATH: node scripts/with-toolchain.js cargo test
import { launch } from './launch.js';

await launch('with-toolchain', process.argv.slice(2));
