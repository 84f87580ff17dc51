//! The core's cryptography, on WebCrypto.

use std::rc::Rc;

use js_sys::{Array, Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use super::value::to_js;
use crate::{
    base::{
        Fields,
        error::{Kind, Result},
        task::Task,
        value::Value,
    },
    files::seal::{Cipher, CipherJob, Crypto, Mac, Secret},
};

// Those that give a promise are `async`, and so never throw.
#[wasm_bindgen(module = "/src/host/crypto.js")]
extern "C" {
    fn crypt(key: &JsValue, encrypts: bool, context: &[u8], nonce: &[u8], bytes: &[u8]) -> Promise;
    #[wasm_bindgen(js_name = importCipher)]
    fn import_cipher(raw: Uint8Array) -> Promise;
    #[wasm_bindgen(js_name = importMac)]
    fn import_mac(raw: Uint8Array) -> Promise;
    fn sign(key: &JsValue, bytes: Uint8Array) -> Promise;
    fn derive(passphrase: &str, salt: Uint8Array, rounds: u32) -> Promise;
    fn random(length: usize) -> Vec<u8>;
    #[wasm_bindgen(catch, js_name = isCipherKey)]
    fn is_cipher_key(key: &JsValue) -> Result<bool, JsValue>;
}

struct WebCrypto;

/// A `CryptoKey`.
struct WebKey(JsValue);

pub fn crypto() -> Rc<dyn Crypto> {
    Rc::new(WebCrypto)
}

/// From the option `encryption`.
pub fn read_secret(encryption: Value) -> Result<Secret> {
    let mut fields = Fields::of("encryption", encryption)?;
    let secret = match ["passphrase", "key", "recoveryKey"].map(|name| fields.take(name)) {
        [Value::String(text), Value::Undefined, Value::Undefined] if !text.is_empty() => {
            Secret::Passphrase(text)
        }
        [Value::Undefined, Value::Undefined, Value::String(text)] => Secret::Recovery(text),
        [Value::Undefined, key, Value::Undefined] if is_cipher_key(&to_js(&key))? => {
            Secret::Key(Rc::new(WebKey(to_js(&key))))
        }
        _ => {
            return Err(Kind::BadInput.error(
                "encryption needs either a passphrase that is not empty, an AES-GCM key that can encrypt and decrypt, or a recoveryKey",
            ));
        }
    };
    fields.finish().map(|()| secret)
}

/// Reads a secret that something is to be encrypted with, which a recovery key cannot be.
pub fn read_new_secret(encryption: Value) -> Result<Secret> {
    match read_secret(encryption)? {
        Secret::Recovery(_) => {
            Err(Kind::BadInput.error("a recovery key only opens; give a passphrase or a key"))
        }
        secret => Ok(secret),
    }
}

async fn bytes_of(promise: Promise) -> Result<Vec<u8>> {
    Ok(JsFuture::from(promise)
        .await?
        .unchecked_into::<Uint8Array>()
        .to_vec())
}

fn cipher_of(promise: Promise) -> Task<'static, Rc<dyn Cipher>> {
    Box::pin(async { Ok(Rc::new(WebKey(JsFuture::from(promise).await?)) as _) })
}

impl WebKey {
    fn run(&self, encrypts: bool, pieces: &[CipherJob]) -> Task<'static, Vec<Option<Vec<u8>>>> {
        let start = |job: &CipherJob| crypt(&self.0, encrypts, &job.context, job.nonce, job.bytes);
        let running = JsFuture::from(Promise::all(&pieces.iter().map(start).collect::<Array>()));
        Box::pin(async {
            let outcomes: Array = running.await?.unchecked_into();
            let copied = |bytes: JsValue| {
                bytes
                    .is_object()
                    .then(|| bytes.unchecked_into::<Uint8Array>().to_vec())
            };
            Ok(outcomes.into_iter().map(copied).collect())
        })
    }
}

impl Cipher for WebKey {
    fn encrypt(&self, pieces: &[CipherJob]) -> Task<'static, Vec<Vec<u8>>> {
        let running = self.run(true, pieces);
        Box::pin(async {
            let sealed: Option<_> = running.await?.into_iter().collect();
            sealed.ok_or_else(|| Kind::Plain.error("encryption failed"))
        })
    }

    fn decrypt(&self, pieces: &[CipherJob]) -> Task<'static, Vec<Option<Vec<u8>>>> {
        self.run(false, pieces)
    }
}

impl Mac for WebKey {
    fn sign(&self, bytes: &[u8]) -> Task<'static, Vec<u8>> {
        Box::pin(bytes_of(sign(&self.0, bytes.into())))
    }
}

impl Crypto for WebCrypto {
    fn random(&self, length: usize) -> Vec<u8> {
        random(length)
    }

    fn cipher(&self, key: &[u8]) -> Task<'static, Rc<dyn Cipher>> {
        cipher_of(import_cipher(key.into()))
    }

    fn mac(&self, key: &[u8]) -> Task<'static, Rc<dyn Mac>> {
        let importing = import_mac(key.into());
        Box::pin(async { Ok(Rc::new(WebKey(JsFuture::from(importing).await?)) as _) })
    }

    fn derive(&self, passphrase: &str, salt: &[u8], rounds: u32) -> Task<'static, Rc<dyn Cipher>> {
        cipher_of(derive(passphrase, salt.into(), rounds))
    }
}
