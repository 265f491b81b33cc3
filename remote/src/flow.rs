//! Makes a stream of messages whole again. NATS keeps them in order, but drops those sent while a side reconnects.

use std::collections::VecDeque;

use bytes::{Buf, BufMut, Bytes};

/// How many chunks may be on their way at once.
const WINDOW: usize = 32;

/// A chunk, or with none a sign of life.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Packet {
    /// How many chunks came before it.
    number: u64,
    /// How many its sender has received.
    received: u64,
    /// Counts from 1 how often its sender has gone back to resend.
    round: u64,
    /// The latest of the other side's rounds in which its sender missed a chunk.
    gap_in: u64,
    chunk: Bytes,
}

impl Packet {
    pub(crate) fn encode(&self) -> Bytes {
        let mut bytes = Vec::new();
        [self.number, self.received, self.round, self.gap_in].into_iter().for_each(|field| bytes.put_u64(field));
        bytes.put_slice(&self.chunk);
        bytes.into()
    }

    pub(crate) fn decode(mut bytes: Bytes) -> Option<Self> {
        let mut field = || bytes.try_get_u64().ok();
        Some(Self { number: field()?, received: field()?, round: field()?, gap_in: field()?, chunk: bytes })
    }
}

/// One side of a stream. Since order is kept, a gap proves a loss: nothing is resent just because a line is slow.
#[derive(Default)]
pub(crate) struct Flow {
    unconfirmed: VecDeque<Bytes>,
    confirmed: u64,
    resends: u64,
    received: u64,
    /// What the other side was last told of `received`.
    told: u64,
    gap_in: u64,
}

impl Flow {
    pub(crate) fn has_room(&self) -> bool {
        self.unconfirmed.len() < WINDOW
    }

    /// `chunk` must not be empty.
    pub(crate) fn send(&mut self, chunk: Bytes) -> Packet {
        self.unconfirmed.push_back(chunk);
        self.packet(self.unconfirmed.len() - 1)
    }

    pub(crate) fn heartbeat(&mut self) -> Packet {
        self.packet(self.unconfirmed.len())
    }

    /// The chunk to pass on, which may be empty, and the packets to send in answer.
    pub(crate) fn receive(&mut self, packet: Packet) -> (Bytes, Vec<Packet>) {
        while self.confirmed < packet.received && self.unconfirmed.pop_front().is_some() {
            self.confirmed += 1;
        }
        let is_new_gap = packet.number > self.received && self.gap_in < packet.round;
        if is_new_gap {
            self.gap_in = packet.round;
        }
        let chunk = if packet.number == self.received { packet.chunk } else { Bytes::new() };
        self.received += u64::from(!chunk.is_empty());
        let answers = if packet.gap_in > self.resends {
            self.resends += 1;
            (0..=self.unconfirmed.len()).map(|at| self.packet(at)).collect()
        } else if is_new_gap || self.received - self.told >= WINDOW as u64 / 2 {
            vec![self.heartbeat()]
        } else {
            Vec::new()
        };
        (chunk, answers)
    }

    fn packet(&mut self, at: usize) -> Packet {
        self.told = self.received;
        Packet {
            number: self.confirmed + at as u64,
            received: self.received,
            round: self.resends + 1,
            gap_in: self.gap_in,
            chunk: self.unconfirmed.get(at).cloned().unwrap_or_default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[derive(Default)]
    struct Side {
        flow: Flow,
        written: Vec<u8>,
        read: Vec<u8>,
        /// What is on its way to the other side.
        line: VecDeque<Bytes>,
        chunks_sent: usize,
    }

    impl Side {
        fn put(&mut self, packet: &Packet) {
            self.chunks_sent += packet.chunk.len();
            self.line.push_back(packet.encode());
        }

        fn write(&mut self) {
            if self.flow.has_room() {
                let byte = self.written.len() as u8;
                self.written.push(byte);
                let packet = self.flow.send(vec![byte].into());
                self.put(&packet);
            }
        }

        fn beat(&mut self) {
            let packet = self.flow.heartbeat();
            self.put(&packet);
        }

        fn hear(&mut self, other: &mut Self) -> bool {
            let Some(bytes) = other.line.pop_front() else { return false };
            let (chunk, answers) = self.flow.receive(Packet::decode(bytes).unwrap());
            self.read.extend(chunk);
            answers.iter().for_each(|packet| self.put(packet));
            true
        }
    }

    fn play(steps: Vec<(bool, u8)>) -> [Side; 2] {
        let [mut left, mut right] = [Side::default(), Side::default()];
        for (is_left, step) in steps {
            let (side, other) = if is_left { (&mut left, &mut right) } else { (&mut right, &mut left) };
            match step {
                0..4 => side.write(),
                4..8 => drop(side.hear(other)),
                8 => side.beat(),
                _ => drop(side.line.pop_front()),
            }
        }
        left.beat();
        right.beat();
        while left.hear(&mut right) | right.hear(&mut left) {}
        [left, right]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn whatever_is_dropped_each_chunk_arrives_once_and_in_order(steps in prop::collection::vec((any::<bool>(), 0..11u8), 0..600)) {
            let [left, right] = play(steps);
            prop_assert_eq!((left.read, right.read), (right.written, left.written));
        }

        #[test]
        fn a_slow_line_that_drops_nothing_carries_nothing_twice(steps in prop::collection::vec((any::<bool>(), 0..9u8), 0..600)) {
            for side in play(steps) {
                prop_assert_eq!(side.chunks_sent, side.written.len());
            }
        }
    }

    #[test]
    fn a_long_stream_one_way_needs_no_heartbeat_to_keep_moving() {
        let [mut writer, mut reader] = [Side::default(), Side::default()];
        for _ in 0..10 * WINDOW {
            writer.write();
            while reader.hear(&mut writer) | writer.hear(&mut reader) {}
        }
        assert_eq!(reader.read.len(), 10 * WINDOW);
    }
}
