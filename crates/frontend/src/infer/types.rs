//! The files' types as the unit's.

use casewright_model::{Field, Number, Type, TypeId, TypeKind};
use rustc_hash::FxHashMap;

use crate::syntax::{CType, Kind, Numeric, Parsed, Ty};

const POINTER_BYTES: usize = size_of::<usize>();

#[derive(Default)]
pub struct Types {
    pub list: Vec<Type>,
    known: FxHashMap<(*const Parsed, Ty), TypeId>,
    /// Types that their spelling identifies.
    spelled: FxHashMap<(String, Option<Number>), TypeId>,
}

impl Types {
    pub fn add(&mut self, spelling: &str, size: usize, align: usize, kind: TypeKind) -> TypeId {
        self.list.push(Type { spelling: spelling.to_owned(), size, align, kind });
        TypeId::new(self.list.len() - 1)
    }

    fn shared(&mut self, spelling: &str, size: usize, kind: TypeKind) -> TypeId {
        let number = if let TypeKind::Number { number, .. } = kind { Some(number) } else { None };
        let key = (spelling.to_owned(), number);
        if let Some(&known) = self.spelled.get(&key) {
            return known;
        }
        let id = self.add(spelling, size, size.max(1), kind);
        self.spelled.insert(key, id);
        id
    }

    fn number(&mut self, spelling: &str, size: usize, number: Number) -> TypeId {
        self.shared(
            spelling,
            size,
            TypeKind::Number { number, character: spelling == "char", enumerators: Vec::new() },
        )
    }

    pub fn byte(&mut self) -> TypeId {
        self.number("unsigned char", 1, Number::BYTE)
    }

    pub fn boolean(&mut self) -> TypeId {
        self.number("_Bool", 1, Number::BOOL)
    }

    pub fn int(&mut self) -> TypeId {
        self.number("int", 4, Number::Int { bits: 32, signed: true })
    }

    pub fn unsigned(&mut self) -> TypeId {
        self.number("unsigned int", 4, Number::Int { bits: 32, signed: false })
    }

    pub fn void(&mut self) -> TypeId {
        self.shared("void", 0, TypeKind::Void)
    }

    pub fn pointer(&mut self, to: TypeId, to_const: bool) -> TypeId {
        let target = &self.list[to].spelling;
        let spelling = match (target.ends_with('*'), to_const) {
            (true, true) => format!("{target}const *"),
            (true, false) => format!("{target}*"),
            (false, true) => format!("const {target} *"),
            (false, false) => format!("{target} *"),
        };
        self.shared(&spelling, POINTER_BYTES, TypeKind::Pointer { to, to_const })
    }

    /// Flexible if the count is zero.
    pub fn array(&mut self, of: TypeId, count: usize) -> TypeId {
        let Type { spelling, size, align, .. } = self.list[of].clone();
        let (base, dimensions) = spelling.split_at(spelling.find('[').unwrap_or(spelling.len()));
        let writable = !spelling.is_empty() && !spelling.contains('(') && count > 0;
        let spelling = if writable { format!("{base}[{count}]{dimensions}") } else { String::new() };
        self.add(&spelling, size * count, align, TypeKind::Array { of, count })
    }

    /// A struct that no source declares, laid out as C would.
    pub fn record(&mut self, members: impl IntoIterator<Item = (String, TypeId)>) -> TypeId {
        let (mut size, mut align, mut fields) = (0usize, 1, Vec::new());
        for (name, ty) in members {
            let own = &self.list[ty];
            size = size.next_multiple_of(own.align.max(1));
            fields.push(Field { name, ty, bit_offset: size * 8, bit_width: None });
            (size, align) = (size + own.size, align.max(own.align));
        }
        self.add("", size.next_multiple_of(align), align, TypeKind::Struct(fields))
    }

    /// A record is one type under all its names.
    pub fn convert(&mut self, ty: CType) -> TypeId {
        let ty = ty.record().map_or(ty, |record| ty.file.ty(record.ty));
        let (key, data) = ((std::ptr::from_ref(ty.file), ty.ty), ty.data());
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        match &data.kind {
            Kind::Void => return self.void(),
            Kind::Number(Numeric { number, character, enumerators, .. }) if enumerators.is_empty() => {
                let kind =
                    TypeKind::Number { number: *number, character: *character, enumerators: Vec::new() };
                return self.shared(&data.spelling, data.size, kind);
            }
            _ => {}
        }
        let spelling = ty.record().map_or(&data.spelling, |record| &record.spelling);
        let id = self.add(spelling, data.size, data.align, TypeKind::Opaque);
        self.known.insert(key, id);
        self.list[id].kind = self.kind(ty);
        id
    }

    fn kind(&mut self, ty: CType) -> TypeKind {
        match ty.kind() {
            Kind::Number(Numeric { number, character, enumerators, .. }) => {
                TypeKind::Number { number: *number, character: *character, enumerators: enumerators.clone() }
            }
            &Kind::Pointer(to) => {
                let to = ty.file.ty(to);
                TypeKind::Pointer { to: self.convert(to), to_const: to.is_const() }
            }
            &Kind::Array(of, count) => {
                TypeKind::Array { of: self.convert(ty.file.ty(of)), count: count.unwrap_or(0) }
            }
            &Kind::Record(index) if ty.file.records[index].complete && !ty.is_file() => {
                let record = &ty.file.records[index];
                let fields = record.members.iter().map(|member| Field {
                    name: member.name.clone(),
                    ty: self.convert(ty.file.ty(member.ty)),
                    bit_offset: member.bit_offset,
                    bit_width: member.bit_width,
                });
                let fields = fields.collect();
                if record.is_union { TypeKind::Union(fields) } else { TypeKind::Struct(fields) }
            }
            Kind::Function(_) => TypeKind::Function,
            _ => TypeKind::Opaque,
        }
    }

    /// A type that is passed the same way, and that a file can write without any declaration.
    pub fn builtin(&mut self, ty: CType) -> Option<TypeId> {
        match ty.kind() {
            Kind::Void => Some(self.void()),
            Kind::Number(numeric) => Some(self.number(&numeric.builtin, ty.data().size, numeric.number)),
            &Kind::Pointer(to) => {
                let to = ty.file.ty(to);
                let target = self.builtin(to).filter(|_| !to.is_array()).unwrap_or_else(|| self.void());
                Some(self.pointer(target, to.is_const()))
            }
            &Kind::Array(of, Some(count)) => self.builtin(ty.file.ty(of)).map(|of| self.array(of, count)),
            _ => None,
        }
    }
}
