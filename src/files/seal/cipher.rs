//! The cryptography that the host provides.

use std::rc::Rc;

use crate::base::task::Task;

pub const NONCE: usize = 12;
pub const TAG: usize = 16;

pub struct CipherJob<'a> {
    /// Authenticated and not stored: where the piece belongs.
    pub context: Vec<u8>,
    pub nonce: &'a [u8],
    pub bytes: &'a [u8],
}

/// AES-GCM under one key. It takes many pieces at once, since each call is a round trip.
pub trait Cipher {
    /// Each comes back with its tag after it.
    fn encrypt(&self, pieces: &[CipherJob]) -> Task<'static, Vec<Vec<u8>>>;

    /// `None` for one that is not authentic.
    fn decrypt(&self, pieces: &[CipherJob]) -> Task<'static, Vec<Option<Vec<u8>>>>;
}

/// HMAC-SHA-256 under one key.
pub trait Mac {
    fn sign(&self, bytes: &[u8]) -> Task<'static, Vec<u8>>;
}

pub trait Crypto {
    fn random(&self, length: usize) -> Vec<u8>;
    fn cipher(&self, key: &[u8]) -> Task<'static, Rc<dyn Cipher>>;
    fn mac(&self, key: &[u8]) -> Task<'static, Rc<dyn Mac>>;

    /// By PBKDF2 with SHA-256.
    fn derive(&self, passphrase: &str, salt: &[u8], rounds: u32) -> Task<'static, Rc<dyn Cipher>>;
}
