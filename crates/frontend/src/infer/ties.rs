//! Which of a function's parameters, or a struct's members, measure which buffers.

use crate::flow::{Flow, Slot, Uses};
use crate::hints::{Length, SlotHints};
use crate::names::Words;
use crate::syntax::{CType, Declared, Kind};

/// A parameter or a member.
#[derive(Clone)]
pub struct Sibling<'a> {
    pub name: &'a str,
    pub ty: CType<'a>,
    pub slot: Slot,
    pub declared: Declared,
    /// It is an object that lives across calls, and so no buffer.
    pub is_object: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Tie {
    #[default]
    None,
    /// A buffer with this many elements.
    Fixed(usize),
    /// A buffer that the user says is a string.
    Text,
    /// A buffer whose size is the product of these siblings.
    Measured(Vec<usize>),
    /// Like `Measured`, with a null after the last of its strings.
    Arguments(usize),
    /// A buffer that runs up to a sibling.
    Ended,
    EndOf(usize),
    /// A number that measures a buffer, or points to such a number, and its lowest value.
    Length(i128),
    /// A number that stays within this sibling.
    Within(usize),
}

struct Finder<'f, 'a> {
    flow: &'f Flow<'a>,
    siblings: &'f [Sibling<'a>],
    words: Vec<Words>,
    ties: Vec<Tie>,
    are_parameters: bool,
}

/// The rules run from the surest to the least sure, and none undoes an earlier one.
pub fn find<'a>(
    flow: &Flow<'a>,
    siblings: &[Sibling<'a>],
    are_parameters: bool,
    hints: Option<&SlotHints>,
) -> Vec<Tie> {
    let words = siblings.iter().map(|sibling| Words::of(sibling.name)).collect();
    let mut finder = Finder { flow, siblings, words, ties: vec![Tie::None; siblings.len()], are_parameters };
    hints.into_iter().for_each(|hints| finder.by_hints(hints));
    let buffers: Vec<usize> = (0..siblings.len()).filter(|&at| finder.is_buffer(at)).collect();
    let rules = [
        Finder::by_declaration,
        Finder::by_end,
        Finder::by_name,
        Finder::by_product,
        Finder::by_use,
        Finder::by_position,
    ];
    for (rank, rule) in rules.into_iter().enumerate() {
        for &buffer in &buffers {
            // Only the declaration can say how many rows of variable length there are.
            let has_rows = matches!(siblings[buffer].declared, Declared::Rows(_));
            if finder.ties[buffer] == Tie::None && (rank == 0 || !has_rows) {
                rule(&mut finder, buffer);
            }
        }
    }
    finder.keep_within_capacity();
    finder.ties
}

