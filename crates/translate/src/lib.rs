//! Objects to engine inputs, and decisions to patches.
