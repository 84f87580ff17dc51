//! What only programs written for llm-chat use: variables, the prompt tree, prompt files, JSON hooks, the
//! options of `OpenAIChatService`, and the `createStream` that a subclass reaches through `super`.

mod create_stream;
mod environment;
mod json_hooks;
mod openai_options;
mod prompt;
mod prompt_files;

pub use create_stream::create_stream;
pub use environment::settings_from;
pub use json_hooks::{describe_json_hooks, fill_template};
pub use openai_options::read_openai_config;
pub use prompt::render_prompt;
pub use prompt_files::{FileLoader, LoadState, Paths, PromptFiles};
