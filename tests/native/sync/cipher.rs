//! A cipher that works by looking things up, so that a test can see what any object holds.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use chatkeep::{
    base::{hex_digest, task::Task},
    files::seal::{Cipher, CipherJob, Crypto, Mac, NONCE, TAG},
};

/// The key, the context and the plain bytes.
type Sealed = (Vec<u8>, Vec<u8>, Vec<u8>);

#[derive(Default, Clone)]
pub struct Vault {
    by_nonce: Rc<RefCell<HashMap<Vec<u8>, Sealed>>>,
    drawn: Rc<Cell<u64>>,
}

struct Key(Vault, Vec<u8>);

fn at_once<T: 'static>(value: T) -> Task<'static, T> {
    Box::pin(async { Ok(value) })
}

impl Vault {
    pub fn plain_text_of(&self, object: &[u8]) -> String {
        let sealed = self.by_nonce.borrow();
        sealed
            .get(&object[..NONCE])
            .map(|(.., plain)| String::from_utf8_lossy(plain).into_owned())
            .unwrap_or_default()
    }
}

impl Cipher for Key {
    fn encrypt(&self, pieces: &[CipherJob]) -> Task<'static, Vec<Vec<u8>>> {
        let seal = |piece: &CipherJob| {
            let sealed = (self.1.clone(), piece.context.clone(), piece.bytes.to_vec());
            assert!(
                self.0
                    .by_nonce
                    .borrow_mut()
                    .insert(piece.nonce.to_vec(), sealed)
                    .is_none(),
                "a nonce was used twice"
            );
            vec![0; piece.bytes.len() + TAG]
        };
        at_once(pieces.iter().map(seal).collect())
    }

    fn decrypt(&self, pieces: &[CipherJob]) -> Task<'static, Vec<Option<Vec<u8>>>> {
        let open = |piece: &CipherJob| {
            let (key, context, plain) = self.0.by_nonce.borrow().get(piece.nonce)?.clone();
            (key == self.1 && context == piece.context && piece.bytes == vec![0; plain.len() + TAG])
                .then_some(plain)
        };
        at_once(pieces.iter().map(open).collect())
    }
}

impl Mac for Key {
    fn sign(&self, bytes: &[u8]) -> Task<'static, Vec<u8>> {
        at_once(hex_digest(&[&self.1, bytes].concat()).into_bytes())
    }
}

impl Crypto for Vault {
    fn random(&self, length: usize) -> Vec<u8> {
        let mut rng = fastrand::Rng::with_seed(self.drawn.replace(self.drawn.get() + 1) << 20);
        (0..length).map(|_| rng.u8(..)).collect()
    }

    fn cipher(&self, key: &[u8]) -> Task<'static, Rc<dyn Cipher>> {
        at_once(Rc::new(Key(self.clone(), key.to_vec())) as _)
    }

    fn mac(&self, key: &[u8]) -> Task<'static, Rc<dyn Mac>> {
        at_once(Rc::new(Key(self.clone(), key.to_vec())) as _)
    }

    fn derive(&self, passphrase: &str, salt: &[u8], _: u32) -> Task<'static, Rc<dyn Cipher>> {
        self.cipher(&[passphrase.as_bytes(), salt].concat())
    }
}
