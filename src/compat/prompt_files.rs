//! Prompts and hooks that come from files.

use std::{cell::Cell, rc::Rc};

use super::json_hooks::read_hook_file;
use crate::{
    base::{
        error::{Kind, Result},
        sort,
        task::{Queue, Task},
        value::{Record, is_text},
    },
    service::{Context, Extension, hooks},
};

const SEEDS: [&str; 8] = [
    "persona",
    "rules",
    "behavior",
    "domain",
    "environment",
    "safety",
    "reasoning",
    "capabilities",
];

/// The app's files, and the service's methods that load them, which a subclass may have overridden.
pub trait PromptFiles {
    fn paths(&self) -> Result<Paths>;

    /// The names of a directory's files, in the order of the locale. `None` if it is not there.
    fn list<'a>(&'a self, directory: &'a str) -> Task<'a, Option<Vec<Rc<str>>>>;

    fn read<'a>(&'a self, path: &'a str) -> Task<'a, Option<Rc<str>>>;

    /// Adds empty files.
    fn create<'a>(&'a self, directory: &'a str, names: Vec<Rc<str>>) -> Task<'a, ()>;

    /// Each is `{ name, text }`.
    fn set_prompts(&self, prompts: Vec<Record>) -> Result<()>;

    /// The service's own `init`.
    fn init(&self) -> Task<'_, ()>;

    /// `loadPromptFiles`, and then `loadJsonHooks`.
    fn load_all(&self) -> Task<'_, ()>;
}

#[derive(Default)]
pub struct Paths {
    pub prompt_directory: Option<Rc<str>>,
    /// That is not merely the default.
    pub is_chosen: bool,
    pub user_prompts: Vec<Rc<str>>,
    pub hooks_directory: Option<Rc<str>>,
}

/// What has been loaded for one service.
#[derive(Default)]
pub struct LoadState {
    /// The service's count of restarts when the files were loaded. A restart makes them due again.
    loaded_at: Cell<Option<u32>>,
    running: Queue,
    /// How many loads are in the hooks of prompt files, which may themselves call `init` or `send`.
    in_hooks: Cell<u32>,
}

/// The extension that loads a service's files before it sends.
pub struct FileLoader {
    pub files: Box<dyn PromptFiles>,
    pub state: Rc<LoadState>,
}

impl Extension for FileLoader {
    fn start_send(&self) -> Task<'_, ()> {
        self.files.init()
    }

    fn start_attempt<'a>(&'a self, context: &'a Context) -> Task<'a, ()> {
        Box::pin(self.init(context))
    }
}

fn stem<'a>(name: &'a str, extensions: &[&str]) -> Option<&'a str> {
    let (stem, extension) = name.rsplit_once('.')?;
    // A leading dot marks what editors and macOS leave behind.
    (extensions
        .iter()
        .any(|known| known.eq_ignore_ascii_case(extension))
        && !name.starts_with('.'))
    .then_some(stem)
}

impl FileLoader {
    /// Loads the files, unless that is done.
    pub async fn init(&self, context: &Context) -> Result<()> {
        if self.state.in_hooks.get() > 0 {
            return Ok(());
        }
        let _running = self.state.running.join().served().await;
        let restarts = Some(context.service.restarts.get());
        if self.state.loaded_at.get() != restarts {
            self.files.load_all().await?;
            self.state.loaded_at.set(restarts);
        }
        Ok(())
    }

    pub async fn load_prompt_files(&self, context: &Context) -> Result<()> {
        let files = self.files.as_ref();
        let paths = files.paths()?;
        let prompts = match &paths.prompt_directory {
            Some(directory) => read_prompts(files, directory, paths.is_chosen).await?,
            None => Vec::new(),
        };
        files.set_prompts(prompts)?;

        let mut texts = Vec::new();
        for path in &paths.user_prompts {
            match read(files, path).await {
                Ok(text) => texts.extend(is_text(&text).then_some(text)),
                Err(error) => context.service.warn(&format!(
                    "the user prompt {path} is skipped: {}",
                    error.describe()
                )),
            }
        }
        self.state.in_hooks.update(|count| count + 1);
        for prompt in context.service.chat.set_preamble(texts) {
            hooks::fire_message(&context.holding_up_send(), &prompt).await;
        }
        self.state.in_hooks.update(|count| count - 1);
        Ok(())
    }

    pub async fn load_json_hooks(&self, context: &Context) -> Result<()> {
        let files = self.files.as_ref();
        let Some(directory) = files.paths()?.hooks_directory else {
            return Ok(());
        };
        let names = files
            .list(&directory)
            .await
            .and_then(|names| names.ok_or_else(|| Kind::NotFound.error("it does not exist")));
        let mut names = names.unwrap_or_else(|error| {
            context.service.warn(&format!(
                "the hooks directory {directory} is skipped: {}",
                error.describe()
            ));
            Vec::new()
        });
        sort(&mut names);
        let mut hooks = Vec::new();
        for name in names.iter().filter(|name| stem(name, &["json"]).is_some()) {
            let read = match read(files, &format!("{directory}/{name}")).await {
                Ok(text) => read_hook_file(&text, context.service.platform.as_ref()),
                Err(error) => vec![Err(error.describe())],
            };
            for hook in read {
                hooks.extend(hook.map_err(|reason| {
                    context
                        .service
                        .warn(&format!("a hook in {name} is skipped: {reason}"))
                }));
            }
        }
        context.service.hooks.replace_reactions(hooks);
        Ok(())
    }
}

/// `{ name, text }` for each prompt file, in the order of the listing.
async fn read_prompts(
    files: &dyn PromptFiles,
    directory: &str,
    is_chosen: bool,
) -> Result<Vec<Record>> {
    let mut names = match files.list(directory).await {
        // The default is only a place to look, and there may be no storage at all.
        Err(_) if !is_chosen => Vec::new(),
        names => names?.unwrap_or_default(),
    };
    let is_missing = |seed: &&str| {
        !names
            .iter()
            .any(|name| name.eq_ignore_ascii_case(&format!("{seed}.md")))
    };
    let missing: Vec<Rc<str>> = SEEDS
        .into_iter()
        .filter(is_missing)
        .map(|seed| format!("{seed}.md").into())
        .collect();
    if is_chosen && !missing.is_empty() {
        // A directory that cannot be written is read as it is.
        if files.create(directory, missing).await.is_ok() {
            names = files.list(directory).await?.unwrap_or_default();
        }
    }
    let mut prompts = Vec::new();
    for (file, name) in names
        .iter()
        .filter_map(|file| Some((file, stem(file, &["md", "txt"])?)))
    {
        // Not skipped: the model would go on without rules that the app relies on.
        let text = read(files, &format!("{directory}/{file}"))
            .await
            .map_err(|error| {
                let problem = format!(
                    "the prompt file {file} cannot be read: {}",
                    error.describe()
                );
                Kind::Plain.caused_by(problem, error)
            })?;
        prompts.push(Record::new().with("name", name).with("text", text));
    }
    Ok(prompts)
}

/// The same text whichever system saved it.
async fn read(files: &dyn PromptFiles, path: &str) -> Result<Rc<str>> {
    let text = files
        .read(path)
        .await?
        .ok_or_else(|| Kind::NotFound.error(format!("{path} does not exist")))?;
    Ok(text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .into())
}
