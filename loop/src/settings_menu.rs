//! `/loop settings`.

use reins_core::config::PROJECT_FILE;
use reins_core::text::one_line;
use reins_core::{Dialog, Harness, Level, Result};
use serde_json::Value;

use crate::manager::ask;
use crate::settings::{Key, Settings};
use crate::values::{Cap, Span, Threshold};

#[derive(PartialEq)]
enum Setting {
    Cap(Cap),
    Span(Span),
    Threshold(Threshold),
    Switch(bool),
    Text(Option<String>),
}

fn rows(settings: Settings) -> [(&'static str, Key, Setting); 8] {
    let Settings { max_iterations, max_loop_duration, compaction, poke_preamble, inline_invocation } = settings;
    let key = |ours, peers| Key { ours, peers };
    let same = |name| key(name, name);
    [
        ("Cap on wakes", key("max_iterations", "maxIterations"), Setting::Cap(max_iterations)),
        ("Expire after", key("max_duration", "maxLoopDuration"), Setting::Span(max_loop_duration)),
        ("Compact early", same("compaction.enabled"), Setting::Switch(compaction.enabled)),
        ("Compaction threshold", same("compaction.threshold"), Setting::Threshold(compaction.threshold)),
        (
            "Follow up a compaction",
            key("compaction.continuation", "compaction.postCompactContinuation"),
            Setting::Switch(compaction.post_compact_continuation),
        ),
        ("Summary instructions", same("compaction.instructions"), Setting::Text(compaction.instructions)),
        ("Wake preamble", key("poke_preamble", "pokePreamble"), Setting::Text(poke_preamble)),
        ("Inline /loop", key("inline_invocation", "inlineInvocation"), Setting::Switch(inline_invocation)),
    ]
}

pub(crate) async fn run(harness: &Harness) -> Result<()> {
    let dialog = harness.dialog().await;
    loop {
        let before = rows(Settings::of(harness)?);
        let lines: Vec<_> = before.iter().map(|(label, _, setting)| format!("{label}: {}", setting.show())).collect();
        if !harness.frontend().has_ui() {
            let hint = format!("Change them under [loop] in {}", harness.config().path().display());
            harness.frontend().notify(Level::Info, &format!("{}\n{hint}", lines.join("\n")));
            return Ok(());
        }
        let options: Vec<_> = lines.iter().map(String::as_str).chain(["Done"]).collect();
        let chosen = dialog.pick("Loop settings. The cap and the expiry apply to new loops", &options).await?;
        let Some(row) = chosen.filter(|row| *row < before.len()) else { return Ok(()) };
        let (label, key, setting) = &before[row];
        let Some(changed) = setting.ask(&dialog, label).await? else { continue };
        let file = key.save(harness, changed.value())?;
        if rows(Settings::of(harness)?)[row].2 == changed {
            harness.frontend().notify(Level::Info, &format!("Saved in {}", file.display()));
        } else {
            let warning = format!("Saved in {}, but this project's {PROJECT_FILE} outranks it.", file.display());
            harness.frontend().notify(Level::Warning, &warning);
        }
    }
}

impl Setting {
    fn show(&self) -> String {
        match self {
            Self::Cap(cap) => cap.to_string(),
            Self::Span(span) => span.to_string(),
            Self::Threshold(threshold) => threshold.to_string(),
            Self::Switch(on) => if *on { "on" } else { "off" }.into(),
            Self::Text(text) => text.as_deref().map_or("built in".into(), |text| one_line(text, 40)),
        }
    }

    fn value(&self) -> Value {
        match self {
            Self::Cap(cap) => (*cap).into(),
            Self::Span(span) => (*span).into(),
            Self::Threshold(threshold) => (*threshold).into(),
            Self::Switch(on) => (*on).into(),
            Self::Text(text) => text.clone().unwrap_or_default().into(),
        }
    }

    async fn ask(&self, dialog: &Dialog<'_>, label: &str) -> Result<Option<Self>> {
        let title = |form| format!("{label}: {form}");
        Ok(match self {
            Self::Cap(_) => ask(dialog, &title("a number, or unlimited"), str::parse).await?.map(Self::Cap),
            Self::Span(_) => ask(dialog, &title("a time, such as 7d"), str::parse).await?.map(Self::Span),
            Self::Threshold(_) => ask(dialog, &title("a share, such as 70%"), str::parse).await?.map(Self::Threshold),
            Self::Switch(on) => Some(Self::Switch(!on)),
            Self::Text(text) => {
                let typed = dialog
                    .edit(&title("leave it empty for the built-in text"), text.as_deref().unwrap_or_default())
                    .await?;
                typed.map(|typed| Self::Text(Some(typed).filter(|typed| !typed.trim().is_empty())))
            }
        })
    }
}
