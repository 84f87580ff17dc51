//! The file of a fork of a session.

use crate::{
    base::error::Result,
    chat::{ChatBytes, Line, read_stretch, shown::in_session_line, unknown_message},
};

/// The rows up to the one that shows the message `last`, by default all. Each is a turn of its own, since
/// its marker would hide a turn that is cut there.
pub async fn copy_up_to(file: &dyn ChatBytes, last: Option<&str>) -> Result<Vec<u8>> {
    let (mut copy, mut is_done) = (Vec::new(), false);
    let mut add = |line: Line| {
        if is_done {
            return;
        }
        // Only a row from an indented array has line breaks, and there they are mere space.
        copy.extend(
            line.text
                .iter()
                .map(|byte| if *byte == b'\n' { b' ' } else { *byte }),
        );
        copy.push(b'\n');
        is_done = last
            .is_some_and(|last| in_session_line(line).any(|found| **found.message.id() == *last));
    };
    read_stretch(file, 0..file.length(), &mut add).await?;
    match last.filter(|_| !is_done) {
        Some(id) => Err(unknown_message(id)),
        None => Ok(copy),
    }
}
