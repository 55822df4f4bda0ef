//! libclang's statements and expressions as ours.

use super::Reader;
use crate::clang::Cursor;
use crate::clang::kinds::{cursor, unary};
use crate::syntax::{Binary, Body, Node, Op, Parameter, Ty};

/// libclang numbers the operators in the order of C's grammar, from 3, and then their assignments.
fn operator(code: i32) -> Op {
    let binary = match code {
        3 | 23 => Binary::Multiply,
        4 | 24 => Binary::Divide,
        5 | 25 => Binary::Remainder,
        6 | 26 => Binary::Add,
        7 | 27 => Binary::Subtract,
        8 | 28 => Binary::ShiftLeft,
        11 => Binary::Less,
        12 => Binary::Greater,
        13 => Binary::AtMost,
        14 => Binary::AtLeast,
        15 => Binary::Equal,
        16 => Binary::Unequal,
        20 | 21 => Binary::Logical,
        22 => return Op::Assign,
        33 => Binary::Comma,
        _ => Binary::Other,
    };
    if (23..=32).contains(&code) { Op::Update(binary) } else { Op::Binary(binary) }
}

fn leaf(op: Op, ty: Ty) -> Node {
    Node { op, ty, children: Vec::new() }
}

fn constant(value: Option<i128>, ty: Ty) -> Node {
    leaf(value.map_or(Op::Other, |value| Op::Constant(value as i64)), ty)
}

impl<'a> Reader<'a> {
    pub(super) fn body(&mut self, definition: Cursor<'a>, parameters: &[Parameter]) -> Option<Body> {
        let block = definition.children().into_iter().rfind(|child| child.kind() == cursor::BLOCK)?;
        self.known_locals.clear();
        for (declaration, parameter) in definition.parameters().into_iter().zip(parameters) {
            self.add_local(declaration, parameter.ty);
        }
        let statements = self.children(block);
        Some(Body { locals: std::mem::take(&mut self.local_names), statements })
    }

    fn add_local(&mut self, declaration: Cursor<'a>, ty: Ty) -> Node {
        let op = Op::Local(self.local_names.len());
        self.local_names.push(declaration.name());
        self.known_locals.insert(declaration.identity(), (op, ty));
        leaf(op, ty)
    }

    fn children(&mut self, parent: Cursor<'a>) -> Vec<Node> {
        let is_code = |child: &Cursor| (cursor::UNEXPOSED..cursor::TRANSLATION_UNIT).contains(&child.kind());
        parent.children().into_iter().filter(is_code).map(|child| self.node(child)).collect()
    }

    pub(super) fn node(&mut self, at: Cursor<'a>) -> Node {
        let ty = if at.is_expression() { self.ty(at.ty()) } else { Ty::default() };
        match at.kind() {
            cursor::INTEGER | cursor::CHARACTER | cursor::SIZE_OF => return constant(at.integer_value(), ty),
            cursor::NAME => return self.name(at.referenced(), ty),
            cursor::DECLARATIONS => return self.declarations(at),
            cursor::INITIALISER_LIST => return self.list(at, ty),
            _ => {}
        }
        let mut children = self.children(at);
        let op = match (at.kind(), children.len()) {
            (cursor::PARENTHESES, 1) => return children.remove(0),
            (cursor::UNEXPOSED, 1) => match self.implicit(&children[0], ty) {
                Some(op) => op,
                None => return children.remove(0),
            },
            (cursor::CAST, count @ 1..) => {
                children.drain(..count - 1);
                Op::Cast
            }
            (cursor::MEMBER, 1) => {
                self.member(at.referenced()).map_or(Op::Other, |(record, index)| Op::Member { record, index })
            }
            (cursor::UNARY, 1) => match (at.unary_operator(), children[0].constant()) {
                (unary::FIRST_STEP..=unary::LAST_STEP, _) => Op::Step,
                (unary::ADDRESS_OF, _) => Op::AddressOf,
                (unary::DEREFERENCE, _) => Op::Dereference,
                (unary::PLUS | unary::EXTENSION, _) => return children.remove(0),
                (unary::MINUS, Some(value)) => return leaf(Op::Constant(value.wrapping_neg()), ty),
                (unary::COMPLEMENT, Some(value)) => return leaf(Op::Constant(!value), ty),
                (unary::NOT, _) => Op::Not,
                _ => Op::Other,
            },
            (cursor::BINARY | cursor::COMPOUND_ASSIGNMENT, 2) => {
                let is_number =
                    |child: &Node| child.constant().is_some() && self.parsed.ty(child.ty).is_integer();
                if children.iter().all(is_number) {
                    return constant(at.integer_value(), ty);
                }
                operator(at.binary_operator())
            }
            (cursor::SUBSCRIPT, 2) => Op::Index,
            (cursor::CONDITIONAL, 3) => Op::Conditional,
            (cursor::CALL, 1..) => Op::Call { line: at.line().0 },
            (cursor::IF, 2..) => Op::If,
            (cursor::SWITCH, 2) => Op::Switch,
            (cursor::RETURN, _) => Op::Return,
            (cursor::ASSEMBLY, _) => Op::Assembly,
            (kind @ (cursor::WHILE | cursor::DO | cursor::FOR), 1..) => return loop_of(kind, children),
            _ => Op::Other,
        };
        Node { op, ty, children }
    }

