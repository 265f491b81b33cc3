//! The arguments of `/loop`.

use std::str::FromStr;

use reins_core::budget::{Budget, Flag, Flags};
use reins_core::text::first_word;
use reins_core::{Error, Result};

use crate::values::{Cap, Span, Threshold};

pub(crate) const FORM: &str = "/loop [--max N] [--for 8h] [--compact-at 65%] <interval> [prompt]";
const LONGEST_PROMPT: usize = 32_000;

const MAX: Flag = Flag { name: "max", example: "8" };
const FOR: Flag = Flag { name: "for", example: "8h" };
const COMPACT_AT: Flag = Flag { name: "compact-at", example: "65%" };

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Command {
    Manage,
    Status,
    Pause,
    Resume,
    Stop,
    Settings,
    Start(Request),
}

/// What was typed. The settings supply the rest.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Request {
    pub(crate) interval: Span,
    pub(crate) prompt: Option<String>,
    pub(crate) cap: Option<Cap>,
    pub(crate) lifetime: Option<Span>,
    pub(crate) threshold: Option<Threshold>,
    pub(crate) budget: Budget,
}

impl FromStr for Command {
    type Err = Error;

    fn from_str(arguments: &str) -> Result<Self> {
        Ok(match arguments.trim().to_lowercase().as_str() {
            "" => Self::Manage,
            "status" => Self::Status,
            "pause" => Self::Pause,
            "resume" => Self::Resume,
            "stop" => Self::Stop,
            "settings" => Self::Settings,
            _ => Self::Start(request(arguments)?),
        })
    }
}

fn request(arguments: &str) -> Result<Request> {
    let known = [&[MAX, FOR, COMPACT_AT][..], &Budget::FLAGS].concat();
    let flags = Flags::split(arguments, &known)?;
    let (cap, lifetime) = (value_of(&flags, MAX)?, value_of(&flags, FOR)?);
    let (threshold, budget) = (value_of(&flags, COMPACT_AT)?, Budget::from_flags(&flags)?);
    let (interval, rest) = first_word(flags.rest);
    let interval = Span::interval(interval).map_err(|error| {
        let remedy = error.remedy.clone().unwrap_or_default();
        error.help(format!("{remedy}. The forms are {FORM} and /loop status, pause, resume, stop or settings"))
    })?;
    let prompt = match first_word(rest) {
        ("--", literal) => literal,
        _ if flags.literal => rest,
        _ => refuse_stray_limits(rest, &known).map(|()| rest)?,
    };
    Ok(Request { interval, prompt: checked_prompt(prompt)?, cap, lifetime, threshold, budget })
}

pub(crate) fn checked_prompt(prompt: &str) -> Result<Option<String>> {
    if prompt.chars().count() > LONGEST_PROMPT {
        return Err(Error::usage(format!("the prompt is over {LONGEST_PROMPT} characters"))
            .help("put the details in a file, and name the file in the prompt"));
    }
    Ok(Some(prompt.trim()).filter(|prompt| !prompt.is_empty()).map(Into::into))
}

/// In the prompt, a flag or the second half of `1h 30m` would limit nothing.
fn refuse_stray_limits(prompt: &str, known: &[Flag]) -> Result<()> {
    let (word, _) = first_word(prompt);
    if Span::interval(word).is_ok() {
        return Err(Error::usage(format!("{word} follows the interval, so it would be read as part of the prompt"))
            .help("give the interval in one unit, as in 90m, or put -- before the prompt"));
    }
    let flags = Flags::split(prompt, known)?;
    if flags.rest != prompt {
        return Err(Error::usage(format!("{word} comes after the interval")).help(format!("flags go first: {FORM}")));
    }
    flags.refuse_strays(known)
}

fn value_of<T: FromStr<Err = Error>>(flags: &Flags<'_>, flag: Flag) -> Result<Option<T>> {
    let value = flags.get(flag.name).map(str::parse).transpose();
    value.map_err(|error: Error| Error { cause: format!("--{}: {}", flag.name, error.cause), ..error })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn flags_take_both_forms_and_the_prompt_is_kept_as_typed() {
        let typed =
            request("--max=8 --for 1h30m --compact-at 65% --tokens 80k 90s  it's \"two\"\n\n  - lines").unwrap();
        assert_eq!((typed.cap, typed.threshold), (Some(Cap::Wakes(8)), Some(Threshold::At(0.65))));
        assert_eq!(format!("{} {} {}", typed.interval, typed.lifetime.unwrap(), typed.budget), "90s 90m 80k tokens");
        assert_eq!(typed.prompt.unwrap(), "it's \"two\"\n\n  - lines");
    }

    #[test]
    fn the_peers_spellings_are_understood() {
        let typed = request("--max null --compact-at none 2147483s").unwrap();
        assert_eq!((typed.cap, typed.threshold, typed.prompt), (Some(Cap::Unlimited), Some(Threshold::Off), None));
    }

    #[test]
    fn a_subcommand_must_be_the_whole_argument() {
        assert_eq!(" Stop ".parse(), Ok(Command::Stop));
        assert_eq!(request("5m stop").unwrap().prompt.unwrap(), "stop");
        assert!("stop now".parse::<Command>().is_err());
    }

    #[test]
    fn a_misspelt_flag_unit_or_interval_is_refused_with_the_right_form() {
        let long = format!("5m {}", "x".repeat(LONGEST_PROMPT + 1));
        let table: [(&[&str], &str); 10] = [
            (&["5 go", "5min go", "5M go", "0m go", "1.5h go", "1h30m go", "+5m go", "-5m go", "m go"], "as in 15m"),
            (&["0000000005m go", "go", "paus", "--max 3", "5 m go", "５m go"], "as in 15m"),
            (&["2147484s go", "25d go", "999999999d go"], "24d or less"),
            (&["--maxx 3 5m go", "-max 3 5m go", "--max", "5m --maxx 3 go", "5m go --max 3"], "--max 8"),
            (&["--max 0 5m", "--max -1 5m", "--max 2.5 5m", "--max 5m go", "--max 99999999999 5m"], "or unlimited"),
            (
                &["--compact-at 65 5m", "--compact-at 100% 5m", "--compact-at 0 5m", "--compact-at nan 5m"],
                "65% or 0.65",
            ),
            (&["--for 8 5m", "--for 8hx 5m", "--for 0h 5m"], "as in 8h"),
            (&["5m --max 3 go"], "flags go first"),
            (&["1h 30m go"], "as in 90m"),
            (&[&long], "in a file"),
        ];
        for (all, form) in table {
            for typed in all {
                let error = typed.parse::<Command>().expect_err(typed);
                assert!(error.remedy.as_ref().unwrap().contains(form), "{typed}: {error}");
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn after_two_dashes_any_text_is_the_prompt(words in "(--max|--for=|30m|--|\\PC{1,4}| |\n){0,8}") {
            let prompt = format!("{words}.");
            let typed = request(&format!("5m -- {prompt}")).unwrap();
            prop_assert_eq!((typed.prompt.as_deref(), typed.cap), (Some(prompt.trim()), None));
        }
    }
}
