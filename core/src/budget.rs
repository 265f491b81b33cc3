//! Limits on work that goes on unattended, and the flags that set them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::{count, one_line};
use crate::{Catalog, Error, ModelId, Result, Usage};

/// One thing that can run out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Limit {
    Tokens,
    Turns,
    Time,
    Cost,
}

impl Limit {
    pub const ALL: [Self; 4] = [Self::Tokens, Self::Turns, Self::Time, Self::Cost];

    pub fn flag(self) -> Flag {
        Budget::FLAGS[self as usize]
    }

    /// An amount in this limit's unit, for people: "80k tokens", "8h", "$5.00".
    pub fn show(self, amount: f64) -> String {
        match self {
            Self::Tokens if amount >= 1000.0 => format!("{} tokens", short_number(amount)),
            Self::Tokens => count(amount as usize, "token"),
            Self::Turns => count(amount as usize, "turn"),
            Self::Time => short_time(Duration::from_millis(amount as u64)),
            Self::Cost if amount > 0.0 && amount < 0.01 => format!("${amount:.4}"),
            Self::Cost => format!("${amount:.2}"),
        }
    }

    /// Reads an amount as people type it, into this limit's unit.
    pub fn parse(self, typed: &str) -> Result<f64> {
        // In lower case, so that "5M" is never five months.
        let text = typed.trim().to_lowercase();
        let amount = match self {
            Self::Tokens | Self::Turns => scaled(&text),
            Self::Time => humantime::parse_duration(&text).ok().map(|time| time.as_millis() as f64),
            Self::Cost => text.strip_prefix('$').unwrap_or(&text).parse().ok(),
        };
        amount.filter(|amount| self.admits(*amount)).ok_or_else(|| self.misread(typed))
    }

    fn admits(self, amount: f64) -> bool {
        let most = if self == Self::Time { CENTURY_MS } else { LARGEST };
        amount > 0.0 && amount <= most && (self == Self::Cost || amount.fract() == 0.0)
    }

    fn misread(self, typed: &str) -> Error {
        let wanted = match self {
            Self::Tokens | Self::Turns => "a whole number above zero",
            Self::Time => "a length of time with its unit, above zero and at most 100 years",
            Self::Cost => "a number of US dollars above zero",
        };
        Error::usage(format!("--{} takes {wanted}, not {:?}", self.flag().name, one_line(typed, 40)))
            .help(format!("for example, {}", self.flag()))
    }
}

/// Whole numbers up to this are exact as floats.
const LARGEST: f64 = 1e15;
const CENTURY_MS: f64 = 100.0 * 365.25 * 86_400_000.0;

/// "80k", "1.5m", "80_000", "80,000".
fn scaled(text: &str) -> Option<f64> {
    // A comma is dropped only between thousands: "1,5k" must not become 15,000.
    let (digits, exponent) = match text.strip_suffix(['k', 'm']) {
        Some(digits) => (digits, if text.ends_with('k') { 3 } else { 6 }),
        None => (text, 0),
    };
    let is_grouped = digits.split(',').skip(1).all(|group| group.len() == 3);
    format!("{}e{exponent}", digits.replace([',', '_'], "")).parse().ok().filter(|_| is_grouped)
}

fn short_number(number: f64) -> String {
    let (scale, suffix) = if number >= 1e6 { (1e6, "M") } else { (1e3, "k") };
    format!("{}{suffix}", (number / scale * 100.0).floor() / 100.0)
}

/// The two largest units of `time`: "1h 5m", "12s".
pub fn short_time(time: Duration) -> String {
    let whole = if time.as_secs() > 0 { time.as_secs() * 1000 } else { time.subsec_millis().into() };
    let text = humantime::format_duration(Duration::from_millis(whole)).to_string();
    text.split(' ').take(2).collect::<Vec<_>>().join(" ")
}

/// What has been spent against a budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Used {
    pub usage: Usage,
    pub turns: u64,
    pub time: Duration,
}

impl Used {
    pub fn of(&self, limit: Limit) -> f64 {
        match limit {
            Limit::Tokens => self.usage.tokens() as f64,
            Limit::Turns => self.turns as f64,
            Limit::Time => self.time.as_millis() as f64,
            Limit::Cost => self.usage.cost,
        }
    }
}

