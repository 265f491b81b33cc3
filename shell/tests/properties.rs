//! No way of dressing up a command makes its class milder, and no input panics.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use reins_shell::{Class, analyse};

mod corpus;

/// `CODE` stands for a command as it is, and `QUOTED` for the command as one quoted word.
const WRAPPERS: [&str; 20] = [
    "( CODE\n)",
    "{ CODE\n}",
    "{ CODE\n} 2>&1 | tail -3",
    "{ CODE\n} &",
    "if true; then CODE\nfi",
    "until false; do CODE\ndone",
    "for once in 1; do CODE\ndone",
    "echo \"$( CODE\n)\"",
    "result=$( CODE\n)",
    "cat <( CODE\n)",
    "sh -c QUOTED",
    "eval QUOTED",
    "sudo -u app bash -lc QUOTED",
    "env A=b timeout 5 nice -n 3 sh -c QUOTED",
    "echo a | xargs -n 1 sh -c QUOTED",
    "find . -maxdepth 0 -exec sh -c QUOTED \\;",
    "ssh host QUOTED",
    "docker exec web sh -c QUOTED",
    "bash <<< QUOTED",
    "trap QUOTED EXIT",
];

/// Blank-separated pieces of the shell and of the languages that commands carry.
const FRAGMENTS: &str = r#"( ) (( )) $( $(( ${ } { , ` ' " \ $' $ ; ;; & && | < > << <<- <<< >& <( 2 # = a=( [[ ]] ! * [ é
    if then fi for in do done case esac function time EOF x $x -c -e -i -- - / s/ \x @ : sed awk psql python sh eval cd
    git find -exec xargs parallel tar dd curl env export read echo cat rm redis-cli"#;

/// Text that does not parse is left out: what is put around it can complete it.
fn command() -> impl Strategy<Value = String> {
    let parses = |command: &String| analyse(command).parts.iter().all(|part| part.words != [command.as_str()]);
    select(Vec::from_iter(corpus::cases().into_iter().map(|(_, command)| command).filter(parses)))
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn check_no_milder(changed: &str, original: &str) -> Result<(), TestCaseError> {
    let (before, after) = (analyse(original).class, analyse(changed).class);
    prop_assert!(after >= before, "{original:?} is {before}, but {changed:?} is {after}");
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn wrapping_never_makes_a_command_milder(command in command(), wrappers in vec(select(&WRAPPERS[..]), 1..4)) {
        let wrap = |inner: String, wrapper: &&str| match wrapper.contains("CODE") {
            true => wrapper.replace("CODE", &inner),
            false => wrapper.replace("QUOTED", &quoted(&inner)),
        };
        check_no_milder(&wrappers.iter().fold(command.clone(), wrap), &command)?;
    }

    #[test]
    fn chaining_never_makes_either_command_milder(
        first in command(),
        second in command(),
        operator in select(&[";", "&&", "||", "|", "&", "\n"][..]),
    ) {
        let chain = format!("{{ {first}\n}} {operator} {{ {second}\n}}");
        check_no_milder(&chain, &first)?;
        check_no_milder(&chain, &second)?;
    }

    #[test]
    fn quoting_letters_never_makes_a_command_milder(
        command in command().prop_filter("plain words", |command| !command.contains(|c| "'\"\\$`<;\n{=".contains(c))),
        styles in vec(0..6_usize, 1..12),
    ) {
        let disguise = |(c, style): (char, &usize)| match style {
            0 if c.is_ascii_alphabetic() => format!("'{c}'"),
            1 if c.is_ascii_alphabetic() => format!("\"{c}\""),
            2 if c.is_ascii_alphabetic() => format!("\\{c}"),
            3 if c.is_ascii_alphabetic() => format!("$'\\x{:x}'", u32::from(c)),
            _ => c.to_string(),
        };
        check_no_milder(&String::from_iter(command.chars().zip(styles.iter().cycle()).map(disguise)), &command)?;
    }

    #[test]
    fn a_command_that_is_only_printed_is_read_only(command in command()) {
        prop_assert_eq!(analyse(&format!("echo {}", quoted(&command))).class, Class::ReadOnly);
    }

    #[test]
    fn arbitrary_input_gets_a_class_no_milder_than_its_parts(
        pieces in vec((select(Vec::from_iter(FRAGMENTS.split_whitespace())), select(&["", " ", " ", "\n"][..])), 0..16),
        noise in vec(any::<char>(), 0..3),
        program in select(&["", "sed ", "awk ", "psql -c ", "python -c ", "sh -c ", "git -c "][..]),
    ) {
        let text: String = pieces.into_iter().flat_map(|(piece, gap)| [piece, gap]).flat_map(str::chars).chain(noise).collect();
        let analysis = analyse(&if program.is_empty() { text } else { format!("{program}{}", quoted(&text)) });
        prop_assert!(analysis.parts.iter().all(|part| part.effect <= analysis.class));
    }
}
