//! The limiter against simulated providers, on a virtual clock.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Ceilings;
use super::queue::{Outcome, Place, Queue};
use crate::clock::Uptime;

const SECOND: Duration = Duration::from_secs(1);
const REQUESTS_EACH: u32 = 3;

/// Whether a provider takes a request now, given how many it is serving and when it took the earlier ones.
type Policy<'a> = &'a dyn Fn(Uptime, usize, &[Uptime]) -> bool;

#[derive(Debug, Default)]
struct Run {
    took: Duration,
    refusals: u32,
    most_at_once: usize,
    accepted: Vec<Uptime>,
}

fn worker(ticket: u64) -> Place {
    Place { is_worker: true, ticket, not_before: Uptime::ZERO }
}

fn in_window(window: Duration, now: Uptime, accepted: &[Uptime]) -> usize {
    accepted.iter().rev().take_while(|&&at| now - at < window).count()
}

/// Each worker makes three requests in a row. Refusals take 5 ms and say to retry after a second.
fn simulate(workers: u64, latency: Duration, ceilings: Ceilings, policy: Policy) -> Run {
    let (mut queue, mut run, mut serving) = (Queue::default(), Run::default(), 0);
    queue.set_ceilings(ceilings);
    let mut replies = BTreeMap::<(Uptime, u64), bool>::new();
    let mut left: BTreeMap<_, _> = (0..workers).map(|ticket| (ticket, REQUESTS_EACH)).collect();
    let (mut next_ticket, mut now) = (workers, Uptime::ZERO);
    (0..workers).for_each(|ticket| queue.join(worker(ticket), now));
    while !left.is_empty() {
        let (admitted, look_again) = queue.admit(now);
        for ticket in admitted {
            let taken = policy(now, serving, &run.accepted);
            serving += usize::from(taken);
            run.most_at_once = run.most_at_once.max(serving);
            run.accepted.extend(taken.then_some(now));
            replies.insert((now + if taken { latency } else { Duration::from_millis(5) }, ticket), taken);
        }
        assert!(look_again.is_none_or(|at| at > now), "the limiter would spin");
        now = replies.keys().next().map(|&(at, _)| at).into_iter().chain(look_again).min().expect("the queue is stuck");
        let Some(reply) = replies.first_entry().filter(|reply| reply.key().0 == now) else { continue };
        let ((_, ticket), taken) = reply.remove_entry();
        if taken {
            serving -= 1;
            queue.leave(worker(ticket), Outcome::Answered, now);
            if let Some(more @ 1..) = left.remove(&ticket).map(|left| left - 1) {
                left.insert(next_ticket, more);
                queue.join(worker(next_ticket), now);
                next_ticket += 1;
            }
        } else {
            run.refusals += 1;
            queue.leave(worker(ticket), Outcome::Refused { retry_after: Some(SECOND) }, now);
            queue.join(Place { not_before: now + SECOND, ..worker(ticket) }, now);
        }
    }
    Run { took: now, ..run }
}

fn assert_near_ideal(run: &Run, workers: u64, ideal: Duration, slack: Duration) {
    assert!(run.took <= ideal.mul_f64(1.1) + slack, "took {:?}, against an ideal {ideal:?}", run.took);
    // The opening burst is refused once; after that, only trials are.
    assert!(u64::from(run.refusals) <= workers + 20 + run.took.as_secs() / 4, "{} refusals", run.refusals);
}

#[test]
fn a_hidden_limit_of_eight_at_once_costs_under_a_tenth() {
    let run = simulate(64, SECOND / 2, Ceilings::default(), &|_, serving, _| serving < 8);
    assert_near_ideal(&run, 64, 12 * SECOND, Duration::ZERO);
}

#[test]
fn with_no_limit_nothing_waits() {
    let run = simulate(128, SECOND, Ceilings::default(), &|_, _, _| true);
    assert_eq!((run.took, run.most_at_once), (3 * SECOND, 128));
}

#[test]
fn it_widens_again_when_the_limit_lifts() {
    let run = simulate(128, SECOND, Ceilings::default(), &|now, serving, _| serving < 2 || now > 10 * SECOND);
    assert!(run.took < 25 * SECOND, "took {:?}", run.took);
}

#[test]
fn a_provider_that_is_shut_gets_one_request_for_each_retry_after() {
    let run = simulate(64, SECOND, Ceilings::default(), &|now, _, _| now > 100 * SECOND);
    assert!(run.refusals <= 64 + 100 && run.took < 125 * SECOND, "{} refusals in {:?}", run.refusals, run.took);
}

#[test]
fn a_provider_that_keeps_asking_for_a_moment_is_not_hammered() {
    let (mut queue, mut now, mut refusals) = (Queue::default(), Uptime::ZERO, 0);
    while now < 60 * SECOND {
        queue.join(worker(0), now);
        while let (_, Some(later)) = queue.admit(now) {
            now = later;
        }
        queue.leave(worker(0), Outcome::Refused { retry_after: Some(Duration::from_millis(6)) }, now);
        refusals += 1;
    }
    assert!(refusals < 75, "{refusals} requests in a minute");
}

#[test]
fn a_limit_by_the_minute_is_used_in_full() {
    let minute = 60 * SECOND;
    let run = simulate(64, SECOND, Ceilings::default(), &|now, _, accepted| in_window(minute, now, accepted) < 50);
    assert!(run.took < (3 * minute).mul_f64(1.1), "took {:?}", run.took);
}

#[test]
fn the_users_ceilings_hold() {
    let ceilings = Ceilings { requests_per_minute: NonZeroU32::new(30), concurrent: NonZeroU32::new(3) };
    for (latency, most_at_once) in [(SECOND, 1), (20 * SECOND, 3)] {
        let run = simulate(20, latency, ceilings, &|now, _, accepted| in_window(60 * SECOND, now, accepted) < 30);
        assert_eq!((run.refusals, run.most_at_once), (0, most_at_once));
    }
}

#[test]
fn the_main_agent_goes_first() {
    let mut queue = Queue::default();
    queue.set_ceilings(Ceilings { concurrent: NonZeroU32::new(1), ..Ceilings::default() });
    for place in [worker(0), worker(1), Place { is_worker: false, ..worker(2) }] {
        queue.join(place, Uptime::ZERO);
    }
    assert_eq!(queue.admit(Uptime::ZERO), (vec![2], None));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_limit_at_once_is_found(workers in 48..128_u64, limit in 1..24_usize, latency in 300..3000_u64) {
        let latency = Duration::from_millis(latency);
        let run = simulate(workers, latency, Ceilings::default(), &|_, serving, _| serving < limit);
        let rounds = (workers as u32 * REQUESTS_EACH).div_ceil(limit as u32);
        assert_near_ideal(&run, workers, latency * rounds, latency);
    }

    #[test]
    fn any_limit_per_second_is_found(workers in 48..128_u64, limit in 1..16_usize, latency in 50..3000_u64) {
        let latency = Duration::from_millis(latency);
        let run = simulate(workers, latency, Ceilings::default(), &|now, _, accepted| in_window(SECOND, now, accepted) < limit);
        let seconds = (workers as u32 * REQUESTS_EACH).div_ceil(limit as u32) - 1;
        assert_near_ideal(&run, workers, SECOND * seconds + latency, latency);
    }
}
