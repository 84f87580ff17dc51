//! Prompts and hooks that come from files.

use std::{cell::Cell, rc::Rc};

use super::{Operation, hooks::read_hook_file};
use crate::base::{
    error::{Kind, Result},
    task::Queue,
    value::{Record, Value, is_text},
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

#[derive(Default)]
pub struct Init {
    is_done: Cell<bool>,
    /// Rises with each clear, so that an init which one overtook does not count.
    clears: Cell<u32>,
    running: Queue,
    /// How many loads are in the hooks of prompt files, which may themselves call `init` or `send`.
    in_hooks: Cell<u32>,
}

impl Init {
    pub fn rearm(&self) {
        self.is_done.set(false);
        self.clears.set(self.clears.get() + 1);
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

impl Operation {
    /// Calls the service's own two methods, which a subclass may have overridden.
    pub async fn init(&self) -> Result<()> {
        if self.init.in_hooks.get() > 0 {
            return Ok(());
        }
        let _running = self.init.running.join().served().await;
        if !self.init.is_done.get() {
            let clears = self.init.clears.get();
            self.app.wait_for("loadPromptFiles", &[]).await?;
            self.app.wait_for("loadJsonHooks", &[]).await?;
            self.init.is_done.set(clears == self.init.clears.get());
        }
        Ok(())
    }

    pub async fn load_prompt_files(&self) -> Result<()> {
        let files = self.app.ask("files", &[])?;
        let prompts = match self.app.setting("systemPromptDir")?.text() {
            Some(directory) => self.read_prompts(&files, &directory).await?,
            None => Vec::new(),
        };
        self.app.ask("setFilePrompts", &[prompts.into()])?;

        let mut texts = Vec::new();
        for path in self
            .app
            .setting("userPromptPaths")?
            .into_array()?
            .unwrap_or_default()
        {
            let path = path.as_str().unwrap_or_default();
            match read(&files, path).await {
                Ok(text) => texts.extend(is_text(&text).then_some(text)),
                Err(error) => self.warn(&format!(
                    "the user prompt {path} is skipped: {}",
                    error.describe()
                )),
            }
        }
        self.init.in_hooks.update(|count| count + 1);
        for prompt in self.chat.set_preamble(texts) {
            self.holding_up_send().fire_message(&prompt).await;
        }
        self.init.in_hooks.update(|count| count - 1);
        Ok(())
    }

    pub async fn load_json_hooks(&self) -> Result<()> {
        let Some(directory) = self.app.setting("hooksDir")?.text() else {
            return Ok(());
        };
        let files = self.app.ask("files", &[])?;
        let names = list(&files, &directory)
            .await
            .and_then(|names| names.ok_or_else(|| Kind::NotFound.error("it does not exist")));
        let mut names = names.unwrap_or_else(|error| {
            self.warn(&format!(
                "the hooks directory {directory} is skipped: {}",
                error.describe()
            ));
            Vec::new()
        });
        names.sort_unstable();
        let mut hooks = Vec::new();
        for name in names.iter().filter(|name| stem(name, &["json"]).is_some()) {
            let read = match read(&files, &format!("{directory}/{name}")).await {
                Ok(text) => read_hook_file(&text, self.platform.as_ref()),
                Err(error) => vec![Err(error.describe())],
            };
            for hook in read {
                hooks.extend(hook.map_err(|reason| {
                    self.warn(&format!("a hook in {name} is skipped: {reason}"))
                }));
            }
        }
        self.hooks.replace_json(hooks);
        Ok(())
    }

    /// `{ name, text }` for each prompt file, in the order of the listing.
    async fn read_prompts(&self, files: &Value, directory: &str) -> Result<Vec<Record>> {
        let is_chosen = self.app.ask("promptDirIsChosen", &[])?.is_truthy();
        let mut names = match list(files, directory).await {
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
            let seeded = async {
                files
                    .invoke("create", &[directory.into(), missing.into()])?
                    .awaited()
                    .await
            };
            if seeded.await.is_ok() {
                names = list(files, directory).await?.unwrap_or_default();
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
}

/// The names of a directory's files, in the order of the locale.
async fn list(files: &Value, directory: &str) -> Result<Option<Vec<Rc<str>>>> {
    let names = files
        .invoke("list", &[directory.into()])?
        .awaited()
        .await?
        .into_array()?;
    Ok(names.map(|names| names.iter().filter_map(Value::text).collect()))
}

/// The same text whichever system saved it.
async fn read(files: &Value, path: &str) -> Result<Rc<str>> {
    let text = files.invoke("read", &[path.into()])?.awaited().await?;
    let text = text
        .as_str()
        .ok_or_else(|| Kind::NotFound.error(format!("{path} does not exist")))?;
    Ok(text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .into())
}
