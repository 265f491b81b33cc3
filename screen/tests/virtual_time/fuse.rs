use reins_core::glance::Phase;
use reins_core::terminal::{Key, Place};
use tokio::task::JoinHandle;

use crate::rig::{Rig, wait};

fn pick(rig: &Rig) -> JoinHandle<Option<usize>> {
    let harness = rig.harness.clone();
    tokio::spawn(async move { harness.dialog().await.pick("Which?", &["one", "two"]).await.unwrap() })
}

#[tokio::test(start_paused = true)]
async fn any_key_starts_the_fuse_again_and_a_resize_does_not() {
    let rig = Rig::new(&[]).await;
    let (picking, left) =
        (pick(&rig), |seconds| rig.stage.shown(Place::Dialog).unwrap().contains(&format!("in {seconds}s")));
    wait(0.5).await;
    assert!(left(60));
    wait(59.0).await;
    assert!(left(1));
    rig.stage.press(Key::Other);
    wait(30.5).await;
    rig.stage.viewport.send_modify(|viewport| viewport.columns = 40);
    wait(0.1).await;
    assert!(left(30));
    wait(29.5).await;
    assert!(picking.is_finished());
    assert_eq!((picking.await.unwrap(), rig.stage.shown(Place::Dialog)), (None, None));
    assert_eq!(rig.notices(), ["Closed after 60s with no key pressed. Nothing was chosen."]);
}

#[tokio::test(start_paused = true)]
async fn no_way_out_leaves_a_timer_or_a_surface() {
    let rig = Rig::new(&[]).await;
    for (key, answer) in [(Some(Key::Confirm), Some(Some(0))), (Some(Key::Cancel), Some(None)), (None, None)] {
        let picking = pick(&rig);
        wait(1.5).await;
        key.map_or_else(|| picking.abort(), |key| rig.stage.press(key));
        assert_eq!(picking.await.ok(), answer);
        let frames = rig.stage.seen().frames;
        wait(600.0).await;
        assert_eq!((rig.stage.shown(Place::Dialog), rig.notices()), (None, vec![]));
        assert_eq!(rig.stage.seen().frames, frames);
    }
}

#[tokio::test(start_paused = true)]
async fn asks_reviews_and_pickers_with_the_fuse_off_wait_for_ever() {
    let (rig, off) = (Rig::new(&[]).await, Rig::new(&[("agent/reins.toml", "[tui]\nidle_seconds = 0")]).await);
    let dialog = rig.harness.dialog().await;
    tokio::select! {
        _ = dialog.select("Allow?", &["yes"]) => panic!("the ask closed"),
        _ = dialog.review("Plan", "text", &["yes"]) => panic!("the review closed"),
        _ = pick(&off) => panic!("the picker closed"),
        () = wait(86_400.0) => assert_eq!([rig.stage.seen().frames, off.stage.seen().frames], [2, 1]),
    }
}

#[tokio::test(start_paused = true)]
async fn the_browser_is_fused_only_while_nothing_runs() {
    let rig = Rig::new(&[]).await;
    rig.stage.set_swarm(Phase::Running);
    let harness = rig.harness.clone();
    let browsing = tokio::spawn(async move { harness.presenter().unwrap().browse(&harness).await });
    wait(600.5).await;
    rig.stage.set_swarm(Phase::Done);
    wait(59.0).await;
    assert!(rig.stage.shown(Place::Full).unwrap().contains("✓ 001 a.rs"));
    wait(2.0).await;
    assert!(browsing.is_finished());
}

#[tokio::test(start_paused = true)]
async fn without_a_terminal_several_are_one_or_all() {
    let rig = Rig::new(&[]).await;
    rig.fake.record().terminal = None;
    for (answer, chosen) in [(Some("two"), vec![1]), (Some("All of them"), vec![0, 1]), (None, vec![])] {
        rig.fake.record().answers.push_back(answer.map(String::from));
        assert_eq!(rig.harness.dialog().await.pick_several("Which?", &["one", "two"]).await.unwrap(), chosen);
    }
}
