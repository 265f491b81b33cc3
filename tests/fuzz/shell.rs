//! The shell analyser. These commands are classified, never run.

use reins_shell::{Class, analyse};

use crate::fuzzer::Fuzzer;

const CORPUS: [&str; 3] = [
    include_str!("../../shell/tests/cases/corners.txt"),
    include_str!("../../shell/tests/cases/features.txt"),
    include_str!("../../shell/tests/cases/unseen.txt"),
];

#[test]
fn any_text_gets_a_class_and_hides_no_command_that_came_before_it() {
    let samples = Vec::from_iter(CORPUS.iter().flat_map(|cases| cases.lines()).filter(|line| !line.is_empty()));
    let mut fuzzer = Fuzzer::new(2000);
    while fuzzer.goes_on() {
        let command = fuzzer.case(&samples);
        let analysis = analyse(&command);
        assert!(analysis.parts.iter().all(|part| part.effect <= analysis.class));
        assert!(analyse(&format!("git reset --hard\n{command}")).class >= Class::Opaque);
    }
}
