//! Quota, ordering and placement as one pure decision.
