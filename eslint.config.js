import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

export default defineConfig(
  globalIgnores(['dist', '**/target']),
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ['error', 'smart'],
      'no-unused-vars': ['error', { ignoreRestSiblings: true }],
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
  { files: ['**/*.{ts,tsx}'], extends: [typescript.configs.strict] },
  { files: ['*.js', 'scripts/**'], languageOptions: { globals: globals.nodeBuiltin } },
  { files: ['src/**', 'www/**', 'examples/**'], languageOptions: { globals: globals.browser } },
  // Tests and benchmarks mix Node code with functions that run in the page.
  {
    files: ['tests/**', 'benches/**'],
    languageOptions: { globals: { ...globals.nodeBuiltin, ...globals.browser, ...globals.mocha } },
  },
  {
    files: ['www/**'],
    rules: {
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({
          property,
          message: 'Text from a model or a server must stay text.',
        })),
      ],
    },
  },
);
