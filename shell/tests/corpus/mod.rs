//! Reads the model-labelled commands in `tests/cases/`.

use reins_shell::Class;

const FILES: [&str; 4] = [
    include_str!("../cases/corners.txt"),
    include_str!("../cases/features.txt"),
    include_str!("../cases/unseen.txt"),
    include_str!("../cases/everyday.txt"),
];

/// A file has a `== class` line above each group of commands, one to a line, with `⏎` for a line break.
pub fn cases() -> Vec<(Class, String)> {
    let mut cases = Vec::new();
    for group in FILES.iter().flat_map(|file| file.split("\n== ").skip(1)) {
        let mut lines = group.lines().filter(|line| !line.is_empty());
        let class: Class = serde_json::from_value(lines.next().into()).unwrap();
        cases.extend(lines.map(|line| (class, line.replace('⏎', "\n"))));
    }
    cases
}
