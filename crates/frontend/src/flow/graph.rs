//! Where values go, and what is done to them there.
//!
//! The graph ignores the order of statements, and has one slot for a member in all objects of its
//! type. That keeps it linear in the program, and is exact enough to tell a string from a buffer.

use rustc_hash::FxHashSet;

/// Something that holds a value: a member, a variable, a result, a pointee or a temporary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(pub u32);

impl Slot {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

bitflags::bitflags! {
    /// What the code does with a slot's value, here or wherever it goes next.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Uses: u32 {
        /// Reads what it points to.
        const READ = 1;
        /// Writes what it points to.
        const WRITTEN = 1 << 1;
        /// Goes past the first element.
        const INDEXED = 1 << 2;
        /// Indexes it by a multiple.
        const SCALED = 1 << 3;
        const STRING = 1 << 4;
        const FORMAT = 1 << 5;
        /// Frees it, perhaps in a later call.
        const FREED = 1 << 6;
        /// Frees it in this call.
        const RELEASED = 1 << 7;
        /// Looks at the address as a number.
        const ADDRESS = 1 << 8;
        /// Stores the address of a new block where it points.
        const RECEIVES_NEW = 1 << 9;
        const ZERO_TESTED = 1 << 10;
        const NEGATIVE_TESTED = 1 << 11;
        /// Compares it for order, or for equality with a variable.
        const COMPARED = 1 << 12;
        /// Ends a loop with it, or counts memory with it.
        const BOUNDS = 1 << 13;
        /// Adds it to an address.
        const SUBSCRIPT = 1 << 14;
        /// Divides or shifts by it.
        const DIVIDES = 1 << 15;
        // The next three hold only of the value itself, not of a variable that it is copied to.
        const OWN_SUBSCRIPT = 1 << 16;
        const OWN_COMPARED = 1 << 17;
        /// Works out an address that lies far before it.
        const LOOKS_BACK = 1 << 18;
    }
}

/// How a value gets from one slot to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Copy,
    /// `answered` if the callee returns something, and so can tell its caller of a null.
    Argument {
        answered: bool,
    },
    /// Between the pointees of two linked pointers.
    Content,
    /// Pointer arithmetic.
    Offset,
    /// From a record's address to a member's.
    Inside,
    /// From an array, whose slot otherwise stands for its elements, to its address.
    Decay,
    /// Arithmetic on a number.
    Derived,
}

impl Link {
    pub fn keeps_value(self) -> bool {
        matches!(self, Self::Copy | Self::Argument { .. } | Self::Content)
    }

    pub fn keeps_buffer(self) -> bool {
        self.keeps_value() || self == Self::Offset
    }

    fn carries(self) -> Uses {
        match self {
            Self::Copy => Uses::all() - Uses::OWN_SUBSCRIPT - Uses::OWN_COMPARED - Uses::LOOKS_BACK,
            Self::Argument { .. } | Self::Content => Uses::all(),
            Self::Offset => {
                Uses::READ | Uses::WRITTEN | Uses::SCALED | Uses::STRING | Uses::FORMAT | Uses::ADDRESS
            }
            Self::Inside => Uses::READ | Uses::WRITTEN,
            Self::Decay => Uses::READ | Uses::WRITTEN | Uses::STRING,
            Self::Derived => Uses::COMPARED | Uses::BOUNDS | Uses::SUBSCRIPT | Uses::DIVIDES,
        }
    }
}

/// Stands for the routine of an event that happens in none, as in a static's initialiser.
pub const NO_ROUTINE: u32 = u32::MAX;

/// Something that happens to a slot's value, in the order of the source.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    NullTest,
    Dereference,
    Flow(Slot, Link),
}

#[derive(Default)]
struct SlotData {
    uses: Uses,
    /// Each with the routine in which it happens.
    events: Vec<(u32, Event)>,
    sources: Vec<(Slot, Link)>,
    /// How many of the sources have had their pointees linked to this one's.
    linked_sources: usize,
    pointee: Option<Slot>,
    depth: u8,
    /// May hold the address of a block that was just allocated.
    fresh: bool,
    /// Is the address of its pointee, as opposed to a pointer that came from elsewhere.
    is_address: bool,
}

impl SlotData {
    fn next_unlinked_source(&mut self) -> Option<(Slot, Link)> {
        let source = *self.sources.get(self.linked_sources)?;
        self.linked_sources += 1;
        Some(source)
    }
}

const DEEPEST_POINTEE: u8 = 3;
/// A query looks no further than this many slots, which keeps it constant in the program's size.
const HORIZON: usize = 400;
/// Each round follows a new block out through one more `T **` parameter.
const FRESH_ROUNDS: usize = 4;

#[derive(Default)]
pub struct Graph {
    slots: Vec<SlotData>,
    /// Slots below this are members and statics, which outlive a call.
    pub shared: usize,
}

impl Graph {
    /// Makes `count` slots and returns the first.
    pub fn add(&mut self, count: usize) -> Slot {
        let first = self.slots.len();
        self.slots.resize_with(first + count, SlotData::default);
        Slot(first as u32)
    }

    pub fn is_shared(&self, slot: Slot) -> bool {
        slot.index() < self.shared
    }

