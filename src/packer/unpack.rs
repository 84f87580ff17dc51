//! A small wasm file that unpacks the wasm which is embedded in the package's scripts.

#![cfg(target_arch = "wasm32")]
#![no_std]

extern crate alloc;

use core::{arch::wasm32::unreachable, slice};

use lzma_rust2::{LzmaReader, Read};

#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

#[panic_handler]
fn trap(_: &core::panic::PanicInfo) -> ! {
    unreachable()
}

/// The instance is used once, so nothing is freed.
#[unsafe(no_mangle)]
pub extern "C" fn reserve(length: usize) -> *mut u8 {
    alloc::vec![0; length].leak().as_mut_ptr()
}

/// # Safety
/// Each pointer must come from a `reserve` of its length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn unpack(from: *const u8, packed: usize, to: *mut u8, size: usize) -> bool {
    let from = unsafe { slice::from_raw_parts(from, packed) };
    let to = unsafe { slice::from_raw_parts_mut(to, size) };
    LzmaReader::new_mem_limit(from, u32::MAX, None)
        .and_then(|mut reader| reader.read_exact(to))
        .is_ok()
}
