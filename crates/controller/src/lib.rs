//! Watches, webhooks and the writer around the reconciler.
