//! The files that rules and settings come from, and what they add up to just now.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use reins_core::config::PROJECT_FILE;
use reins_core::files::{Source, Watched};
use reins_core::services::Mode;
use reins_core::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use crate::place::Place;
use crate::rule::{Reach, Rule};
use crate::{NAME, Overrides};

pub(crate) const PROJECT_PEER_FILE: &str = ".pi/permissions.json";
pub(crate) const MODE_VARIABLE: &str = "REINS_MODE";
const ASK_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum Decision {
    Deny,
    Ask,
    Allow,
    Grant,
}

impl TryFrom<String> for Decision {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        match word.to_lowercase().as_str() {
            "deny" => Ok(Self::Deny),
            "ask" => Ok(Self::Ask),
            "allow" => Ok(Self::Allow),
            _ => Err(format!("the decision {word:?} is not deny, ask or allow")),
        }
    }
}

impl Decision {
    fn reach(self) -> Reach {
        if matches!(self, Self::Deny | Self::Ask) { Reach::Tightens } else { Reach::Loosens }
    }

    pub(crate) fn parse(self, text: &str) -> Result<(Self, Rule), String> {
        Ok((self, if self == Self::Grant { Rule::parse_grant(text) } else { Rule::parse(text, self.reach()) }?))
    }
}

/// What one source says.
#[derive(Debug, Default)]
pub(crate) struct RuleSet {
    pub(crate) origin: String,
    pub(crate) rules: Vec<(Decision, Rule)>,
    pub(crate) mode: Option<Mode>,
    pub(crate) ask_timeout: Option<Duration>,
}

/// The command line's word, parsed.
#[derive(Clone, Default)]
pub(crate) struct Given(pub(crate) Arc<RuleSet>);

impl Given {
    pub(crate) fn parse(overrides: &Overrides) -> Result<Self> {
        let grants = overrides.grants.iter().map(|grant| Decision::Grant.parse(grant));
        let rules = grants
            .collect::<Result<_, _>>()
            .map_err(|fault| Error::usage(fault).help("grant a path such as .env, or 'bash(rm -rf build)'"))?;
        Ok(Self(Arc::new(RuleSet {
            origin: "the command line".into(),
            rules,
            mode: overrides.mode,
            ask_timeout: None,
        })))
    }
}

/// The permission chain. A rule is `Tool` or `Tool(glob)`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct OurTable {
    /// How much runs unasked. Default: "manual".
    #[schemars(with = "Option<String>")]
    #[schemars(extend("enum" = ["manual", "yolo", "auto"]))]
    mode: Option<Mode>,
    /// How long an ask waits in an unattended run. Default: "5m".
    #[schemars(with = "Option<reins_core::config::Amount>")]
    ask_timeout: Option<Spanned<toml::Value>>,
    /// Calls that are refused.
    #[schemars(with = "Vec<String>")]
    deny: Vec<Spanned<String>>,
    /// Calls that are asked about.
    #[schemars(with = "Vec<String>")]
    ask: Vec<Spanned<String>>,
    /// Calls that run unasked.
    #[schemars(with = "Vec<String>")]
    allow: Vec<Spanned<String>>,
    /// Sensitive paths and destructive commands that are approved in advance.
    #[schemars(with = "Vec<String>")]
    grant: Vec<Spanned<String>>,
    /// Rules in Kimi Code's form.
    rules: Vec<LongRule>,
}

