#![no_main]

use chatkeep_fuzz::properties::reply;

// The length seeds the cuts, so that a corpus is plain bodies.
libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    for status in [200, 500] {
        reply::check(status, body, body.len() as u64);
    }
});
