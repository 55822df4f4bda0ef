//! Globals, and the other parts of the world that a function can notice.

use casewright_model::{Extent, Form, Global, GlobalId, ShapeId, Source, SourceId, SourceKind, StubId};

use super::Builder;
use super::shapes::Scope;
use super::wanted::Wanted;
use crate::flow::Reach;
use crate::libc::{self, Class};
use crate::syntax::Kind;

/// The elements that tests give an array which is declared without a size and defined nowhere.
const UNSIZED_ARRAY_COUNT: usize = 256;
const MOST_ALLOCATIONS: i128 = 1 << 16;

impl Builder<'_, '_> {
    pub fn add_source(&mut self, kind: SourceKind, shape: ShapeId) -> SourceId {
        self.unit.sources.push(Source { kind, shape });
        SourceId::new(self.unit.sources.len() - 1)
    }

    fn source(&self, kind: SourceKind) -> Option<SourceId> {
        self.unit.sources.iter().position(|source| source.kind == kind).map(SourceId::new)
    }

    /// The writable globals that the tests' calls touch, and all that are defined nowhere.
    pub fn add_globals(&mut self, touched: &Reach) {
        let linked = self.linked;
        let compiled = self.flow.reach(linked.live.ones());
        for (index, entry) in linked.statics.iter().enumerate() {
            let (variable, slot) = (entry.variable, self.flow.of_static(index));
            let is_systems =
                !variable.defined && (variable.in_system_header || libc::is_variable(&variable.name));
            let ty = match entry.visible {
                Some(visible) if linked.main().ty(visible.ty).data().size > 0 || !variable.defined => {
                    linked.main().ty(visible.ty)
                }
                _ => linked.files[entry.file].ty(variable.ty),
            };
            let is_needed = match variable.defined {
                true => (touched.reads(slot) || touched.writes(slot)) && !ty.is_const(),
                false => compiled.reads(slot) || compiled.writes(slot) || self.flow.is_in_initialiser(slot),
            };
            if !variable.external || variable.thread_local || is_systems || !is_needed {
                continue;
            }
            let is_own = std::ptr::eq(ty.file, linked.main());
            let is_nameable = is_own || ty.innermost().numeric().is_some();
            let mut id = match (ty.kind(), is_nameable) {
                (&Kind::Array(of, None), true) => {
                    let of = self.type_id(ty.file.ty(of));
                    self.types.array(of, UNSIZED_ARRAY_COUNT)
                }
                (_, true) => self.type_id(ty),
                _ if variable.defined => continue,
                _ => self.types.byte(),
            };
            if !is_nameable || self.types.list[id].size == 0 {
                let byte = self.types.byte();
                id = self.types.array(byte, ty.data().size.max(UNSIZED_ARRAY_COUNT));
            }
            let qualifiers = [(ty.is_const(), "const "), (ty.is_volatile(), "volatile ")];
            let global = GlobalId::new(self.unit.globals.len());
            self.origins.globals.push(index);
            self.unit.globals.push(Global {
                name: variable.name.clone(),
                ty: id,
                undefined: !variable.defined,
                visible: entry.visible.is_some(),
                qualifiers: qualifiers.iter().filter(|(has, _)| *has).map(|(_, word)| *word).collect(),
            });
            if touched.reads(slot) && is_nameable {
                let wanted = Wanted {
                    doubtful: variable.defined,
                    depth: 1,
                    ..Wanted::new(&variable.name, ty, Some(slot))
                };
                let shape = self.shape(&mut Scope::new(touched), &wanted);
                self.add_global_source(global, shape, variable.defined);
            }
        }
    }

    fn add_global_source(&mut self, global: GlobalId, shape: ShapeId, doubtful: bool) {
        let (ty, mut form) = (self.unit.globals[global].ty, self.unit.shapes[shape].form.clone());
        match &mut form {
            Form::Zero => return,
            Form::Array(buffer) if buffer.extent == Extent::Open => {
                buffer.extent = Extent::Fixed(UNSIZED_ARRAY_COUNT - usize::from(buffer.terminated));
            }
            _ => {}
        }
        let shape = self.add_shape(ty, form, doubtful || self.unit.shapes[shape].doubtful);
        self.add_source(SourceKind::Global(global), shape);
    }

    pub fn sources_of(&mut self, scope: &Scope) -> Vec<SourceId> {
        let (linked, flow, reach) = (self.linked, self.flow, scope.reach);
        let calls = |class| reach.routines.ones().any(|id| linked.routines[id].class() == Some(class));
        let read_globals = (self.origins.globals.iter().enumerate())
            .filter(|&(_, &index)| reach.reads(flow.of_static(index)));
        let mut kinds: Vec<SourceKind> =
            read_globals.map(|(at, _)| SourceKind::Global(GlobalId::new(at))).collect();
        let mut stubs: Vec<_> =
            reach.routines.ones().filter_map(|id| self.stub_ids.get(&id)).copied().collect();
        stubs.extend(&scope.callback_stubs);
        kinds.extend(stubs.into_iter().map(SourceKind::Stub));
        let reads_stdin = (linked.statics.iter().enumerate())
            .any(|(index, entry)| entry.variable.name == "stdin" && reach.reads(flow.of_static(index)));
        let shared = [
            (SourceKind::FailingAllocation, scope.allocates || calls(Class::Allocates)),
            (
                SourceKind::Registers,
                flow.facts_in(reach).any(|facts| facts.uses_registers) || flow.has_static_registers,
            ),
            (SourceKind::StandardInput, reads_stdin || calls(Class::ReadsStandardInput)),
        ];
        for (kind, _) in shared.into_iter().filter(|&(_, noticed)| noticed) {
            if self.source(kind).is_none() {
                let shape = self.shared_source_shape(kind);
                self.add_source(kind, shape);
            }
            kinds.push(kind);
        }
        kinds.into_iter().filter_map(|kind| self.source(kind)).collect()
    }

    /// The scripts of callbacks that an object or a static may have kept from an earlier call.
    pub fn kept_callback_sources(&self, stubs: impl Iterator<Item = StubId>) -> Vec<SourceId> {
        stubs.filter_map(|stub| self.source(SourceKind::Stub(stub))).collect()
    }

    fn shared_source_shape(&mut self, kind: SourceKind) -> ShapeId {
        let unsigned = self.types.unsigned();
        match kind {
            SourceKind::FailingAllocation => self.ranged(unsigned, 0, MOST_ALLOCATIONS),
            SourceKind::Registers => {
                let value = self.ranged(unsigned, 0, i128::MAX);
                self.script(value)
            }
            _ => {
                let void = self.types.void();
                let ty = self.types.pointer(void, false);
                self.add_shape(ty, Form::Stream { nullable: false }, false)
            }
        }
    }
}
