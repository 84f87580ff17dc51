//! AI conversations that cannot be lost or broken.
