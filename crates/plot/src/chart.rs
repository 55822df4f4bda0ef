//! Lays a chart out and writes its SVG.

use std::collections::HashSet;

use casewright_files::escape_markup;

use crate::axis::{Axis, Scale};
use crate::series::{Mark, Series};
use crate::svg::{LETTER_WIDTH, document, text};

/// Dark enough for white, and far apart for the common kinds of colour blindness.
const PALETTE: [&str; 11] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255", "#555555",
    "#999933", "#a6761d",
];
const LEFT: f64 = 72.0;
const TOP: f64 = 36.0;
const BOTTOM: f64 = 48.0;
const LEGEND_PITCH: f64 = 18.0;

#[derive(Clone, Debug)]
pub struct Chart {
    title: String,
    x: Axis,
    y: Axis,
    series: Vec<Series>,
    width: f64,
    height: f64,
}

impl Chart {
    pub fn new(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self { title: title.into(), x, y, series: Vec::new(), width: 440.0, height: 300.0 }
    }

    /// The size of the data area in pixels. Labels and the legend come on top.
    pub fn size(self, width: u32, height: u32) -> Self {
        Self { width: width.into(), height: height.into(), ..self }
    }

    /// Adds a series, drawn over the earlier ones.
    pub fn with(mut self, series: Series) -> Self {
        self.series.push(series);
        self
    }

    /// A whole SVG document, which can also stand inside HTML.
    pub fn to_svg(&self) -> String {
        panels(std::slice::from_ref(self), 1)
    }

    fn outer_size(&self) -> (f64, f64) {
        let longest = self.series.iter().map(|series| series.name.chars().count()).max().unwrap_or(0);
        let legend = if longest == 0 { 0.0 } else { 28.0 + longest as f64 * LETTER_WIDTH };
        let rows = self.series.iter().filter(|series| !series.name.is_empty()).count();
        (LEFT + self.width + 24.0 + legend, TOP + self.height.max(rows as f64 * LEGEND_PITCH) + BOTTOM)
    }

    fn draw(&self) -> String {
        let points = || self.series.iter().flat_map(|series| self.visible(series));
        let (x, y) = (self.x.fit(points().map(|p| p.0)), self.y.fit(points().map(|p| p.1)));
        let mut svg = self.frame(&x, &y);
        let mut legend_y = 8.0;
        for (index, series) in self.series.iter().enumerate() {
            let colour = escape_markup(series.colour.as_deref().unwrap_or(PALETTE[index % PALETTE.len()]));
            let place = |(a, b)| (x.share(a) * self.width, (1.0 - y.share(b)) * self.height);
            let pixels: Vec<_> = self.visible(series).map(place).collect();
            // A nested <svg> clips without an id, which would clash between charts on one page.
            let (width, height) = (self.width + 12.0, self.height + 12.0);
            svg += &format!(
                "<svg x=\"-6\" y=\"-6\" width=\"{width}\" height=\"{height}\" viewBox=\"-6 -6 {width} {height}\">{}</svg>\n",
                path(series, &colour, &pixels)
            );
            if !series.name.is_empty() {
                let left = self.width + 14.0;
                let key = match series.mark {
                    Mark::Dots { .. } => vec![(left + 9.0, legend_y)],
                    _ => vec![(left, legend_y), (left + 18.0, legend_y)],
                };
                svg += &path(series, &colour, &key);
                svg += &text(left + 24.0, legend_y + 4.0, "", &series.name);
                legend_y += LEGEND_PITCH;
            }
        }
        svg
    }

    fn visible<'a>(&'a self, series: &'a Series) -> impl Iterator<Item = (f64, f64)> + 'a {
        series.points.iter().copied().filter(|&(x, y)| self.x.can_show(x) && self.y.can_show(y))
    }

