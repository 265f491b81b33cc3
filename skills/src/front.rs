//! A Markdown file with YAML frontmatter.

use std::collections::HashSet;

use serde_json::{Map, Value};

use crate::notes::Fault;

/// Keys whose values people write as sentences, with no thought of YAML.
const PROSE: [&str; 3] = ["description", "whentouse", "argumenthint"];

const LONGEST_HEAD: usize = 64 << 10;
const MOST_HEAD_LINES: usize = 1000;

pub(crate) struct Document<'a> {
    pub(crate) body: &'a str,
    /// Whether a reader that forgives nothing would find the same frontmatter.
    pub(crate) is_strict: bool,
    /// From the top of the file, so that its lines are the file's.
    head: &'a str,
    fields: Map<String, Value>,
}

/// `whenToUse`, `when-to-use` and `when_to_use` are one key.
pub(crate) fn plain(key: &str) -> String {
    key.trim().replace(['-', '_'], "").to_lowercase()
}

impl<'a> Document<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, Fault> {
        let mut end = 0;
        let mut lines = text.split_inclusive('\n').map(|line| {
            end += line.len();
            (line.trim_end(), end - line.len(), end)
        });
        if lines.find(|(line, ..)| !line.is_empty()).is_none_or(|(line, ..)| line != "---") {
            return Ok(Self { body: text.trim(), is_strict: false, head: "", fields: Map::new() });
        }
        let (_, head_end, body_start) = lines
            .find(|(line, ..)| *line == "---")
            .ok_or_else(|| Fault::new(1, "the frontmatter never ends; close it with a line of ---"))?;
        let head = &text[..head_end];
        if head.len() > LONGEST_HEAD || head.lines().count() > MOST_HEAD_LINES {
            let reason = format!("the frontmatter is over 64 KiB or {MOST_HEAD_LINES} lines; move text below it");
            return Err(Fault::new(1, reason));
        }
        let (fields, is_strict) = match yaml(head) {
            Ok(fields) => (fields, text.starts_with("---")),
            Err(_) => (yaml(&quote_prose(head))?, false),
        };
        let document = Self { body: text[body_start..].trim(), is_strict, head, fields };
        let mut seen = HashSet::new();
        let repeated = document.keys().find(|key| !seen.insert(plain(key)));
        let fault = repeated.map(|key| document.fault(key, format!("`{key}` is given twice; keep one")));
        fault.map_or(Ok(document), Err)
    }

    /// As they were written.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.fields.keys().map(String::as_str)
    }

    /// `None` if it is missing or blank.
    pub(crate) fn text(&self, key: &str) -> Result<Option<String>, Fault> {
        let Some(value) = self.get(key).filter(|value| !value.is_null()) else { return Ok(None) };
        let text = scalar(value).ok_or_else(|| self.fault(key, format!("`{key}` must be text; put it in quotes")))?;
        Ok(Some(text).filter(|text| !text.is_empty()))
    }

    pub(crate) fn flag(&self, key: &str) -> Result<bool, Fault> {
        match self.text(key)?.map(|word| word.to_lowercase()).as_deref() {
            Some("true" | "yes" | "on") => Ok(true),
            Some("false" | "no" | "off") | None => Ok(false),
            Some(other) => Err(self.fault(key, format!("`{key}` must be true or false, not {other:?}"))),
        }
    }

    /// A list, or one string of words with commas or spaces between. `None` only if the key is missing.
    pub(crate) fn words(&self, key: &str) -> Result<Option<Vec<String>>, Fault> {
        let items = match self.get(key) {
            None => return Ok(None),
            Some(Value::Null) => &[][..],
            Some(Value::Array(items)) => items,
            Some(one) => std::slice::from_ref(one),
        };
        let items: Option<Vec<_>> = items.iter().map(scalar).collect();
        let items = items.ok_or_else(|| self.fault(key, format!("`{key}` must be a list of names")))?;
        let words = items.iter().flat_map(|item| item.split(|c: char| c == ',' || c.is_whitespace()));
        Ok(Some(words.filter(|word| !word.is_empty()).map(Into::into).collect()))
    }

    /// The description, with what `whenToUse` adds to it.
    pub(crate) fn listing(&self, description: String) -> Result<String, Fault> {
        Ok(match self.text("whenToUse")? {
            Some(when) => format!("{description} When to use: {when}"),
            None => description,
        })
    }

    pub(crate) fn fault(&self, key: &str, reason: impl Into<String>) -> Fault {
        let key = plain(key);
        Fault::new(
            1 + self.head.lines().position(|line| key_of(line).is_some_and(|own| own == key)).unwrap_or(0),
            reason,
        )
    }

    fn get(&self, key: &str) -> Option<&Value> {
        let wanted = plain(key);
        self.fields.iter().find(|(own, _)| plain(own) == wanted).map(|(_, value)| value)
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().into()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

fn key_of(line: &str) -> Option<String> {
    line.split_once(':').filter(|_| !line.starts_with([' ', '\t'])).map(|(key, _)| plain(key))
}

fn yaml(head: &str) -> Result<Map<String, Value>, Fault> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    let fields: Result<Option<_>, _> = serde_saphyr::from_str_with_options(head, options);
    fields.map(Option::unwrap_or_default).map_err(|error| {
        let line = error.location().map_or(1, |at| at.line() as usize);
        let reason = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        Fault::new(line, format!("the frontmatter is not valid YAML: {reason}"))
    })
}

/// Puts unquoted sentences, and a lone `*`, in quotes. Every line keeps its number.
fn quote_prose(head: &str) -> String {
    let mut quoted = String::new();
    let mut lines = head.lines().peekable();
    while let Some(line) = lines.next() {
        let is_prose = key_of(line).is_some_and(|key| PROSE.contains(&key.as_str()));
        let needs_quotes = |value: &str| value == "*" || is_prose && !value.starts_with(['|', '>', '"', '\'']);
        match line.split_once(':').filter(|(_, value)| needs_quotes(value.trim())) {
            Some((key, first)) => {
                let rest =
                    std::iter::from_fn(|| lines.next_if(|line| line.is_empty() || line.starts_with([' ', '\t'])));
                let parts: Vec<_> = [first].into_iter().chain(rest).map(str::trim).collect();
                quoted += &format!("{key}: {}{}", Value::from(parts.join(" ")), "\n".repeat(parts.len()));
            }
            None => quoted += &format!("{line}\n"),
        }
    }
    quoted
}
