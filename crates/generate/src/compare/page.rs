//! Everything on one page, which needs no script and no other file.

use casewright_files::STAMP;
use casewright_files::escape_markup;

use super::experiment::Experiment;
use super::tables::Rows;
use super::{charts, graph, tables};

pub fn page(experiment: &Experiment) -> String {
    format!(
        include_str!("page.html"),
        stamp = STAMP,
        subject = escape_markup(&experiment.design.subject),
        caption = escape_markup(&experiment.caption()).replace("   ", " · "),
        summary = table(&tables::summary(experiment)),
        coverage = charts::coverage(experiment),
        effects = table(&tables::effects(experiment)),
        flow = graph::control_flow(experiment),
    )
}

/// The first row and the first column are headings.
fn table(rows: &Rows) -> String {
    let row = |(down, row): (usize, &Vec<String>)| {
        let cell = |(across, cell): (usize, &String)| {
            let tag = if down == 0 || across == 0 { "th" } else { "td" };
            format!("<{tag}>{}</{tag}>", escape_markup(cell))
        };
        format!("<tr>{}</tr>\n", row.iter().enumerate().map(cell).collect::<String>())
    };
    format!("<table>\n{}</table>", rows.iter().enumerate().map(row).collect::<String>())
}
