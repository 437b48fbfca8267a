//! The namespaces that have a LocalQueue named `default`, on their way from the model to the webhooks' selectors and back.

use std::collections::BTreeSet;

use muster_reconcile::Name;
use tokio::sync::watch;

pub type Namespaces = BTreeSet<Name>;

/// The keeper's end.
pub struct Wanted {
    /// `None` until the model has seen every LocalQueue: registering too few would let jobs past their queue.
    pub namespaces: watch::Receiver<Option<Namespaces>>,
    pub registered: watch::Sender<Namespaces>,
}

/// The model's end.
pub struct Defaults {
    wanted: watch::Sender<Option<Namespaces>>,
    pub registered: watch::Receiver<Namespaces>,
}

impl Defaults {
    pub fn new() -> (Self, Wanted) {
        let ((wanted, namespaces), (to_model, registered)) = (watch::channel(None), watch::channel(Namespaces::new()));
        (Self { wanted, registered }, Wanted { namespaces, registered: to_model })
    }

    pub fn want(&self, namespaces: &Namespaces) {
        if self.wanted.borrow().as_ref() != Some(namespaces) {
            self.wanted.send_replace(Some(namespaces.clone()));
        }
    }
}
