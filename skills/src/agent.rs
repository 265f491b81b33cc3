//! One agent file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use reins_core::resources::AgentType;
use reins_core::{Harness, Thinking, text};

use crate::disk::name_from;
use crate::front::{Document, plain};
use crate::notes::Fault;
use crate::tools::ToolLists;

/// These are replaced only by a file that says `override`. `reviewer` is too common a name for that.
const PROTECTED: [&str; 3] = ["coder", "explore", "plan"];
const KEYS: &str = "name description whentouse override tools disallowedtools excludetools model subagents \
    thinking timeoutms skills";
/// Other programs' keys that confine an agent. To ignore one would give it more than its author meant.
const CONFINING: &str =
    "permission permissions permissionmode hooks launcher machine runner sandbox isolation maxturns";

pub(crate) struct AgentFile {
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    pub(crate) description: String,
    pub(crate) tools: ToolLists,
    /// With the line that names them.
    pub(crate) skills: Option<(Vec<String>, usize)>,
    /// Keys that have no effect.
    pub(crate) ignored: Vec<Fault>,
    body: String,
    model: Option<String>,
    thinking: Option<Thinking>,
    timeout: Option<Duration>,
}

impl AgentFile {
    pub(crate) fn parse(path: &Path, text: &str) -> Result<Self, Fault> {
        let document = Document::parse(text)?;
        let description = document.text("description")?;
        let description = description.ok_or_else(|| Fault::new(1, "its frontmatter needs a `description`"))?;
        // `inherit` is other programs' word for the session's model.
        let model = document.text("model")?.map(|model| if model == "inherit" { "primary".into() } else { model });
        let has_level = model.as_ref().and_then(|model| level(model.rsplit_once(':')?.1)).is_some();
        Ok(Self {
            name: name(&document, path)?,
            path: path.into(),
            description: text::for_terminal(&document.listing(description)?),
            tools: ToolLists::parse(&document)?,
            skills: document.words("skills")?.map(|names| (names, document.fault("skills", "").line)),
            ignored: ignored_keys(&document)?,
            body: document.body.into(),
            model,
            thinking: value(&document, "thinking", "a level such as off, low or high", level)?.filter(|_| !has_level),
            timeout: value(&document, "timeoutMs", "a whole number above 0", |number| {
                number.parse().ok().filter(|&ms| ms > 0).map(Duration::from_millis)
            })?,
        })
    }

    /// The type as it is launched now.
    pub(crate) fn launch(&self, harness: &Harness, lendable: &[String], skills: Option<Vec<String>>) -> AgentType {
        let fill = |piece: &str| {
            let (name, rest) = piece.split_once('}')?;
            let value = match name {
                "cwd" => harness.cwd().display().to_string(),
                "os" => std::env::consts::OS.into(),
                "shell" => "bash".into(),
                "now" => format!("{:.0}", harness.clock().now()),
                _ => return None,
            };
            Some(value + rest)
        };
        let mut pieces = self.body.split("${");
        let start = pieces.next().unwrap_or_default().to_owned();
        let prompt = pieces.fold(start, |prompt, piece| prompt + &fill(piece).unwrap_or_else(|| format!("${{{piece}")));
        AgentType {
            name: self.name.clone(),
            tools: self.tools.select(lendable),
            system_prompt: Some(prompt).filter(|prompt| !prompt.is_empty()),
            skills,
            model: self.model.clone(),
            thinking: self.thinking,
            timeout: self.timeout,
        }
    }
}

fn name(document: &Document, path: &Path) -> Result<String, Fault> {
    let name = document.text("name")?.unwrap_or_else(|| name_from(path)).to_lowercase();
    if !name.split('-').all(|word| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric())) {
        let reason = format!("the name {name:?} is not kebab-case; give it one such as `name: code-checker`");
        return Err(document.fault("name", reason));
    }
    if !document.flag("override")? && PROTECTED.contains(&name.as_str()) {
        return Err(document.fault("name", format!("{name} is built in; to replace it, add `override: true`")));
    }
    Ok(name)
}

fn ignored_keys(document: &Document) -> Result<Vec<Fault>, Fault> {
    let among = |keys: &str, key: &str| keys.split(' ').any(|listed| listed == key);
    let judge = |written: &str| {
        let key = plain(written);
        // This takes in a misspelt list of tools.
        if among(CONFINING, &key) || key.contains("tool") && key != "mutationtools" {
            let reason = format!("reins cannot honour `{written}`; remove it, or use `tools` and `disallowedTools`");
            return Err(document.fault(written, reason));
        }
        Ok(document.fault(written, format!("`{written}` means nothing to reins, and is ignored")))
    };
    document.keys().filter(|key| !among(KEYS, &plain(key))).map(judge).collect()
}

fn value<T>(document: &Document, key: &str, wanted: &str, read: fn(&str) -> Option<T>) -> Result<Option<T>, Fault> {
    let read = |text: String| {
        read(&text).ok_or_else(|| document.fault(key, format!("`{key}` must be {wanted}, not {text:?}")))
    };
    document.text(key)?.map(read).transpose()
}

fn level(word: &str) -> Option<Thinking> {
    if word == "false" { Some(Thinking::Off) } else { serde_json::from_value(word.to_lowercase().into()).ok() }
}
