// The entry of every npm script: node scripts/run.js <command> [arguments]
import { launch } from './launch.js';

const [command = '', ...args] = process.argv.slice(2);
await launch(command, args);
