//! Large and deeply nested input gets an answer, on a small stack.

use reins_shell::{Class, MAX_BYTES, MAX_DEPTH, analyse};

fn class_of(command: String) -> Class {
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    thread.spawn(move || analyse(&command).class).unwrap().join().unwrap()
}

const NESTINGS: [(&str, &str); 13] = [
    ("( ", " )"),
    ("{ ", "; }"),
    ("echo $(", ")"),
    ("echo \"$(", ")\""),
    ("cat <(", ")"),
    ("if true; then ", "; fi"),
    ("while true; do ", "; done"),
    ("for x in a; do ", "; done"),
    ("f() { ", "; }"),
    ("nice ", ""),
    ("eval ", ""),
    ("xargs ", ""),
    ("find -exec ", ""),
];

fn nest((open, close): (&str, &str), depth: usize) -> String {
    format!("{}ls{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn nesting_up_to_the_limit_is_followed() {
    for nesting in NESTINGS {
        assert_eq!(class_of(nest(nesting, MAX_DEPTH - 1)), Class::ReadOnly, "{nesting:?}");
    }
}

#[test]
fn nesting_past_the_limit_is_opaque() {
    let others = [("case x in a) ", " ;; esac"), ("${x:-", "}"), ("$((", "))"), ("a=(", ")"), ("(", ""), ("$(", "")];
    for nesting in NESTINGS.into_iter().chain(others) {
        for depth in [MAX_DEPTH + 1, 5000] {
            assert_eq!(class_of(nest(nesting, depth)), Class::Opaque, "{nesting:?} {depth} deep");
        }
    }
}

#[test]
fn a_syntax_error_deep_inside_does_not_make_the_parser_backtrack_for_ever() {
    for (open, close) in NESTINGS.into_iter().filter(|(_, close)| !close.is_empty()) {
        let command = format!("{}ls; ; ls{}", open.repeat(MAX_DEPTH - 1), close.repeat(MAX_DEPTH - 1));
        assert_eq!(class_of(command), Class::Opaque, "{open}");
    }
}

#[test]
fn a_command_past_the_size_limit_is_opaque() {
    let echo = |bytes| format!("echo {}", "a".repeat(bytes - "echo ".len()));
    assert_eq!(class_of(echo(MAX_BYTES)), Class::ReadOnly);
    assert_eq!(class_of(echo(MAX_BYTES + 1)), Class::Opaque);
}

#[test]
fn long_documents_and_messages_are_not_refused() {
    let text = "if (a) { it's ((( \"fine\" [[ {{{ case $x\n".repeat(15_000);
    for command in [
        format!("cat > notes.md <<'EOF'\n{text}EOF"),
        format!("cat > notes.md <<EOF\n{text}EOF"),
        format!("git commit -m \"$(cat <<'EOF'\n{text}EOF\n)\""),
        format!("python3 - <<'EOF'\n{text}EOF"),
    ] {
        assert_eq!(class_of(command), Class::Ordinary);
    }
}

#[test]
fn a_long_script_is_followed_to_its_end() {
    assert_eq!(class_of("grep -n x a b | head -3\n".repeat(2000) + "rm -r out"), Class::Destructive);
}

#[test]
fn text_that_multiplies_itself_is_opaque() {
    for command in [
        format!("echo {}", "{a,b}".repeat(64)),
        format!("a=x; {}", "a=$a$a; ".repeat(64)),
        format!("a=(x); {}", "a=($a $a); ".repeat(64)),
        nest(("for x in 1 2 3 4 5 6 7 8; do ", "; done"), 16),
        "a='eval $a; eval $a'; eval \"$a\"".to_owned(),
        "ls;".repeat(300_000),
        format!("git {} p {}", "-c alias.p=log ".repeat(1000), "a ".repeat(20_000)),
    ] {
        assert_eq!(class_of(command), Class::Opaque);
    }
}

#[test]
fn a_number_too_large_for_a_descriptor_is_an_argument() {
    assert_eq!(class_of("echo 99999999999999999999>out".to_owned()), Class::Ordinary);
}
