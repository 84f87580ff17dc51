import { conformance } from '../../support/page/conformance.js';
import { placesMentioning } from '../../support/page/every-file.js';
import { uniqueApplicationId } from '../../support/page/opfs.js';

const on = (backend) => () => ({ backend, applicationId: uniqueApplicationId() });
const mentions = (storage, _, text) => placesMentioning(storage, text);

conformance(globalThis, 'OPFS', { newPlace: on('opfs'), mentions });
conformance(globalThis, 'IndexedDB', { newPlace: on('indexeddb'), mentions });
