use reins_core::glance::Phase;
use reins_core::terminal::Place;

use crate::rig::{Rig, wait};

/// The frames sent and the looks taken in the next `seconds`.
async fn activity(rig: &Rig, seconds: f64) -> [usize; 2] {
    let counts = || {
        let seen = rig.stage.seen();
        [seen.frames, seen.looks]
    };
    let before = counts();
    wait(seconds).await;
    [counts()[0] - before[0], counts()[1] - before[1]]
}

#[tokio::test(start_paused = true)]
async fn frames_come_four_a_second_while_a_swarm_works_and_no_timer_runs_when_idle() {
    let rig = Rig::new(&[]).await;
    wait(0.1).await;
    assert_eq!(activity(&rig, 3600.0).await, [0, 0]);
    rig.stage.set_swarm(Phase::Running);
    wait(1.0).await;
    assert_eq!(activity(&rig, 10.0).await, [40, 40]);
    rig.stage.set_swarm(Phase::Done);
    wait(1.0).await;
    assert_eq!(activity(&rig, 28.5).await, [0, 0]);
    assert!(rig.stage.shown(Place::Live).unwrap().contains("1 done"));
    wait(1.0).await;
    assert_eq!((rig.stage.shown(Place::Live), activity(&rig, 3600.0).await), (None, [0, 0]));
}

#[tokio::test(start_paused = true)]
async fn an_unchanged_frame_sends_nothing() {
    let rig = Rig::new(&[]).await;
    rig.stage.footer.send_modify(|items| items.extend([("mode".into(), "auto".into())]));
    rig.stage.set_swarm(Phase::Parked);
    wait(0.1).await;
    assert!(rig.stage.shown(Place::Live).unwrap().contains("1 parked"));
    rig.stage.viewport.send_modify(|viewport| viewport.rows += 1);
    rig.stage.footer.send_modify(|_| {});
    assert_eq!(activity(&rig, 3600.0).await[0], 0);
}

#[tokio::test(start_paused = true)]
async fn plan_mode_shows_in_the_footer_and_as_the_editors_badge() {
    let rig = Rig::new(&[]).await;
    for (items, shown) in [(vec![("plan".into(), "plan".into())], Some("plan")), (vec![], None)] {
        rig.stage.footer.send_replace(items.into_iter().collect());
        wait(0.1).await;
        assert_eq!(rig.stage.shown(Place::Footer).as_deref(), shown);
        assert_eq!(rig.stage.seen().editor.badge.to_string(), shown.unwrap_or_default());
    }
}