/// Amounts are in tokens, turns, milliseconds and US dollars. In a file they are written as the flags take them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<Limit, Value>", into = "BTreeMap<Limit, Value>")]
pub struct Budget([Option<f64>; 4]);

impl JsonSchema for Budget {
    fn schema_name() -> Cow<'static, str> {
        "Budget".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let limit = |Flag { name, example }| {
            let description = format!("As `--{name} {example}`, for a goal that is given no such limit.");
            (name, serde_json::json!({ "type": ["string", "number"], "description": description }))
        };
        json_schema!({ "type": "object", "properties": BTreeMap::from(Self::FLAGS.map(limit)), "additionalProperties": false })
    }
}

impl Budget {
    pub const FLAGS: [Flag; 4] = [
        Flag { name: "tokens", example: "80k" },
        Flag { name: "turns", example: "40" },
        Flag { name: "time", example: "8h" },
        Flag { name: "cost", example: "5" },
    ];

    pub fn from_flags(flags: &Flags<'_>) -> Result<Self> {
        Self::from_typed(Limit::ALL.map(|limit| flags.get(limit.flag().name)))
    }

    /// From what follows `resume`: budget flags, and nothing else.
    pub fn for_resume(arguments: &str) -> Result<Self> {
        let flags = Flags::split(arguments, &Self::FLAGS)?;
        if !flags.rest.is_empty() {
            return Err(Error::usage("resume takes only budget flags").help("for example, resume --tokens 200k"));
        }
        Self::from_flags(&flags)
    }

    /// From amounts as people type them, in the order of [`Limit::ALL`].
    pub fn from_typed(amounts: [Option<&str>; 4]) -> Result<Self> {
        Limit::ALL.into_iter().zip(amounts).try_fold(Self::default(), |budget, (limit, typed)| {
            typed.map_or(Ok(budget), |typed| budget.with(limit, limit.parse(typed)?))
        })
    }

    pub fn with(mut self, limit: Limit, amount: f64) -> Result<Self> {
        self.0[limit as usize] = Some(amount);
        if limit.admits(amount) { Ok(self) } else { Err(limit.misread(&amount.to_string())) }
    }

    /// These limits, and those of `defaults` where there is none.
    #[must_use]
    pub fn or(self, defaults: Self) -> Self {
        Self(Limit::ALL.map(|limit| self.get(limit).or(defaults.get(limit))))
    }

    pub fn get(&self, limit: Limit) -> Option<f64> {
        self.0[limit as usize]
    }

    pub fn limits(self) -> impl Iterator<Item = (Limit, f64)> {
        Limit::ALL.into_iter().filter_map(move |limit| Some((limit, self.get(limit)?)))
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The first limit that `used` has reached.
    pub fn reached(&self, used: &Used) -> Option<Limit> {
        self.limits().find(|(limit, amount)| used.of(*limit) >= *amount).map(|(limit, _)| limit)
    }

    pub fn time_left(&self, used: &Used) -> Option<Duration> {
        self.get(Limit::Time).map(|most| Duration::from_millis(most as u64).saturating_sub(used.time))
    }

    /// "12.5k tokens of 80k tokens, 9 turns, 12m, $0.41".
    pub fn against(&self, used: &Used) -> String {
        let part = |limit: Limit| {
            let most = self.get(limit).map(|most| format!(" of {}", limit.show(most)));
            limit.show(used.of(limit)) + &most.unwrap_or_default()
        };
        Limit::ALL.map(part).join(", ") + if used.usage.estimated { " (partly estimated)" } else { "" }
    }

    /// Refuses a cost limit that work on `model` would never reach.
    pub fn check_price(&self, catalog: &Catalog, model: &ModelId) -> Result<()> {
        let is_priced = catalog.available.iter().any(|info| info.model == *model && info.price > 0.0);
        if is_priced || self.get(Limit::Cost).is_none() {
            return Ok(());
        }
        Err(Error::refused(format!("a cost budget cannot be kept, because {model} has no price"))
            .help("limit tokens instead, or give the model a cost in Pi's models.json"))
    }
}

/// "80k tokens, 8h", or "no budget".
impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> = self.limits().map(|(limit, amount)| limit.show(amount)).collect();
        f.write_str(&if parts.is_empty() { "no budget".into() } else { parts.join(", ") })
    }
}

