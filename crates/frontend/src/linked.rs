//! Several files as one program: each name resolved as the linker would.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::libc::{self, Class, Known};
use crate::syntax::{Body, CType, Declaration, Node, Op, Parsed, Record, Signature, Variable};

pub struct Linked<'a> {
    pub files: Vec<&'a Parsed>,
    pub routines: Vec<Routine<'a>>,
    pub statics: Vec<Static<'a>>,
    /// For each file, where its own functions and variables are in the lists above.
    pub routine_ids: Vec<Vec<usize>>,
    pub static_ids: Vec<Vec<usize>>,
    /// The routines that the compiled program will refer to.
    pub live: FixedBitSet,
    /// The records that the file under test can name and fill, by key.
    visible_records: FxHashMap<&'a str, &'a Record>,
}

/// A function of the whole program.
pub struct Routine<'a> {
    /// The file with the best declaration: the definition, if there is one.
    pub file: usize,
    pub declaration: &'a Declaration,
    /// As the file under test declares it.
    pub visible: Option<&'a Declaration>,
    /// The user asked for a stub in its place.
    pub replaced: bool,
    /// What it does, if it is the C library's and not defined here.
    pub known: Option<Known>,
}

pub struct Static<'a> {
    pub file: usize,
    pub variable: &'a Variable,
    pub visible: Option<&'a Variable>,
}

impl<'a> Routine<'a> {
    pub fn name(&self) -> &'a str {
        &self.declaration.name
    }

    pub fn body(&self) -> Option<&'a Body> {
        self.declaration.body.as_ref().filter(|_| !self.replaced)
    }

    pub fn class(&self) -> Option<Class> {
        self.known.map(|known| known.class)
    }

    pub fn needs_stub(&self) -> bool {
        self.replaced || (!self.declaration.defined && self.class().is_none_or(|class| class == Class::World))
    }

    /// Whether a call means that an assertion has failed.
    pub fn reports_failure(&self) -> bool {
        self.class() == Some(Class::Fails)
            || (self.declaration.never_returns && self.name().to_lowercase().contains("assert"))
    }
}

impl<'a> Linked<'a> {
    pub fn new(files: &[&'a Parsed], replaced: &[String]) -> Self {
        let usable = files[0].records.iter().filter(|record| record.complete && !record.spelling.is_empty());
        let mut this = Self {
            files: files.to_vec(),
            routines: Vec::new(),
            statics: Vec::new(),
            routine_ids: Vec::new(),
            static_ids: Vec::new(),
            live: FixedBitSet::new(),
            visible_records: usable.map(|record| (record.key.as_str(), record)).collect(),
        };
        this.link_routines(replaced);
        this.link_statics();
        this.find_live();
        this
    }

    fn link_routines(&mut self, replaced: &[String]) {
        let strength = |declaration: &Declaration| {
            (declaration.defined, declaration.defined && !declaration.inline_only, !declaration.weak)
        };
        let mut external = FxHashMap::default();
        for (file, parsed) in self.files.iter().enumerate() {
            let mut ids = Vec::new();
            for declaration in &parsed.functions {
                let next = self.routines.len();
                // Start-up code gets a stub for `main`, and not the whole program.
                let is_others_main = file > 0 && declaration.defined && declaration.name == "main";
                let id = if declaration.external && !is_others_main {
                    *external.entry(&declaration.symbol).or_insert(next)
                } else {
                    next
                };
                if id == next {
                    let visible = (file == 0 && declaration.at_file_scope).then_some(declaration);
                    self.routines.push(Routine { file, declaration, visible, replaced: false, known: None });
                } else if strength(declaration) > strength(self.routines[id].declaration) {
                    (self.routines[id].file, self.routines[id].declaration) = (file, declaration);
                }
                ids.push(id);
            }
            self.routine_ids.push(ids);
        }
        for routine in &mut self.routines {
            routine.replaced = replaced.contains(&routine.declaration.name);
            routine.known = libc::known(routine.name()).filter(|_| routine.declaration.body.is_none());
        }
    }

    fn link_statics(&mut self) {
        let mut external = FxHashMap::default();
        for (file, parsed) in self.files.iter().enumerate() {
            let mut ids = Vec::new();
            for variable in &parsed.variables {
                let next = self.statics.len();
                let id =
                    if variable.external { *external.entry(&variable.symbol).or_insert(next) } else { next };
                if id == next {
                    let visible = (file == 0 && variable.at_file_scope).then_some(variable);
                    self.statics.push(Static { file, variable, visible });
                } else if variable.defined && !self.statics[id].variable.defined {
                    (self.statics[id].file, self.statics[id].variable) = (file, variable);
                }
                ids.push(id);
            }
            self.static_ids.push(ids);
        }
    }

    /// Headers bring many inline functions that nothing calls; what those call needs no stub.
    fn find_live(&mut self) {
        let always_compiled = |declaration: &Declaration| {
            declaration.defined
                && (declaration.in_main_file || (declaration.external && !declaration.inline_only))
        };
        let mut pending: Vec<usize> =
            (0..self.routines.len()).filter(|&id| always_compiled(self.routines[id].declaration)).collect();
        let mention = |file: usize, code: &Node, pending: &mut Vec<usize>| {
            code.each(&mut |node| {
                if let Op::Function(index) = node.op {
                    pending.push(self.routine_ids[file][index]);
                }
            });
        };
        for Static { file, variable, .. } in &self.statics {
            variable.initialiser.iter().for_each(|code| mention(*file, code, &mut pending));
        }
        let mut live = FixedBitSet::with_capacity(self.routines.len());
        while let Some(id) = pending.pop() {
            let Routine { file, declaration, .. } = &self.routines[id];
            if let (false, Some(body)) = (live.put(id), &declaration.body) {
                body.statements.iter().for_each(|code| mention(*file, code, &mut pending));
            }
        }
        self.live = live;
    }

    pub fn main(&self) -> &'a Parsed {
        self.files[0]
    }