/// Kimi Code's table has more keys, which are its own business.
#[derive(Default, Deserialize)]
#[serde(default)]
struct KimiTable {
    rules: Vec<LongRule>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LongRule {
    /// "deny", "ask" or "allow".
    #[schemars(with = "String")]
    decision: Decision,
    /// The rule.
    #[schemars(with = "String")]
    pattern: Spanned<String>,
    /// What the agent is told.
    reason: Option<String>,
    /// Ignored.
    #[serde(rename = "scope")]
    #[schemars(with = "Option<String>")]
    _scope: Option<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PeerFile {
    deny: Vec<String>,
    ask: Vec<String>,
    allow: Vec<String>,
    #[serde(rename = "$schema")]
    _schema: Option<serde::de::IgnoredAny>,
}

fn parse_ours(source: &Source) -> Result<RuleSet> {
    let table: OurTable = source.table(NAME)?.unwrap_or_default();
    // Such a table would be ignored, and its rules with it.
    if let Some(at) = source.misspelling_of(NAME)? {
        return Err(source.fault(at, &format!("this table should be [{NAME}]")));
    }
    let lists = [
        (Decision::Deny, table.deny),
        (Decision::Ask, table.ask),
        (Decision::Allow, table.allow),
        (Decision::Grant, table.grant),
    ];
    let short = lists.into_iter().flat_map(|(decision, patterns)| {
        patterns.into_iter().map(move |pattern| LongRule { decision, pattern, reason: None, _scope: None })
    });
    let ask_timeout = table.ask_timeout.map(|value| {
        let time = match value.get_ref() {
            toml::Value::String(text) => humantime::parse_duration(text).ok(),
            other => other.as_integer().and_then(|seconds| seconds.try_into().ok()).map(Duration::from_secs),
        };
        time.ok_or_else(|| {
            source.fault(value.span().start, "ask_timeout must be a time such as \"5m\", or whole seconds")
        })
    });
    Ok(RuleSet {
        mode: table.mode,
        ask_timeout: ask_timeout.transpose()?,
        ..compile(source, short.chain(table.rules))?
    })
}

fn parse_kimi(source: &Source) -> Result<RuleSet> {
    compile(source, source.table::<KimiTable>(NAME)?.unwrap_or_default().rules.into_iter())
}

fn compile(source: &Source, rules: impl Iterator<Item = LongRule>) -> Result<RuleSet> {
    let rules = rules.map(|LongRule { decision, pattern, reason, .. }| {
        let (decision, mut rule) =
            decision.parse(pattern.get_ref()).map_err(|fault| source.fault(pattern.span().start, &fault))?;
        rule.reason = reason;
        Ok((decision, rule))
    });
    let (rules, faults): (Vec<Result<_>>, Vec<_>) = rules.partition(Result::is_ok);
    let faults = faults.into_iter().filter_map(Result::err);
    if let Some(all) = faults.reduce(|all, next| Error { cause: format!("{}\n{}", all.cause, next.cause), ..all }) {
        return Err(all);
    }
    let rules = rules.into_iter().flatten().collect();
    Ok(RuleSet { origin: source.path.display().to_string(), rules, ..RuleSet::default() })
}

fn parse_peer(source: &Source) -> Result<RuleSet> {
    let file: PeerFile = source.json()?.unwrap_or_default();
    let mut set = RuleSet { origin: source.path.display().to_string(), ..RuleSet::default() };
    for (decision, patterns) in [(Decision::Deny, file.deny), (Decision::Ask, file.ask), (Decision::Allow, file.allow)]
    {
        for pattern in patterns {
            let offset = || source.text.find(&serde_json::Value::from(pattern.as_str()).to_string()).unwrap_or(0);
            let rules = Rule::parse_peer(&pattern, decision.reach()).map_err(|fault| source.fault(offset(), &fault))?;
            set.rules.extend(rules.into_iter().map(|rule| (decision, rule)));
        }
    }
    Ok(set)
}

struct RuleFile {
    watched: Watched<RuleSet>,
    parse: fn(&Source) -> Result<RuleSet>,
    is_projects: bool,
    last_good: Mutex<Option<Arc<RuleSet>>>,
}

pub(crate) struct Sources(Vec<RuleFile>);

impl Sources {
    pub(crate) fn new(place: &Place) -> Self {
        let file = |path: PathBuf, parse, is_projects| RuleFile {
            watched: Watched::new(path),
            parse,
            is_projects,
            last_good: Mutex::default(),
        };
        Self(vec![
            file(place.cwd.join(PROJECT_FILE), parse_ours as fn(&Source) -> _, true),
            file(place.cwd.join(PROJECT_PEER_FILE), parse_peer, true),
            file(place.agent_dir.join("reins.toml"), parse_ours, false),
            file(place.agent_dir.join("permissions.json"), parse_peer, false),
            file(place.kimi_home.join(Path::new("config.toml")), parse_kimi, false),
        ])
    }

    /// `words` are what the user has said outside any file, strongest first.
    pub(crate) fn rulebook(&self, words: impl IntoIterator<Item = Arc<RuleSet>>, trusted: bool) -> Rulebook {
        let mut book = Rulebook {
            sets: Vec::new(),
            faults: Vec::new(),
            mode: Mode::Manual,
            wanted_mode: Mode::Manual,
            ask_timeout: ASK_TIMEOUT,
        };
        book.sets.extend(words.into_iter().map(|set| (set, Standing::User)));
        let mut mode = book.sets.iter().find_map(|(set, _)| set.mode);
        match std::env::var(MODE_VARIABLE).ok().filter(|name| !name.is_empty()).map(|name| name.parse()) {
            Some(Ok(from_environment)) => mode = mode.or(Some(from_environment)),
            Some(Err(error)) => {
                book.faults.push(Error { cause: format!("{MODE_VARIABLE}: {}", error.cause), ..error });
                mode = mode.or(Some(Mode::Manual));
            }
            None => {}
        }
        let mut rules_unknown = false;
        for file in &self.0 {
            let mut last_good = file.last_good.lock().unwrap_or_else(PoisonError::into_inner);
            match file.watched.get(file.parse) {
                Ok(set) => *last_good = Some(set),
                Err(error) => {
                    rules_unknown |= last_good.is_none();
                    let meanwhile = if last_good.is_some() { "its earlier rules stay" } else { "the mode is manual" };
                    book.faults.push(error.help(format!("correct it; until then {meanwhile}")));
                }
            }
            let standing = match (file.is_projects, trusted) {
                (false, _) => Standing::User,
                (true, true) => Standing::TrustedProject,
                (true, false) => Standing::UntrustedProject,
            };
            book.sets.extend(last_good.clone().map(|set| (set, standing)));
        }
        let obeyed =
            || book.sets.iter().filter(|(_, standing)| *standing != Standing::UntrustedProject).map(|(set, _)| set);
        let (mode, ask_timeout) = (
            mode.or_else(|| obeyed().find_map(|set| set.mode)).unwrap_or_default(),
            obeyed().find_map(|set| set.ask_timeout),
        );
        Rulebook {
            mode: if rules_unknown { Mode::Manual } else { mode },
            wanted_mode: mode,
            ask_timeout: ask_timeout.unwrap_or(ASK_TIMEOUT),
            ..book
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Standing {
    User,
    /// May allow, but a grant is the user's alone to give.
    TrustedProject,
    /// May only tighten.
    UntrustedProject,
}

/// Everything in force for one call.
pub(crate) struct Rulebook {
    sets: Vec<(Arc<RuleSet>, Standing)>,
    pub(crate) faults: Vec<Error>,
    pub(crate) mode: Mode,
    /// Differs from `mode` while a broken file hides rules.
    pub(crate) wanted_mode: Mode,
    pub(crate) ask_timeout: Duration,
}

impl Rulebook {
    /// The rules with this decision, each with where it comes from.
    pub(crate) fn rules(&self, wanted: Decision) -> impl Iterator<Item = (&Rule, &str)> + Clone {
        let sets = self.sets.iter().filter(move |(_, standing)| match wanted {
            Decision::Deny | Decision::Ask => true,
            Decision::Allow => *standing != Standing::UntrustedProject,
            Decision::Grant => *standing == Standing::User,
        });
        sets.flat_map(move |(set, _)| {
            set.rules
                .iter()
                .filter(move |(decision, _)| *decision == wanted)
                .map(|(_, rule)| (rule, set.origin.as_str()))
        })
    }
}
