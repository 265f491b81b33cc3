//! Keeps the manual true: its reference, its links and its examples.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use pi_reins::Modules;
use pi_reins::core::config::Config;
use pi_reins::core::{Trust, tables_of};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// Slash commands that the manual mentions but that are not those of a module.
const OTHER_SLASH_COMMANDS: &[&str] = &["login", "trust", "reload", "resume", "model", "new", "mcp", "compact"];
const NOT_RUN: &[&str] = &["reins demo", "reins daemon", "--nats"];

#[derive(Default)]
struct Page {
    path: PathBuf,
    anchors: Vec<String>,
    links: Vec<String>,
    spans: Vec<String>,
    /// Each with its language.
    blocks: Vec<(String, String)>,
}

impl Page {
    fn read(path: PathBuf) -> Self {
        let text = fs::read_to_string(&path).unwrap();
        let mut page = Self { path, ..Self::default() };
        let (mut words, mut language) = (String::new(), String::new());
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string())
                }
                Event::Start(Tag::Heading { .. }) => words.clear(),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    (words, language) = (String::new(), name.into_string())
                }
                Event::Text(text) => words += &text,
                Event::Code(code) => {
                    words += &code;
                    page.spans.push(code.into_string());
                }
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&words)),
                Event::End(TagEnd::CodeBlock) => page.blocks.push((language.clone(), words.replace("\\\n", " "))),
                _ => {}
            }
        }
        page
    }

    fn blocks(&self, wanted: &str) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter(move |(language, _)| language == wanted).map(|(_, text)| text.as_str())
    }

    /// What a reader might type.
    fn snippets(&self) -> impl Iterator<Item = &str> {
        let lines =
            ["sh", "text", "console"].into_iter().flat_map(|language| self.blocks(language)).flat_map(str::lines);
        lines.chain(self.spans.iter().map(String::as_str))
    }
}

fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-")
}

static PAGES: LazyLock<Vec<Page>> = LazyLock::new(|| {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let all = docs.chain(["README.md", "CHANGELOG.md", "shell/README.md"].map(|name| Path::new(ROOT).join(name)));
    all.filter(|path| path.extension().is_some_and(|extension| extension == "md")).map(Page::read).collect()
});

fn page(name: &str) -> &'static Page {
    PAGES.iter().find(|page| page.path == Path::new(ROOT).join(name)).unwrap()
}

/// The help of every command, by its words: `reins`, `reins cron`, `reins cron add`.
static HELP: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let (mut all, mut unread) = (BTreeMap::new(), vec!["reins".to_owned()]);
    while let Some(command) = unread.pop() {
        let mut reins = Command::new(env!("CARGO_BIN_EXE_reins"));
        let help = reins.env_clear().arg("help").args(command.split(' ').skip(1)).output().unwrap().stdout;
        let help = String::from_utf8(help).unwrap();
        let listed = help
            .lines()
            .skip_while(|line| *line != "Commands:")
            .skip(1)
            .map_while(|line| line.split_whitespace().next());
        unread.extend(listed.filter(|name| *name != "help").map(|name| format!("{command} {name}")));
        all.insert(command, help);
    }
    all
});

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_slice(&Command::new(env!("CARGO_BIN_EXE_reins")).arg("schema").output().unwrap().stdout).unwrap()
});

/// Each key at or below `key`, with its description.
fn settings(key: &str, schema: &Value) -> Vec<(String, String)> {
    match (schema["properties"].as_object(), &schema["items"], &schema["additionalProperties"]) {
        (Some(keys), ..) => keys.iter().flat_map(|(name, inner)| settings(&format!("{key}.{name}"), inner)).collect(),
        (_, each, _) if each["properties"].is_object() => settings(&format!("{key}[]"), each),
        (_, _, each) if each.is_object() => settings(&format!("{key}.<name>"), each),
        _ => vec![(
            key[1..].into(),
            schema["description"].as_str().unwrap_or_else(|| panic!("{key} is not explained")).into(),
        )],
    }
}

#[test]
fn the_settings_in_the_manual_fit_the_schema_and_the_program_and_a_misspelt_one_fits_neither() {
    let (validator, tables) = (jsonschema::validator_for(&SCHEMA).unwrap(), tables_of(&Modules::default().all()));
    let faults = |text: &str| {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("reins.toml"), text).unwrap();
        let by_program = Config::new(folder.path(), folder.path(), Trust::Undecided).faults(&tables);
        let settings: Value = toml::from_str(text).unwrap();
        let by_schema = validator.iter_errors(&settings).map(|fault| fault.to_string());
        by_program.into_iter().map(|fault| fault.cause).chain(by_schema).collect::<Vec<_>>()
    };
    assert_eq!(faults("swarm.max_concurency = 1").len(), 2);
    assert_no_page(|page| page.blocks("toml").flat_map(faults).collect());
}