impl<'a> Finder<'_, 'a> {
    fn uses(&self, at: usize) -> Uses {
        self.flow.uses(Some(self.siblings[at].slot))
    }

    fn element(&self, at: usize) -> Option<CType<'a>> {
        let Sibling { ty, is_object, .. } = self.siblings[at];
        let is_needed =
            self.are_parameters || ty.is_array() || self.flow.everything.reads(self.siblings[at].slot);
        let usable = is_needed && !is_object && !ty.is_function_pointer() && !ty.is_stream();
        ty.element().filter(|_| usable && !matches!(ty.kind(), Kind::Array(_, Some(_))))
    }

    fn is_buffer(&self, at: usize) -> bool {
        let Some(element) = self.element(at) else { return false };
        let is_run = self.uses(at).contains(Uses::INDEXED) || self.siblings[at].declared != Declared::Nothing;
        let is_structure = || {
            let casts = self.flow.casts(self.siblings[at].slot);
            element.is_void() && casts.first().is_some_and(|ty| ty.record().is_some())
        };
        let is_unused = !self.uses(at).intersects(Uses::READ | Uses::WRITTEN) && element.numeric().is_some();
        !self.is_length_pointer(at)
            && (is_run
                || is_unused
                || (element.is_byte() && !is_structure())
                || self.siblings[at].name == "argv")
    }

    fn is_length_pointer(&self, at: usize) -> bool {
        self.are_parameters
            && self.siblings[at].ty.pointee().is_some_and(|to| to.is_quantity() && !to.is_byte())
            && self.words[at].is_length()
            && !self.uses(at).contains(Uses::INDEXED)
    }

    /// The slot of the number that this sibling is, or hands in by address.
    fn number(&self, at: usize) -> Option<Slot> {
        let Sibling { ty, slot, .. } = self.siblings[at];
        if self.is_length_pointer(at) {
            let is_input = self.uses(at).contains(Uses::READ);
            return self.flow.pointee(Some(slot)).filter(|_| is_input);
        }
        (ty.is_quantity() && (self.are_parameters || self.flow.everything.reads(slot))).then_some(slot)
    }

    fn lengths(&self) -> impl Iterator<Item = usize> {
        (0..self.siblings.len()).filter(|&at| self.number(at).is_some())
    }

    fn bounds(&self, at: usize) -> bool {
        self.flow.uses(self.number(at)).intersects(Uses::BOUNDS | Uses::SUBSCRIPT | Uses::COMPARED)
    }

    /// Whether the length counts something larger than the buffer's elements, such as pairs.
    fn counts_groups(&self, buffer: usize, length: usize) -> bool {
        let words = &self.words[length];
        let counts_bytes =
            (words.is_size() || words.is_capacity()) && self.element(buffer).is_some_and(CType::is_byte);
        self.uses(buffer).contains(Uses::SCALED) && !counts_bytes
    }

    fn tie(&mut self, buffer: usize, lengths: Vec<usize>, lowest: i128) {
        for &length in &lengths {
            let may_be_negative = self.flow.uses(self.number(length)).contains(Uses::NEGATIVE_TESTED)
                && self.siblings[length].ty.is_signed();
            let lowest = if may_be_negative && lowest == 0 && lengths.len() == 1 && self.are_parameters {
                -1
            } else {
                lowest
            };
            self.ties[length] = Tie::Length(lowest);
        }
        self.ties[buffer] = Tie::Measured(lengths);
    }

    /// The room that a buffer has is a surer measure than how much of it is in use.
    fn best_of(&self, lengths: &[usize]) -> Option<usize> {
        let rank = |&at: &usize| {
            let words = &self.words[at];
            (!words.is_capacity(), !words.has("size sz"), !words.is_length())
        };
        lengths.iter().copied().min_by_key(rank)
    }

    fn by_hints(&mut self, hints: &SlotHints) {
        let position = |name: &str| self.siblings.iter().position(|sibling| sibling.name == name);
        for (name, length) in &hints.length {
            let Some(buffer) = position(name.get_ref()) else { continue };
            match length {
                Length::Count(count) => self.ties[buffer] = Tie::Fixed(*count),
                Length::Named(_) if length.is_string() => self.ties[buffer] = Tie::Text,
                Length::Named(_) => {
                    let lengths: Vec<usize> = length.factors().filter_map(position).collect();
                    if !lengths.is_empty() {
                        self.tie(buffer, lengths, 0);
                    }
                }
            }
        }
    }

    fn by_declaration(&mut self, buffer: usize) {
        let Sibling { name, ty, declared, .. } = &self.siblings[buffer];
        let holds_strings = ty.pointee().and_then(CType::pointee).is_some_and(CType::is_character);
        match declared {
            &Declared::Count(count) => self.ties[buffer] = Tie::Fixed(count),
            Declared::Dimensions(lengths) if lengths.iter().all(|&at| self.siblings[at].ty.is_integer()) => {
                self.tie(buffer, lengths.clone(), 1);
            }
            Declared::Rows(lengths) => lengths.iter().for_each(|&length| self.ties[length] = Tie::Length(1)),
            _ if holds_strings
                && buffer > 0
                && self.siblings[buffer - 1].ty.is_quantity()
                && *name == "argv" =>
            {
                self.ties[buffer - 1] = Tie::Length(1);
                self.ties[buffer] = Tie::Arguments(buffer - 1);
            }
            _ => {}
        }
    }

    fn by_end(&mut self, buffer: usize) {
        let Some(element) = self.element(buffer).filter(|_| !self.words[buffer].is_end()) else { return };
        let alike = |at: usize| {
            self.ties[at] == Tie::None
                && self.siblings[at].ty.pointee().is_some_and(|other| other.same_as(element))
                && !self.siblings[at].is_object
        };
        let named = |at: &usize| self.words[*at].is_end() && self.words[*at].belongs_to(&self.words[buffer]);
        let follows = |at: &usize| {
            let is_last = self.words[buffer].has("first") && self.words[*at].has("last");
            *at == buffer + 1
                && (self.words[*at].is_end() && !self.words[*at].has_stem()
                    || is_last && self.flow.are_partners(self.siblings[buffer].slot, self.siblings[*at].slot))
        };
        let mut ends = (0..self.siblings.len()).filter(|&at| at != buffer && alike(at));
        if let Some(end) = ends.find(|at| named(at) || follows(at)) {
            self.ties[buffer] = Tie::Ended;
            self.ties[end] = Tie::EndOf(buffer);
        }
    }

    fn by_name(&mut self, buffer: usize) {
        let named: Vec<usize> = self
            .lengths()
            .filter(|&at| !self.words[at].is_end() && self.words[at].belongs_to(&self.words[buffer]))
            .collect();
        if let Some(length) = self.best_of(&named).filter(|&length| !self.counts_groups(buffer, length)) {
            self.tie(buffer, vec![length], 0);
        }
    }

    /// Raw memory with a count and the size of one element, as `qsort` and `fwrite` take.
    fn by_product(&mut self, buffer: usize) {
        let (first, second) = (buffer + 1, buffer + 2);
        let is_free = |at: usize| self.ties.get(at) == Some(&Tie::None) && self.siblings[at].ty.is_quantity();
        let is_raw = self.siblings[buffer].ty.is_void_pointer() && self.uses(buffer).contains(Uses::INDEXED);
        if !is_raw || !is_free(first) || !is_free(second) {
            return;
        }
        let (count, size) = if self.words[second].is_count() { (second, first) } else { (first, second) };
        let by_words = self.words[count].is_count()
            && self.words[size].is_size()
            && self.uses(buffer).contains(Uses::SCALED);
        if by_words || self.flow.are_partners(self.siblings[first].slot, self.siblings[second].slot) {
            self.tie(buffer, vec![count, size], 0);
            self.ties[size] = Tie::Length(1);
        }
    }

    fn by_use(&mut self, buffer: usize) {
        let measures = self.flow.measures(self.siblings[buffer].slot);
        let is_seen = |&at: &usize| {
            !self.words[at].is_position()
                && !self.counts_groups(buffer, at)
                && self.number(at).is_some_and(|number| self.flow.reaches_any(number, &measures))
        };
        let mut seen: Vec<usize> = self.lengths().filter(is_seen).collect();
        if seen.len() > 1 || !self.are_parameters {
            seen.retain(|&at| self.words[at].is_length());
        }
        // Among several parameters, their order decides; a struct's are a capacity and a length.
        let Some(length) = self.best_of(&seen).filter(|_| seen.len() == 1 || !self.are_parameters) else {
            return;
        };
        let own = self.positional(buffer).filter(|&own| self.are_parameters || self.words[own].is_capacity());
        let is_anothers = (0..self.siblings.len()).any(|other| {
            other != buffer
                && self.element(other).is_some()
                && self.words[length].belongs_to(&self.words[other])
        });
        if own.is_some() || !is_anothers {
            self.tie(buffer, vec![own.filter(|&own| self.is_next_to_only(buffer, own)).unwrap_or(length)], 0);
        }
    }

    /// Whether this buffer is the only one that the length could be placed beside.
    fn is_next_to_only(&self, buffer: usize, length: usize) -> bool {
        self.words[length].is_capacity()
            || length == buffer + 1 && (buffer == 0 || !self.is_buffer(buffer - 1))
    }

    fn by_position(&mut self, buffer: usize) {
        if let Some(length) = self.positional(buffer) {
            self.tie(buffer, vec![length], 0);
        }
    }

    /// `(a, a_length)`, `(a, b, a_length, b_length)` or `(count, items)`.
    fn positional(&self, buffer: usize) -> Option<usize> {
        let count = self.siblings.len();
        let is_length = |&at: &usize| self.number(at).is_some() && self.words[at].is_length();
        let in_run = |&at: &usize| self.is_buffer(at) && !matches!(self.ties[at], Tie::EndOf(_));
        let start = (0..buffer).rev().take_while(in_run).last().unwrap_or(buffer);
        let end = (buffer..count).take_while(in_run).last().unwrap_or(buffer) + 1;
        let after: Vec<usize> = (end..count).take_while(is_length).collect();
        let before: Vec<usize> = (0..start).rev().take_while(is_length).collect();
        let is_input = |at: usize| self.element(at).is_some_and(CType::is_const);
        let candidates = match end - start {
            1 if self.are_parameters => {
                let capacity = after
                    .iter()
                    .take(2)
                    .filter(|&&at| self.words[at].is_capacity() && !self.words[at].has("max"));
                capacity.chain(after.first()).chain(before.first()).copied().collect()
            }
            1 => [after, before].into_iter().filter_map(|run| self.best_of(&run)).collect(),
            buffers if after.len() >= buffers => vec![after[buffer - start]],
            _ if buffer + 1 == end && (is_input(buffer) || !(start..buffer).any(is_input)) => {
                after.into_iter().take(1).collect()
            }
            _ => Vec::new(),
        };
        let is_text = self.uses(buffer).contains(Uses::STRING)
            && is_input(buffer)
            && !self.words[buffer].has("buf buff buffer data");
        let holds_groups = self.element(buffer).is_some_and(|element| element.is_void());
        candidates.into_iter().find(|&at| {
            // A number beside a string is its length only if it can also say "none".
            let is_optional = self.flow.uses(self.number(at)).contains(Uses::NEGATIVE_TESTED);
            let is_wanted = self.bounds(at) && (is_optional || !is_text);
            self.ties[at] == Tie::None && is_wanted && (holds_groups || !self.counts_groups(buffer, at))
        })
    }

    /// A length or a position beside a capacity does not pass it.
    fn keep_within_capacity(&mut self) {
        let measured: Vec<(usize, usize)> = (self.ties.iter().enumerate())
            .filter_map(|(buffer, tie)| match tie {
                Tie::Measured(lengths) if lengths.len() == 1 => Some((buffer, lengths[0])),
                _ => None,
            })
            .collect();
        for at in 0..self.siblings.len() {
            let words = &self.words[at];
            if self.ties[at] != Tie::None || !self.siblings[at].ty.is_quantity() || words.is_capacity() {
                continue;
            }
            let governs = |&&(buffer, length): &&(usize, usize)| {
                let is_about_it =
                    words.belongs_to(&self.words[buffer]) || (measured.len() == 1 && !words.has_stem());
                let is_cursor = !self.are_parameters && measured.len() == 1 && words.is_position();
                is_cursor
                    || (words.is_length()
                        && is_about_it
                        && (self.words[length].is_capacity() || !self.are_parameters))
            };
            if let Some(&(_, length)) = measured.iter().find(governs) {
                self.ties[at] = Tie::Within(length);
            }
        }
    }
}