impl TryFrom<BTreeMap<Limit, Value>> for Budget {
    type Error = Error;

    fn try_from(written: BTreeMap<Limit, Value>) -> Result<Self> {
        written.into_iter().try_fold(Self::default(), |budget, (limit, value)| {
            budget.with(limit, limit.parse(&value.as_str().map_or_else(|| value.to_string(), str::to_owned))?)
        })
    }
}

impl From<Budget> for BTreeMap<Limit, Value> {
    fn from(budget: Budget) -> Self {
        let written = |limit, amount: f64| match limit {
            Limit::Tokens | Limit::Turns => (amount as u64).into(),
            Limit::Time => format!("{amount}ms").into(),
            Limit::Cost => amount.into(),
        };
        budget.limits().map(|(limit, amount)| (limit, written(limit, amount))).collect()
    }
}

/// A flag of a slash command. With an empty example it takes no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flag {
    pub name: &'static str,
    pub example: &'static str,
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("--{} {}", self.name, self.example).trim_end())
    }
}

/// The flags at the front of a slash command's arguments, and the text after them.
#[derive(Debug, Default, PartialEq)]
pub struct Flags<'a> {
    values: BTreeMap<&'static str, String>,
    /// As typed, but for the space around it.
    pub rest: &'a str,
    /// `--` came before the rest, so none of it is a flag or a subcommand.
    pub literal: bool,
}

/// Keyboards and editors turn two hyphens into the longer ones.
const DASHES: [char; 3] = ['-', '–', '—'];

