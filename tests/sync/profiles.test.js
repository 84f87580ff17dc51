import { twoProfiles } from './support/two-profiles.js';

twoProfiles('minio');