    pub fn uses(&self, slot: Slot) -> Uses {
        self.slots[slot.index()].uses
    }

    pub fn mark(&mut self, slot: Slot, uses: Uses) {
        self.slots[slot.index()].uses |= uses;
    }

    pub fn is_fresh(&self, slot: Slot) -> bool {
        self.slots[slot.index()].fresh
    }

    pub fn mark_fresh(&mut self, slot: Slot) {
        self.slots[slot.index()].fresh = true;
    }

    pub fn events(&self, slot: Slot) -> &[(u32, Event)] {
        &self.slots[slot.index()].events
    }

    pub fn record(&mut self, slot: Slot, routine: u32, event: Event) {
        self.slots[slot.index()].events.push((routine, event));
        if let Event::Flow(to, link) = event {
            self.slots[to.index()].sources.push((slot, link));
        }
    }

    pub fn pointee(&self, pointer: Slot) -> Option<Slot> {
        self.slots[pointer.index()].pointee
    }

    pub fn make_pointee(&mut self, pointer: Slot) -> Option<Slot> {
        let SlotData { pointee, depth, .. } = self.slots[pointer.index()];
        if pointee.is_none() && depth < DEEPEST_POINTEE {
            let new = self.add(1);
            self.slots[new.index()].depth = depth + 1;
            self.slots[pointer.index()].pointee = Some(new);
        }
        self.pointee(pointer)
    }

    /// A new slot that points to this one.
    pub fn make_address(&mut self, of: Slot) -> Slot {
        self.slots.push(SlotData { pointee: Some(of), is_address: true, ..SlotData::default() });
        Slot(self.slots.len() as u32 - 1)
    }

    /// The slot and those that its value goes to along the chosen links, nearest first.
    pub fn onward(&self, from: Slot, follows: impl Fn(Link) -> bool) -> Vec<Slot> {
        let (mut found, mut seen) = (vec![from], FxHashSet::from_iter([from]));
        let mut next = 0;
        while let Some(&slot) = found.get(next).filter(|_| next < HORIZON) {
            for &(_, event) in self.events(slot) {
                match event {
                    Event::Flow(to, link) if follows(link) && seen.insert(to) => found.push(to),
                    _ => {}
                }
            }
            next += 1;
        }
        found
    }

    /// Carries every use back to where its value came from.
    pub fn solve(&mut self) {
        self.link_pointees();
        for _ in 0..FRESH_ROUNDS {
            self.spread_fresh();
            self.spread_uses();
        }
    }

    fn all(&self) -> impl Iterator<Item = Slot> + use<> {
        (0..self.slots.len() as u32).map(Slot)
    }

    /// What is done to `*b` is also done to `*a`, if `a` flows to `b`.
    pub fn link_pointees(&mut self) {
        let mut pending: Vec<Slot> = self.all().filter(|&slot| self.pointee(slot).is_some()).collect();
        while let Some(pointer) = pending.pop() {
            let Some(pointee) = self.pointee(pointer) else { continue };
            while let Some((source, link)) = self.slots[pointer.index()].next_unlinked_source() {
                if link.keeps_buffer() {
                    let is_new = self.pointee(source).is_none();
                    let Some(content) = self.make_pointee(source) else { continue };
                    self.record(content, NO_ROUTINE, Event::Flow(pointee, Link::Content));
                    pending.push(pointee);
                    pending.extend(is_new.then_some(source));
                }
            }
        }
    }

    fn spread_uses(&mut self) {
        let mut pending: Vec<Slot> = self.all().filter(|&slot| !self.uses(slot).is_empty()).collect();
        while let Some(slot) = pending.pop() {
            let kept = self.is_shared(slot) || self.slots[slot.index()].depth > 0;
            for at in 0..self.slots[slot.index()].sources.len() {
                let (source, link) = self.slots[slot.index()].sources[at];
                let mut uses = self.uses(slot) & link.carries();
                if kept && link != Link::Content {
                    uses.remove(Uses::RELEASED);
                }
                if !self.uses(source).contains(uses) {
                    self.mark(source, uses);
                    pending.push(source);
                }
            }
        }
    }

    /// A block is new only until it is stored in an object or handed to another function.
    fn spread_fresh(&mut self) {
        for slot in self.all() {
            if let SlotData { is_address: true, pointee: Some(variable), uses, .. } = self.slots[slot.index()]
                && uses.contains(Uses::RECEIVES_NEW)
            {
                self.mark_fresh(variable);
            }
        }
        let mut pending: Vec<Slot> = self.all().filter(|&slot| self.is_fresh(slot)).collect();
        while let Some(slot) = pending.pop() {
            if self.is_shared(slot) {
                continue;
            }
            for at in 0..self.events(slot).len() {
                if let Event::Flow(to, Link::Copy | Link::Offset) = self.events(slot)[at].1
                    && !self.is_fresh(to)
                {
                    self.mark_fresh(to);
                    pending.push(to);
                }
            }
        }
        for slot in self.all() {
            if let SlotData { is_address: false, pointee: Some(pointee), .. } = self.slots[slot.index()]
                && self.is_fresh(pointee)
            {
                self.mark(slot, Uses::RECEIVES_NEW);
            }
        }
    }
}
