//! What can be covered in the compiled unit, and where it is in the source.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{FaultKind, PlaceId, RoutineId, SiteId};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Program {
    pub files: Vec<PathBuf>,
    pub places: Vec<Place>,
    pub routines: Vec<Routine>,
    pub sites: Vec<Site>,
    /// Those of the file under test, in source order: of all its functions, or of the named entries
    /// and what they reach there.
    pub goals: Vec<Goal>,
    /// The loops that are meant not to end by themselves: they read something volatile, or have no way out.
    pub waits: Vec<PlaceId>,
    /// String constants of the code, for search to try.
    pub texts: Vec<Vec<u8>>,
    /// What the user should know about the goals.
    pub notes: Vec<String>,
}

/// The texts of the two kinds of worst-case goal.
pub const MOST_STEPS: &str = "takes the most steps";
pub const MOST_MEMORY: &str = "takes the most memory";

/// A line of the user's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    /// An index into [`Program::files`].
    pub file: usize,
    pub line: u32,
    pub routine: RoutineId,
}

/// A function with a body, in any of the unit's files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Routine {
    pub name: String,
    /// Compiled as part of the file under test, and wanted: it has goals if it has branches.
    pub under_test: bool,
    /// Its `Entry` site.
    pub entry: SiteId,
    /// What it calls or takes the address of.
    pub callees: Vec<RoutineId>,
}

/// A yes-or-no question that is watched while tests run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    pub kind: SiteKind,
    pub place: PlaceId,
    pub operands: Operands,
    /// The edges on which it is control dependent within its routine; else that routine's entry.
    /// For an entry, those on which the calls to it depend. For a vector, all of its answers.
    pub depends_on: Vec<Edge>,
    /// For no and for yes, the `Branch` and `Case` sites that can come next in the routine.
    pub next: [Vec<SiteId>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SiteKind {
    /// Yes when a routine is entered; never no.
    Entry,
    Branch,
    /// Yes when a switch takes this case, or its default; never no.
    Case,
    /// Yes when the operands of a library comparison such as `strcmp` match.
    Match,
    /// Yes when the operation is undefined. The run goes on only after an arithmetic fault.
    Check(FaultKind),
    /// Yes when several things come together, as the conditions of one evaluation of a decision, the
    /// steps of a path, or a definition and a use; never no. The last two have distances.
    Vector,
}

/// What [`SiteState::operands`](crate::SiteState) holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operands {
    None,
    /// Integers that were this wide before they were extended to 64 bits.
    Int {
        bits: u8,
    },
    /// Addresses: only their difference means anything.
    Pointer,
    /// The bits of doubles, converted from floats that were this wide.
    Float {
        bits: u8,
    },
    /// See [`Runner::compared_bytes`](crate::Runner::compared_bytes).
    Bytes,
}

/// One answer at one site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Edge(pub u32);

impl Edge {
    #[inline]
    pub fn new(site: SiteId, yes: bool) -> Self {
        Self(site.0 * 2 + u32::from(yes))
    }

    #[inline]
    pub fn site(self) -> SiteId {
        SiteId(self.0 / 2)
    }

    #[inline]
    pub fn is_yes(self) -> bool {
        self.0 % 2 == 1
    }

    #[inline]
    pub fn opposite(self) -> Self {
        Self(self.0 ^ 1)
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Goal {
    pub kind: GoalKind,
    /// Where a reader would look: for a condition inside a macro, the macro's use.
    pub place: PlaceId,
    pub column: u32,
    /// The condition or case label as the source has it, on one line.
    pub text: String,
    /// Which way the condition goes; always true for MC/DC. A case label is false when its switch goes
    /// elsewhere, and a switch with no default has a condition of its own, `VALUE has a case`.
    pub outcome: bool,
    /// The goal is met when, for any one of these, every edge has been taken by some test.
    /// A branch outcome has one edge in each, an MC/DC condition a pair of vectors. With none, the
    /// compiler has already shown that it cannot be met.
    pub ways: Vec<Vec<Edge>>,
    /// The region as llvm-cov exports it: file number within its function, first line and column,
    /// last line and column; and how many earlier branches have that very region, as in a macro
    /// that uses its argument twice.
    pub region: [u32; 6],
}

/// Whether a goal's text is a label of a switch, and not a condition.
pub fn is_label(text: &str) -> bool {
    matches!(text.split(|c: char| !c.is_alphanumeric() && c != '_').next(), Some("case" | "default"))
}

impl Goal {
    /// What it asks for, quoting the source.
    pub fn words(&self) -> String {
        let Self { text, outcome, .. } = self;
        match self.kind {
            GoalKind::Mcdc => format!("`{text}` decides the outcome by itself"),
            GoalKind::AllUses | GoalKind::Path | GoalKind::WorstCase => text.clone(),
            _ if is_label(text) => format!("`{text}` is {}taken", if *outcome { "" } else { "not " }),
            _ => format!("`{text}` is {outcome}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GoalKind {
    Branch,
    Mcdc,
    /// A use of a variable, reached by one of its definitions.
    AllUses,
    /// A prime path.
    Path,
    /// The input that costs a function the most.
    WorstCase,
    /// Only in a mutated program: the mutant changes a value.
    Mutant,
}

impl Program {
    pub fn edge_count(&self) -> usize {
        self.sites.len() * 2
    }

    pub fn routine_at(&self, place: PlaceId) -> &Routine {
        &self.routines[self.places[place].routine]
    }
}

impl Goal {
    /// The first way of meeting the goal whose edges are all `taken`.
    pub fn way_met(&self, taken: impl Fn(Edge) -> bool) -> Option<&[Edge]> {
        self.ways.iter().map(Vec::as_slice).find(|way| way.iter().all(|&edge| taken(edge)))
    }
}
