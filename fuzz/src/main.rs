//! Hands libFuzzer the target that `MUSTER_FUZZ` names. All else is in `targets`, which `tests/fuzz.rs` compiles too.

#![no_main]

mod targets;

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| targets::named(&std::env::var("MUSTER_FUZZ").unwrap()));

fuzz_target!(|input: &[u8]| TARGET(input));

fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
    targets::mutate(buffer, size, most, seed).unwrap_or_else(|| fuzzer_mutate(buffer, size, most))
});
