//! What tests, comparisons, arithmetic and casts say about their operands.

use super::graph::Event;
use super::walk::Walker;
use super::{Link, Slot, Uses};
use crate::syntax::{Binary, CType, Node, Op};

/// Addresses below this are marks, such as `SIG_IGN`, and not a device's.
const LOWEST_DEVICE_ADDRESS: i64 = 0x20;
/// Nobody steps back by this many elements by mistake.
const FAR_BACK: i64 = 256;

impl<'a> Walker<'a, '_> {
    /// An expression that is used as a truth value.
    pub fn test(&mut self, node: &'a Node) -> Option<Slot> {
        let is_truth = node.op == Op::Cast && self.type_of(node).is_bool();
        let node = if is_truth { &node.children[0] } else { node };
        let value = self.value(node);
        if !self.is_address(node) {
            self.mark(
                value,
                if self.in_loop_test { Uses::ZERO_TESTED | Uses::BOUNDS } else { Uses::ZERO_TESTED },
            );
        } else if !self.in_assertion {
            self.mark(value, Uses::ZERO_TESTED);
            self.event(value, Event::NullTest);
        }
        None
    }

    pub fn binary(&mut self, operator: Binary, left: &'a Node, right: &'a Node) -> Option<Slot> {
        match operator {
            Binary::Logical => self.test(left).or(self.test(right)),
            Binary::Equal | Binary::Unequal if right.constant() == Some(0) => self.test(left),
            Binary::Equal | Binary::Unequal if left.constant() == Some(0) => self.test(right),
            Binary::Less | Binary::AtLeast | Binary::Equal | Binary::Unequal => {
                self.compare(operator, left, right)
            }
            Binary::Greater => self.compare(Binary::Less, right, left),
            Binary::AtMost => self.compare(Binary::AtLeast, right, left),
            Binary::Add if self.is_address(right) => self.offset(right, left, true),
            Binary::Add | Binary::Subtract if self.is_address(left) && !self.is_address(right) => {
                self.offset(left, right, operator == Binary::Add)
            }
            _ => {
                let (one, other) = (self.value(left), self.value(right));
                match operator {
                    Binary::Comma => return other,
                    Binary::Subtract if self.is_address(left) => {
                        self.mark(
                            one,
                            if right.constant() == Some(0) { Uses::ADDRESS } else { Uses::empty() },
                        );
                        return None;
                    }
                    Binary::Multiply => self.pair(one, other),
                    Binary::Divide | Binary::ShiftLeft | Binary::Remainder => self.mark(other, Uses::DIVIDES),
                    _ => {}
                }
                let keeps_size = !matches!(operator, Binary::Other | Binary::Remainder);
                self.join(&[one, other].map(|slot| slot.filter(|_| keeps_size)), Link::Derived)
            }
        }
    }

    /// `Less` and `AtLeast` both draw the line just below `right`.
    fn compare(&mut self, operator: Binary, left: &'a Node, right: &'a Node) -> Option<Slot> {
        let (one, other) = (self.value(left), self.value(right));
        let ordered = matches!(operator, Binary::Less | Binary::AtLeast);
        for (value, opposite) in [(one, right), (other, left)] {
            if ordered || opposite.constant().is_none() {
                let bounds = if self.in_loop_test { Uses::BOUNDS } else { Uses::empty() };
                self.mark(value, Uses::COMPARED | Uses::OWN_COMPARED | bounds);
            }
            if opposite.constant() == Some(-1) && !self.in_assertion {
                self.mark(value, Uses::NEGATIVE_TESTED);
            }
            if let Some(&(pointer, length)) =
                value.and_then(|value| self.sums.get(&value)).filter(|_| self.in_loop_test)
            {
                self.measure(Some(pointer), Some(length));
            }
        }
        if ordered && right.constant() == Some(0) && !self.in_assertion {
            self.mark(one, Uses::NEGATIVE_TESTED);
        }
        if self.is_address(left.without_casts()) {
            self.pair(one, other);
        } else if let (Some(index), Some(limit), true) = (one, other, ordered || self.in_loop_test) {
            self.below.push((index, limit));
        }
        None
    }

    fn offset(&mut self, base: &'a Node, amount: &'a Node, forward: bool) -> Option<Slot> {
        let (pointer, number) = (self.value(base), self.value(amount));
        if amount.constant() == Some(0) {
            return pointer;
        }
        let scaled = amount.any(&|part| matches!(part.op, Op::Binary(Binary::Multiply | Binary::ShiftLeft)));
        let uses = if scaled { Uses::INDEXED | Uses::SCALED } else { Uses::INDEXED };
        self.mark(pointer, uses);
        self.mark(number, Uses::SUBSCRIPT | Uses::OWN_SUBSCRIPT);
        if !forward && amount.constant().is_some_and(|distance| distance >= FAR_BACK) {
            self.mark(pointer, Uses::LOOKS_BACK);
        }
        let sum = self.join(&[pointer], Link::Offset)?;
        if let (Some(pointer), Some(number), true) = (pointer, number, forward) {
            self.sums.insert(sum, (pointer, number));
            let pointers = self.indexes.entry(number).or_default();
            if !pointers.contains(&pointer) {
                pointers.push(pointer);
            }
        }
        Some(sum)
    }

    pub fn cast(&mut self, operand: &'a Node, to: CType<'a>) -> Option<Slot> {
        if to.is_bool() {
            return self.test(operand);
        }
        let value = self.value(operand);
        match (self.type_of(operand).element(), to.pointee()) {
            (Some(_), None) if to.is_integer() => self.mark(value, Uses::ADDRESS),
            (Some(from), Some(target)) if !target.is_void() && !from.same_as(target) => {
                if let (Some(record), Some(_)) = (from.record(), target.numeric()) {
                    self.flow.read_whole.insert(&record.key);
                }
                self.flow.casts.entry(value?).or_default().push(target);
            }
            (None, Some(target)) => {
                let members = target.record().map_or(&[][..], |record| &record.members);
                // A chip's serial number or flash is often read without `volatile`.
                let is_fixed = target.numeric().is_some() && operand.constant().is_some();
                let device = is_fixed
                    || target.is_volatile()
                    || members.iter().any(|member| self.parsed.ty(member.ty).is_volatile());
                let is_mark =
                    operand.constant().is_some_and(|address| (-1..LOWEST_DEVICE_ADDRESS).contains(&address));
                self.facts.uses_registers |= device && !is_mark;
            }
            _ => {}
        }
        value
    }
}
