//! The shape of a value, from its type and from what the code does with it.

use casewright_model::{
    Buffer, Domain, Extent, Form, MAX_BUFFER_BYTES, Number, Pointer, Shape, ShapeId, StubId, TypeId,
};
use rustc_hash::FxHashMap;

use super::Builder;
use super::ties::{self, Sibling, Tie};
use crate::flow::{Reach, Slot, Uses};
use crate::hints::{Bound, SlotHints};
use crate::names::{self, Words};
use crate::syntax::{CType, Declared, Kind, Record};

/// Below this many pointers to records, the simplest value is null.
const DEEPEST_FILLED: u8 = 3;
/// A struct with more members, and pointers among them, is some module's state and not plain data.
const LARGEST_PLAIN_RECORD: usize = 12;
/// A larger array of anything but numbers, or a larger one of those, is left at zero.
const LARGEST_FILLED_ARRAY: usize = casewright_model::MAX_ITEMS;

/// What the shapes of one function have in common.
pub struct Scope<'r, 'a> {
    pub reach: &'r Reach,
    records: FxHashMap<(&'a str, u8, bool), ShapeId>,
    /// The keys of the records around the slot that is being shaped.
    enclosing: Vec<&'a str>,
    pub callback_stubs: Vec<StubId>,
    /// A callback of ours calls the allocator.
    pub allocates: bool,
}

impl<'r> Scope<'r, '_> {
    pub fn new(reach: &'r Reach) -> Self {
        Self {
            reach,
            records: FxHashMap::default(),
            enclosing: Vec::new(),
            callback_stubs: Vec::new(),
            allocates: false,
        }
    }
}

/// A slot that needs a shape.
#[derive(Clone)]
pub struct Wanted<'a> {
    pub name: &'a str,
    pub ty: CType<'a>,
    pub slot: Option<Slot>,
    pub tie: Tie,
    pub bit_width: Option<u8>,
    pub range: Option<[Bound; 2]>,
    pub nullable: Option<bool>,
    pub is_member: bool,
    pub doubtful: bool,
    /// Some sibling is an allocator, so a callback that frees must really free.
    pub beside_allocator: bool,
    pub may_alias: Option<usize>,
    /// A sibling may point into its buffer.
    pub is_aliased: bool,
    /// The module keeps the pointer, so later calls read what is behind it.
    pub is_kept: bool,
    /// How many pointers to records lead here.
    pub depth: u8,
}

impl<'a> Wanted<'a> {
    pub fn new(name: &'a str, ty: CType<'a>, slot: Option<Slot>) -> Self {
        Self {
            name,
            ty,
            slot,
            tie: Tie::None,
            bit_width: None,
            range: None,
            nullable: None,
            is_member: false,
            doubtful: false,
            beside_allocator: false,
            may_alias: None,
            is_aliased: false,
            is_kept: false,
            depth: 0,
        }
    }
}

