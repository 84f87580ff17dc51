//! `pack <unpacker> <wasm> <output>` writes the unpacker, with the wasm in a custom section.

use std::{env, error::Error, fs, io::Write};

use lzma_rust2::{LzmaOptions, LzmaWriter};

const SECTION_NAME: &[u8] = b"\x06packed";

fn main() -> Result<(), Box<dyn Error>> {
    let [unpacker, wasm, output] = env::args()
        .skip(1)
        .collect::<Vec<_>>()
        .try_into()
        .map_err(|_| "usage: pack <unpacker> <wasm> <output>")?;
    let wasm = fs::read(wasm)?;
    // Wasm has no alignment, so the byte before says more than the position does.
    let options = LzmaOptions {
        dict_size: u32::try_from(wasm.len())?,
        lc: 4,
        lp: 0,
        pb: 0,
        nice_len: 273,
        ..LzmaOptions::with_preset(9)
    };
    let size = u64::try_from(wasm.len())?;
    let mut writer = LzmaWriter::new_use_header(SECTION_NAME.to_vec(), &options, Some(size))?;
    writer.write_all(&wasm)?;
    let section = writer.finish()?;

    let mut file = fs::read(unpacker)?;
    // A custom section has the id 0, and then its length in LEB128, which may be padded.
    let length = section.len();
    file.push(0);
    file.extend([0, 7, 14, 21].map(|shift| (length >> shift) as u8 | 0x80));
    file.push(0);
    file.extend(section);
    Ok(fs::write(output, file)?)
}
