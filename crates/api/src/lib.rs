//! Wire types, defaults, validation and CRDs.