    fn frame(&self, x: &Scale, y: &Scale) -> String {
        const MIDDLE: &str = r#" text-anchor="middle""#;
        let (width, height) = (self.width, self.height);
        let mut svg = text(0.0, -14.0, r#" font-size="14" font-weight="bold""#, &self.title);
        let mut grid = String::new();
        for (value, label) in x.ticks() {
            let at = x.share(value) * width;
            grid += &format!("M{at:.1} 0V{height}");
            svg += &text(at, height + 18.0, MIDDLE, &label);
        }
        for (value, label) in y.ticks() {
            let at = (1.0 - y.share(value)) * height;
            grid += &format!("M0 {at:.1}H{width}");
            svg += &text(-8.0, at + 4.0, r#" text-anchor="end""#, &label);
        }
        svg += &format!("<path d=\"{grid}\" stroke=\"#e4e4e4\"/>\n");
        svg += &format!("<path d=\"M0 0H{width}V{height}H0Z\" fill=\"none\" stroke=\"#888\"/>\n");
        svg += &text(width / 2.0, height + 38.0, MIDDLE, &self.x.label);
        svg + &text(
            -height / 2.0,
            16.0 - LEFT,
            &format!(r#"{MIDDLE} transform="rotate(-90)""#),
            &self.y.label,
        )
    }
}

/// Several charts in one SVG document, `columns` to a row.
pub fn panels(charts: &[Chart], columns: usize) -> String {
    let columns = columns.clamp(1, charts.len().max(1));
    let sizes = charts.iter().map(Chart::outer_size);
    let (across, down) =
        sizes.fold((1.0_f64, 1.0_f64), |most, size| (most.0.max(size.0), most.1.max(size.1)));
    let (width, height) = (across * columns as f64, down * charts.len().div_ceil(columns) as f64);
    let mut body = String::new();
    for (index, chart) in charts.iter().enumerate() {
        let (left, top) = (LEFT + across * (index % columns) as f64, TOP + down * (index / columns) as f64);
        body += &format!("<g transform=\"translate({left} {top})\">\n{}</g>\n", chart.draw());
    }
    let titles: Vec<&str> = charts.iter().map(|chart| &*chart.title).collect();
    document(&titles.join("; "), width, height, &body)
}

/// Points that land on the same spot are drawn once, which bounds the size of the file.
fn path(series: &Series, colour: &str, pixels: &[(f64, f64)]) -> String {
    let mut steps = String::new();
    let mut taken = HashSet::new();
    let mut last = None;
    for &(x, y) in pixels {
        let spot = (x.round() as i64, y.round() as i64);
        match series.mark {
            Mark::Dots { .. } if taken.insert(spot) => steps += &format!("M{x:.1} {y:.1}h0"),
            Mark::Dots { .. } => {}
            _ if last.is_none() => steps += &format!("M{x:.1} {y:.1}h0"),
            _ if last == Some(spot) => {}
            Mark::Line => steps += &format!("L{x:.1} {y:.1}"),
            Mark::Steps => steps += &format!("H{x:.1}V{y:.1}"),
        }
        last = Some(spot);
    }
    let width = if let Mark::Dots { radius } = series.mark { radius * 2.0 } else { 1.8 };
    let dashes = if series.dashed { r#" stroke-dasharray="5 5""# } else { "" };
    format!(
        r#"<path d="{steps}" fill="none" stroke="{colour}" stroke-width="{width}" stroke-linecap="round" stroke-linejoin="round"{dashes}/>"#
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_land_where_the_scales_say() {
        let chart = Chart::new("", Axis::log("").range(1.0, 100.0), Axis::linear("").range(0.0, 4.0));
        let line = Series::line("", [(1.0, 0.0), (0.0, 2.0), (10.0, 1.0), (f64::NAN, 1.0), (100.0, 4.0)]);
        let svg = chart.size(200, 100).with(line).to_svg();
        assert!(svg.contains("M0.0 100.0h0L100.0 75.0L200.0 0.0\""), "{svg}");
    }

    #[test]
    fn text_stays_text() {
        let hostile = "<script>\"&\u{1}";
        let chart =
            Chart::new(hostile, Axis::linear(hostile), Axis::categories(hostile, vec![hostile.into()]));
        let svg = chart.with(Series::scatter(hostile, [(1.0, 0.0)], 2.0).colour(hostile)).to_svg();
        assert!(!svg.contains("<script") && !svg.contains('\u{1}'));
        assert!(svg.contains("&lt;script&gt;&quot;&amp;"));
    }

    #[test]
    fn a_long_line_makes_a_small_file() {
        let points = (0..200_000).map(|i| (f64::from(i), f64::from(i).sqrt()));
        let svg =
            Chart::new("", Axis::linear(""), Axis::linear("")).with(Series::steps("n", points)).to_svg();
        assert!(svg.len() < 20_000, "{}", svg.len());
    }
}
