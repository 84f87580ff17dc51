import { restoreTurn } from './restore.js';

const textContent = JSON.stringify(await restoreTurn('opfs'));
document.body.append(Object.assign(document.createElement('output'), { textContent }));
