//! What is on the screen unasked: the swarms, the footer and the editor's frame.

use std::collections::BTreeMap;
use std::sync::Arc;

use reins_core::clock::Uptime;
use reins_core::glance::SwarmGlance;
use reins_core::services::Workers;
use reins_core::terminal::{EditorLook, Place, Terminal};
use reins_core::view::{Line, Role, Span};
use reins_core::{Harness, Result};
use reins_tui::swarm::Board;
use reins_tui::{TICK, footer};
use tokio::sync::watch;

use crate::canvas::{Canvas, sleep_until};
use crate::settings::Settings;

const TIMED_RENDERS: usize = 240;
/// The footer item that the editor shows as its badge.
const BADGE: &str = "plan";

pub(crate) fn start(harness: &Harness, terminal: Arc<dyn Terminal>, settings: watch::Receiver<Settings>) {
    let items = terminal.take_footer();
    // At once, so that the editor has its frame before the user can type.
    let dressed = look(*settings.borrow(), &items.borrow());
    terminal.dress_editor(dressed.clone());
    let views = (follow_footer(terminal.clone(), settings.clone(), items, dressed), harness.clone());
    tokio::spawn(async move {
        let (footer, harness) = views;
        let both = async { tokio::join!(footer, follow_swarms(&harness, terminal, settings)) };
        harness.closing().run_until_cancelled(both).await;
    });
}

fn look(settings: Settings, items: &BTreeMap<String, String>) -> EditorLook {
    EditorLook {
        style: settings.style,
        badge: Line(items.get(BADGE).map(|badge| Span::new(badge, Role::Accent).bold()).into_iter().collect()),
        spinner: settings.spinner.frames().map(String::from).collect(),
        tick_ms: TICK.as_millis() as u64,
        shows_model: settings.model_in_border,
        timed_renders: if settings.is_timed { TIMED_RENDERS } else { 0 },
    }
}

async fn follow_footer(
    terminal: Arc<dyn Terminal>,
    mut settings: watch::Receiver<Settings>,
    mut items: watch::Receiver<BTreeMap<String, String>>,
    mut dressed: EditorLook,
) {
    let (mut canvas, mut viewport) = (Canvas::new(terminal.clone()), terminal.viewport());
    loop {
        canvas.show(Place::Footer, footer(&items.borrow_and_update(), &viewport.borrow_and_update()));
        let wanted = look(*settings.borrow_and_update(), &items.borrow());
        if wanted != dressed {
            terminal.dress_editor(wanted.clone());
            dressed = wanted;
        }
        tokio::select! {
            Ok(()) = viewport.changed() => {}
            Ok(()) = settings.changed() => {}
            Ok(()) = items.changed() => {}
            else => return,
        }
    }
}

async fn follow_swarms(harness: &Harness, terminal: Arc<dyn Terminal>, settings: watch::Receiver<Settings>) {
    let Some(workers) = harness.workers() else { return };
    let (mut changes, mut viewport) = (workers.changes(), terminal.viewport());
    let (mut canvas, mut board, mut drawn) = (Canvas::new(terminal), Board::default(), None);
    loop {
        let now = harness.clock().uptime();
        catch_up(&mut board, harness, workers, now);
        board.spinner = settings.borrow().spinner;
        let size = viewport.borrow_and_update().clone();
        let fingerprint = Some(board.fingerprint(&size, now));
        if drawn != fingerprint {
            canvas.show(Place::Live, board.frame(&size, now));
            drawn = fingerprint;
        }
        tokio::select! {
            Ok(()) = changes.changed() => {}
            Ok(()) = viewport.changed() => {}
            () = sleep_until(harness.clock(), board.next_change(now)) => {}
        }
    }
}

fn catch_up(board: &mut Board, harness: &Harness, workers: &dyn Workers, now: Uptime) {
    let live = workers.live_swarms();
    let ended: Vec<_> = board.running().filter(|&number| live.iter().all(|swarm| swarm.number != number)).collect();
    for number in ended {
        match harness.warn_once(stored(harness, workers, number)).flatten() {
            Some(swarm) => board.follow(swarm, now),
            None => board.forget(number),
        }
    }
    if !live.is_empty() {
        let goal = harness.goals().and_then(|goals| goals.standing(harness));
        board.goal = goal.filter(|goal| goal.state == "active").map(|goal| goal.objective);
    }
    live.into_iter().for_each(|swarm| board.follow(swarm, now));
    board.tidy(now);
}

fn stored(harness: &Harness, workers: &dyn Workers, number: u32) -> Result<Option<SwarmGlance>> {
    let mut latest = workers.swarms(harness, 1)?;
    if let Some(newest) = latest.first().map(|newest| newest.number).filter(|&newest| newest > number) {
        latest = workers.swarms(harness, newest - number + 1)?;
    }
    Ok(latest.into_iter().find(|swarm| swarm.number == number))
}
