//! Records the files that arguments name.

use crate::catalog::LISTS;
use crate::value::Arg;
use crate::walk::Walker;
use crate::{Access, PathUse, is_sensitive, wildcard};

/// How a command uses a path.
#[derive(Clone, Copy)]
pub struct Usage {
    pub access: Access,
    pub redirect: bool,
    pub recursive: bool,
    /// The path may be embedded in the word, as in `HEAD:path` or `key=@path`.
    pub embedded: bool,
}

impl From<Access> for Usage {
    fn from(access: Access) -> Self {
        Self { access, redirect: false, recursive: false, embedded: access == Access::Unknown }
    }
}

/// The paths that a word such as `host:path`, `--key=path` or `type=bind,src=path` may hold.
fn embedded_paths(word: &str) -> Vec<&str> {
    if let Some((_, path)) = word.split_once("file://") {
        return vec![path];
    }
    if word.contains("://") || word.starts_with(":!") || word.starts_with(":^") || word.starts_with(":(exclude") {
        return Vec::new();
    }
    // What comes before a colon is a host or a revision, unless it looks like a file.
    let is_prefix = |prefix: &str| !prefix.contains(['/', '.', '=']) && !is_sensitive(prefix);
    let word = word.split_once(':').filter(|(prefix, _)| is_prefix(prefix)).map_or(word, |(_, path)| path);
    word.split([':', ',', ';'])
        .filter_map(|field| field.rsplit('=').next())
        .map(|p| p.trim_start_matches('@'))
        .collect()
}

/// Sentences and code are given to unknown programs more often than file names with several blanks are.
fn is_prose(word: &str) -> bool {
    let name = word.rsplit('/').next().unwrap_or(word);
    name.contains(' ') || word.contains('\n') || word.matches(' ').count() > 2 || LISTS.not_files.contains(&word)
}

/// Whether an argument names a pipe or a device that stores nothing.
pub fn is_stream(arg: &Arg) -> bool {
    arg.text == "-" || arg.is_process() || wildcard::matches_any(&LISTS.streams, &arg.text)
}

impl Walker {
    pub fn record(&mut self, arg: &Arg, usage: impl Into<Usage>) {
        let usage = usage.into();
        let is_file_named_dash = usage.redirect && arg.text == "-";
        if (is_stream(arg) && !is_file_named_dash) || (usage.access == Access::Unknown && is_prose(&arg.text)) {
            return;
        }
        let paths = if usage.embedded { embedded_paths(&arg.text) } else { vec![arg.text.as_str()] };
        let mut candidates = arg.candidates.clone();
        for path in paths {
            if let Some(placeholder) = self.scope.placeholder.as_ref().filter(|placeholder| placeholder.text == path) {
                candidates.merge(&placeholder.candidates);
            }
            self.record_path(path, arg.glob, usage);
        }
        for name in candidates.iter() {
            self.record_path(name, true, usage);
        }
    }

    fn record_path(&mut self, path: &str, may_be_glob: bool, usage: Usage) {
        if path.is_empty() || !self.spend(self.scope.directory.text.len() + path.len()) {
            return;
        }
        let glob = (may_be_glob && wildcard::is_pattern(path)) || self.scope.directory.glob;
        let Usage { access, redirect, recursive, .. } = usage;
        self.findings.paths.push(PathUse { path: self.resolved(path), access, glob, redirect, recursive });
    }

    fn resolved(&self, path: &str) -> String {
        let directory = self.scope.directory.text.as_str();
        match path {
            _ if directory.is_empty() || path.starts_with(['/', '~']) => path.to_owned(),
            "." => directory.to_owned(),
            _ => format!("{}/{}", directory.trim_end_matches('/'), path.strip_prefix("./").unwrap_or(path)),
        }
    }

    pub fn change_directory(&mut self, target: &Arg) {
        if target.text != "-" && self.spend(self.scope.directory.text.len() + target.text.len()) {
            let text = self.resolved(&target.text);
            self.scope.previous_directory =
                Arg { text, glob: target.glob || self.scope.directory.glob, ..Arg::default() };
        }
        std::mem::swap(&mut self.scope.directory, &mut self.scope.previous_directory);
    }
}
