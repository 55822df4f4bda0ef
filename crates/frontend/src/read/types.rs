//! libclang's types as ours.

use casewright_model::Number;

use super::Reader;
use crate::clang::kinds::{cursor, ty};
use crate::clang::{Cursor, Type};
use crate::syntax::{Kind, Member, Numeric, Record, Signature, Ty, TypeData};

fn is_nameless(spelling: &str) -> bool {
    spelling.contains("(unnamed") || spelling.contains("(anonymous")
}

/// Looks through typedefs one at a time, so that the types inside keep their own names.
fn without_sugar(mut of: Type) -> Type {
    loop {
        of = match of.kind() {
            ty::ELABORATED => of.named(),
            ty::TYPEDEF => of.declaration().typedef_target(),
            kind if kind == of.canonical().kind() => return of,
            _ => return of.canonical(),
        };
    }
}

fn spelling(of: Type) -> String {
    let mut spelling = of.unqualified().spelling();
    // The types that clang gives its built-in functions have names that no source can use.
    if spelling.contains("typeof") || ["__size_t", "__signed_size_t", "__ptrdiff_t"].contains(&&*spelling) {
        spelling = of.canonical().unqualified().spelling();
    }
    if is_nameless(&spelling) {
        return String::new();
    }
    // An array's qualifiers are its elements', and clang leaves them on.
    while let Some(rest) = spelling.strip_prefix("const ").or(spelling.strip_prefix("volatile "))
        && !rest.contains('*')
    {
        spelling = rest.to_owned();
    }
    spelling
}

fn numeric(canonical: Type) -> Option<Numeric> {
    let bits = || canonical.size().map(|size| (size * 8) as u8);
    let number = match canonical.kind() {
        ty::BOOL => Number::BOOL,
        ty::PLAIN_UNSIGNED_CHAR..=ty::UNSIGNED_128 => Number::Int { bits: bits()?, signed: false },
        ty::PLAIN_SIGNED_CHAR..=ty::SIGNED_128 => Number::Int { bits: bits()?, signed: true },
        ty::LONG_DOUBLE if cfg!(target_arch = "x86_64") => Number::Float { bits: 80 },
        ty::FLOAT | ty::DOUBLE | ty::LONG_DOUBLE | ty::FLOAT_128 | ty::FLOAT_16 => {
            Number::Float { bits: bits()? }
        }
        ty::ATOMIC => return numeric(canonical.atomic_value().canonical()),
        ty::ENUM => return enumeration(canonical.declaration()),
        _ => return None,
    };
    let character = matches!(canonical.kind(), ty::PLAIN_UNSIGNED_CHAR | ty::PLAIN_SIGNED_CHAR);
    let builtin = if number == Number::BOOL { "_Bool".into() } else { canonical.unqualified().spelling() };
    Some(Numeric { number, character, builtin, enumerators: Vec::new() })
}

fn enumeration(declaration: Cursor) -> Option<Numeric> {
    let integer = numeric(declaration.enum_integer_type().canonical())?;
    let rank = |value: i64| integer.number.rank(integer.number.at_rank(value.into()));
    let enumerators = declaration.children().into_iter().filter(|child| child.kind() == cursor::ENUMERATOR);
    let enumerators = enumerators.map(|child| (child.name(), rank(child.enumerator_value()))).collect();
    Some(Numeric { enumerators, character: false, ..integer })
}

impl<'a> Reader<'a> {
    pub(super) fn ty(&mut self, of: Type<'a>) -> Ty {
        if let Some(&known) = self.known_types.get(&of.identity()) {
            return known;
        }
        let canonical = of.canonical();
        // libclang crashes if asked for the size of a builtin function's type, which is unexposed.
        let sized = !matches!(canonical.kind(), ty::UNEXPOSED | ty::VOID | ty::FUNCTION | ty::OLD_FUNCTION);
        let id = self.add_type(TypeData {
            spelling: spelling(of),
            size: sized.then(|| of.size()).flatten().unwrap_or(0),
            align: sized.then(|| of.align()).flatten().unwrap_or(1),
            is_const: canonical.is_const(),
            is_volatile: canonical.is_volatile(),
            kind: Kind::Other,
        });
        self.known_types.insert(of.identity(), id);
        let kind = self.kind(without_sugar(of));
        let data = &mut self.parsed.types[id.0 as usize];
        if let (Kind::Number(numeric), true) = (&kind, data.spelling.is_empty()) {
            data.spelling.clone_from(&numeric.builtin);
        }
        data.kind = kind;
        id
    }

