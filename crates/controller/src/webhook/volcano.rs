//! What the review of Volcano's kinds needs to know beside the object.

use std::time::Duration;

use muster_api::validation::FieldError;
use muster_translate::review::Intake;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::volcano::presence::Presence;

/// One file may create a Queue and then a Job in it, sooner than the watch tells of the Queue.
const QUEUE_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Knowledge {
    pub presence: watch::Receiver<Presence>,
    /// `None` until the Queues have been listed.
    pub intake: watch::Receiver<Option<Intake>>,
}

impl Knowledge {
    /// While Volcano's controllers run its Jobs, its own webhooks judge them.
    pub fn is_in_charge(&self) -> bool {
        *self.presence.borrow() == Presence::Stopped
    }

    pub async fn queue_fault(&self, object: &Value) -> Option<FieldError> {
        let (mut intake, fault) = (self.intake.clone(), |intake: &Option<Intake>| intake.as_ref()?.fault(object));
        _ = timeout(QUEUE_PATIENCE, intake.wait_for(|known| fault(known).is_none())).await;
        fault(&self.intake.borrow())
    }
}
