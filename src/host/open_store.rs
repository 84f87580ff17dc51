//! Opens a store in the thread that is to do its work: a back end, the layers on that, and the store on those.

use std::{cell::Cell, rc::Rc};

use super::{
    engines::Engines,
    lent_backend::LentBackend,
    locks::locks_of,
    runtime::runtime,
    value::{opaque, serialized},
};
use crate::{
    base::{
        error::{Error, Result},
        value::Value,
    },
    files::{Backend, Engine, Escaped, Gate, MemoryBackend, Table, erase_sealed},
    store::{LocalStore, Notice, Publish},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    Memory,
    /// The back end is an object of the app's.
    Custom,
    /// One of the browser's is yet to be chosen.
    Auto,
    Browser(Engine),
}

pub struct Opened {
    pub store: Rc<LocalStore>,
    /// The gate is below any sealing, which would put its key back into a store that was erased.
    pub gate: Rc<Gate>,
    pub choice: Choice,
    /// The name under which stores with these files share their locks and their changes.
    pub scope: Rc<str>,
}

impl Choice {
    pub fn named(name: &Value) -> Option<Self> {
        let all = [
            Self::Browser(Engine::Opfs),
            Self::Browser(Engine::IndexedDb),
            Self::Auto,
            Self::Memory,
            Self::Custom,
        ];
        all.into_iter()
            .find(|choice| name.as_str() == Some(choice.as_str()))
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Auto => "auto",
            Self::Custom => "custom",
            Self::Browser(engine) => engine.as_str(),
        }
    }
}

/// Gives each change to `publish` with its scope. The store's own tables are none of the app's, so those
/// that anyone listens to have scopes of their own.
pub fn publisher(publish: Value, scope: impl Fn() -> String + 'static) -> impl Fn(Notice) {
    move |notice| {
        let is_of = |table: Table| table.name() == notice.table_name;
        let scope = match notice.table_name.rsplit_once('/') {
            None => scope(),
            Some((_, name)) if is_of(Table::about()) || is_of(Table::turns()) => {
                format!("{}#{name}", scope())
            }
            Some(_) => return,
        };
        // The write is durable, whatever becomes of the news of it.
        drop(publish.call_now(
            &Value::Undefined,
            &[scope.as_str().into(), opaque(serialized(&notice))],
        ));
    }
}

/// `plan` is a `StorePlan` of src/js/worker/server.ts. `seal` puts sealing on a back end, if the plan asks for it.
pub async fn open(
    plan: Value,
    seal: impl AsyncFnOnce(Rc<dyn Backend>) -> Result<Option<Value>>,
) -> Result<Opened> {
    let (app_id, is_successor) = (
        plan.member("applicationId")?.text().unwrap_or_default(),
        plan.member("isSuccessor")?.is_true(),
    );
    let no_worker = Some(plan.member("noWorker")?)
        .filter(|error| !error.is_nullish())
        .map(Error::thrown);
    let engines = || Engines::new(app_id.clone(), is_successor, no_worker.clone());
    let (asked, mut scope) = (
        Choice::named(&plan.member("backend")?).unwrap_or(Choice::Auto),
        plan.member("scope")?.text().unwrap_or_default(),
    );
    let mut choice = asked;
    let backend: Rc<dyn Backend> = match asked {
        Choice::Memory => Rc::new(MemoryBackend::new(runtime())),
        Choice::Custom => {
            let lent = LentBackend {
                lender: plan.member("lender")?,
                locks: locks_of(&scope, None),
            };
            Rc::new(Escaped::new(Rc::new(lent), &app_id))
        }
        Choice::Auto | Choice::Browser(_) => {
            let engines = engines();
            let engine = match asked {
                Choice::Browser(engine) => engines.start(engine).await.map(|()| engine)?,
                _ => engines.choose().await?,
            };
            (choice, scope) = (Choice::Browser(engine), engine.scope(&app_id).into());
            engines.backend(engine).await?
        }
    };
    let gate = Gate::new(backend);
    let mut backend: Rc<dyn Backend> = gate.clone();
    if plan.member("erases")?.is_true() {
        erase_sealed(backend.as_ref()).await?;
    } else if let Some(lender) = seal(backend.clone()).await? {
        backend = Rc::new(LentBackend {
            lender,
            locks: backend.locks(),
        });
    }

    let (own_scope, unnoted) = (
        scope.clone(),
        Cell::new((asked == Choice::Browser(Engine::Opfs)).then(engines)),
    );
    let tell = publisher(plan.member("publish")?, move || own_scope.to_string());
    let publish: Publish = Rc::new(move |notice| {
        if let Some(engines) = unnoted.take() {
            // Without IndexedDB, `auto` could not go there either.
            runtime().spawn(Box::pin(async move { drop(engines.note_opfs().await) }));
        }
        tell(notice);
    });
    let store = LocalStore::new(backend, runtime(), publish, is_successor);
    store.start().await?;
    Ok(Opened {
        store,
        gate,
        choice,
        scope,
    })
}
