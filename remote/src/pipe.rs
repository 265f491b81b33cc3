//! The line between a controller and a worker, which outlasts a restart of the server and notices a dead peer.

use std::sync::Arc;
use std::time::Duration;

use async_nats::{Subject, Subscriber};
use bytes::{Bytes, BytesMut};
use futures::StreamExt;
use reins_core::Error;
use reins_core::link::{Handler, Link};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, ReadHalf};
use tokio::time::MissedTickBehavior;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::flow::{Flow, Packet};
use crate::server::Nats;

const CHUNK_BYTES: usize = 64 << 10;
const BEAT: Duration = Duration::from_secs(1);
/// Time is counted in beats, so that a pause of this process is not held against its peer.
const MOST_SILENT_BEATS: u32 = 10;
const MOST_BEATS_WITHOUT_SERVER: u32 = 120;

/// Dropping it hangs up.
pub(crate) struct Pipe {
    pub(crate) link: Arc<Link>,
    input: ReadHalf<DuplexStream>,
    hang_up: DropGuard,
}

impl Pipe {
    /// Calls on its link fail with `gone` once it has ended.
    pub(crate) fn open(nats: Nats, incoming: Subscriber, peer: Subject, gone: Error) -> Self {
        let (ends, local) = tokio::io::duplex(CHUNK_BYTES);
        let hung_up = CancellationToken::new();
        let hang_up = hung_up.clone().drop_guard();
        tokio::spawn(async move {
            tokio::select! { biased;
                () = hung_up.cancelled() => {}
                _ = carry(&nats, incoming, &peer, local) => {}
            }
            // An empty message is no packet. If it is lost, the silence says the same.
            let _ = nats.client.publish(peer, Bytes::new()).await;
        });
        let (input, output) = tokio::io::split(ends);
        Self { link: Link::new(output, gone), input, hang_up }
    }

    /// Ends when the peer hangs up or falls silent, or when `until` fires.
    pub(crate) async fn serve(self, handler: &Arc<impl Handler>, until: &CancellationToken) {
        until.run_until_cancelled(self.link.serve(self.input, handler)).await;
        drop(self.hang_up);
        self.link.close();
        self.link.abandon_answers();
    }
}

async fn carry(nats: &Nats, mut incoming: Subscriber, peer: &Subject, mut local: DuplexStream) -> Option<()> {
    let mut flow = Flow::default();
    let mut beats = tokio::time::interval(BEAT);
    beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut silent, mut without_server) = (0, 0);
    let mut buffer = BytesMut::new();
    loop {
        buffer.reserve(CHUNK_BYTES);
        let is_up = *nats.is_up.borrow();
        let packets = tokio::select! {
            message = incoming.next() => {
                let (chunk, answers) = flow.receive(Packet::decode(message?.payload)?);
                local.write_all(&chunk).await.ok()?;
                (silent, without_server) = (0, 0);
                answers
            }
            read = local.read_buf(&mut buffer), if flow.has_room() => {
                read.ok().filter(|&bytes| bytes > 0)?;
                vec![flow.send(buffer.split().freeze())]
            }
            _ = beats.tick() => {
                (silent, without_server) = if is_up { (silent + 1, without_server) } else { (0, without_server + 1) };
                if silent > MOST_SILENT_BEATS || without_server > MOST_BEATS_WITHOUT_SERVER {
                    return None;
                }
                vec![flow.heartbeat()]
            }
        };
        // Without a server the client's queue would fill and block. The peer asks for what it missed.
        for packet in packets.into_iter().filter(|_| *nats.is_up.borrow()) {
            nats.client.publish(peer.clone(), packet.encode()).await.ok()?;
        }
    }
}