    /// The routine that a node of this file calls, if it is a direct call.
    pub fn callee(&self, file: usize, node: &Node) -> Option<usize> {
        node.callee().map(|index| self.routine_ids[file][index])
    }

    /// The declaration that a test sees, or else the best one, with its file.
    pub fn declared(&self, routine: usize) -> (&'a Parsed, &'a Declaration) {
        let routine = &self.routines[routine];
        routine
            .visible
            .map_or((self.files[routine.file], routine.declaration), |visible| (self.main(), visible))
    }

    pub fn signature(&self, routine: usize) -> Option<&'a Signature> {
        let (file, declaration) = self.declared(routine);
        file.ty(declaration.ty).signature()
    }

    pub fn result(&self, routine: usize) -> CType<'a> {
        self.declared(routine)
            .0
            .ty(self.signature(routine).map(|signature| signature.result).unwrap_or_default())
    }

    pub fn parameter_types(&self, routine: usize) -> impl Iterator<Item = CType<'a>> + use<'a> {
        let (file, declaration) = self.declared(routine);
        declaration.parameters.iter().map(move |parameter| file.ty(parameter.ty))
    }

    /// A prototype may leave out the name that the definition has.
    pub fn parameter_name(&self, routine: usize, index: usize) -> &'a str {
        let declarations = [self.routines[routine].declaration, self.declared(routine).1];
        let names = declarations.into_iter().filter_map(|declaration| declaration.parameters.get(index));
        names.map(|parameter| parameter.name.as_str()).find(|name| !name.is_empty()).unwrap_or("")
    }

    /// The same type as the file under test knows it, if a test could declare one.
    pub fn visible_type(&self, ty: CType<'a>) -> Option<CType<'a>> {
        match ty.record() {
            Some(record) => self.visible_record(&record.key),
            None => ty.numeric().map(|_| ty),
        }
    }

    pub fn visible_record(&self, key: &str) -> Option<CType<'a>> {
        Some(self.main().ty(self.visible_records.get(key)?.ty))
    }

    /// The definitions of a record, each with its file.
    pub fn records(&self, key: &str) -> impl Iterator<Item = (&'a Parsed, &'a Record)> {
        let all = self.files.iter().flat_map(|&file| file.records.iter().map(move |record| (file, record)));
        all.filter(move |(_, record)| record.complete && record.key == key)
    }

    pub fn reads_errno(&self) -> bool {
        self.live.ones().any(|id| self.routines[id].name() == "__errno_location")
    }
}
