// The library's worker, which keeps searching and importing off the page's thread.

import { serve } from './library/server.js';

const receive = serve((envelope) => postMessage(envelope));
addEventListener('message', ({ data }) => receive(data));
