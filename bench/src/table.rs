//! Markdown tables, printed a row at a time because a row can take minutes.

const NARROWEST: usize = 9;

pub struct Table(Vec<usize>);

impl Table {
    pub fn start(headings: &[&str]) -> Self {
        let table = Self(headings.iter().map(|heading| heading.len().max(NARROWEST)).collect());
        table.row(headings.iter().map(|&heading| heading.into()));
        table.row(table.0.iter().map(|&width| "-".repeat(width)));
        table
    }

    pub fn row(&self, cells: impl IntoIterator<Item = String>) {
        let cells: Vec<_> = cells.into_iter().zip(&self.0).map(|(cell, width)| format!("{cell:width$}")).collect();
        println!("| {} |", cells.join(" | "));
    }
}

pub fn median<T>(samples: &[T], figure: impl Fn(&T) -> f64) -> f64 {
    let mut figures: Vec<_> = samples.iter().map(figure).collect();
    figures.sort_by(f64::total_cmp);
    f64::midpoint(figures[(figures.len() - 1) / 2], figures[figures.len() / 2])
}
