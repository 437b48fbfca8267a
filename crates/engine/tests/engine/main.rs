//! Tests of the engine through its public API.
//!
//! The random tests print the seed of a failure. `MUSTER_SEED=n` runs that seed alone, and `MUSTER_SEEDS=n` runs the
//! first n in place of the usual number. `MUSTER_TRACE=1` prints every input and decision.

mod harness;
mod judge;
mod oracle;
mod random;
mod recorded;
mod scenarios;
mod simulation;
mod victim_oracle;
mod violations;

/// The random tests spend much of their time in it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
