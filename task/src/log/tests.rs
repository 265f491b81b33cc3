use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const ALL: Span = Span::From { offset: 1, limit: u64::MAX };

fn size_of(folder: &Path) -> u64 {
    folder.read_dir().unwrap().map(|entry| entry.unwrap().metadata().unwrap().len()).sum()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_page_holds_the_lines_that_it_names_however_they_were_written(
        count in 1..12_000_u64,
        chunk in 100..9000_usize,
        cap in 60_000..400_000_u64,
        (offset, limit, bytes) in (1..13_000_u64, 1..6000_u64, 1..40_000_usize),
    ) {
        let line = |number: u64| format!("é {number:>10}\n");
        let folder = tempfile::tempdir().unwrap();
        let mut log = Log::open(folder.path(), cap).unwrap();
        for (at, piece) in (1..=count).map(line).collect::<String>().as_bytes().chunks(chunk).enumerate() {
            if at % 7 == 0 {
                log = Log::open(folder.path(), cap).unwrap();
            }
            log.append(piece);
        }
        prop_assert!(size_of(folder.path()) <= cap);
        for span in [Span::Last(limit), Span::From { offset, limit }] {
            let Page { text, lines, total, dropped } = page(folder.path(), span, bytes).unwrap();
            prop_assert_eq!((total, &text), (count, &lines.clone().map(line).collect::<String>()));
            prop_assert!(lines.end - lines.start <= limit && text.len() <= bytes.max(line(1).len()));
            let is_full = lines.end - lines.start == limit || text.len() + line(1).len() > bytes;
            if span == Span::Last(limit) {
                prop_assert_eq!(lines.end, count + 1);
                prop_assert!(is_full || lines.start == 1 || lines.start == dropped.end);
            } else {
                prop_assert_eq!(lines.start, if dropped.contains(&offset) { dropped.end } else { offset });
                prop_assert!(is_full || lines.end > count || lines.end == dropped.start);
            }
        }
    }
}

#[test]
fn a_line_with_no_end_is_broken_between_characters() {
    let folder = tempfile::tempdir().unwrap();
    let (mut log, endless) = (Log::open(folder.path(), 1 << 20).unwrap(), "日".repeat(10_000));
    endless.as_bytes().chunks(1000).for_each(|piece| log.append(piece));
    let read = page(folder.path(), ALL, usize::MAX).unwrap();
    assert_eq!((read.total, read.text.replace('\n', "")), (4, endless));
}

#[test]
fn bytes_that_are_not_text_stay_under_the_cap() {
    let folder = tempfile::tempdir().unwrap();
    Log::open(folder.path(), 1 << 20).unwrap().append(&vec![0x80; 3 << 20]);
    assert!(size_of(folder.path()) <= 1 << 20);
    assert!(page(folder.path(), Span::Last(u64::MAX), 32_768).unwrap().text.len() <= 32_768);
}

#[test]
fn a_log_that_cannot_be_written_says_why() {
    let folder = tempfile::tempdir().unwrap();
    let mut log = Log::open(&folder.path().join("log"), 80_000).unwrap();
    std::fs::remove_dir_all(folder.path().join("log")).unwrap();
    log.append("line\n".repeat(10_000).as_bytes());
    assert!(log.fault().unwrap().cause.starts_with("cannot write the log in"));
}
