//! Parts of messages that one program writes and another goes by, as the objects have no field for them.

/// How the line of a MultiKueue check ends for a worker that is about to answer.
pub const UNANSWERED: &str = "has not answered";
/// How the reason of a queued pod begins while its group lacks pods.
pub const GROUP_INCOMPLETE: &str = "Its pod group has";
/// In a webhook's warning of a field that it does not know.
pub const UNKNOWN_POD_FIELD: &str = "is no field of a pod";
/// In a webhook's notice of a job that another scheduler places.
pub const ON_QUOTA_ALONE: &str = "admits it on quota alone";
