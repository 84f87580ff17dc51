//! `pack <wasm> <output> [<unpacker>]` writes the wasm as LZMA: bare, or in a custom section of the unpacker.

use std::{env, error::Error, fs, io::Write};

use lzma_rust2::{LzmaOptions, LzmaWriter};

const SECTION_NAME: &[u8] = b"\x06packed";

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let (Some(wasm), Some(output)) = (arguments.next(), arguments.next()) else {
        return Err("usage: pack <wasm> <output> [<unpacker>]".into());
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
    let packed = writer.finish()?;
    let Some(unpacker) = arguments.next() else {
        return Ok(fs::write(output, packed)?);
    };

    let section = [SECTION_NAME, &packed].concat();
    let mut file = fs::read(unpacker)?;
    // A custom section has the id 0, and then its length in LEB128, which may be padded.
    let length = section.len();
    file.push(0);
    file.extend([0, 7, 14, 21].map(|shift| (length >> shift) as u8 | 0x80));
    file.push(0);
    file.extend(section);
    Ok(fs::write(output, file)?)
}
