//! Draws a control-flow graph: one node to a row, and the jumps in lanes beside them.
//!
//! Nothing can overlap in this layout, however tangled the graph, and the rows read like the source.

use casewright_files::escape_markup;

use crate::svg::{LETTER_WIDTH, document, text};

const PITCH: f64 = 50.0;
const BOX: f64 = 26.0;
const LANE: f64 = 12.0;
/// Between the boxes and the first lane, for the arrows' labels.
const GUTTER: f64 = 34.0;
const MARGIN: f64 = 16.0;
const TOP: f64 = 40.0;

/// An edge between two rows.
#[derive(Clone, Debug)]
pub struct Arrow {
    pub from: usize,
    pub to: usize,
    /// A letter or two.
    pub label: String,
    /// Shown under the pointer.
    pub hint: String,
    pub colour: String,
    pub dashed: bool,
    /// The side on which it runs, unless it goes straight to the next row.
    pub on_the_right: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Flow {
    pub title: String,
    /// Each node's text, and a remark that stands beside its row.
    pub rows: Vec<(String, String)>,
    pub arrows: Vec<Arrow>,
}

impl Flow {
    /// Each arrow's lane, counted outward from 1; 0 for one that goes straight down.
    fn lanes(&self) -> Vec<usize> {
        let span = |arrow: &Arrow| (arrow.from.min(arrow.to), arrow.from.max(arrow.to));
        let mut order: Vec<usize> = (0..self.arrows.len()).collect();
        order.sort_by_key(|&at| self.arrows[at].from.abs_diff(self.arrows[at].to));
        let mut lanes = vec![0; self.arrows.len()];
        let mut goes_straight = vec![false; self.rows.len()];
        let mut used: [Vec<Vec<(usize, usize)>>; 2] = Default::default();
        for at in order {
            let arrow = &self.arrows[at];
            if arrow.to == arrow.from + 1 && !std::mem::replace(&mut goes_straight[arrow.from], true) {
                continue;
            }
            let (side, (top, bottom)) = (&mut used[usize::from(arrow.on_the_right)], span(arrow));
            let is_free =
                |lane: &Vec<(usize, usize)>| lane.iter().all(|&(high, low)| low < top || bottom < high);
            let lane = side.iter().position(is_free).unwrap_or(side.len());
            side.resize(side.len().max(lane + 1), Vec::new());
            side[lane].push((top, bottom));
            lanes[at] = lane + 1;
        }
        lanes
    }

    /// The drawing, its width and its height.
    fn draw(&self) -> (String, f64, f64) {
        let letters = |text: &str| text.chars().count() as f64 * LETTER_WIDTH;
        let lanes = self.lanes();
        let room = |right: bool| {
            let own = self.arrows.iter().zip(&lanes).filter(|(arrow, _)| arrow.on_the_right == right);
            GUTTER + LANE * own.map(|(_, &lane)| lane).max().unwrap_or(0) as f64
        };
        let width = 24.0 + self.rows.iter().map(|row| letters(&row.0)).fold(0.0, f64::max);
        let left = MARGIN + room(false);
        let remarks = left + width + room(true) + MARGIN;
        let middle = |row: usize| TOP + BOX / 2.0 + PITCH * row as f64;
        let mut svg = text(MARGIN, 22.0, r#" font-size="14" font-weight="bold""#, &self.title);
        for (arrow, &lane) in self.arrows.iter().zip(&lanes) {
            let (from, to) = (middle(arrow.from), middle(arrow.to));
            let (line, head, label) = if lane == 0 {
                let (x, tip) = (left + width / 2.0, to - BOX / 2.0);
                (
                    format!("M{x} {}V{tip}", from + BOX / 2.0),
                    format!("M{x} {tip}l-4 -7h8z"),
                    (x + 14.0, tip - 8.0),
                )
            } else {
                let (x, out) = if arrow.on_the_right { (left + width, 1.0) } else { (left, -1.0) };
                let (far, from, to) = (x + out * (GUTTER + LANE * (lane - 1) as f64), from + 9.0, to - 9.0);
                let head = format!("M{x} {to}l{} -4v8z", 7.0 * out);
                (format!("M{x} {from}H{far}V{to}H{x}"), head, (x + 18.0 * out, from - 3.0))
            };
            let colour = escape_markup(&arrow.colour);
            let dashes = if arrow.dashed { r#" stroke-dasharray="5 4""# } else { "" };
            svg += &format!(
                "<g fill=\"{colour}\"><title>{}</title><path d=\"{line}\" fill=\"none\" stroke=\"{colour}\" \
                 stroke-width=\"2\"{dashes}/><path d=\"{head}\"/>{}</g>\n",
                escape_markup(&arrow.hint),
                text(label.0, label.1, r#" text-anchor="middle""#, &arrow.label)
            );
        }
        for (row, (name, remark)) in self.rows.iter().enumerate() {
            let y = middle(row);
            svg += &format!(
                "<rect x=\"{left}\" y=\"{}\" width=\"{width}\" height=\"{BOX}\" rx=\"5\" fill=\"#f4f6f8\" stroke=\"#888\"/>\n",
                y - BOX / 2.0
            );
            svg += &text(left + 10.0, y + 4.0, "", name);
            if !remark.is_empty() {
                svg += &text(remarks, y + 4.0, r##" fill="#666""##, remark);
            }
        }
        let longest = self.rows.iter().map(|row| letters(&row.1)).fold(0.0, f64::max);
        (
            svg,
            (remarks + longest).max(1.3 * letters(&self.title)) + MARGIN,
            TOP + PITCH * self.rows.len() as f64,
        )
    }
}

/// The graphs, one below another, as an SVG document.
pub fn flows(graphs: &[Flow]) -> String {
    let (mut body, mut width, mut height) = (String::new(), 1.0_f64, 1.0);
    for (drawing, own_width, own_height) in graphs.iter().map(Flow::draw) {
        body += &format!("<g transform=\"translate(0 {height})\">\n{drawing}</g>\n");
        (width, height) = (width.max(own_width), height + own_height);
    }
    document("Control flow", width.ceil(), height, &body)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(name: &str, jumps: &[(usize, usize)]) -> Flow {
        let arrow = |&(from, to): &(usize, usize)| {
            let [label, hint, colour] = [name; 3].map(String::from);
            Arrow { from, to, label, hint, colour, dashed: false, on_the_right: true }
        };
        Flow {
            title: name.into(),
            rows: vec![(name.into(), name.into()); 8],
            arrows: jumps.iter().map(arrow).collect(),
        }
    }

    #[test]
    fn jumps_share_a_lane_only_where_they_do_not_meet() {
        let lanes = graph("", &[(0, 1), (0, 7), (1, 3), (4, 6), (3, 3), (0, 1)]).lanes();
        assert_eq!(lanes, [0, 3, 2, 1, 1, 1]);
    }

    #[test]
    fn text_stays_text() {
        let svg = flows(&[graph("<script>\"", &[(0, 1), (5, 2)])]);
        assert!(!svg.contains("<script") && svg.contains("&lt;script&gt;&quot;"));
    }
}