impl<'a> Builder<'_, 'a> {
    pub fn add_shape(&mut self, ty: TypeId, form: Form, doubtful: bool) -> ShapeId {
        self.unit.shapes.push(Shape { ty, form, doubtful });
        ShapeId::new(self.unit.shapes.len() - 1)
    }

    pub fn zero(&mut self, ty: CType<'a>) -> ShapeId {
        let ty = self.type_id(ty);
        match self.zero_shapes.get(&ty) {
            Some(&known) => known,
            None => {
                let shape = self.add_shape(ty, Form::Zero, false);
                *self.zero_shapes.entry(ty).or_insert(shape)
            }
        }
    }

    /// Types that only another file declares are given in C's own words.
    pub fn type_id(&mut self, ty: CType<'a>) -> TypeId {
        let foreign = !std::ptr::eq(ty.file, self.linked.main());
        foreign.then(|| self.types.builtin(ty)).flatten().unwrap_or_else(|| self.types.convert(ty))
    }

    /// What each of these siblings needs, their ties and the user's hints included.
    pub fn wants(
        &self,
        siblings: &[Sibling<'a>],
        are_parameters: bool,
        hints: Option<&SlotHints>,
    ) -> Vec<Wanted<'a>> {
        let ties = ties::find(self.flow, siblings, are_parameters, hints);
        let is_allocator =
            |sibling: &Sibling| sibling.ty.is_function_pointer() && Words::of(sibling.name).mentions("alloc");
        let beside_allocator = siblings.iter().any(is_allocator);
        let want = |(at, sibling): (usize, &Sibling<'a>)| Wanted {
            tie: ties[at].clone(),
            range: hints.and_then(|hints| hints.range.get(sibling.name)).copied(),
            nullable: hints.and_then(|hints| hints.null.get(sibling.name)).copied(),
            is_member: !are_parameters,
            is_kept: are_parameters
                && sibling.ty.pointed_record().is_some()
                && self.flow.is_kept(sibling.slot),
            beside_allocator,
            may_alias: (0..at).find(|&other| {
                are_parameters && ties[at] == Tie::None && self.may_alias(&siblings[other], sibling)
            }),
            ..Wanted::new(sibling.name, sibling.ty, Some(sibling.slot))
        };
        let mut wants: Vec<Wanted> = siblings.iter().enumerate().map(want).collect();
        for at in 0..wants.len() {
            if let Some(other) = wants[at].may_alias {
                wants[other].is_aliased = true;
            }
        }
        wants
    }

    /// Pointers that are compared with each other may well point into one array.
    fn may_alias(&self, one: &Sibling, other: &Sibling) -> bool {
        let (Some(first), Some(second)) = (one.ty.pointee(), other.ty.pointee()) else { return false };
        let is_plain = |sibling: &Sibling| {
            !sibling.is_object
                && !sibling.ty.is_stream()
                && !self.flow.uses(Some(sibling.slot)).contains(Uses::FREED)
        };
        first.same_as(second)
            && first.signature().is_none()
            && (second.is_const() || !first.is_const())
            && is_plain(one)
            && is_plain(other)
            && self.flow.are_partners(one.slot, other.slot)
    }

    pub fn shape(&mut self, scope: &mut Scope<'_, 'a>, wanted: &Wanted<'a>) -> ShapeId {
        let ty = self.type_id(wanted.ty);
        let nullable = |scope: &Scope| {
            wanted.nullable.unwrap_or_else(|| {
                wanted.slot.is_some_and(|slot| self.flow.tolerates_null(slot, scope.reach))
            })
        };
        let form = match (wanted.ty.kind(), &wanted.tie) {
            (_, &Tie::EndOf(of)) => Form::End { of },
            (Kind::Number(numeric), _) => return self.number(ty, numeric.number, wanted),
            (Kind::Pointer(_), _) if wanted.ty.is_stream() => Form::Stream { nullable: nullable(scope) },
            (Kind::Pointer(_), _) if wanted.ty.is_function_pointer() => {
                let nullable = nullable(scope);
                Form::Callback { choices: self.callees_for(scope, wanted), nullable }
            }
            (Kind::Pointer(to), _) => {
                let nullable = nullable(scope);
                Form::Pointer(self.pointer(scope, wanted, wanted.ty.file.ty(*to), nullable))
            }
            (&Kind::Array(of, count), _) => match self.array(scope, wanted, wanted.ty.file.ty(of), count) {
                Some(buffer) => Form::Array(buffer),
                None => return self.zero(wanted.ty),
            },
            (&Kind::Record(index), _) if wanted.ty.file.records[index].complete && !wanted.ty.is_file() => {
                return self.record(scope, wanted, &wanted.ty.file.records[index]);
            }
            _ => return self.zero(wanted.ty),
        };
        self.add_shape(ty, form, false)
    }

    fn number(&mut self, ty: TypeId, number: Number, wanted: &Wanted) -> ShapeId {
        let number = match (number, wanted.bit_width) {
            (Number::Int { signed, .. }, Some(bits)) => Number::Int { bits, signed },
            _ => number,
        };
        let mut domain = Domain::full(number);
        match wanted.tie {
            Tie::Length(lowest) => domain.low = domain.low.max(lowest),
            Tie::Within(limit) => (domain.low, domain.at_most) = (0, Some(limit)),
            _ => {}
        }
        if let Some(range) = wanted.range {
            let rank = |end: Bound| match end {
                _ if number.is_float() => number.rank(number.from_f64(end.as_float())),
                Bound::Integer(end) => end.into(),
                Bound::Float(end) => end as i128,
            };
            [domain.low, domain.high] = range.map(|end| rank(end).clamp(domain.low, domain.high));
        }
        // An index that is never checked is trusted, and so is one that an object keeps.
        let uses = self.flow.uses(wanted.slot);
        let is_trusted = match wanted.tie {
            Tie::None | Tie::Within(_) if wanted.is_member => {
                uses.intersects(Uses::SUBSCRIPT | Uses::DIVIDES)
            }
            Tie::None => {
                uses.contains(Uses::SUBSCRIPT) && !uses.contains(Uses::COMPARED) && number.bits() > 8
            }
            _ => false,
        };
        self.add_shape(ty, Form::Number(domain), wanted.range.is_none() && (wanted.doubtful || is_trusted))
    }

    fn array(
        &mut self,
        scope: &mut Scope<'_, 'a>,
        wanted: &Wanted<'a>,
        of: CType<'a>,
        count: Option<usize>,
    ) -> Option<Buffer> {
        let too_large = wanted.ty.data().size > MAX_BUFFER_BYTES
            || (of.numeric().is_none() && count.is_some_and(|count| count > LARGEST_FILLED_ARRAY));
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

    fn pointer(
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
            &Tie::Fixed(count) => Extent::Fixed(count),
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
        let inner = Wanted {
            name: wanted.name,
            tie: match wanted.tie {
                Tie::Length(_) => wanted.tie.clone(),
                Tie::Arguments(_) => Tie::Text,
                _ => Tie::None,
            },
            range: wanted.range.or(uses.contains(Uses::FORMAT).then_some(WITHOUT_CONVERSIONS)),
            nullable: is_run_of_strings.then_some(false),
            is_kept: wanted.is_kept,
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

    pub fn siblings_in(&self, file: &'a crate::Parsed, record: &'a Record) -> Vec<Sibling<'a>> {
        let sibling = |(index, member): (usize, &'a crate::syntax::Member)| Sibling {
            name: &member.name,
            ty: file.ty(member.ty),
            slot: self.flow.member(record, index),
            declared: Declared::Nothing,
            is_object: false,
        };
        record.members.iter().enumerate().map(sibling).collect()
    }

    /// What each member needs. The ties are the same for every function, and so are found once.
    pub fn member_wants(&mut self, file: &'a crate::Parsed, record: &'a Record) -> Vec<Wanted<'a>> {
        if let Some(known) = self.member_wants.get(&std::ptr::from_ref(record)) {
            return known.clone();
        }
        let siblings = self.siblings_in(file, record);
        let mut wants = if record.is_union {
            siblings.iter().map(|member| Wanted::new(member.name, member.ty, Some(member.slot))).collect()
        } else {
            self.wants(&siblings, false, self.options.hints.for_record(record))
        };
        for (wanted, member) in wants.iter_mut().zip(&record.members) {
            wanted.bit_width = member.bit_width;
        }
        self.member_wants.insert(record, wants.clone());
        wants
    }

    pub fn is_read(&self, reach: &Reach, member: &Wanted<'a>) -> bool {
        let inside = member.ty.record().filter(|_| member.name.is_empty());
        member.slot.is_some_and(|slot| reach.reads(slot))
            || inside.is_some_and(|record| {
                let members = self.siblings_in(member.ty.file, record).into_iter();
                members
                    .into_iter()
                    .any(|inner| self.is_read(reach, &Wanted::new(inner.name, inner.ty, Some(inner.slot))))
            })
    }

    /// Shapes the chosen members and those tied to them, and leaves the rest at zero.
    pub fn members(
        &mut self,
        scope: &mut Scope<'_, 'a>,
        mut wants: Vec<Wanted<'a>>,
        mut chosen: Vec<bool>,
    ) -> Vec<ShapeId> {
        for at in 0..wants.len() {
            if let (&Tie::EndOf(other) | &Tie::Within(other), true) = (&wants[at].tie, chosen[at]) {
                chosen[other] = true;
            }
        }
        for at in 0..wants.len() {
            match &wants[at].tie {
                Tie::Measured(lengths) if chosen[at] => {
                    lengths.iter().for_each(|&length| chosen[length] = true)
                }
                &Tie::EndOf(buffer) => chosen[at] = chosen[buffer],
                _ => {}
            }
        }
        for wanted in &mut wants {
            wanted.doubtful &= wanted.ty.numeric().is_none() || !matches!(wanted.tie, Tie::Length(_));
        }
        let shape = |(wanted, chosen): (&Wanted<'a>, bool)| {
            if chosen { self.shape(scope, wanted) } else { self.zero(wanted.ty) }
        };
        wants.iter().zip(chosen).map(shape).collect()
    }

    fn record(&mut self, scope: &mut Scope<'_, 'a>, wanted: &Wanted<'a>, record: &'a Record) -> ShapeId {
        let file = wanted.ty.file;
        let is_state = self.objects.is_resource(&record.key)
            || (record.members.len() > LARGEST_PLAIN_RECORD
                && record.members.iter().any(|member| file.ty(member.ty).pointee().is_some()));
        let (key, doubtful) = (record.key.as_str(), wanted.doubtful || is_state);
        // A record inside itself is the same shape again, so that lists and trees can be of any size.
        let depths =
            if scope.enclosing.contains(&key) { 0..=DEEPEST_FILLED } else { wanted.depth..=wanted.depth };
        if let Some(&known) = depths.into_iter().find_map(|depth| scope.records.get(&(key, depth, doubtful)))
        {
            return known;
        }
        let ty = self.types.convert(wanted.ty);
        let shape = self.add_shape(ty, Form::Zero, false);
        scope.records.insert((key, wanted.depth, doubtful), shape);
        let mut wants = self.member_wants(file, record);
        wants.iter_mut().for_each(|member| {
            (member.depth, member.doubtful, member.is_kept) = (wanted.depth, doubtful, wanted.is_kept)
        });
        let whole = self.flow.is_read_whole(record);
        let is_chosen = |member: &Wanted<'a>| {
            let is_plain = member.ty.innermost().pointee().is_none();
            let is_callers =
                |slot: Slot| self.everything.reads(slot) && !self.everything.sets.contains(slot.index());
            (whole && is_plain)
                || (wanted.is_kept && member.slot.is_some_and(is_callers))
                || self.is_read(scope.reach, member)
        };
        let chosen: Vec<bool> = wants.iter().map(is_chosen).collect();
        scope.enclosing.push(key);
        let members = self.members(scope, wants, chosen);
        scope.enclosing.pop();
        self.unit.shapes[shape].form = match record.is_union {
            true if members.is_empty() => Form::Zero,
            true => Form::Union { members },
            false => Form::Record { members, overlay: false },
        };
        shape
    }
}

/// The characters of a format: all above `%`, whose conversions would need arguments to match.
const WITHOUT_CONVERSIONS: [Bound; 2] = [Bound::Integer(b'&' as i64), Bound::Integer(b'~' as i64)];