    /// What an unexposed expression does to its only child, if that matters to us.
    fn implicit(&self, child: &Node, ty: Ty) -> Option<Op> {
        let (from, to) = (self.parsed.ty(child.ty), self.parsed.ty(ty));
        if from.is_va_list() && !to.is_va_list() && !to.is_void_pointer() {
            return Some(Op::VaArg);
        }
        let converts = match (from.element(), to.pointee()) {
            (Some(from), Some(to)) => from.is_void() != to.is_void(),
            (Some(_), None) => to.is_bool(),
            _ => false,
        };
        converts.then_some(Op::Cast)
    }

    fn name(&mut self, declaration: Cursor<'a>, ty: Ty) -> Node {
        match (declaration.kind(), self.known_locals.get(&declaration.identity())) {
            (_, Some(&(op, ty))) => leaf(op, ty),
            (cursor::ENUMERATOR, _) => leaf(Op::Constant(declaration.enumerator_value()), ty),
            (cursor::FUNCTION, _) => leaf(Op::Function(self.function(declaration)), ty),
            (cursor::VARIABLE, _) if declaration.has_static_storage() => {
                leaf(Op::Variable(self.variable(declaration)), ty)
            }
            _ => leaf(Op::Other, ty),
        }
    }

    fn declarations(&mut self, statement: Cursor<'a>) -> Node {
        let mut children = Vec::new();
        for declaration in statement.children() {
            if declaration.kind() != cursor::VARIABLE || declaration.has_static_storage() {
                continue;
            }
            let ty = self.ty(declaration.ty());
            let local = self.add_local(declaration, ty);
            if declaration.initialiser().is_expression() {
                let value = self.node(declaration.initialiser());
                children.push(Node { op: Op::Assign, ty, children: vec![local, value] });
            }
        }
        Node { op: Op::Declare, ty: Ty::default(), children }
    }

    /// Wraps each value in the member that it initialises, where that is plain to see.
    fn list(&mut self, list: Cursor<'a>, ty: Ty) -> Node {
        self.read_pending_records();
        let mut next = match *self.parsed.ty(ty).kind() {
            crate::syntax::Kind::Record(record) => Some((record as u32, 0)),
            _ => None,
        };
        let mut children = Vec::new();
        for mut item in list.children() {
            // A designated initialiser has no type of its own, and ends with its value.
            let parts = if item.kind() == cursor::UNEXPOSED { item.children() } else { Vec::new() };
            if let [designators @ .., value] = &parts[..]
                && !designators.is_empty()
            {
                if let Some(field) = designators.iter().rfind(|part| part.kind() == cursor::DESIGNATOR) {
                    next = self.member(field.referenced());
                }
                item = *value;
            }
            let value = self.node(item);
            let exists = |&(record, index): &(u32, u32)| {
                (index as usize) < self.parsed.records[record as usize].members.len()
            };
            children.push(match next.filter(exists) {
                Some((record, index)) => {
                    Node { op: Op::Member { record, index }, ty: value.ty, children: vec![value] }
                }
                None => Node { op: Op::Other, ty: value.ty, children: vec![value] },
            });
            next = next.map(|(record, index)| (record, index + 1));
        }
        Node { op: Op::List, ty, children }
    }
}

/// libclang leaves out the missing parts of a `for`, so any part without an effect is its condition.
fn loop_of(kind: i32, children: Vec<Node>) -> Node {
    let last = children.len() - 1;
    let children = children.into_iter().enumerate().map(|(at, child)| {
        let has_effect = matches!(
            child.op,
            Op::Assign | Op::Update(_) | Op::Step | Op::Declare | Op::Binary(Binary::Comma)
        );
        let is_condition = match kind {
            cursor::WHILE => at == 0,
            cursor::DO => at == last,
            _ => at < last && (!has_effect || (last == 3 && at == 1)),
        };
        if is_condition { Node { op: Op::Test, ty: child.ty, children: vec![child] } } else { child }
    });
    Node { op: Op::Loop, ty: Ty::default(), children: children.collect() }
}
