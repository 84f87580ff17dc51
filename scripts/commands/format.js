import { prettier, rustfmt } from '../format.js';

export async function main() {
  await rustfmt();
  await prettier('--write');
}
