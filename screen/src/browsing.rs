//! The task browser, from opening to closing.

use std::time::Duration;

use reins_core::terminal::Place;
use reins_core::view::{Line, Role};
use reins_core::{AgentId, Harness, Result};
use reins_tui::browser::{Action, Browser};

use crate::canvas::{Event, Focus};
use crate::roster::Roster;

const REFRESH: Duration = Duration::from_secs(1);

pub(crate) async fn browse(harness: &Harness, idle: Option<Duration>) -> Result<()> {
    let (mut focus, mut roster, mut browser) = (Focus::new(harness)?, Roster::new(harness), Browser::default());
    let (clock, mut refresh_at, mut output_of) = (harness.clock(), Duration::ZERO, None);
    loop {
        if clock.uptime() >= refresh_at {
            browser.set_entries(roster.refresh()?);
            (refresh_at, output_of) = (clock.uptime() + REFRESH, None);
        }
        if let Some(id) = browser.selected().map(|entry| entry.id.clone()).filter(|id| Some(id) != output_of.as_ref()) {
            browser.set_output(roster.output(&id).unwrap_or_else(|error| Line::all(&error.to_string(), Role::Error)));
            output_of = Some(id);
        }
        browser.pass_time(clock.uptime());
        focus.set_fuse(idle.filter(|_| !browser.has_live_work()));
        let lines = browser.frame(&focus.viewport(), clock.now(), focus.seconds_left());
        focus.canvas.show(Place::Full, lines);
        let action = match focus.next(browser.next_change().into_iter().chain([refresh_at]).min()).await {
            Event::Key(key) => browser.press(key, clock.uptime()),
            Event::Redraw => None,
            Event::Closed => Some(Action::Close),
        };
        let outcome = match action {
            None => continue,
            Some(Action::Close) => return Ok(()),
            Some(Action::Refresh) => {
                roster = Roster::new(harness);
                Ok(None)
            }
            Some(Action::Stop(id)) => roster.stop(&id).map(|()| Some(format!("Told {id} to stop"))),
            Some(Action::Steer(id)) => steer(harness, AgentId(id)).await,
        };
        match outcome {
            Ok(said) => said.iter().for_each(|said| browser.say(said, Role::Success)),
            Err(error) => browser.say(&error.cause, Role::Error),
        }
        refresh_at = Duration::ZERO;
    }
}

async fn steer(harness: &Harness, agent: AgentId) -> Result<Option<String>> {
    let message = harness.dialog().await.line(&format!("Message for {agent}")).await?;
    let Some((workers, message)) = harness.workers().zip(message.filter(|text| !text.trim().is_empty())) else {
        return Ok(None);
    };
    workers.steer(&agent, &message).await?;
    Ok(Some(format!("{agent} will get it before its next request")))
}
