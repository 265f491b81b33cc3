//! What controllers and workers agree on to find each other: subjects, and the messages on them.
//!
//! A controller puts an [`Offer`] in the work queue. The worker that gets it sends a [`Claim`], and the controller
//! answers only the first. So an offer that is repeated or stale does no harm, and none outlives its controller.

use bytes::Bytes;
use reins_core::ModelId;
use serde::{Deserialize, Serialize};

/// A controller and its workers run the same version.
pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");
pub(crate) const STREAM: &str = "reins-members";
pub(crate) const OFFERS: &str = "reins.members";
pub(crate) const TREES: &str = "reins-trees";
pub(crate) const ROLL: &str = "reins.roll";
pub(crate) const CONTROLLER_INBOXES: &str = "reins.controller";
pub(crate) const WORKER_INBOXES: &str = "reins.worker";

/// The part of the queue for this version, and the name of its consumer.
pub(crate) fn lane() -> String {
    VERSION.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Offer {
    pub(crate) model: ModelId,
    pub(crate) claim_at: String,
}

/// Answered with the subject of the controller's end of the pipe.
#[derive(Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(crate) worker: String,
    pub(crate) pipe: String,
}

/// Every worker answers it with a [`Presence`]. Neither may change, since all versions exchange them.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct RollCall {
    pub(crate) model: Option<ModelId>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Presence {
    pub(crate) worker: String,
    pub(crate) version: String,
    pub(crate) has_model: bool,
}

pub(crate) fn payload(message: &impl Serialize) -> Bytes {
    serde_json::to_vec(message).expect("these messages are plain data").into()
}
