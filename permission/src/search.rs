//! Searches through a folder whose results cannot be redacted, and the files that they would print from.

use std::path::Path;

use globset::{Glob, GlobMatcher};
use reins_shell::{Access, Analysis, Part};

/// After these, a line may no longer start with the name of its file.
const RESHAPERS: [&str; 12] = ["cut", "sed", "awk", "gawk", "tr", "perl", "rev", "base64", "xxd", "od", "paste", "jq"];
/// In a cluster of short flags, what follows one of these is its value.
const TAKE_VALUES: [char; 9] = ['e', 'f', 'g', 't', 'T', 'm', 'A', 'B', 'C'];

/// A `grep` or `rg` that prints lines.
pub(crate) struct Search {
    names_files: bool,
    skips_hidden: bool,
    included: Vec<GlobMatcher>,
    excluded: Vec<GlobMatcher>,
}

/// The command's searches, unless their output `is_reviewed` with a file's name on each line.
pub(crate) fn unredactable(analysis: &Analysis, is_reviewed: bool) -> Vec<Search> {
    let searches: Vec<_> = analysis.parts.iter().filter_map(Search::of).collect();
    let keeps_only_names = |part: &Part| program(part) == "cut" && part.words[1..].concat() == "-d:-f1";
    let is_reshaped = analysis.parts.iter().any(|part| RESHAPERS.contains(&program(part)) && !keeps_only_names(part));
    let is_saved =
        analysis.paths.iter().any(|used| used.redirect && used.access == Access::Write && used.path != "/dev/null");
    let is_redactable = is_reviewed && !is_reshaped && !is_saved && searches.iter().all(|search| search.names_files);
    if is_redactable { Vec::new() } else { searches }
}

fn program(part: &Part) -> &str {
    part.words.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
}

impl Search {
    fn of(part: &Part) -> Option<Self> {
        let is_rg = match program(part) {
            "grep" | "egrep" | "fgrep" => false,
            "rg" => true,
            _ => return None,
        };
        let words = || part.words[1..].iter().map(String::as_str);
        let clusters = words().filter(|word| word.starts_with('-') && !word.starts_with("--"));
        let letters: String = clusters.filter_map(|word| word.split(TAKE_VALUES).next()).collect();
        let has = |short: &[char], long: &[&str]| letters.contains(short) || words().any(|word| long.contains(&word));
        if has(&['l', 'c', 'q'], &["--files", "--files-with-matches", "--count", "--quiet"]) {
            return None;
        }
        let (mut included, mut excluded) = (Vec::new(), Vec::new());
        for (word, next) in words().zip(words().skip(1).chain([""])) {
            let (list, glob) = match word.split_once('=').unwrap_or((word, next)) {
                ("--exclude" | "--exclude-dir", glob) => (&mut excluded, glob),
                ("-g" | "--glob", glob) if glob.starts_with('!') => (&mut excluded, &glob[1..]),
                ("--include" | "-g" | "--glob", glob) => (&mut included, glob),
                _ => continue,
            };
            list.extend(Glob::new(glob).map(|glob| glob.compile_matcher()));
        }
        Some(Self {
            names_files: !has(&[if is_rg { 'I' } else { 'h' }], &["--no-filename", "--heading", "--json"]),
            skips_hidden: is_rg && !has(&['.', 'u'], &["--hidden", "--unrestricted"]),
            included,
            excluded,
        })
    }

    /// Whether it may print from `file`, which is relative to the folder searched.
    pub(crate) fn reaches(&self, file: &Path) -> bool {
        let fits = |glob: &GlobMatcher| glob.is_match(file) || file.iter().any(|name| glob.is_match(name));
        let is_hidden = || file.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_wanted = match &self.included[..] {
            [] => !(self.skips_hidden && is_hidden()),
            included => included.iter().any(fits),
        };
        is_wanted && !self.excluded.iter().any(fits)
    }
}
