//! Reading a file as it was when it was opened. It needs no lock, and keeps no writer out.

use std::{cell::OnceCell, ops::Range, rc::Rc};

use js_sys::{Promise, Uint8Array};
use wasm_bindgen_futures::JsFuture;
use web_sys::File;

use crate::{
    base::{Buffer, ports::Runtime, task::Task},
    files::{FileInfo, FileReader},
};

/// A file of up to this size is read whole, and once. Slicing it is a round trip to another process, which
/// costs more than reading the rest.
const SMALL_FILE_BYTES: f64 = 65_536.0;

pub struct OpfsFile {
    file: File,
    whole: OnceCell<Promise>,
}

impl OpfsFile {
    pub fn new(file: File) -> Self {
        Self {
            file,
            whole: OnceCell::new(),
        }
    }
}

impl FileReader for OpfsFile {
    fn info(&self) -> FileInfo {
        FileInfo {
            last_modified: self.file.last_modified(),
            size: self.file.size() as u64,
            media_type: self.file.type_(),
        }
    }

    /// The read begins now, so that the browser reads while the caller parses the slice before.
    fn read(&self, range: Range<u64>) -> Task<'_, Vec<u8>> {
        let (size, start, end) = (self.file.size(), range.start as f64, range.end as f64);
        let (reading, within) = match size <= SMALL_FILE_BYTES {
            true => (
                Ok(self.whole.get_or_init(|| self.file.array_buffer()).clone()),
                range,
            ),
            false if end - start == size => (Ok(self.file.array_buffer()), range),
            false => (
                self.file
                    .slice_with_f64_and_f64(start, end)
                    .map(|slice| slice.array_buffer()),
                0..range.end - range.start,
            ),
        };
        let reading = reading.map(JsFuture::from);
        Box::pin(async move {
            Ok(Uint8Array::new(&reading?.await?)
                .subarray(within.start as u32, within.end as u32)
                .to_vec())
        })
    }

    fn read_buffer<'a>(&'a self, _: &'a dyn Runtime) -> Task<'a, Rc<dyn Buffer>> {
        Box::pin(async {
            Ok(Rc::new(Uint8Array::new(
                &JsFuture::from(self.file.array_buffer()).await?,
            )) as _)
        })
    }
}
