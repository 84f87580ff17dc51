import { testBuiltPackage } from './test.js';

export async function main() {
  await testBuiltPackage('torture', { ...process.env, TORTURE: 'long' });
  await testBuiltPackage('upgrade');
}
