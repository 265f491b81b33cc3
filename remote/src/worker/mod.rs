//! The worker's side: takes members from the queue, and runs them on a host of its own.

mod checkpoints;
mod claims;
mod door;
mod folder;
mod stay;
mod trees;

use std::path::Path;
use std::sync::Arc;

use reins_core::{Error, Harness, Level, Result};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::claims::Claims;
use self::folder::Folder;
use self::trees::Trees;
use crate::Server;
use crate::queue::WORKER_INBOXES;
use crate::server::Nats;

/// Lends this machine to the swarms of whoever may publish at a server.
pub struct Worker {
    nats: Nats,
    folder: Folder,
}

/// What the members on one worker share.
struct Shop {
    harness: Harness,
    server: Server,
    folder: Folder,
    trees: Trees,
}

impl Worker {
    /// Members get their copies of the tree below `folder`, which several workers may share.
    pub async fn connect(server: &Server, folder: &Path) -> Result<Self> {
        Ok(Self { nats: server.connect(WORKER_INBOXES).await?, folder: Folder::take(folder)? })
    }

    /// A folder with no project in it, for the host to start in.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Runs up to `slots` members at once on the host of `harness`, whose frontend is told what happens.
    /// When `stop` fires, the members that run are handed back to their controllers.
    pub async fn serve(self, harness: &Harness, name: &str, slots: usize, stop: &CancellationToken) -> Result<()> {
        let Self { nats, folder } = self;
        if harness.host().catalog().await?.available.is_empty() {
            return Err(Error::config("Pi has no model with credentials on this machine")
                .help("run `reins` here, and use /login; a worker uses its own credentials"));
        }
        folder.clear_up_after_the_dead(harness.host()).await;
        let (claims, roll_calls) = Claims::open(nats.clone(), harness.clone(), name.into()).await?;
        let trees = Trees::new(nats.clone(), folder.path().into());
        let shop = Arc::new(Shop { harness: harness.clone(), server: nats.server.clone(), folder, trees });
        let (free, stays) = (Arc::new(Semaphore::new(slots)), TaskTracker::new());
        let closing = harness.closing().child_token();
        let take_members = async {
            while let Ok(slot) = free.clone().acquire_owned().await {
                stays.spawn(stay::run(shop.clone(), claims.next().await, slot, closing.clone()));
            }
        };
        shop.say(&format!("{name} is waiting for members at {}, {slots} at once", shop.server));
        tokio::select! {
            () = stop.cancelled() => closing.cancel(),
            () = closing.cancelled() => {}
            () = take_members => {}
            () = claims.answer_roll_calls(roll_calls) => closing.cancel(),
            () = shop.tell_of_outages(&nats) => {}
        }
        stays.close();
        stays.wait().await;
        if stop.is_cancelled() {
            return Ok(());
        }
        Err(Error::host("the worker's Pi or its connection has ended").help("start the worker again"))
    }
}

impl Shop {
    fn say(&self, text: &str) {
        self.harness.frontend().notify(Level::Info, text);
    }

    async fn tell_of_outages(&self, nats: &Nats) {
        let mut is_up = nats.is_up.clone();
        while is_up.changed().await.is_ok() {
            let news = if *is_up.borrow() { "is back" } else { "cannot be reached; trying until it can" };
            self.say(&format!("{} {news}", self.server));
        }
        std::future::pending().await
    }
}
