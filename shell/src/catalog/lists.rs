//! The word lists in `data/lists.txt`.

use std::sync::LazyLock;

macro_rules! lists {
    ($($name:ident),* $(,)?) => {
        pub struct Lists {
            $(pub $name: Vec<&'static str>,)*
        }

        pub static LISTS: LazyLock<Lists> = LazyLock::new(|| {
            let sections: Vec<_> = super::sections(include_str!("../../data/lists.txt")).collect();
            Lists { $($name: words(&sections, stringify!($name)),)* }
        });

        #[test]
        fn no_list_is_missing_from_the_data() {
            $(assert!(!LISTS.$name.is_empty(), stringify!($name));)*
        }
    };
}

lists![
    secret_files,
    secret_directories,
    key_directories,
    typical_secrets,
    exempt,
    not_files,
    streams,
    disks,
    system_directories,
    text_flags,
    often_wrapped,
    command_variables,
    steering_variables,
    harmless_settings,
    git_command_settings,
    sql_queries,
    sql_changes,
    sql_pure_calls,
    sql_droppable_data,
    sql_client_queries,
    script_deletes,
    script_spawns,
    script_queries,
    script_file_calls,
    script_text_calls,
];

fn words(sections: &[(&str, &'static str)], name: &str) -> Vec<&'static str> {
    let bodies = sections.iter().filter(|(header, _)| *header == name);
    bodies.flat_map(|(_, body)| super::lines(body)).flat_map(str::split_ascii_whitespace).collect()
}
