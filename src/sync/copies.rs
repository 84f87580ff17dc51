//! Finds out that this store is a copy of another, as a profile is that was moved to a new laptop or put back from a
//! backup. It then takes a new id, so that the two stop signing their rows and entries alike.

use std::rc::Rc;

use super::{Syncer, bucket::Bucket};
use crate::{
    base::{error::Result, new_id},
    files::Table,
};

/// This file has the last runs that wrote entries from this store, on a line each.
const RUNS: &str = "runs";
const MOST_RUNS: usize = 64;

/// What this device signs its entries with.
#[derive(Clone, Default)]
pub struct Signature {
    /// The store's id, as it was at the start of this exchange.
    pub device: Rc<str>,
    /// The run is empty until this object first writes an entry.
    pub run: String,
    /// Another run that was found to be this store's own, as another tab's is.
    other_run: String,
}

impl Syncer {
    pub(super) fn device(&self) -> Rc<str> {
        self.signature.borrow().device.clone()
    }

    pub(super) async fn identify(&self) -> Result<()> {
        let device = self.store.identity(true).await?.id;
        if device != self.device() {
            self.signature.replace(Signature {
                device,
                ..Signature::default()
            });
        }
        Ok(())
    }

    /// The store notes a run before that writes its first entry.
    pub(super) async fn sign(&self, bucket: &Bucket) -> Result<Signature> {
        if self.signature.borrow().run.is_empty() {
            let (run, earlier) = (bucket.random_name(), self.own_runs().await?);
            let runs: Vec<_> = [&*run]
                .into_iter()
                .chain(earlier.lines())
                .take(MOST_RUNS)
                .collect();
            self.write_own(Table::remote(), RUNS, runs.join("\n").into_bytes())
                .await?;
            self.signature.borrow_mut().run = run;
        }
        Ok(self.signature.borrow().clone())
    }

    /// Takes a new id if the feed has an entry under this store's id that this store never wrote.
    pub(super) async fn detect_copy(&self) -> Result<()> {
        let own = self.signature.borrow().clone();
        let last = self.state.borrow().index.runs.get(&*own.device).cloned();
        let Some(last) = last.filter(|last| *last != own.run && *last != own.other_run) else {
            return Ok(());
        };
        if self.own_runs().await?.lines().any(|run| run == last) {
            self.signature.borrow_mut().other_run = last;
            return Ok(());
        }
        let id = new_id(self.runtime.as_ref());
        self.write_own(Table::identity(), "id", id.as_bytes().to_vec())
            .await?;
        self.identify().await
    }

    async fn own_runs(&self) -> Result<Rc<str>> {
        let runs = self
            .store
            .read_text(self.runtime.as_ref(), Table::remote(), RUNS)
            .await?;
        Ok(runs.unwrap_or_default())
    }
}
