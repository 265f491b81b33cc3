//! `/tui`.

use reins_core::config::PROJECT_FILE;
use reins_core::terminal::{EditorState, EditorStyle};
use reins_core::text::count;
use reins_core::{CommandSpec, Error, Harness, Level, Result};
use reins_tui::Spinner;

use crate::settings::{STYLES, Settings, TIMING_VARIABLE, name_of, named};
use crate::{NAME, Screen};

const FOREIGN: &str = "\nAnother extension has put in an editor of its own, which reins leaves alone.";

pub(crate) fn spec() -> CommandSpec {
    let words = ["boxed", "compact", "plain", "status", "timing", "style boxed", "style compact", "style plain"];
    CommandSpec::new(NAME, "Show the terminal settings, or change the editor's style", &words)
}

pub(crate) async fn run(screen: &Screen, harness: &Harness, arguments: &str) -> Result<()> {
    let editor = match harness.frontend().terminal() {
        Some(terminal) => terminal.editor_state().await?,
        None => EditorState::default(),
    };
    let said = match arguments.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
        [] | ["status"] => status(harness, screen.settings(harness)),
        ["timing"] if screen.settings(harness).is_timed => timing(editor.render_ms),
        ["timing"] => format!("Renders are not being timed. Start Pi with {TIMING_VARIABLE}=1."),
        ["style", word] | [word] if let Some(style) = named(&STYLES, word) => switch(screen, harness, style)?,
        _ => {
            return Err(Error::usage(format!("/tui does not take {arguments:?}"))
                .help("type /tui, /tui timing, or /tui style with boxed, compact or plain"));
        }
    };
    harness.frontend().notify(Level::Info, &format!("{said}{}", if editor.is_foreign { FOREIGN } else { "" }));
    Ok(())
}

fn status(harness: &Harness, settings: Settings) -> String {
    format!(
        "style: {}\nmodel_in_border: {}\nspinner: {}\nidle_seconds: {}\nChange them under [tui] in {}",
        name_of(&STYLES, &settings.style),
        settings.model_in_border,
        name_of(&Spinner::NAMED, &settings.spinner),
        settings.idle.unwrap_or_default().as_secs(),
        harness.config().path().display()
    )
}

fn switch(screen: &Screen, harness: &Harness, style: EditorStyle) -> Result<String> {
    let name = name_of(&STYLES, &style);
    harness.config().save(&[NAME, "style"], name)?;
    Ok(match screen.settings(harness).style == style {
        true => format!("The editor's style is {name}."),
        false => format!("Saved, but this project's {PROJECT_FILE} outranks it."),
    })
}

fn timing(mut samples: Vec<f64>) -> String {
    samples.sort_by(f64::total_cmp);
    let Some(&max) = samples.last() else { return "No render has been timed. The plain style is not timed.".into() };
    let percentile = |rank: usize| samples[(samples.len() * rank).div_ceil(100) - 1];
    let (mean, median, p99) = (samples.iter().sum::<f64>() / samples.len() as f64, percentile(50), percentile(99));
    let renders = count(samples.len(), "editor render");
    format!("{renders}: mean {mean:.2} ms, P50 {median:.2} ms, P99 {p99:.2} ms, max {max:.2} ms")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let said = timing((1..=200).rev().map(f64::from).collect());
        assert_eq!(said, "200 editor renders: mean 100.50 ms, P50 100.00 ms, P99 198.00 ms, max 200.00 ms");
    }
}
