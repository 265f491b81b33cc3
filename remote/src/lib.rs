//! Swarm members on other machines, over NATS JetStream.
//!
//! [`Remote`] is the controller's side: a module that gives swarms another [`Workplace`]. [`Worker`] is the other.
//! A worker decides nothing: each tool call and model request of a member is put to the controller's gate.

mod controller;
mod flow;
mod parcel;
mod pipe;
mod queue;
mod server;
mod settings;
mod wire;
mod worker;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use reins_core::config::TableSpec;
use reins_core::workplace::Workplace;
use reins_core::{Error, Harness, Module, Result};

use crate::controller::Machines;
pub use crate::server::{Keys, Server};
pub use crate::worker::Worker;

/// The module that sends the members of swarms to workers. With no server given or configured, it does nothing.
#[derive(Clone, Default)]
pub struct Remote {
    given: Option<Server>,
}

impl Remote {
    /// Uses `server`, whatever `swarm.nats` says.
    pub fn at(server: Server) -> Self {
        Self { given: Some(server) }
    }
}

#[async_trait]
impl Module for Remote {
    fn name(&self) -> &'static str {
        settings::TABLE
    }

    fn tables(&self) -> Vec<TableSpec> {
        vec![TableSpec::of::<Keys>()]
    }

    async fn workplace(&self, harness: &Harness) -> Result<Option<Arc<dyn Workplace>>> {
        let server = match &self.given {
            Some(server) => Some(server.clone()),
            None => Server::configured(harness.config(), None, Keys::default())?,
        };
        let Some(server) = server else { return Ok(None) };
        Ok(Some(Arc::new(Machines::find(harness, &server).await?)))
    }

    async fn diagnose(&self, harness: &Harness) -> Vec<Error> {
        self.workplace(harness).await.err().into_iter().collect()
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
