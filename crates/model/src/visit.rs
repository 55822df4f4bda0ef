//! Reaching the slots of a test, in one depth-first order, and changing one with its ties kept.

use crate::{Domain, Form, ShapeId, Test, Unit, Value, read_raw, write_raw};

/// Where a slot is: the root (settings first, then calls) and then the child taken at each level.
/// The only child of a `Choice` is number 0.
pub type Path = Vec<u32>;

/// One number in a test: a slot's own, or an element of a packed buffer.
#[derive(Clone, Debug)]
pub struct Leaf {
    pub path: Path,
    /// The element, if the slot is packed.
    pub element: Option<usize>,
    /// The number's own shape.
    pub shape: ShapeId,
    pub raw: u128,
}

impl Test {
    pub fn root_count(&self) -> usize {
        self.settings.len() + self.calls.len()
    }

    pub fn root(&self, unit: &Unit, root: usize) -> (ShapeId, &Value) {
        match self.settings.get(root) {
            Some(setting) => (unit.sources[setting.source].shape, &setting.value),
            None => {
                let call = &self.calls[root - self.settings.len()];
                (unit.functions[call.function].arguments, &call.arguments)
            }
        }
    }

    pub fn root_mut(&mut self, unit: &Unit, root: usize) -> (ShapeId, &mut Value) {
        let (shape, settings) = (self.root(unit, root).0, self.settings.len());
        match self.settings.get_mut(root) {
            Some(setting) => (shape, &mut setting.value),
            None => (shape, &mut self.calls[root - settings].arguments),
        }
    }
}

impl Value {
    #[inline]
    pub fn children(&self) -> &[Value] {
        if let Self::Choice(_, inner) = self { std::slice::from_ref(inner) } else { self.items() }
    }

    pub fn children_mut(&mut self) -> &mut [Value] {
        match self {
            Self::List(items) => items,
            Self::Choice(_, inner) => std::slice::from_mut(inner),
            _ => &mut [],
        }
    }
}

impl Unit {
    /// The shape of a value's child. A stream's content has none: it is plain bytes.
    #[inline]
    pub fn child_shape(&self, shape: ShapeId, value: &Value, child: usize) -> Option<ShapeId> {
        match (&self.shapes[shape].form, value) {
            (Form::Record { members, .. }, _) => members.get(child).copied(),
            (Form::Union { members } | Form::Varargs { choices: members }, Value::Choice(choice, _)) => {
                members.get(*choice as usize).copied()
            }
            // Each item of the list is a choice, which the arm above opens.
            (Form::Varargs { .. }, _) => Some(shape),
            (Form::Object { resource, .. }, _) => self.resources[*resource].public,
            _ => self.shapes[shape].buffer().map(|buffer| buffer.element),
        }
    }

    /// Calls `visit` on every slot, parents first.
    pub fn for_each_slot<'t>(&self, test: &'t Test, visit: &mut impl FnMut(&[u32], ShapeId, &'t Value)) {
        let mut path = Vec::new();
        for root in 0..test.root_count() {
            let (shape, value) = test.root(self, root);
            path.push(root as u32);
            self.visit_below(shape, value, &mut path, visit);
            path.pop();
        }
    }

    /// Calls `visit` on this slot, which is at `path`, and on every slot inside it.
    pub fn visit_below<'t>(
        &self,
        shape: ShapeId,
        value: &'t Value,
        path: &mut Path,
        visit: &mut impl FnMut(&[u32], ShapeId, &'t Value),
    ) {
        visit(path, shape, value);
        for (at, child) in value.children().iter().enumerate() {
            if let Some(child_shape) = self.child_shape(shape, value, at) {
                path.push(at as u32);
                self.visit_below(child_shape, child, path, visit);
                path.pop();
            }
        }
    }

    /// The slot at `path`, if the test still has one there. A root past the last wraps round.
    pub fn slot<'t>(&self, test: &'t Test, path: &[u32]) -> Option<(ShapeId, &'t Value)> {
        let root = test.root(self, (*path.first()? as usize).checked_rem(test.root_count())?);
        path[1..].iter().try_fold(root, |(shape, value), &child| {
            Some((self.child_shape(shape, value, child as usize)?, value.children().get(child as usize)?))
        })
    }

    /// Changes the slot at `path`, if the test still has one there, and mends the ties above it.
    pub fn edit(&self, test: &mut Test, path: &[u32], change: impl FnOnce(ShapeId, &mut Value)) {
        if (path[0] as usize) < test.root_count() {
            let (shape, value) = test.root_mut(self, path[0] as usize);
            self.edit_below(shape, value, &path[1..], change);
        }
    }

    fn edit_below(
        &self,
        shape: ShapeId,
        value: &mut Value,
        path: &[u32],
        change: impl FnOnce(ShapeId, &mut Value),
    ) {
        let Some((&child, rest)) = path.split_first() else { return change(shape, value) };
        let child = child as usize;
        let Some(child_shape) = self.child_shape(shape, value, child) else { return };
        let Some(inner) = value.children_mut().get_mut(child) else { return };
        self.edit_below(child_shape, inner, rest, change);
        if let Form::Record { members, .. } = &self.shapes[shape].form {
            self.mend_siblings(members, value.children_mut(), Some(child));
        }
    }

    /// Every number that the code may read, with at most `per_buffer` from the start of each buffer.
    pub fn leaves(&self, test: &Test, per_buffer: usize) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        self.for_each_slot(test, &mut |path, shape, value| match (value, self.shapes[shape].buffer()) {
            (&Value::Number(raw), _) if self.shapes[shape].domain().is_some() => {
                leaves.push(Leaf { path: path.to_vec(), element: None, shape, raw });
            }
            (Value::Packed { bytes, .. }, Some(buffer)) if !buffer.output => {
                let elements = bytes.chunks_exact(self.element_size(buffer)).take(per_buffer).enumerate();
                leaves.extend(elements.map(|(at, element)| Leaf {
                    path: path.to_vec(),
                    element: Some(at),
                    shape: buffer.element,
                    raw: read_raw(element),
                }));
            }
            _ => {}
        });
        leaves
    }

    pub fn domain_of(&self, leaf: &Leaf) -> &Domain {
        self.shapes[leaf.shape].domain().expect("a leaf is a number")
    }

    /// Sets the leaf to the allowed value nearest to `raw`, if the test still has that leaf.
    pub fn set_leaf(&self, test: &mut Test, leaf: &Leaf, raw: u128) {
        let (raw, size) = (self.domain_of(leaf).clamp(raw), self.type_of(leaf.shape).size);
        self.edit(test, &leaf.path, |shape, value| match (value, leaf.element) {
            (Value::Number(old), None) if shape == leaf.shape => *old = raw,
            (Value::Packed { bytes, .. }, Some(at)) => {
                if let Some(element) = bytes.get_mut(at * size..(at + 1) * size) {
                    write_raw(element, raw);
                }
            }
            _ => {}
        });
    }
}
