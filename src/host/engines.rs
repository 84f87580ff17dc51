//! Gets the browser's two back ends ready, and chooses between them for `auto`.

use std::rc::Rc;

use super::{
    indexeddb::IndexedDb,
    locks::has_web_locks,
    opfs::{Opfs, VERBATIM_MARK, with_safe_names},
    runtime::runtime,
    value::global,
};
use crate::{
    base::error::{Error, Kind, Result},
    files::{Backend, Engine, Holding, RECORDS, bound_engine},
};

/// The setting that says where the app's data is. It is in IndexedDB, which nearly always opens.
const HOME: &str = "backend";

pub struct Engines {
    opfs: Rc<Opfs>,
    indexed_db: Rc<IndexedDb>,
    /// Why this is not running in a worker, which OPFS needs.
    no_worker: Option<Error>,
}

fn unavailable(engine: Engine, cause: Error) -> Error {
    let (name, other) = match engine {
        Engine::Opfs => ("OPFS", "'indexeddb'"),
        Engine::IndexedDb => ("IndexedDB", "'opfs'"),
    };
    let reason = cause.describe();
    let problem = format!(
        "{name} cannot be used: {reason}. The other back ends are {other}, 'auto' and 'memory'"
    );
    Kind::StorageUnavailable.caused_by(problem, cause)
}

async fn holding(backend: &dyn Backend) -> Holding {
    match backend.list("").await {
        Ok(entries)
            if entries
                .iter()
                .flatten()
                .any(|entry| ![RECORDS, VERBATIM_MARK].contains(&entry.name.as_str())) =>
        {
            Holding::Data
        }
        Ok(_) => Holding::Nothing,
        Err(_) => Holding::Unknown,
    }
}

impl Engine {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Opfs => "opfs",
            Self::IndexedDb => "indexeddb",
        }
    }

    /// The name under which an app's stores on it share their locks and their changes. In OPFS it is the folder too.
    pub fn scope(self, app_id: &str) -> String {
        match self {
            Self::Opfs => format!("apps/{app_id}"),
            Self::IndexedDb => format!("indexeddb/{app_id}"),
        }
    }
}

impl Engines {
    pub fn new(app_id: Rc<str>, is_successor: bool, no_worker: Option<Error>) -> Self {
        Self {
            opfs: Rc::new(Opfs::new(&app_id, is_successor)),
            indexed_db: Rc::new(IndexedDb::new(app_id)),
            no_worker,
        }
    }

    /// The engine must have been started, or chosen.
    pub async fn backend(&self, engine: Engine) -> Result<Rc<dyn Backend>> {
        match engine {
            Engine::Opfs => with_safe_names(self.opfs.clone()).await,
            Engine::IndexedDb => Ok(self.indexed_db.clone()),
        }
    }

    pub async fn start(&self, engine: Engine) -> Result<()> {
        let started = async {
            if !has_web_locks()? || global().member("location")?.is_nullish() {
                return Err(Kind::Plain
                    .error("it needs a browser, and a secure origin such as https or localhost"));
            }
            match engine {
                Engine::Opfs => self.opfs.check(self.no_worker.clone()).await,
                Engine::IndexedDb => self.home().await.map(drop),
            }
        };
        started.await.map_err(|cause| unavailable(engine, cause))
    }

    pub async fn choose(&self) -> Result<Engine> {
        // So that two tabs which start together agree.
        let _lock = self.opfs.locks().lock("choice").await?;
        let noted = self.home().await.ok().flatten();
        let has_indexed_db = global().member("indexedDB")?.is_truthy();
        let indexed_db = if has_indexed_db {
            holding(self.indexed_db.as_ref()).await
        } else {
            Holding::Nothing
        };
        let engine = match bound_engine(noted, holding(self.opfs.as_ref()).await, indexed_db) {
            Some(engine) => engine,
            None if self.try_opfs().await.is_ok() => Engine::Opfs,
            None => Engine::IndexedDb,
        };
        self.start(engine).await?;
        if noted != Some(engine) && has_indexed_db {
            let noting = self.indexed_db.set_setting(HOME, engine.as_str()).await;
            // Data that is there already must stay in reach, also when the disk is full.
            noting.unwrap_or_else(|error| runtime().log_error(error));
        }
        Ok(engine)
    }

    /// For an app that names OPFS today, and may say `auto` on a day when OPFS does not open.
    pub async fn note_opfs(&self) -> Result<()> {
        match self.home().await? {
            None => {
                self.indexed_db
                    .set_setting(HOME, Engine::Opfs.as_str())
                    .await
            }
            Some(_) => Ok(()),
        }
    }

    async fn home(&self) -> Result<Option<Engine>> {
        let noted = self.indexed_db.setting(HOME).await?;
        Ok([Engine::Opfs, Engine::IndexedDb]
            .into_iter()
            .find(|engine| noted.as_deref() == Some(engine.as_str())))
    }

    /// Some engines have all of the API and fail only when it is used.
    async fn try_opfs(&self) -> Result<()> {
        self.start(Engine::Opfs).await?;
        let (first, moved) = (format!("{RECORDS}/trial"), format!("{RECORDS}/tried"));
        let tried = async {
            self.opfs.write(&first, 0, b"1").await?;
            self.opfs.rename(&first, &moved).await?;
            let file = self.opfs.open(&moved).await?;
            match file.map(|file| file.info().size) {
                Some(1) => Ok(()),
                _ => Err(Kind::Plain.error("a write did not stay")),
            }
        };
        let outcome = tried.await;
        for path in [&first, &moved] {
            self.opfs.remove(path, false).await?;
        }
        outcome
    }
}
