//! What every way to a server shares, whatever its protocol: settings, coded errors, retries and the stall timer.

mod as_provider;
mod body;
mod failure;
mod retrying;
mod server_error;
mod settings;
mod stall;

pub use as_provider::answer;
pub use body::{Body, Frame, MAX_EVENT_BYTES};
pub use failure::{Failure, Head};
pub use retrying::{Adjustments, REASONING_EFFORT, Retrying, STREAM_OPTIONS};
pub use server_error::ServerError;
pub use settings::{Client, Settings, secrets_in};
pub use stall::Stall;
