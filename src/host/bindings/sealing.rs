//! Sealed stores and sealed backups: the exports of the sealing wasm.

use std::rc::Rc;

use js_sys::{Function, Promise, Uint8Array};
use wasm_bindgen::prelude::*;

use super::{arg, backend::BackendHandle, promise};
use crate::{
    base::{error::Result, value::Value},
    chat::committed_part,
    files::{
        Backend, Table,
        seal::{Archive, DataKey, Sealed, SealedLogs, seal_plain_files},
    },
    host::{
        crypto::{crypto, read_new_secret, read_secret},
        lent_backend::LentBackend,
        lent_locks::LentLocks,
        runtime::runtime,
        value::opaque,
    },
    store::{STORE_LOCK, has_store_lock},
};

#[wasm_bindgen]
pub struct SealCore(Rc<Sealed>, Rc<dyn Backend>);

#[wasm_bindgen]
pub struct ArchiveCore(Rc<Archive>);

fn exported(archive: Archive) -> Value {
    opaque(ArchiveCore(Rc::new(archive)).into())
}

fn bytes(bytes: Vec<u8>) -> Value {
    opaque(Uint8Array::from(bytes.as_slice()).into())
}

/// `start` is the start of the backup's file, and may go on past its header.
fn open_archive(start: Vec<u8>, encryption: JsValue, own: Option<Rc<DataKey>>) -> Result<Promise> {
    let secret = Some(arg(encryption)?)
        .filter(|given| !given.is_nullish())
        .map(read_secret)
        .transpose()?;
    Ok(promise(async move {
        Archive::open(&crypto(), start, secret.as_ref(), own)
            .await
            .map(exported)
    }))
}

#[wasm_bindgen]
impl SealCore {
    /// `backend` and `locks` are as [`LentBackend`] and [`LentLocks`] take them.
    pub fn open(backend: Function, locks: Function, encryption: JsValue) -> Result<Promise> {
        let inner = Rc::new(LentBackend {
            lender: opaque(backend.into()),
            locks: Rc::new(LentLocks(opaque(locks.into()))),
        });
        let secret = read_secret(arg(encryption)?)?;
        Ok(promise(async move {
            let logs = SealedLogs {
                table: Table::chats(),
                committed_part,
                store_lock: STORE_LOCK,
                has_store_lock,
            };
            let sealed = Sealed::open(inner, runtime(), &crypto(), &secret, logs).await?;
            let backend = seal_plain_files(&sealed).await?;
            Ok(opaque(Self(sealed, backend).into()))
        }))
    }

    #[wasm_bindgen(js_name = lendBackend)]
    pub fn lend_backend(&self) -> BackendHandle {
        BackendHandle::of(self.1.clone())
    }

    #[wasm_bindgen(js_name = changeKey)]
    pub fn change_key(&self, encryption: JsValue) -> Result<Promise> {
        let (sealed, secret) = (self.0.clone(), read_new_secret(arg(encryption)?)?);
        Ok(promise(async move { sealed.change_key(&secret).await }))
    }

    #[wasm_bindgen(js_name = createRecoveryKey)]
    pub fn create_recovery_key(&self) -> Promise {
        let sealed = self.0.clone();
        promise(async move { sealed.create_recovery_key().await })
    }

    #[wasm_bindgen(js_name = newArchive)]
    pub fn new_archive(&self) -> Promise {
        let sealed = self.0.clone();
        promise(async move { sealed.new_archive().await.map(exported) })
    }

    #[wasm_bindgen(js_name = openArchive)]
    pub fn open_archive(&self, start: Vec<u8>, encryption: JsValue) -> Result<Promise> {
        open_archive(start, encryption, Some(self.0.key().clone()))
    }
}

#[wasm_bindgen]
impl ArchiveCore {
    pub fn create(encryption: JsValue) -> Result<Promise> {
        let secret = read_new_secret(arg(encryption)?)?;
        Ok(promise(async move {
            Archive::create(&crypto(), &secret).await.map(exported)
        }))
    }

    pub fn open(start: Vec<u8>, encryption: JsValue) -> Result<Promise> {
        open_archive(start, encryption, None)
    }

    /// In bytes: the header, a piece of the zip, and what sealing adds to that.
    pub fn sizes(&self) -> Vec<usize> {
        vec![self.0.header().len(), Archive::PIECE, Archive::OVERHEAD]
    }

    pub fn header(&self) -> Vec<u8> {
        self.0.header().to_vec()
    }

    #[wasm_bindgen(js_name = sealPiece)]
    pub fn seal_piece(&self, number: u32, is_last: bool, piece: Vec<u8>) -> Promise {
        let archive = self.0.clone();
        promise(async move { archive.seal_piece(number, is_last, &piece).await.map(bytes) })
    }

    #[wasm_bindgen(js_name = openPiece)]
    pub fn open_piece(&self, number: u32, is_last: bool, piece: Vec<u8>) -> Promise {
        let archive = self.0.clone();
        promise(async move { archive.open_piece(number, is_last, &piece).await.map(bytes) })
    }
}
