//! The parts, paths and reasons that callers build their own rules on.

use reins_shell::{Class, analyse, is_sensitive};

fn marked(text: String, marks: &[(bool, &str)]) -> String {
    marks.iter().filter(|(applies, _)| *applies).fold(text, |text, (_, mark)| format!("{text} ({mark})"))
}

#[track_caller]
fn check_parts(command: &str, expected: &[&str]) {
    let parts = analyse(command).parts.into_iter();
    let shown =
        parts.map(|part| marked(format!("{}: {}", part.effect, part.words.join("·")), &[(part.wrapper, "wrapper")]));
    assert_eq!(Vec::from_iter(shown), expected);
}

#[track_caller]
fn check_paths(command: &str, expected: &[&str]) {
    let shown = analyse(command).paths.into_iter().map(|path| {
        let marks = [(path.glob, "glob"), (path.redirect, "redirect"), (path.recursive, "recursive")];
        marked(format!("{:?} {}", path.access, path.path), &marks)
    });
    assert_eq!(Vec::from_iter(shown), expected);
}

#[test]
fn a_wrapper_yields_a_part_for_itself_and_for_what_it_runs() {
    check_parts(
        "timeout 5 sh -c 'cargo test'",
        &[
            "read_only: timeout·5·sh·-c·cargo test (wrapper)",
            "read_only: sh·-c·cargo test (wrapper)",
            "ordinary: cargo·test",
        ],
    );
    check_parts("xargs wc -l", &["read_only: xargs·wc·-l (wrapper)", "read_only: wc·-l"]);
}

#[test]
fn a_program_that_does_something_itself_is_no_wrapper() {
    check_parts("sudo rm -r x", &["ordinary: sudo·rm·-r·x", "destructive: rm·-r·x"]);
    check_parts("bash build.sh", &["ordinary: bash·build.sh"]);
    check_parts("./env ls", &["ordinary: ./env·ls", "read_only: ls"]);
    check_parts("env", &["read_only: env"]);
}

#[test]
fn words_lose_their_quotes_and_keep_unresolved_expansions() {
    check_parts(r#"e'ch'o "a b" \c "$X/${Y:-z}" ''"#, &["read_only: echo·a b·c·$X/${Y:-z}·"]);
}

#[test]
fn an_assignment_is_a_part_only_if_it_picks_a_program() {
    check_parts("RUST_LOG=debug ls", &["read_only: ls"]);
    check_parts("PAGER=less git log", &["ordinary: PAGER=less", "read_only: git·log"]);
}

#[test]
fn redirects_and_sensitive_names_leave_a_parts_effect_alone() {
    check_parts("cat .env > copy", &["read_only: cat·.env"]);
    check_paths("cat .env > copy 2>/dev/null", &["Write copy (redirect)", "Read .env"]);
}

#[test]
fn paths_are_joined_onto_the_directory_in_force() {
    check_paths("cd a && cat b /c ~/d; cd ../e; cat ./f", &["Read a/b", "Read /c", "Read ~/d", "Read a/../e/f"]);
    check_paths("(cd a; cat b); cat c", &["Read a/b", "Read c"]);
    check_paths("cd a | true; bash -c 'cd b'; cat c", &["Read c"]);
    check_paths("cd a; cd -; cat b; cd; cat c", &["Read b", "Read ~/c"]);
    check_paths("git -C a add b > c; cat d", &["Write c (redirect)", "Read a/b", "Read d"]);
}

#[test]
fn a_path_inside_a_word_is_reduced_to_the_path() {
    check_paths(r#"cat "${HOME}/a" $HOME/b"#, &["Read ~/a", "Read ~/b"]);
    check_paths("curl -F 'file=@a;type=text/plain'", &["Read a"]);
    check_paths("tool --file=a", &["Unknown a"]);
    check_paths("dd if=a of=b", &["Read a", "Write b"]);
    check_paths("git show HEAD:a", &["Read a"]);
}

#[test]
fn each_path_says_how_it_is_used() {
    check_paths("test -f a; cp b c d; mv e f", &["Exists a", "Read b", "Read c", "Write d", "Write e", "Write f"]);
    check_paths("cat *.rs '*.md'", &["Read *.rs (glob)", "Read *.md"]);
    check_paths("grep -r x; rg x src", &["Read . (recursive)", "Read src (recursive)"]);
    check_paths("echo x | rg x", &[]);
    check_paths("for f in a{1,2}; do touch $f; done", &["Write a1", "Write a2"]);
}

#[test]
fn starting_pi_or_changing_reins_controls_the_harness() {
    let controls = |command: &&str| analyse(command).parts.iter().any(|part| part.controls_harness);
    let controlling = [
        "pi -p hello",
        "sudo /usr/local/bin/pi",
        "npx -y @earendil-works/pi-coding-agent@latest",
        "bunx pi",
        "reins run task",
        "reins cron add x",
        "reins inbox approve 3",
        "reins inbox --clear",
        "reins undo restore last",
        "sh -c 'reins $X'",
    ];
    let harmless = [
        "reins check 'pi'",
        "reins cron next",
        "reins inbox",
        "reins undo diff",
        "reins --help",
        "reins run --help",
        "echo pi",
    ];
    let found: Vec<_> = controlling.into_iter().chain(harmless).filter(controls).collect();
    assert_eq!(found, controlling);
}

#[test]
fn the_reason_names_the_deciding_part_on_one_short_line() {
    assert_eq!(analyse("ls && rm -r out").reason, "`rm -r out` deletes a directory tree");
    assert_eq!(analyse("touch a; cat .env").reason, "`.env` holds secrets");
    let long = analyse(&format!("tool 'a\n\u{1b}{}'", "é".repeat(500))).reason;
    assert_eq!(long, format!("`tool a  {}…` is not known to be read-only", "é".repeat(52)));
}

#[test]
fn sensitive_names_match_whole_components_in_any_case() {
    let sensitive = [".env", "a/.ENV.local", "prod.env", "a/Secrets/b/c", "~/.ssh/id_rsa_old", "x/../.npmrc", "a.P12"];
    let harmless =
        [".env.example", "id_rsa.pub", "my-secrets/a", "secrets/../a", ".env/bin/python", "credentials.rs", ""];
    let found: Vec<_> = sensitive.into_iter().chain(harmless).filter(|path| is_sensitive(path)).collect();
    assert_eq!(found, sensitive);
}

#[test]
fn a_class_is_displayed_as_it_is_serialised() {
    for class in [Class::ReadOnly, Class::Ordinary, Class::Sensitive, Class::Opaque, Class::Destructive] {
        assert_eq!(serde_json::to_value(class).unwrap(), class.to_string());
    }
}
