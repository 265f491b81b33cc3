//! Labelled commands get their class. They are only ever classified, never run.

use reins_shell::{Class, analyse};
use serde::Deserialize;

mod corpus;

#[derive(Deserialize)]
struct Sample {
    command: String,
    class: Class,
}

fn check(cases: impl IntoIterator<Item = (Class, String)>) {
    let cases = Vec::from_iter(cases);
    let mut wrong = Vec::new();
    for (expected, command) in &cases {
        let analysis = analyse(command);
        if analysis.class != *expected {
            wrong.push(format!("{command:?}: expected {expected}, got {}: {}", analysis.class, analysis.reason));
        }
    }
    assert!(!cases.is_empty());
    assert!(wrong.is_empty(), "{} of {} are wrong:\n{}", wrong.len(), cases.len(), wrong.join("\n"));
}

#[test]
fn every_sample_gets_its_class() {
    let samples = include_str!("cases/samples.jsonl").lines().map(|line| serde_json::from_str::<Sample>(line).unwrap());
    check(samples.map(|sample| (sample.class, sample.command)));
}

#[test]
fn every_command_in_the_corpus_gets_its_class() {
    check(corpus::cases());
}
