//! Decodes the coverage mapping that clang leaves in a module, which is what llvm-cov reads.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use crate::llvm::{Module, Value};

/// A count as the mapping encodes it: zero, a counter, or a difference or sum in `expressions`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count(usize);

impl Count {
    /// The compiler has folded the outcome away, and llvm-cov leaves it out of its totals.
    pub fn is_folded(self) -> bool {
        self.0 & 3 == 0
    }

    fn expression(self) -> Option<usize> {
        (self.0 & 2 != 0).then_some(self.0 >> 2)
    }
}

/// A stretch of one of a function's files, each of which is its own text or one macro's expansion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub file: usize,
    /// Line and column, from 1.
    pub start: (u32, u32),
    /// Just past the end.
    pub end: (u32, u32),
}

#[derive(Debug)]
pub struct Branch {
    pub region: Region,
    /// For false and for true.
    pub counts: [Count; 2],
    pub condition: Option<Condition>,
}

/// A branch's part in a decision.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub id: usize,
    /// The condition that follows when this one is false, and true.
    pub next: [Option<usize>; 2],
}

#[derive(Debug)]
pub struct Decision {
    pub region: Region,
    /// Where its test vectors end in the function's bitmap.
    pub bitmap_end: usize,
    pub conditions: usize,
}

/// The mapping of one function.
#[derive(Debug, Default)]
pub struct Mapping {
    pub files: Vec<PathBuf>,
    /// By file: the macro use or `#include` that it is the expansion of.
    pub expanded_at: Vec<Option<Region>>,
    /// By file: where its first region starts.
    pub starts: Vec<(u32, u32)>,
    expressions: Vec<[Count; 2]>,
    pub branches: Vec<Branch>,
    pub decisions: Vec<Decision>,
}

impl Mapping {
    /// The region, then the expansions that hold it, outwards.
    pub fn outwards(&self, region: Region) -> impl Iterator<Item = Region> {
        std::iter::successors(Some(region), |inner| self.expanded_at[inner.file]).take(self.files.len())
    }

    /// The file that holds the function's own text.
    pub fn main_file(&self) -> Option<&Path> {
        Some(&self.files[self.root()?])
    }

    fn root(&self) -> Option<usize> {
        self.expanded_at.iter().position(Option::is_none)
    }

    /// Where the function's own text has the region, or the macro that holds it. clang sometimes
    /// loses a macro's use, and llvm-cov then leaves what is inside out of its totals.
    pub fn seen_at(&self, region: Region) -> Option<Region> {
        self.outwards(region).last().filter(|outermost| Some(outermost.file) == self.root())
    }

    /// What each branch's counts come to, in wrapping arithmetic, given the counters' values.
    pub fn evaluate(&self, counter: impl Fn(usize) -> u64) -> Vec<[u64; 2]> {
        let mut sides: Vec<Option<[u64; 2]>> = vec![None; self.expressions.len()];
        let known = |count: Count, sides: &[Option<[u64; 2]>]| match count.0 & 3 {
            0 => Some(0),
            1 => Some(counter(count.0 >> 2)),
            2 => sides[count.0 >> 2].map(|[left, right]| left.wrapping_sub(right)),
            _ => sides[count.0 >> 2].map(|[left, right]| left.wrapping_add(right)),
        };
        // Expressions nest as deep as a function is long, so this keeps its own stack.
        let mut pending: Vec<usize> = (0..sides.len()).collect();
        // Only a cycle could make it twice as high.
        while let Some(&at) = pending.last().filter(|_| pending.len() <= 2 * sides.len()) {
            let counts = self.expressions[at];
            match counts.map(|count| known(count, &sides)) {
                [Some(left), Some(right)] => {
                    sides[at] = Some([left, right]);
                    pending.pop();
                }
                [None, _] => pending.extend(counts[0].expression()),
                [_, None] => pending.extend(counts[1].expression()),
            }
        }
        self.branches
            .iter()
            .map(|branch| branch.counts.map(|count| known(count, &sides).unwrap_or(0)))
            .collect()
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    /// Unsigned LEB128.
    fn number(&mut self) -> Option<usize> {
        let length = self.0.iter().position(|byte| byte & 0x80 == 0)? + 1;
        Some(self.bytes(length)?.iter().rev().fold(0, |number, byte| number << 7 | usize::from(byte & 0x7f)))
    }

    fn count(&mut self) -> Option<Count> {
        self.number().map(Count)
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| item(self)).collect()
    }
}

/// The names of the module's files. The first is the folder that the others are relative to.
fn decode_names(bytes: &[u8]) -> Option<Vec<PathBuf>> {
    let mut reader = Reader(bytes);
    let (count, _length, compressed_length) = (reader.number()?, reader.number()?, reader.number()?);
    if compressed_length != 0 {
        return None;
    }
    let mut names: Vec<PathBuf> = Vec::new();
    for _ in 0..count {
        let length = reader.number()?;
        let name = Path::new(OsStr::from_bytes(reader.bytes(length)?));
        names.push(names.first().map_or_else(|| name.to_owned(), |folder| folder.join(name)));
    }
    Some(names)
}