fn reference() -> Result<String, std::fmt::Error> {
    let modules = Modules::default().all();
    let cell = |text: &str| text.replace('|', "\\|").replace('<', "\\<").replace('\n', " ");
    let mut text = "# Reference\n\nEvery slash command, tool, setting, command and flag. This page is generated from the code by\n\
        `REINS_UPDATE=1 cargo test --test e2e manual`.\n"
        .to_owned();
    text += "\n## Slash commands\n\n| Command | Does |\n|---|---|\n";
    for command in modules.iter().flat_map(|module| module.commands()) {
        writeln!(text, "| `/{}` | {} |", command.name, cell(&command.description))?;
    }
    text += "\n## Tools\n\nA tool marked † is declared to the model only once its feature is in use.\n\n";
    text += "| Tool | Parameters | What the model is told |\n|---|---|---|\n";
    for tool in modules.iter().flat_map(|module| module.tools()) {
        let names = tool.parameters["properties"].as_object().into_iter().flat_map(|all| all.keys());
        let parameters = names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" ");
        let mark = if tool.deferred { " †" } else { "" };
        writeln!(text, "| `{}`{mark} | {parameters} | {} |", tool.name, cell(&tool.description))?;
    }
    text += "\n## Settings\n\nThe keys of [`reins.toml`](configuration.md).\n\n| Key | Meaning |\n|---|---|\n";
    for (key, meaning) in settings("", &SCHEMA) {
        writeln!(text, "| `{key}` | {} |", meaning.replace('\n', " "))?;
    }
    text += "\n## Commands\n";
    for (command, help) in &*HELP {
        let lines: Vec<_> = help.lines().map(str::trim_end).collect();
        writeln!(text, "\n### `{command}`\n\n```text\n{}\n```", lines.join("\n"))?;
    }
    Ok(text)
}

