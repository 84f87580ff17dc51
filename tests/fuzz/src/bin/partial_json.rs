#![no_main]

use chatkeep_fuzz::properties::partial_json;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    partial_json::check(&String::from_utf8_lossy(bytes), bytes.len() as u64);
});
