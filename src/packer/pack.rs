//! `pack <wasm> <output>` writes the wasm as LZMA.

use std::{env, error::Error, fs, io::Write};

use lzma_rust2::{LzmaOptions, LzmaWriter};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let (Some(wasm), Some(output)) = (arguments.next(), arguments.next()) else {
        return Err("usage: pack <wasm> <output>".into());
    };
    let wasm = fs::read(wasm)?;
    // Wasm has no alignment, so the byte before says more than the position does.
    let options = LzmaOptions {
        dict_size: u32::try_from(wasm.len())?,
        lc: 6,
        lp: 0,
        pb: 0,
        nice_len: 273,
        ..LzmaOptions::with_preset(9)
    };
    let size = u64::try_from(wasm.len())?;
    let mut writer = LzmaWriter::new_use_header(Vec::new(), &options, Some(size))?;
    writer.write_all(&wasm)?;
    Ok(fs::write(output, writer.finish()?)?)
}
