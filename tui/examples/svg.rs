//! Turns a capture of a terminal (`tmux capture-pane -e -p`) on stdin into a picture on stdout.
//!
//! Usage: svg COLUMNS [light]

use std::fmt::Write;
use std::io::Read;

use vt100::{Cell, Color, Parser};

const CELL: (f64, f64) = (9.0, 19.0);
const MARGIN: f64 = 14.0;
const FONT: &str = "DejaVu Sans Mono,Menlo,Consolas,monospace";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let columns: u16 = arguments.first().ok_or("usage: svg COLUMNS [light] <capture >picture.svg")?.parse()?;
    let [ink, paper] = if arguments.len() > 1 { ["#1f2328", "#ffffff"] } else { ["#d4d4d4", "#16181d"] };
    let mut capture = String::new();
    std::io::stdin().read_to_string(&mut capture)?;
    let lines: Vec<_> = capture.lines().collect();
    let rows = u16::try_from(lines.len())?;
    let mut terminal = Parser::new(rows.try_into()?, columns.try_into()?, 0);
    terminal.process(lines.join("\r\n").as_bytes());

    let (width, height) = (f64::from(columns) * CELL.0 + 2.0 * MARGIN, f64::from(rows) * CELL.1 + 2.0 * MARGIN);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" font-family=\"{FONT}\" \
         font-size=\"15\">\n<rect width=\"100%\" height=\"100%\" rx=\"8\" fill=\"{paper}\"/>\n"
    );
    for row in 0..rows {
        let cells: Vec<_> =
            (0..columns).filter_map(|column| Some((column, terminal.screen().cell(row, column)?))).collect();
        let style = |cell: &Cell| (cell.fgcolor(), cell.bgcolor(), cell.bold(), cell.dim(), cell.inverse());
        for run in cells.chunk_by(|a, b| style(a.1) == style(b.1)) {
            draw(&mut svg, run, MARGIN + f64::from(row) * CELL.1, ink, paper)?;
        }
    }
    println!("{svg}</svg>");
    Ok(())
}

/// Each character is placed by itself, so that the columns line up in any font.
fn draw(svg: &mut String, run: &[(u16, &Cell)], top: f64, ink: &str, paper: &str) -> std::fmt::Result {
    let (first, left) = (run[0].1, |column: u16| MARGIN + f64::from(column) * CELL.0);
    let mut colours = [colour(first.fgcolor(), ink), colour(first.bgcolor(), paper)];
    colours.rotate_left(usize::from(first.inverse()));
    let [foreground, background] = colours;
    if background != paper {
        let (x, width, height) = (left(run[0].0), run.len() as f64 * CELL.0, CELL.1);
        writeln!(
            svg,
            r#"<rect x="{x}" y="{top}" width="{width}" height="{height}" fill="{background}" shape-rendering="crispEdges"/>"#
        )?;
    }
    let marked = run.iter().filter(|(_, cell)| !cell.contents().trim().is_empty());
    let (places, text): (Vec<_>, String) = marked
        .flat_map(|&(column, cell)| cell.contents().chars().map(move |character| (left(column).to_string(), character)))
        .unzip();
    if text.is_empty() {
        return Ok(());
    }
    let (x, y, text) =
        (places.join(" "), top + 14.0, text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"));
    let weight = if first.bold() {
        r#" font-weight="bold""#
    } else if first.dim() {
        r#" opacity=".55""#
    } else {
        ""
    };
    writeln!(svg, r#"<text x="{x}" y="{y}" fill="{foreground}"{weight}>{text}</text>"#)
}

fn colour(colour: Color, default: &str) -> String {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let [red, green, blue] = match colour {
        Color::Default => return default.into(),
        Color::Rgb(red, green, blue) => [red, green, blue],
        Color::Idx(index @ 0..16) => [1, 2, 4].map(|bit| if index & bit == 0 { 80 } else { 220 }),
        Color::Idx(index @ 16..232) => [36, 6, 1].map(|place| level((index - 16) / place % 6)),
        Color::Idx(index) => [8 + 10 * (index - 232); 3],
    };
    format!("#{red:02x}{green:02x}{blue:02x}")
}
