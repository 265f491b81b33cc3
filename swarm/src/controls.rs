//! How others reach a running swarm.

use std::collections::HashSet;
use std::sync::OnceLock;

use reins_core::AgentId;
use reins_core::glance::SwarmGlance;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use crate::{Reason, State};

pub(crate) struct Controls {
    pub(crate) stopping: CancellationToken,
    cause: OnceLock<State>,
    pub(crate) unpark: Notify,
    /// The members that the user has stopped one by one.
    pub(crate) dismissed: watch::Sender<HashSet<AgentId>>,
    pub(crate) glance: watch::Sender<SwarmGlance>,
}

impl Controls {
    pub(crate) fn new(stopping: CancellationToken, glance: SwarmGlance) -> Self {
        let (dismissed, glance) = (watch::Sender::default(), watch::Sender::new(glance));
        Self { stopping, cause: OnceLock::new(), unpark: Notify::new(), dismissed, glance }
    }

    /// The first cause is the one recorded.
    pub(crate) fn stop(&self, reason: Reason, detail: &str) {
        self.cause.get_or_init(|| State::stopped(reason, detail));
        self.stopping.cancel();
    }

    /// The state in which unfinished members are left.
    pub(crate) fn halt(&self) -> State {
        self.cause.get_or_init(|| State::stopped(Reason::Shutdown, "the session closed while it ran")).clone()
    }

    /// Resolves, to the state that it is left in, once the user has stopped `agent`.
    pub(crate) async fn dismissal(&self, agent: &AgentId) -> State {
        self.dismissed.subscribe().wait_for(|all| all.contains(agent)).await.map(drop).expect("we hold the sender");
        State::dismissed()
    }
}
