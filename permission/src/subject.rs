//! What a tool call would run and touch.

use std::path::{Path, PathBuf};

use reins_core::ToolCall;
use reins_core::site::Look;
use reins_shell::{Access, Analysis, Class, Part, PathUse};
use serde_json::Value;

use crate::disk::Disk;
use crate::levels::LAUNCHERS;
use crate::place::Place;
use crate::search::{self, Search};

/// Bounds how much of the disk is looked at for one word.
const MOST_WILD_FOLDERS: usize = 3;
/// And for one command.
const MOST_FILES: usize = 20_000;
const MOST_LISTINGS: usize = 200;
/// In an unknown tool's input, an argument whose name holds one of these is taken for a file.
const FILE_WORDS: [&str; 7] = ["path", "file", "dir", "src", "source", "dest", "uri"];

/// A file in a copy of the user's tree goes by the name of the user's own.
#[derive(Clone, Debug)]
pub(crate) struct File {
    /// As the call has it.
    pub(crate) word: String,
    pub(crate) written: PathBuf,
    pub(crate) real: PathBuf,
    pub(crate) access: Access,
    pub(crate) redirect: bool,
    /// Everything below it is read.
    pub(crate) recursive: bool,
    /// Its contents are secret, and the call does more than look at its name.
    pub(crate) sensitive: bool,
    /// It is written, or it exists and is handed to a program that we do not know.
    pub(crate) may_change: bool,
}

impl File {
    pub(crate) fn is_changed(&self) -> bool {
        self.access == Access::Write
    }

    pub(crate) fn spellings(&self) -> [&Path; 2] {
        [&self.written, &self.real]
    }
}

pub(crate) struct Subject<'a> {
    pub(crate) call: &'a ToolCall,
    /// The command, and what it would do.
    pub(crate) shell: Option<(&'a str, Analysis)>,
    pub(crate) files: Vec<File>,
    /// What a search may print from, where that cannot be taken out of its result afterwards.
    pub(crate) exposed: Vec<PathBuf>,
}

impl<'a> Subject<'a> {
    /// Its result `is_reviewed` if the gate sees it before the model does.
    pub(crate) fn of(call: &'a ToolCall, is_reviewed: bool, place: &Place, disk: &Disk) -> Self {
        let mut exposed = Vec::new();
        let file = |word: &str, access, recursive| {
            let used = PathUse { path: word.into(), access, glob: false, redirect: false, recursive };
            file(&used, word, &disk.resolve(word), place, disk)
        };
        let path = call.text("path").unwrap_or(".");
        let (shell, files) = match (call.tool.as_str(), call.text("command")) {
            ("bash", Some(command)) => {
                let mut analysis = reins_shell::analyse(command);
                let searches = search::unredactable(&analysis, is_reviewed);
                let files = shell_files(&mut analysis, &searches, &mut exposed, place, disk);
                (Some((command, analysis)), files)
            }
            ("bash" | "powershell", command) => (Some((command.unwrap_or_default(), unreadable(call))), Vec::new()),
            ("read", _) => (None, vec![file(path, Access::Read, false)]),
            ("grep", _) => (None, vec![file(path, Access::Read, true)]),
            ("write" | "edit", _) => (None, vec![file(path, Access::Write, false)]),
            ("ls" | "find", _) => (None, vec![file(path, Access::Exists, false)]),
            // Our own tools. An `output_path` is judged as a write of its own, and a `plan_file` must be the plan.
            (tool, _) if LAUNCHERS.contains(&tool) || tool == "exit_plan_mode" => (None, Vec::new()),
            _ => (None, named_files(&call.input).map(|word| file(word, Access::Unknown, false)).collect()),
        };
        Self { call, shell, files, exposed }
    }

    pub(crate) fn tool(&self) -> &str {
        &self.call.tool
    }

    pub(crate) fn parts(&self) -> &[Part] {
        self.shell.as_ref().map_or(&[], |(_, analysis)| &analysis.parts)
    }

    /// The command's class, now that links and patterns have been followed.
    pub(crate) fn class(&self) -> Option<Class> {
        let class = self.shell.as_ref()?.1.class;
        Some(if self.files.iter().any(|file| file.sensitive) { class.max(Class::Sensitive) } else { class })
    }

    /// The one file of a tool that changes files.
    pub(crate) fn edited(&self) -> Option<&File> {
        self.files.first().filter(|_| matches!(self.tool(), "write" | "edit"))
    }
}

fn unreadable(call: &ToolCall) -> Analysis {
    let reason = format!("reins cannot read this {} command", call.tool);
    let part = opaque_part(call.text("command").unwrap_or_default(), reason.clone());
    Analysis { class: Class::Opaque, reason, parts: vec![part], paths: Vec::new() }
}

