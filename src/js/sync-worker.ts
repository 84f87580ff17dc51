// Sync's worker, which keeps the comparing and encrypting off the page's thread.

import { serve } from './sync/server.js';

const receive = serve((envelope) => postMessage(envelope));
addEventListener('message', ({ data }) => receive(data));
