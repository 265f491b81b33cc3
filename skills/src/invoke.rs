//! `/skill:<name> [text]`, written out as the message that the model gets.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use reins_core::text::attribute;

use crate::disk::File;
use crate::front::Document;
use crate::notes::Fault;
use crate::skill::Skill;

const MOST_INSERTED: usize = 4 << 20;

/// The name and the text, if `prompt` invokes a skill.
pub(crate) fn parse(prompt: &str) -> Option<(&str, &str)> {
    let rest = prompt.trim_start().strip_prefix("/skill:")?;
    let (name, text) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    Some((name, text.trim()))
}

/// In the form that Pi gives its own, which its terminal folds to one line.
pub(crate) fn message(skill: &Skill, text: &str) -> Result<String, Fault> {
    let source = File::at(skill.path.clone()).ok_or_else(|| Fault::new(1, "it is gone"))?.read()?;
    let folder = skill.path.parent().unwrap_or(Path::new("")).to_string_lossy();
    let (body, placed) = substitute(Document::parse(&source)?.body, &skill.parameters, text, &folder)?;
    let block = format!(
        "<skill name=\"{}\" location=\"{}\">\nReferences are relative to {folder}.\n\n{}\n</skill>",
        attribute(&skill.name),
        attribute(&skill.path.to_string_lossy()),
        body.replace("</skill>", "&lt;/skill>"),
    );
    Ok(if placed || text.is_empty() { block } else { format!("{block}\n\n{text}") })
}

/// Also says whether the body had a place for arguments.
fn substitute(body: &str, parameters: &[String], text: &str, folder: &str) -> Result<(String, bool), Fault> {
    let mut names: Vec<_> = parameters.iter().map(|name| regex::escape(name)).collect();
    names.sort_by_key(|name| std::cmp::Reverse(name.len()));
    names.push("ARGUMENTS|[0-9]+".into());
    let pattern =
        format!(r"\$(?:\{{KIMI_SKILL_DIR\}}|ARGUMENTS\[([0-9]+)\]|({})(?-u:\b{{end-half}}))", names.join("|"));
    let pattern = Regex::new(&pattern).map_err(|_| Fault::new(1, "it declares too many arguments"))?;
    let (words, mut placed, mut inserted) = (split(text), false, 0);
    let mut value = |found: &Captures| {
        let Some(name) = found.get(1).or(found.get(2)).map(|name| name.as_str()) else { return folder };
        placed = true;
        if name == "ARGUMENTS" {
            return text;
        }
        let index = name.parse().ok().or_else(|| parameters.iter().position(|own| own == name));
        index.and_then(|index| words.get(index)).map_or("", String::as_str)
    };
    let body = pattern.replace_all(body, |found: &Captures| {
        let value = value(found);
        inserted += value.len();
        if inserted > MOST_INSERTED { "" } else { value }
    });
    if inserted > MOST_INSERTED {
        return Err(Fault::new(1, "its arguments would add over 4 MiB to it; put the text in a file, and name that"));
    }
    Ok((body.into_owned(), placed))
}

/// A quote that is never closed is an ordinary character, and so is an apostrophe inside a word.
fn split(text: &str) -> Vec<String> {
    const PIECE: &str = r#""([^"]*)"|\B'([^']*)'|(\S)"#;
    static PIECES: LazyLock<Regex> = LazyLock::new(|| Regex::new(PIECE).expect("the pattern is valid"));
    let (mut words, mut end) = (Vec::<String>::new(), None);
    for found in PIECES.captures_iter(text) {
        let (whole, (_, [piece])) = (found.get_match(), found.extract());
        match words.last_mut().filter(|_| end == Some(whole.start())) {
            Some(word) => word.push_str(piece),
            None => words.push(piece.into()),
        }
        end = Some(whole.end());
    }
    words
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn text_is_split_at_spaces_outside_quotes() {
        for (text, words) in [
            ("a  \"b c\"\n'd \"e\"' ''", &["a", "b c", "d \"e\"", ""][..]),
            ("don't won't \"open", &["don't", "won't", "\"open"]),
            (r"--to='a b' C:\dir", &["--to=a b", r"C:\dir"]),
        ] {
            assert_eq!(split(text), words);
        }
    }

    #[test]
    fn every_placeholder_gets_its_value() {
        let parameters = ["file".into(), "file-kind".into()];
        for (body, filled, placed) in [
            ("$ARGUMENTS.", "a 'b c'.", true),
            ("$ARGUMENTS[1]|$0|$7|$99999999999999999999999", "b c|a||", true),
            ("$file, $file-kind, 读$file吧", "a, b c, 读a吧", true),
            ("${KIMI_SKILL_DIR}/run $files $HOME $ARGUMENTS_X", "/dir/run $files $HOME $ARGUMENTS_X", false),
        ] {
            assert_eq!(substitute(body, &parameters, "a 'b c'", "/dir"), Ok((filled.into(), placed)));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_is_substituted_is_never_expanded_again(text in r"(\$0|\$ARGUMENTS|\$\{KIMI_SKILL_DIR\}|\$a|[ 'a]){0,8}") {
            prop_assert_eq!(substitute("<$ARGUMENTS>", &["a".into()], &text, "/").unwrap().0, format!("<{text}>"));
        }
    }
}
