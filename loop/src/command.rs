//! Carries out `/loop`, typed as a command or inside a message.

use reins_core::budget::Limit;
use reins_core::services::Departure;
use reins_core::{Error, Harness, Interception, Level, Prompt, Result};

use crate::settings::Settings;
use crate::state::{Event, Loop, Pause, Stop};
use crate::syntax::{Command, FORM, Request};
use crate::{Pacemaker, display, inline, manager, peers, settings_menu, tick};

impl Pacemaker {
    pub(crate) async fn obey(&self, harness: &Harness, command: Command) -> Result<()> {
        match command {
            Command::Manage if harness.frontend().has_ui() => manager::run(self, harness).await,
            Command::Manage | Command::Status => self.show_status(harness).await,
            Command::Pause => self.order(harness, Event::Pause(Pause::User)).await,
            Command::Resume => self.order(harness, Event::Resume).await,
            Command::Stop => self.order(harness, Event::Stop(Stop::User)).await,
            Command::Settings => settings_menu::run(harness).await,
            Command::Start(request) => self.start(harness, request).await,
        }
    }

    pub(crate) async fn obey_inline(&self, harness: &Harness, prompt: &Prompt) -> Result<Interception> {
        let found = (prompt.from_user && !prompt.has_images).then(|| inline::split(&prompt.text)).flatten();
        let Some((prose, arguments)) = found else { return Ok(Interception::Continue) };
        if !Settings::of(harness)?.inline_invocation {
            return Ok(Interception::Continue);
        }
        let ran = match arguments.parse() {
            Ok(command) => self.obey(harness, command).await,
            // This was meant as a command, and the user may be about to leave.
            Err(error) if arguments.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => Err(error),
            Err(_) => return Ok(Interception::Continue),
        };
        Ok(match ran {
            Ok(()) if prose.is_empty() => Interception::Handled,
            Ok(()) => Interception::Transform { text: prose.into() },
            Err(error) => {
                let warning = format!("The /loop in your message was not run, and went to the agent as text: {error}");
                harness.frontend().notify(Level::Warning, &warning);
                Interception::Continue
            }
        })
    }

    async fn show_status(&self, harness: &Harness) -> Result<()> {
        let situation = peers::situation(harness).await?;
        let text = match self.current() {
            Some(it) => {
                let is_held = !situation.main.is_idle() && it.next().is_some_and(|next| next <= situation.now);
                let threshold = Settings::or_default(harness).threshold(it.threshold);
                let used = self.live().used(harness)?;
                display::status(&it, is_held.then(|| it.decide(&situation)), threshold, &used, situation.now)
            }
            None => no_loop(),
        };
        harness.frontend().notify(Level::Info, &text);
        Ok(())
    }

    /// Repeating an order is harmless.
    async fn order(&self, harness: &Harness, event: Event) -> Result<()> {
        harness.own().await?;
        let before = self.current();
        before.iter().try_for_each(|it| self.advance(harness, it, event.clone()))?;
        if self.current() == before {
            let text = before.map_or_else(no_loop, |it| display::standing(&it, harness.clock().now()));
            harness.frontend().notify(Level::Info, &text);
        }
        Ok(())
    }

    async fn start(&self, harness: &Harness, request: Request) -> Result<()> {
        harness.own().await?;
        let (settings, situation) = (Settings::of(harness)?, peers::situation(harness).await?);
        require_purpose(request.prompt.as_deref(), &situation)?;
        if request.budget.get(Limit::Cost).is_some() {
            let catalog = harness.host().catalog().await?;
            catalog.primary.iter().try_for_each(|primary| request.budget.check_price(&catalog, &primary.model))?;
        }
        let earlier_goal = situation.goal.as_ref().filter(|goal| tick::is_complete(goal)).map(|goal| goal.id.clone());
        // Made afresh after each dialog, which may stay open for longer than an interval.
        let starting_now = || {
            let now = harness.clock().now();
            let it = Loop::start(request.clone(), &settings, earlier_goal.clone(), now);
            let mut limits = display::limits(&it, settings.threshold(it.threshold), now);
            limits.extend(display::raised(request.interval).into_iter().chain(obstacle(&situation)));
            (Departure { title: display::title(&it), limits, paths: Vec::new() }, it)
        };
        let permissions = harness.permissions();
        let confirmed = self.may_replace(harness).await?
            && match permissions {
                Some(permissions) => permissions.before_leaving(harness, starting_now().0).await?,
                None => true,
            };
        if !confirmed {
            harness.frontend().notify(Level::Info, "No new loop was started.");
            return Ok(());
        }
        let (card, it) = starting_now();
        self.begin(harness, it)?;
        if permissions.is_none() {
            harness.frontend().notify(Level::Info, &format!("{}\n{}", card.title, card.limits.join("\n")));
        }
        self.refresh_prices(harness).await
    }

    async fn may_replace(&self, harness: &Harness) -> Result<bool> {
        let Some(old) = self.current().filter(Loop::is_live) else { return Ok(true) };
        if !harness.frontend().has_ui() {
            return Err(Error::refused("this session already has a loop, and nobody can confirm replacing it")
                .help("end it first with /loop stop"));
        }
        let title = format!("This session already has a loop. Replace it?\n{}", display::title(&old));
        Ok(harness.dialog().await.select(&title, &["Keep it", "Replace it"]).await? == Some(1))
    }
}

pub(crate) fn no_loop() -> String {
    format!("There is no loop. Start one with {FORM}")
}

pub(crate) fn require_purpose(prompt: Option<&str>, situation: &tick::Situation) -> Result<()> {
    if prompt.is_some() || situation.goal.as_ref().is_some_and(tick::is_active) {
        return Ok(());
    }
    Err(Error::usage("a loop needs a prompt, or an active goal to wake the agent toward")
        .help("give a prompt, as in /loop 15m check the build, or start a /goal first"))
}

/// What will keep a new loop from waking the agent, as things stand.
fn obstacle(situation: &tick::Situation) -> Option<String> {
    match situation.goal.as_ref().filter(|goal| tick::is_stopped(goal)) {
        Some(goal) => Some(format!("The goal is {}: resume or cancel it, or the loop will pause.", goal.state)),
        None => situation.planning.then(|| "Ticks are skipped until planning is over.".into()),
    }
}
