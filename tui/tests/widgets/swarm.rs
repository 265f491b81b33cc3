use reins_core::glance::Phase::{self, Done, Failed, Parked, Pending, Running};
use reins_core::glance::{MemberGlance, SwarmGlance};
use reins_core::{AgentId, Usage};
use reins_tui::swarm::{Board, estimate};

use crate::{at, text, viewport};

/// Each member comes with the number of its tool calls.
fn swarm(members: &[(Phase, u32)]) -> SwarmGlance {
    let member = |(at, &(phase, tool_calls)): (usize, _)| MemberGlance {
        agent: AgentId(format!("agent-{}", at + 1)),
        kind: "coder".into(),
        label: format!("src/{}.rs", at + 1),
        model: "fake/model".into(),
        phase,
        detail: None,
        started: None,
        ended: None,
        tool_calls,
        usage: Usage::default(),
        answer: String::new(),
        transcript: Default::default(),
    };
    let is_running = members.iter().any(|member| matches!(member.0, Running | Pending | Parked));
    let members = members.iter().enumerate().map(member).collect();
    SwarmGlance { number: 1, description: "Review".into(), is_running, in_background: false, members }
}

fn showing(members: &[(Phase, u32)]) -> Board {
    let mut board = Board::default();
    board.follow(swarm(members), at(0));
    board
}

pub fn labelled(label: &str) -> Board {
    let (mut board, mut swarm) = (Board::default(), swarm(&[(Running, 3), (Failed, 1), (Done, 9), (Pending, 0)]));
    swarm.members.iter_mut().for_each(|member| member.label = label.into());
    board.follow(SwarmGlance { description: label.into(), ..swarm }, at(0));
    board.goal = Some(label.into());
    board
}

fn first_bar(board: &Board, now: u64) -> String {
    text(&board.frame(&viewport(80, 24), at(now))).split(['[', ']']).nth(1).unwrap().into()
}

#[test]
fn the_grid_has_a_title_members_the_goal_and_a_status_bar() {
    let mut board = showing(&[(Done, 4), (Running, 2), (Failed, 1), (Pending, 0)]);
    board.goal = Some("Make the\ntests pass".into());
    let expected = " ⠴ Review  2/4 · 1s
 001 [⣿⣿⣿⣿⣿⣿⣿⣿] src/1.rs    002 [⣿⣿⣿⣦⣀⣀⣀⣀] src/2.rs
 003 [⣀⣀⣀⣀⣀⣀⣀⣀] ✗ src/3.rs  004 [⣀⣀⣀⣀⣀⣀⣀⣀] src/4.rs
 goal Make the tests pass
 ━━━━━━━━━━━━━━━━━━  1 done  1 working  1 queued  1 failed";
    assert_eq!(text(&board.frame(&viewport(60, 24), at(1250))), expected);
}

#[test]
fn labels_go_before_members_do_and_then_the_rest_are_counted() {
    let shown = |count: usize| {
        let members: Vec<_> = (0..count).map(|at| (if at + 1 == count { Running } else { Done }, 1)).collect();
        text(&showing(&members).frame(&viewport(80, 24), at(0)))
    };
    assert!(shown(30).contains("030 [⣿⣿⣿⣿⣀⣀] src/30.rs"), "{}", shown(30));
    assert!(shown(60).contains("060 [") && !shown(60).contains("src"));
    assert!(shown(128).contains("128 [") && shown(128).contains("+74 more (74 done)"), "{}", shown(128));
}

#[test]
fn the_estimate_follows_its_formula() {
    let close = |a: f64, b: f64| (a - b).abs() < 1e-4;
    assert!(close(estimate(3, None), 0.3) && close(estimate(100, None), 2.0 / 3.0));
    assert!(close(estimate(0, Some(8.0)), 0.0) && close(estimate(4, Some(8.0)), 0.5166));
    assert!((0..500).all(|calls| estimate(calls, Some(1.0)) < 1.0));
}

#[test]
fn a_bar_never_shrinks_and_stays_where_its_member_failed() {
    let mut board = showing(&[(Running, 3), (Running, 90)]);
    let before = first_bar(&board, 0);
    board.follow(swarm(&[(Running, 3), (Done, 90)]), at(250));
    assert_eq!(first_bar(&board, 250), before);
    board.follow(swarm(&[(Failed, 9), (Done, 90)]), at(500));
    assert_eq!((first_bar(&board, 5000), before.as_str()), (before.clone(), "⣿⣿⣤⣀⣀⣀⣀⣀"));
}

#[test]
fn a_done_members_bar_fills_and_then_only_the_removal_is_due() {
    let mut board = showing(&[(Running, 0)]);
    board.follow(swarm(&[(Done, 0)]), at(1000));
    assert_eq!([1000, 1180, 1360].map(|now| first_bar(&board, now)), ["⣀⣀⣀⣀⣀⣀⣀⣀", "⣿⣿⣿⣿⣀⣀⣀⣀", "⣿⣿⣿⣿⣿⣿⣿⣿"]);
    assert_eq!([1010, 1500].map(|now| board.next_change(at(now))), [Some(at(1250)), Some(at(31_000))]);
    board.tidy(at(31_000));
    assert_eq!((board.frame(&viewport(80, 24), at(31_000)), board.next_change(at(31_000))), (vec![], None));
}

#[test]
fn one_failure_among_many_has_its_segment() {
    let frame = showing(&[vec![(Done, 1); 127], vec![(Failed, 1)]].concat()).frame(&viewport(40, 24), at(0));
    let segments =
        frame.last().unwrap().0.iter().map(|span| span.text().matches('━').count()).filter(|&cells| cells > 0);
    assert_eq!(segments.collect::<Vec<_>>(), [10, 2]);
}

#[test]
fn the_fingerprint_changes_only_when_the_frame_may() {
    let (working, parked, size) = (showing(&[(Running, 1)]), showing(&[(Parked, 1)]), viewport(80, 24));
    assert_eq!(working.fingerprint(&size, at(0)), working.fingerprint(&size, at(249)));
    assert_ne!(working.fingerprint(&size, at(0)), working.fingerprint(&size, at(250)));
    assert_eq!(parked.fingerprint(&size, at(0)), parked.fingerprint(&size, at(3_600_000)));
    assert_ne!(parked.fingerprint(&size, at(0)), parked.fingerprint(&viewport(60, 24), at(0)));
}
