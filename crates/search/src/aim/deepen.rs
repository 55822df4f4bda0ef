//! Takes a test past the check that stopped it, and past the next, for as long as it gets further.
//!
//! Coverage alone does not reward this: a header of a new kind must pass the old checks again.

use casewright_model::{Edge, Extent, Operands, SiteKind, Test, Value};

use super::Climb;
use crate::{Search, Stop};

/// What a run asks last is mostly why it ended.
const LAST_QUESTIONS: usize = 8;
const MOST_ROUNDS: usize = 16;
const TAIL_BYTES: usize = 24;

/// The comparisons that went only one way in the last run, as the edges that they missed.
pub fn missed_edges(search: &Search) -> Vec<Edge> {
    let trace = search.trace();
    let is_missed = |edge: &Edge| {
        let site = &search.program.sites[edge.site()];
        trace.hits(*edge) == 0
            && !matches!(site.kind, SiteKind::Check(_))
            && site.operands != Operands::None
            && search.archive.can_take(*edge)
    };
    let sides = trace.reached.iter().flat_map(|&site| [Edge::new(site, false), Edge::new(site, true)]);
    sides.filter(is_missed).collect()
}

pub fn deepen(search: &mut Search, test: &mut Test, effort: u64) -> Result<(), Stop> {
    let end = search.cost() + effort;
    for _ in 0..MOST_ROUNDS {
        let mut outcome = search.start_from(test)?;
        let mut depth = search.trace().reached.len();
        let mut longer = test.clone();
        if lengthen(search, &mut longer) {
            let with_tail = search.evaluate(&mut longer)?;
            if search.trace().reached.len() >= depth && with_tail.grade >= outcome.grade {
                (*test, outcome, depth) = (longer, with_tail, search.trace().reached.len());
            } else {
                search.evaluate(test)?;
            }
        }
        let missed = missed_edges(search).into_iter().rev().take(LAST_QUESTIONS);
        let climbs: Vec<Climb> =
            missed.filter_map(|edge| Climb::new(search, test, outcome, edge, false)).collect();
        let mut deepest = None;
        for mut climb in climbs {
            if search.cost() > end {
                return Ok(());
            }
            climb.write_back(search, 4)?;
            if climb.has_arrived() && climb.depth > depth && climb.passes() {
                deepest = Some(climb.current);
                break;
            }
        }
        let Some(deeper) = deepest else { break };
        *test = deeper;
    }
    Ok(())
}

/// Adds random bytes to the last input. Code that wanted more goes on, and what it then compares
/// can be found again in the test.
fn lengthen(search: &mut Search, test: &mut Test) -> bool {
    let (unit, mut last) = (search.unit, None);
    unit.for_each_slot(test, &mut |path, shape, value| {
        if let (Value::Packed { .. }, Some(buffer)) = (value, unit.shapes[shape].buffer())
            && !buffer.output
            && unit.element_size(buffer) == 1
            && matches!(buffer.extent, Extent::Tied { .. } | Extent::Free)
        {
            last = Some((path.to_vec(), buffer));
        }
    });
    let Some((path, buffer)) = last else { return false };
    let vary = &mut search.vary;
    let elements = vary.elements(buffer, Default::default());
    unit.edit(test, &path, |_, value| {
        if let (Value::Packed { bytes, .. }, Some(elements)) = (value, elements) {
            bytes.extend(std::iter::repeat_with(|| vary.rng.u8(1..)).take(TAIL_BYTES));
            elements.conform(bytes);
        }
    });
    true
}
