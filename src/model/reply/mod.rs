//! A model's reply while it arrives: from bytes to chunks, and from chunks to one message.

mod assembler;
mod body;
mod calls;
mod complaint;
mod draft;
mod observed;
mod partial;
mod reasoning;
mod stencil;

pub use assembler::{Assembled, Assembler, Delta, tool_names};
pub use body::{Body, Event, MAX_EVENT_BYTES, MAX_REPLY_BYTES};
pub use calls::{AssembledCall, CallDelta, Calls, Source};
pub use complaint::Complaint;
pub use draft::Draft;
pub use observed::Observed;
pub use partial::{Builder, PartialJson};
pub use reasoning::TEXT_FIELDS;
pub use stencil::Stencil;