    fn add_type(&mut self, data: TypeData) -> Ty {
        self.parsed.types.push(data);
        Ty(self.parsed.types.len() as u32 - 1)
    }

    fn kind(&mut self, bare: Type<'a>) -> Kind {
        match bare.kind() {
            ty::VOID => Kind::Void,
            ty::POINTER => Kind::Pointer(self.ty(bare.pointee())),
            ty::ARRAY | ty::INCOMPLETE_ARRAY | ty::VARIABLE_ARRAY => {
                Kind::Array(self.ty(bare.element()), bare.count().filter(|&count| count > 0))
            }
            ty::RECORD => Kind::Record(self.record(bare.declaration())),
            ty::FUNCTION | ty::OLD_FUNCTION => Kind::Function(Signature {
                result: self.ty(bare.result()),
                parameters: bare.parameters().into_iter().map(|of| self.parameter_type(of)).collect(),
                variadic: bare.kind() == ty::FUNCTION && bare.is_variadic(),
            }),
            _ => numeric(bare.canonical()).map_or(Kind::Other, Kind::Number),
        }
    }

    /// libclang gives a parameter's type as written; an array or a function is passed as a pointer.
    pub(super) fn parameter_type(&mut self, of: Type<'a>) -> Ty {
        let written = self.ty(of);
        let target = match self.parsed.ty(written).kind() {
            Kind::Array(element, _) => *element,
            Kind::Function(_) => written,
            _ => return written,
        };
        let mut data = self.parsed.ty(target).data().clone();
        data.is_const |= self.parsed.ty(written).data().is_const;
        let target = if data.is_const == self.parsed.ty(target).data().is_const {
            target
        } else {
            self.add_type(data)
        };
        let inner = self.parsed.ty(target).qualified_spelling();
        let spelling = match inner.find(['(', '[']) {
            _ if self.parsed.ty(written).is_va_list() => self.parsed.ty(written).data().spelling.clone(),
            _ if self.parsed.ty(target).data().spelling.is_empty() => String::new(),
            Some(at) if inner[at..].starts_with("(*") => inner.replacen("(*", "(**", 1),
            Some(at) => format!("{} (*){}", inner[..at].trim_end(), &inner[at..]),
            None if inner.ends_with('*') => format!("{inner}*"),
            None => format!("{inner} *"),
        };
        let size = size_of::<usize>();
        self.add_type(TypeData {
            spelling,
            size,
            align: size,
            kind: Kind::Pointer(target),
            ..TypeData::default()
        })
    }

    /// Members are read later, so that long chains of linked records need no deep recursion.
    fn record(&mut self, declaration: Cursor<'a>) -> usize {
        let identity = declaration.first_declaration().identity();
        if let Some(&known) = self.known_records.get(&identity) {
            return known;
        }
        let index = self.parsed.records.len();
        self.known_records.insert(identity, index);
        let canonical = declaration.ty().canonical();
        let key = canonical.spelling();
        let nameable = !is_nameless(&key) && declaration.parent().kind() != cursor::FUNCTION;
        let typedef = self.typedef_names.get(&identity).cloned();
        self.parsed.records.push(Record {
            spelling: typedef.unwrap_or_else(|| if nameable { key.clone() } else { String::new() }),
            key,
            is_union: declaration.kind() == cursor::UNION,
            complete: canonical.size().is_some(),
            ..Record::default()
        });
        self.unread_records.push((index, canonical));
        index
    }

    pub(super) fn read_pending_records(&mut self) {
        while let Some((record, canonical)) = self.unread_records.pop() {
            self.parsed.records[record].ty = self.ty(canonical);
            for field in canonical.fields() {
                let name = Some(field.name()).filter(|name| !is_nameless(name)).unwrap_or_default();
                let bit_width = field.bit_width().map(|width| width as u8);
                if name.is_empty() && bit_width.is_some() {
                    continue;
                }
                let member = Member {
                    name,
                    ty: self.ty(field.ty()),
                    bit_offset: field.bit_offset().unwrap_or(0),
                    bit_width,
                };
                let members = &mut self.parsed.records[record].members;
                self.known_fields.insert(field.identity(), (record as u32, members.len() as u32));
                members.push(member);
            }
        }
    }

    /// The record and the index of a member, from its declaration.
    pub(super) fn member(&mut self, field: Cursor<'a>) -> Option<(u32, u32)> {
        if field.kind() == cursor::FIELD && !self.known_fields.contains_key(&field.identity()) {
            self.record(field.parent());
            self.read_pending_records();
        }
        self.known_fields.get(&field.identity()).copied()
    }
}
