//! The shapes of pointers and arrays: what they hold, how much of it, and how it ends.

use casewright_model::{Buffer, Domain, Extent, Form, MAX_BUFFER_BYTES, MAX_ITEMS, Number, Pointer};

use super::Builder;
use super::shapes::{DEEPEST_FILLED, Scope};
use super::ties::Tie;
use super::wanted::{Readers, Wanted};
use crate::flow::{Slot, Uses};
use crate::hints::Bound;
use crate::names::{self, Words};
use crate::syntax::CType;

/// The characters of a format: all above `%`, whose conversions would need arguments to match.
const WITHOUT_CONVERSIONS: [Bound; 2] = [Bound::Integer(b'&' as i64), Bound::Integer(b'~' as i64)];

/// A parameter that is declared longer gets only as many elements as the code turns out to need.
const MOST_FIXED_BYTES: usize = 8 << 20;
const MOST_FIXED_ITEMS: usize = 1 << 16;

fn can_be_filled(of: Option<CType>, count: usize) -> bool {
    count.saturating_mul(of.map_or(1, |of| of.data().size)) <= MOST_FIXED_BYTES
        && (count <= MOST_FIXED_ITEMS || of.is_none_or(|of| of.numeric().is_some()))
}

impl<'a> Builder<'_, 'a> {
    /// None if it is too large to fill.
    pub fn array(
        &mut self,
        scope: &mut Scope<'_, 'a>,
        wanted: &Wanted<'a>,
        of: CType<'a>,
        count: Option<usize>,
    ) -> Option<Buffer> {
        let too_large = wanted.ty.data().size > MAX_BUFFER_BYTES
            || (of.numeric().is_none() && count.is_some_and(|count| count > MAX_ITEMS));
        if too_large || of.data().size == 0 {
            return None;
        }
        let element = self.shape(scope, &Wanted { ty: of, tie: Tie::None, nullable: None, ..wanted.clone() });
        let terminated =
            of.is_byte() && (self.flow.uses(wanted.slot).contains(Uses::STRING) || wanted.tie == Tie::Text);
        let extent = match (count, &wanted.tie) {
            (Some(count), _) | (None, &Tie::Fixed(count)) => {
                Extent::Fixed(count - usize::from(terminated && count > 0))
            }
            (None, Tie::Measured(lengths)) => Extent::Tied { lengths: lengths.clone(), in_bytes: false },
            (None, _) => Extent::Open,
        };
        Some(Buffer { element, extent, terminated, output: false })
    }

    /// What a pointer really points to: none for plain bytes.
    fn element_type(&self, wanted: &Wanted<'a>, declared: CType<'a>) -> Option<CType<'a>> {
        let casts = wanted.slot.map(|slot| self.flow.casts(slot)).unwrap_or_default();
        let mut usable = casts.iter().filter_map(|&cast| self.linked.visible_type(cast));
        if declared.is_array() && declared.data().size == 0 {
            return Some(declared.innermost());
        }
        if declared.record().is_some() {
            // A record that is cast to a larger one is that one's header.
            let larger =
                usable.find(|cast| cast.record().is_some() && cast.data().size > declared.data().size);
            return larger.or(self.linked.visible_type(declared)).filter(|ty| !ty.is_file());
        }
        if declared.data().size > 0 {
            return Some(declared);
        }
        let is_raw =
            matches!(wanted.tie, Tie::Measured(_) | Tie::Ended) || casts.iter().any(|cast| cast.is_byte());
        let first =
            casts.first().and_then(|&cast| self.linked.visible_type(cast).or(cast.pointee().map(|_| cast)));
        let is_own = |cast: &CType| cast.pointee().is_none() || std::ptr::eq(cast.file, self.linked.main());
        first.filter(is_own).filter(|cast| {
            (cast.is_character() && self.flow.uses(wanted.slot).contains(Uses::STRING))
                || !is_raw
                || (cast.record().is_some() && wanted.tie == Tie::None)
        })
    }

    pub fn pointer(
        &mut self,
        scope: &mut Scope<'_, 'a>,
        wanted: &Wanted<'a>,
        declared: CType<'a>,
        nullable: bool,
    ) -> Pointer {
        let uses = self.flow.uses(wanted.slot);
        let of = self.element_type(wanted, declared);
        let key = of.and_then(CType::record).map(|record| record.key.as_str());
        let loops = key.is_some_and(|key| scope.enclosing.contains(&key));
        let links = (loops || wanted.depth >= DEEPEST_FILLED)
            && !matches!(wanted.tie, Tie::Measured(_))
            && of.is_some_and(|of| of.numeric().is_none());
        let buffer = self.buffer(scope, wanted, declared, of);
        Pointer {
            buffer,
            nullable: nullable || links,
            links,
            heap: uses.contains(Uses::FREED),
            address_matters: uses.contains(Uses::ADDRESS),
            may_alias: wanted.may_alias,
            may_point_back: loops && scope.enclosing.last().copied() != key,
        }
    }

    fn buffer(
        &mut self,
        scope: &mut Scope<'_, 'a>,
        wanted: &Wanted<'a>,
        declared: CType<'a>,
        of: Option<CType<'a>>,
    ) -> Buffer {
        let (uses, words) = (self.flow.uses(wanted.slot), Words::of(wanted.name));
        let content = self.flow.pointee(wanted.slot);
        let scanned = uses.contains(Uses::INDEXED) && self.flow.uses(content).contains(Uses::ZERO_TESTED);
        let (is_char, is_byte) = (of.is_some_and(CType::is_character), of.is_none_or(CType::is_byte));
        let is_string = uses.contains(Uses::STRING) || wanted.tie == Tie::Text;
        let written = uses.contains(Uses::WRITTEN) && !declared.is_const();
        let is_list =
            of.is_some_and(|of| of.pointee().is_some()) && scanned && !written && wanted.tie == Tie::None;
        let output = written
            && of.is_none_or(|of| of.numeric().is_some())
            && !matches!(wanted.tie, Tie::Length(_))
            && (!uses.contains(Uses::READ) || (words.has(names::OUTPUTS) && is_byte && !is_string));
        let terminated = match wanted.tie {
            Tie::Arguments(_) | Tie::Text => true,
            Tie::Length(_) | Tie::Fixed(_) => false,
            Tie::None => {
                is_list
                    || (is_string && !output)
                    || (is_char && !output && (declared.is_const() || scanned || !written))
            }
            _ => is_string && !written,
        };
        let extent = match &wanted.tie {
            &Tie::Fixed(count) if can_be_filled(of, count) => Extent::Fixed(count),
            Tie::Fixed(_) => Extent::Open,
            Tie::Measured(lengths) => Extent::Tied { lengths: lengths.clone(), in_bytes: declared.is_void() },
            &Tie::Arguments(length) => Extent::Tied { lengths: vec![length], in_bytes: false },
            Tie::Ended | Tie::Text => Extent::Free,
            _ if terminated && !written && (is_string || scanned) && !wanted.is_member => Extent::Free,
            _ if uses.contains(Uses::INDEXED) || terminated || wanted.is_aliased => Extent::Open,
            _ => Extent::One,
        };
        let Some(of) = of else {
            let ty = self.types.byte();
            let element =
                self.add_shape(ty, Form::Number(Domain::full(Number::BYTE)), declared.record().is_some());
            return Buffer { element, extent, terminated, output };
        };
        let is_run_of_strings = is_list || matches!(wanted.tie, Tie::Arguments(_));
        let is_raw = wanted.readers == Readers::ThisCall
            && uses.contains(Uses::READ)
            && of
                .record()
                .is_some_and(|record| !self.flow.members(record).any(|member| scope.reach.reads(member)));
        let inner = Wanted {
            name: wanted.name,
            tie: match wanted.tie {
                Tie::Length(_) => wanted.tie.clone(),
                Tie::Arguments(_) => Tie::Text,
                _ => Tie::None,
            },
            range: wanted.range.or(uses.contains(Uses::FORMAT).then_some(WITHOUT_CONVERSIONS)),
            nullable: is_run_of_strings.then_some(false),
            readers: if is_raw { Readers::RawMemory } else { wanted.readers },
            doubtful: wanted.doubtful && !is_byte,
            depth: (wanted.depth + u8::from(of.numeric().is_none())).min(DEEPEST_FILLED),
            ..Wanted::new("", of, content)
        };
        let only_receives = of.pointee().is_some() && !uses.contains(Uses::READ) && !is_run_of_strings;
        let element = if only_receives || self.is_end_pointer(of, content, written) {
            self.zero(of)
        } else {
            self.shape(scope, &inner)
        };
        Buffer { element, extent, terminated, output }
    }

    /// A `T **` whose old value the code looks at only after it has stored a new one.
    fn is_end_pointer(&self, of: CType, content: Option<Slot>, written: bool) -> bool {
        of.pointee().is_some() && written && self.flow.uses(content).is_empty()
    }
}