fn opaque_part(text: &str, reason: String) -> Part {
    Part { words: vec![text.into()], wrapper: false, effect: Class::Opaque, reason, controls_harness: false }
}

fn named_files(input: &Value) -> impl Iterator<Item = &str> {
    let arguments = input.as_object().into_iter().flatten();
    let files = arguments.filter(|(name, value)| {
        FILE_WORDS.iter().any(|word| name.to_lowercase().contains(word))
            || value.as_str().is_some_and(|text| text.starts_with("file://"))
    });
    files
        .flat_map(|(_, value)| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
        .filter_map(Value::as_str)
}

fn file(used: &PathUse, word: &str, real: &Path, place: &Place, disk: &Disk) -> File {
    let exists = used.access == Access::Unknown && !disk.look(&Look::File(real.into())).is_empty();
    let (written, real) = (disk.counterpart(&disk.as_written(word)), disk.counterpart(real));
    let is_secret = |path: &PathBuf| {
        place.is_sensitive(path)
            || reins_shell::names_secrets(&place.shorten(path).to_string_lossy(), used.glob, used.recursive)
    };
    let sensitive = used.access != Access::Exists && [&written, &real].into_iter().any(is_secret);
    File {
        word: used.path.clone(),
        written,
        real,
        access: used.access,
        redirect: used.redirect,
        recursive: used.recursive,
        sensitive,
        may_change: used.access == Access::Write || exists,
    }
}

/// A command whose files are too many to look at becomes opaque.
fn shell_files(
    analysis: &mut Analysis,
    searches: &[Search],
    exposed: &mut Vec<PathBuf>,
    place: &Place,
    disk: &Disk,
) -> Vec<File> {
    let (mut files, mut listings) = (Vec::new(), 0);
    for used in &analysis.paths {
        let is_searched = used.recursive && !searches.is_empty();
        listings += usize::from(used.glob && used.access != Access::Exists || is_searched);
        if files.len() >= MOST_FILES || listings > MOST_LISTINGS {
            let reason = format!("it names over {MOST_FILES} files or {MOST_LISTINGS} patterns, too many to look at");
            if analysis.class < Class::Opaque {
                (analysis.class, analysis.reason) = (Class::Opaque, reason.clone());
            }
            analysis.parts.push(opaque_part(&used.path, reason));
            break;
        }
        let real = follow(&used.path, disk);
        let named = file(used, &used.path, &real, place, disk);
        let matches = if used.glob && used.access != Access::Exists { expand(&used.path, disk) } else { Vec::new() };
        let mut below = if is_searched { disk.look(&Look::Below(real.clone())) } else { Vec::new() };
        below.retain(|path| searches.iter().any(|search| search.reaches(path.strip_prefix(&real).unwrap_or(path))));
        exposed.extend(below.iter().map(|path| disk.counterpart(path)));
        let below = below.into_iter().find(|path| place.is_sensitive(&disk.counterpart(path)));
        let literal = PathUse { glob: false, ..used.clone() };
        files.push(named);
        files.extend(matches.into_iter().chain(below).map(|path| {
            let path = path.to_string_lossy();
            file(&literal, &path, &disk.resolve(&path), place, disk)
        }));
    }
    files
}

/// Unlike the file tools, a shell follows a link before the `..` that comes after it.
fn follow(path: &str, disk: &Disk) -> PathBuf {
    if path.len() > reins_core::files::LONGEST_PATH {
        return disk.resolve(path);
    }
    let mut steps = path.split("/../");
    let first = disk.resolve(steps.next().unwrap_or_default());
    steps.fold(first, |reached, step| disk.resolve(&format!("{}/../{step}", reached.display())))
}

fn expand(word: &str, disk: &Disk) -> Vec<PathBuf> {
    let (pattern, cwd) = (disk.as_written(word), disk.resolve("."));
    let (base, rest) = pattern.strip_prefix(&cwd).map_or((Path::new(""), pattern.as_path()), |rest| (&cwd, rest));
    let mut rest = rest.to_string_lossy().into_owned();
    while rest.contains("**") {
        rest = rest.replace("**", "*");
    }
    if rest.split('/').filter(|name| name.contains(['*', '?', '['])).count() > MOST_WILD_FOLDERS {
        return Vec::new();
    }
    let pattern = Path::new(&glob::Pattern::escape(&base.to_string_lossy())).join(&rest);
    // As in a shell, only a dot matches a leading dot. The library's own option for that also defeats `.e*`.
    let hides = !rest.rsplit('/').next().is_some_and(|name| name.starts_with('.'));
    disk.look(&Look::Matches(pattern.to_string_lossy().into()))
        .into_iter()
        .filter(|path| !(hides && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))))
        .collect()
}
