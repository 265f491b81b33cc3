//! The line that would start a workflow. It is offered, never run.

use reins_core::budget::Limit;
use reins_core::secrets::mask;
use reins_core::text::shell_word;
use reins_core::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Runner {
    Loop,
    Goal,
    Cron,
}

/// `file` is the workflow's path in the workspace.
pub(super) fn line(runner: Runner, setting: &str, file: &str) -> Result<String> {
    let setting = setting.trim();
    let fault = |wanted: &str| Error::usage(format!("setting is {setting:?}")).help(format!("give {wanted}"));
    let start = match runner {
        _ if setting.contains(char::is_control) => return Err(fault("one line")),
        Runner::Loop if is_interval(setting) => format!("/loop {setting}"),
        Runner::Loop => return Err(fault("an interval: a whole number and s, m, h or d, such as 30m")),
        Runner::Cron if is_schedule(setting) => format!("/cron add \"{setting}\""),
        Runner::Cron => return Err(fault("five plain cron fields, such as 0 9 * * mon-fri")),
        Runner::Goal if setting.is_empty() => "/goal".into(),
        Runner::Goal => format!("/goal --check {}", shell_word(&mask(setting))),
    };
    Ok(format!("{start} Follow the workflow in {file}"))
}

fn is_interval(text: &str) -> bool {
    let number =
        text.strip_suffix(['s', 'm', 'h', 'd']).filter(|number| number.bytes().all(|byte| byte.is_ascii_digit()));
    number.is_some() && Limit::Time.parse(text).is_ok_and(|milliseconds| milliseconds > 0.0)
}

/// Without croner's extensions, such as `L` and `#`, which `/cron` refuses.
fn is_schedule(text: &str) -> bool {
    let is_plain = |value: &str| {
        value == "*"
            || value.parse::<u8>().is_ok()
            || (value.len() == 3 && value.bytes().all(|byte| byte.is_ascii_alphabetic()))
    };
    text.split(' ').count() == 5
        && text.split([' ', ',', '-', '/']).all(is_plain)
        && text.parse::<croner::Cron>().is_ok()
}
