#![no_main]

use chatkeep_fuzz::properties::chat_file;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    chat_file::check(bytes);
});
