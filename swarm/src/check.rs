//! What a member's answer must pass before it counts as done.

use reins_core::text::shell_word;
use reins_core::{Error, Result};
use serde_json::Value;

pub(crate) const PLACEHOLDER: &str = "{{item}}";

/// Puts `item` into a check command as text, never as code, however the placeholder is quoted.
pub(crate) fn command_for(template: &str, item: &str) -> String {
    let is_plain = !item.is_empty() && item.chars().all(|c| c.is_alphanumeric() || "_./:@%+,-".contains(c));
    if is_plain || !template.contains(PLACEHOLDER) {
        return template.replace(PLACEHOLDER, item);
    }
    // The shell never parses a variable's value, so misjudging the quoting can at worst split the item into words.
    let (mut quote, mut escaped) = (None, false);
    let mut command = format!("REINS_ITEM={}\n", shell_word(item));
    for (index, piece) in template.split(PLACEHOLDER).enumerate() {
        command += match quote {
            _ if index == 0 => "",
            None => r#""$REINS_ITEM""#,
            Some('"') => "${REINS_ITEM}",
            Some(_) => r#"'"$REINS_ITEM"'"#,
        };
        command += piece;
        for c in piece.chars() {
            match (quote, c) {
                _ if escaped => escaped = false,
                (None | Some('"'), '\\') => escaped = true,
                (None, '"' | '\'') => quote = Some(c),
                (Some(open), _) if open == c => quote = None,
                _ => {}
            }
        }
    }
    command
}

pub(crate) struct AnswerSchema(jsonschema::Validator);

impl AnswerSchema {
    pub(crate) fn new(schema: &Value) -> Result<Self> {
        jsonschema::validator_for(schema).map(Self).map_err(|error| {
            Error::usage(format!("the schema is not a usable JSON Schema: {error}")).help(
                r#"write one such as {"type": "object", "required": ["verdict"]}, with no references to other files"#,
            )
        })
    }

    /// The answer as bare JSON, or what is wrong with it. Models like to put JSON in a code fence.
    pub(crate) fn fit(&self, answer: &str) -> Result<String, String> {
        let fenced = answer.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
        let json = fenced.map_or(answer, |(_language, json)| json).trim();
        let value = serde_json::from_str(json).map_err(|error| format!("the answer is not JSON: {error}"))?;
        let faults: Vec<_> = self
            .0
            .iter_errors(&value)
            .take(10)
            .map(|fault| format!("{fault} (at \"{}\")", fault.instance_path()))
            .collect();
        if faults.is_empty() {
            Ok(json.into())
        } else {
            Err(format!("the answer does not fit the schema: {}", faults.join("; ")))
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn an_item_reaches_the_command_as_it_is(item in "[q0 '\"\\\\$`;&|*(){}#~!\n-]{0,12}") {
            let command = command_for(r#"printf '[%s]' {{item}} "\"{{item}}" 'a"{{item}}' \'{{item}}"#, &item);
            let folder = tempfile::tempdir().unwrap();
            let output = std::process::Command::new("sh").args(["-c", &command]).current_dir(&folder).output().unwrap();
            prop_assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("[{item}][\"{item}][a\"{item}]['{item}]"));
        }
    }

    #[test]
    fn an_answer_fits_bare_or_fenced() {
        let schema = AnswerSchema::new(&serde_json::json!({"required": ["n"]})).unwrap();
        assert_eq!(schema.fit("```json\n{\"n\": 1}\n```\n"), Ok(r#"{"n": 1}"#.into()));
        assert!(schema.fit("{}").unwrap_err().contains("\"n\" is a required property"));
        assert!(schema.fit("Here you are").unwrap_err().contains("not JSON"));
    }
}
