export { build as main } from '../build/build.js';
