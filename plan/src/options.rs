//! The approaches that a plan offers its reviewer.

use reins_core::text::{for_terminal, one_line};
use reins_core::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) const APPROVE: &str = "Approve";
pub(crate) const REVISE: &str = "Revise";
pub(crate) const REJECT: &str = "Reject";
pub(crate) const REJECT_AND_EXIT: &str = "Reject and Exit";

const MOST_OPTIONS: usize = 3;
const LONGEST_LABEL: usize = 80;

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Approach {
    /// At most 80 characters. Your favourite may end in (Recommended)
    pub(crate) label: String,
    #[serde(default)]
    pub(crate) description: String,
}

/// Returns them with their labels as the reviewer will see them, each unlike any other choice.
pub(crate) fn checked(mut options: Vec<Approach>) -> Result<Vec<Approach>> {
    if options.len() > MOST_OPTIONS {
        return Err(Error::usage(format!("there are {} options", options.len()))
            .help(format!("give at most {MOST_OPTIONS}, or leave options out")));
    }
    let mut taken = [APPROVE, REVISE, REJECT, REJECT_AND_EXIT].map(essence).to_vec();
    for Approach { label, .. } in &mut options {
        *label = one_line(&for_terminal(label), LONGEST_LABEL + 1);
        let essence = essence(label);
        if essence.is_empty() || label.chars().count() > LONGEST_LABEL {
            return Err(Error::usage(format!("the option label {label:?} is empty or too long"))
                .help(format!("use 1 to {LONGEST_LABEL} characters, and put the rest in its description")));
        }
        if taken.contains(&essence) {
            return Err(Error::usage(format!("the option label {label:?} is taken")).help(format!(
                "labels must differ from each other and from {APPROVE}, {REVISE}, {REJECT} and {REJECT_AND_EXIT}"
            )));
        }
        taken.push(essence);
    }
    Ok(options)
}

fn essence(label: &str) -> String {
    label.to_lowercase().trim_end_matches("(recommended)").trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(labels: &[&str]) -> Result<Vec<Approach>> {
        checked(labels.iter().map(|&label| Approach { label: label.into(), description: String::new() }).collect())
    }

    #[test]
    fn a_label_cannot_pass_for_another_choice() {
        let disguises = ["approve", " REJECT ", "reject  and\nexit", "Revise (Recommended)", "\x1b[1mReject", "FAST"];
        for label in disguises {
            assert!(check(&["fast", label]).unwrap_err().cause.ends_with("is taken"), "{label:?}");
        }
    }

    #[test]
    fn three_labels_of_eighty_characters_are_the_most() {
        assert!(check(&[&"é".repeat(80), "b (Recommended)", "c"]).is_ok());
        for labels in [&["a", "b", "c", "d"][..], &[&"é".repeat(81)], &[" "]] {
            assert!(check(labels).is_err(), "{labels:?}");
        }
    }
}