#[test]
fn the_reference_is_what_the_code_says() {
    let (path, reference) = (Path::new(ROOT).join("docs/reference.md"), reference().unwrap());
    if std::env::var_os("REINS_UPDATE").is_some() {
        fs::write(&path, &reference).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap() == reference;
    assert!(is_current, "docs/reference.md is stale: run `REINS_UPDATE=1 cargo test --test e2e manual`");
}

/// Fails with all that `check` finds, by page.
#[track_caller]
fn assert_no_page(check: impl Fn(&Page) -> Vec<String>) {
    let found =
        |page: &Page| check(page).iter().map(|fault| format!("{}: {fault}\n", page.path.display())).collect::<String>();
    let faults: String = PAGES.iter().map(found).collect();
    assert!(faults.is_empty(), "\n{faults}");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    assert_no_page(|page| {
        let leads_somewhere = |link: &str| {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let path = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            path.exists() && (heading.is_empty() || Page::read(path).anchors.iter().any(|anchor| anchor == heading))
        };
        page.links.iter().filter(|link| !link.starts_with("https://") && !leads_somewhere(link)).cloned().collect()
    });
}

#[test]
fn every_test_that_is_named_for_a_failure_exists() {
    let sources =
        glob::glob(&format!("{ROOT}/*")).unwrap().flatten().filter(|folder| folder.join("Cargo.toml").exists());
    let folders = sources.flat_map(|it| [it.join("src"), it.join("tests")]).chain([Path::new(ROOT).join("tests")]);
    let files = folders.flat_map(|folder| glob::glob(&format!("{}/**/*.rs", folder.display())).unwrap().flatten());
    let code: String = files.map(|file| fs::read_to_string(file).unwrap()).collect();
    let named: Vec<_> = page("docs/failures.md").spans.iter().filter(|span| !span.contains(' ')).collect();
    assert!(named.len() >= 40);
    assert_eq!(named.into_iter().filter(|name| !code.contains(&format!("fn {name}()"))).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_readme_leads_to_every_page() {
    assert_no_page(|other| {
        let name = other.path.strip_prefix(ROOT).unwrap();
        let is_lost = name.starts_with("docs") && !page("README.md").links.iter().any(|link| name == link);
        is_lost.then(|| "is not in the README".into()).into_iter().collect()
    });
}

/// The first word of a `reins` command line that the program does not know.
fn unknown_word(line: &str) -> Option<String> {
    let unquoted: String = line.split(['\'', '"']).step_by(2).collect();
    let typed =
        unquoted.trim_start_matches("$ ").split(['|', '&']).find_map(|part| part.trim().strip_prefix("reins "))?;
    let mut words = typed.split('#').next()?.split([' ', '[', ']', '=']).filter(|word| !word.is_empty()).peekable();
    let mut command = "reins".to_owned();
    while let Some(word) = words.next_if(|word| HELP.contains_key(&format!("{command} {word}"))) {
        command = format!("{command} {word}");
    }
    let help = &HELP[&command];
    let is_name = |word: &&str| word.chars().all(|c| c.is_ascii_lowercase()) && *word != "help";
    let stray = words.next_if(|word| command == "reins" && is_name(word));
    let is_listed = |flag: &str| command == "reins pi" || help.split([' ', '\n']).any(|word| word == flag);
    stray.or_else(|| words.find(|word| word.starts_with("--") && word.len() > 2 && !is_listed(word))).map(Into::into)
}

#[test]
fn every_command_and_flag_that_is_mentioned_exists() {
    assert_eq!(unknown_word("ls | reins cron add '--odd' --once --nope").as_deref(), Some("--nope"));
    assert_eq!(unknown_word("reins swram").as_deref(), Some("swram"));
    let fault = |line: &str| unknown_word(line).map(|word| format!("{word} in {line}"));
    assert_no_page(|page| page.snippets().filter_map(fault).collect());
}

#[test]
fn slash_commands_and_tools_are_explained_and_none_is_made_up() {
    let modules = Modules::default().all();
    let commands: Vec<_> = modules.iter().flat_map(|module| module.commands()).map(|spec| spec.name).collect();
    assert_no_page(|page| {
        let names = page.snippets().filter_map(|snippet| snippet.strip_prefix('/')?.split(' ').next());
        let names = names.filter(|name| !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase() || c == '-'));
        let is_known = |name: &str| commands.iter().any(|ours| ours == name) || OTHER_SLASH_COMMANDS.contains(&name);
        names.filter(|name| !is_known(name)).map(|name| format!("/{name}")).collect()
    });

    let written = PAGES.iter().filter(|page| !page.path.ends_with("reference.md")).flat_map(Page::snippets);
    let mentioned: Vec<_> = written.filter_map(|snippet| snippet.split(' ').next()).collect();
    let tools = modules.iter().flat_map(|module| module.tools()).map(|tool| tool.name);
    let offered = commands.iter().map(|name| format!("/{name}")).chain(tools);
    assert_eq!(offered.filter(|name| !mentioned.contains(&name.as_str())).collect::<Vec<_>>(), [""; 0], "unexplained");
}

#[test]
fn rust_in_the_manual_is_taken_from_an_example_that_runs() {
    let squeeze = |code: &str| code.split_whitespace().collect::<String>();
    let examples = fs::read_dir(Path::new(ROOT).join("examples")).unwrap();
    let examples = squeeze(&examples.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect::<String>());
    assert_no_page(|page| {
        page.blocks("rust").filter(|code| !examples.contains(&squeeze(code))).map(Into::into).collect()
    });
}

/// Works on a goal by claiming that it is met, and otherwise just answers.
fn agreeable(request: &Request) -> Reply {
    if request.tools().contains(&"update_goal") && !request.ends_with_tool_result() {
        return Reply::call("update_goal", json!({ "status": "complete", "reason": "it is done" }));
    }
    Reply::text("Done.")
}

/// A committed Rust project, with `reins` on `PATH` and a `cargo` that always succeeds.
async fn readers_project() -> (World, String) {
    let world = World::new(agreeable).await;
    for (file, text) in [("src/lib.rs", ""), ("crates.txt", "one\ntwo\n")] {
        world.write(file, text);
    }
    world.git(&["add", "."]);
    world.git(&["commit", "-qm", "Start"]);
    let bin = world.home.join("bin");
    fs::create_dir(&bin).unwrap();
    for (name, program) in [("reins", env!("CARGO_BIN_EXE_reins").into()), ("cargo", which::which("true").unwrap())] {
        std::os::unix::fs::symlink::<PathBuf, _>(program, bin.join(name)).unwrap();
    }
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    (world, path)
}

/// Runs, in order, the page's shell lines that give `reins` a command. Those that would reach a server or the
/// machine's service manager are left to their own tests, as is the demo.
async fn run_shell_examples(name: &str) {
    let (world, path) = readers_project().await;
    let lines = page(name).blocks("sh").flat_map(str::lines);
    let uses_reins = |line: &&str| HELP.keys().any(|command| command != "reins" && line.contains(command));
    let lines: Vec<_> =
        lines.filter(uses_reins).filter(|line| !NOT_RUN.iter().any(|word| line.contains(word))).collect();
    assert!(!lines.is_empty(), "{name} has no example");
    for line in lines {
        let mut shell = world.enter(Command::new("sh"));
        shell.args(["-c", line]).env("PATH", &path);
        let ran = Running::start(shell).finish().await;
        assert_eq!(ran.code, 0, "{name}: {line}\n{}{}", ran.stdout, ran.stderr);
    }
}

#[tokio::test]
async fn the_shell_examples_run() {
    for name in ["README.md", "docs/overnight.md", "docs/command-line.md"] {
        run_shell_examples(name).await;
    }
}

#[tokio::test]
async fn the_slash_examples_are_accepted() {
    let (world, path) = readers_project().await;
    let blocks = ["overnight", "goals", "loop", "cron"].map(|name| page(&format!("docs/{name}.md")).blocks("text"));
    let lines: Vec<_> =
        blocks.into_iter().flatten().flat_map(str::lines).filter(|line| line.starts_with('/')).collect();
    assert!(lines.len() >= 4, "{lines:?}");
    for line in lines {
        let mut command = world.rpc_command();
        command.env("PATH", &path);
        let mut pi = Rpc::start(command).await;
        pi.say(line).await;
        let faults: Vec<_> = pi.records().filter(|record| record["notifyType"] == "error").collect();
        assert!(faults.is_empty() && !pi.notices().is_empty(), "{line}: {faults:?}");
        pi.exit().await;
    }
}