impl<'a> Flags<'a> {
    /// Reads `--name value` and `--name=value`, where the value may be quoted, up to `--` or the first other word.
    pub fn split(arguments: &'a str, known: &[Flag]) -> Result<Self> {
        let mut flags = Self { rest: arguments.trim(), ..Self::default() };
        loop {
            let word = flags.rest.split(|c: char| c.is_whitespace() || c == '=').next().unwrap_or_default();
            let after = &flags.rest[word.len()..];
            if word == "--" {
                return Ok(Self { rest: after.trim_start(), literal: true, ..flags });
            }
            if !word.starts_with(DASHES) || !word.trim_start_matches(DASHES).starts_with(char::is_alphabetic) {
                return Ok(flags);
            }
            let flag = known.iter().find(|flag| word.strip_prefix("--") == Some(flag.name)).ok_or_else(|| {
                let forms: Vec<_> = known.iter().map(Flag::to_string).collect();
                Error::usage(format!("{} is not a flag of this command", one_line(word, 40)))
                    .help(format!("the flags are {}; put -- before text that starts with a dash", forms.join(", ")))
            })?;
            let (value, rest) = if flag.example.is_empty() { (String::new(), after) } else { value_of(flag, after)? };
            if flags.values.insert(flag.name, value).is_some() {
                return Err(Error::usage(format!("{word} is given twice")).help("keep the one that you mean"));
            }
            flags.rest = rest.trim_start();
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    /// Refuses one of `known` that stands in the rest, where it would be read as prose and limit nothing.
    pub fn refuse_strays(&self, known: &[Flag]) -> Result<()> {
        let words = self.rest.split(|c: char| c.is_whitespace() || c == '=');
        let mut names = words.filter(|word| word.starts_with(DASHES)).map(|word| word.trim_start_matches(DASHES));
        match names.find_map(|name| known.iter().find(|flag| flag.name.eq_ignore_ascii_case(name))) {
            Some(flag) if !self.literal => {
                Err(Error::usage(format!("--{} comes after the text has begun, so it would have no effect", flag.name))
                    .help(format!("put {flag} first, or put -- before the text if it is part of it")))
            }
            _ => Ok(()),
        }
    }
}

/// The value that `after` starts with, and what follows it.
fn value_of<'a>(flag: &Flag, after: &'a str) -> Result<(String, &'a str)> {
    let fault = |what| Error::usage(format!("--{} {what}", flag.name)).help(format!("for example, {flag}"));
    let text = after.strip_prefix('=').unwrap_or_else(|| after.trim_start());
    let (mut value, mut closer, mut end) = (String::new(), None, text.len());
    let mut characters = text.char_indices().peekable();
    while let Some((at, character)) = characters.next() {
        match (closer, character) {
            (None, _) if character.is_whitespace() => {
                end = at;
                break;
            }
            (None, '\'' | '"') => closer = Some(character),
            (None, '‘') => closer = Some('’'),
            (None, '“') => closer = Some('”'),
            (Some(quote), _) if quote == character => closer = None,
            (None | Some('"'), '\\') => {
                let escaped = characters.next_if(|(_, next)| closer.is_none() || matches!(next, '"' | '\\'));
                value.push(escaped.map_or('\\', |(_, next)| next));
            }
            _ => value.push(character),
        }
    }
    match closer {
        Some(_) => Err(fault("has a quote that is never closed")),
        None if value.trim().is_empty() || text.starts_with("--") => Err(fault("needs a value")),
        None => Ok((value, &text[end..])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn budget(arguments: &str) -> Result<Budget> {
        Budget::from_flags(&Flags::split(arguments, &Budget::FLAGS)?)
    }

    #[test]
    fn limits_are_echoed_as_they_were_meant() {
        let limits = budget("--cost $5 --tokens=1.1K --turns 1,000 --time '1h 30M' go").unwrap();
        assert_eq!(limits.to_string(), "1.1k tokens, 1000 turns, 1h 30m, $5.00");
        assert_eq!(serde_json::from_value::<Budget>(serde_json::to_value(limits).unwrap()).unwrap(), limits);
        assert_eq!(toml::from_str::<Budget>("tokens = '1.1k'\nturns = 1000\ntime = '90m'\ncost = 5").unwrap(), limits);
    }

    #[test]
    fn a_misspelt_flag_or_amount_is_refused_with_the_right_form() {
        let tokens = ["--token 80k", "-tokens 80k", "—tokens 80k", "--tokens", "--tokens 80kb", "--tokens 1,5k"];
        let others = ["--time 8", "--time 8hx", "--turns 0", "--turns 1.5", "--cost nan", "--cost -1", "--cost '5"];
        for (arguments, form) in
            tokens.map(|typed| (typed, "--tokens 80k")).into_iter().chain(others.map(|typed| (typed, &typed[..6])))
        {
            let error = budget(&format!("{arguments} -- go")).unwrap_err();
            assert!(error.remedy.as_ref().unwrap().contains(form), "{arguments}: {error}");
        }
    }

    #[test]
    fn the_longest_time_that_is_taken_can_be_read_back() {
        let longest = budget("--time 100y").unwrap();
        assert_eq!(serde_json::from_value::<Budget>(serde_json::to_value(longest).unwrap()).unwrap(), longest);
        assert!(budget("--time 101y").unwrap_err().cause.contains("100 years"));
    }

    #[test]
    fn the_rest_is_kept_as_typed() {
        let known = [Flag { name: "check", example: "'make'" }, Flag { name: "high", example: "" }];
        let flags = Flags::split("--high --check \"grep \\\"a\\b\\\"\" it's  two\nlines --high", &known).unwrap();
        assert_eq!((flags.get("check"), flags.rest), (Some(r#"grep "a\b""#), "it's  two\nlines --high"));
        assert!(flags.refuse_strays(&known).is_err());
        let flags = Flags::split("-- --high hopes", &known).unwrap();
        assert_eq!((flags.refuse_strays(&known), flags.rest), (Ok(()), "--high hopes"));
    }

    #[test]
    fn a_limit_is_reached_when_it_is_met_and_cache_reads_are_not_tokens() {
        let used = |input| Used { usage: Usage { input, cache_read: 900, ..Usage::default() }, ..Used::default() };
        let limits = budget("--tokens 100").unwrap();
        assert_eq!([limits.reached(&used(99)), limits.reached(&used(100))], [None, Some(Limit::Tokens)]);
    }
}