fn decode(bytes: &[u8], names: &[PathBuf]) -> Option<Mapping> {
    let mut reader = Reader(bytes);
    let files = reader.list(|reader| names.get(reader.number()?).cloned())?;
    let expressions = reader.list(|reader| Some([reader.count()?, reader.count()?]))?;
    let (expanded_at, starts) = (vec![None; files.len()], vec![(0, 0); files.len()]);
    let mut mapping = Mapping { files, expanded_at, starts, expressions, ..Mapping::default() };
    for file in 0..mapping.files.len() {
        let mut line = 0;
        for at in 0..reader.number()? {
            let start = decode_region(&mut reader, &mut mapping, file, &mut line)?;
            if at == 0 {
                mapping.starts[file] = start;
            }
        }
    }
    let counts = mapping.expressions.iter().chain(mapping.branches.iter().map(|branch| &branch.counts));
    let mut named = counts.flatten().filter_map(|count| count.expression());
    named.all(|expression| expression < mapping.expressions.len()).then_some(mapping)
}

/// Gives the region's start. Each line is stored as a step from the one before.
fn decode_region(
    reader: &mut Reader,
    mapping: &mut Mapping,
    file: usize,
    line: &mut u32,
) -> Option<(u32, u32)> {
    const EXPANSION: usize = 4;
    const BRANCH: usize = 4 << 3;
    const DECISION: usize = 5 << 3;
    const CONDITION: usize = 6 << 3;
    let header = reader.number()?;
    let extra_count = match header {
        BRANCH | DECISION => 2,
        CONDITION => 5,
        _ => 0,
    };
    let mut extra = [0; 5];
    for number in &mut extra[..extra_count] {
        *number = reader.number()?;
    }
    let mut next = || reader.number().map(|number| number as u32);
    *line = line.checked_add(next()?)?;
    let region = Region { file, start: (*line, next()?), end: (line.checked_add(next()?)?, next()?) };
    match header {
        BRANCH | CONDITION => {
            let [yes, no, id, if_true, if_false] = extra;
            let next = [if_false, if_true].map(|id| id.checked_sub(1));
            let condition = id.checked_sub(1).map(|id| Condition { id, next });
            mapping.branches.push(Branch { region, counts: [Count(no), Count(yes)], condition });
        }
        DECISION => mapping.decisions.push(Decision { region, bitmap_end: extra[0], conditions: extra[1] }),
        _ if header & 7 == EXPANSION => *mapping.expanded_at.get_mut(header >> 3)? = Some(region),
        _ => {}
    }
    Some(region.start)
}

/// The mappings of one module, by the hash of each function's profile name.
pub struct Mappings(FxHashMap<u64, Mapping>);

impl Mappings {
    pub fn read(module: &Module) -> Result<Self> {
        let Some(table) = module.global("__llvm_coverage_mapping") else {
            return Ok(Self(FxHashMap::default()));
        };
        let read_all = || {
            let names = decode_names(&table.initializer()?.element(1)?.data()?)?;
            let records = module.globals().filter(|global| global.name().starts_with("__covrec_"));
            let entry = |record: Value| {
                let fields = record.initializer()?;
                Some((fields.element(0)?.as_u64()?, decode(&fields.element(4)?.data()?, &names)?))
            };
            records.map(entry).collect::<Option<_>>()
        };
        read_all().map(Self).context("clang's coverage mapping is not in the form that LLVM 22 writes")
    }

    pub fn take(&mut self, function: Value) -> Option<Mapping> {
        let counter = function.instructions().find(|&at| crate::counters::counter(at).is_some())?;
        let digest = md5::compute(counter.operand(0).initializer()?.data()?);
        self.0.remove(&u64::from_le_bytes(*digest.first_chunk()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two files, one expression, and then the regions: code, an expansion, and a branch inside that.
    const WHOLE: [u8; 26] = [2, 0, 0, 1, 1, 5, 2, 1, 1, 1, 2, 2, 12, 1, 5, 0, 9, 1, 32, 5, 2, 1, 1, 0, 4, 0];

    #[test]
    fn a_damaged_mapping_is_refused_or_safe_to_read() {
        let names = [PathBuf::from("a.c")];
        assert_eq!(decode(&WHOLE, &names).unwrap().evaluate(|counter| [7, 3][counter]), [[4, 3]]);
        let (mut rng, mut refused) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..100_000 {
            let mut bytes = WHOLE.to_vec();
            for _ in 0..rng.usize(1..4) {
                let at = rng.usize(..bytes.len());
                let new = vec![
                    if rng.bool() { rng.u8(..16) } else { rng.u8(..) };
                    rng.usize(..6).min(rng.usize(1..6))
                ];
                bytes.splice(at..=at, new);
            }
            decode_names(&bytes);
            match decode(&bytes, &names) {
                Some(mapping) => {
                    assert_eq!(mapping.evaluate(|counter| counter as u64).len(), mapping.branches.len());
                    mapping.branches.iter().for_each(|branch| _ = mapping.seen_at(branch.region));
                }
                None => refused += 1,
            }
        }
        assert!((1..100_000).contains(&refused));
    }
}
