//! Reads one file through libclang, once, into plain data.

mod body;
mod comments;
mod types;

use anyhow::{Context, Result, ensure};
use casewright_model::SourceFile;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::clang::kinds::cursor;
use crate::clang::{Cursor, Translation, Type};
use crate::libc;
use crate::syntax::{Declaration, Declared, Kind, Op, Parameter, Parsed, Ty, TypeData, Variable};

const MOST_ERRORS_SHOWN: usize = 10;

/// Reads a C file. If it does not compile, the error is clang's own message.
pub fn parse(file: &SourceFile) -> Result<Parsed> {
    let path = file.path.display();
    ensure!(file.path.metadata().with_context(|| path.to_string())?.is_file(), "{path}: this is not a file");
    crate::on_deep_stack(|| {
        let mut flags = vec!["-xc", "-Wno-everything"];
        flags.extend(file.flags.iter().map(String::as_str));
        let translation = Translation::parse(&file.path, &flags)?;
        let mut errors = translation.errors();
        errors.truncate(MOST_ERRORS_SHOWN);
        ensure!(errors.is_empty(), "{path} does not compile:\n{}", errors.join("\n"));
        Ok(Parsed { source: file.clone(), ..Reader::default().read(translation.root()) })
    })
}

/// The maps are keyed by libclang's identities.
#[derive(Default)]
struct Reader<'a> {
    parsed: Parsed,
    /// Every file-scope declaration of each function and variable, by the first.
    redeclarations: FxHashMap<usize, Vec<Cursor<'a>>>,
    /// Of the user's functions. The system's have names such as `read` and `time`, which comments use as words.
    function_names: FxHashSet<String>,
    typedef_names: FxHashMap<usize, String>,
    known_types: FxHashMap<usize, Ty>,
    known_records: FxHashMap<usize, usize>,
    known_fields: FxHashMap<usize, (u32, u32)>,
    known_functions: FxHashMap<usize, usize>,
    known_variables: FxHashMap<usize, usize>,
    known_locals: FxHashMap<usize, (Op, Ty)>,
    local_names: Vec<String>,
    unread_records: Vec<(usize, Type<'a>)>,
    unread_initialisers: Vec<(usize, Cursor<'a>)>,
}

impl<'a> Reader<'a> {
    fn read(mut self, root: Cursor<'a>) -> Parsed {
        // The default index stands for "no type", as of a statement.
        self.parsed.types.push(TypeData::default());
        self.known_types.insert(0, Ty::default());
        let top = root.children();
        top.iter().for_each(|&declaration| self.note(declaration));
        for declaration in top {
            match declaration.kind() {
                cursor::FUNCTION => self.read_function(declaration),
                cursor::VARIABLE if !declaration.in_system_header() => _ = self.variable(declaration),
                cursor::STRUCT | cursor::UNION if !declaration.in_system_header() => {
                    _ = self.ty(declaration.ty())
                }
                _ => {}
            }
        }
        while let Some((variable, initialiser)) = self.unread_initialisers.pop() {
            self.parsed.variables[variable].initialiser = Some(self.node(initialiser));
        }
        self.read_pending_records();
        self.parsed
    }

    fn note(&mut self, declaration: Cursor<'a>) {
        match declaration.kind() {
            cursor::FUNCTION | cursor::VARIABLE => {
                let first = declaration.first_declaration().identity();
                self.redeclarations.entry(first).or_default().push(declaration);
                if declaration.kind() == cursor::FUNCTION && !declaration.in_system_header() {
                    self.function_names.insert(declaration.name());
                }
            }
            cursor::TYPEDEF => {
                let target = declaration.typedef_target().canonical();
                if !target.is_const() && !target.is_volatile() {
                    let record = target.declaration().first_declaration().identity();
                    self.typedef_names.entry(record).or_insert_with(|| declaration.name());
                }
            }
            cursor::ENUM | cursor::STRUCT | cursor::UNION => {
                return declaration.children().into_iter().for_each(|child| self.note(child));
            }
            cursor::MACRO => _ = self.parsed.macros.insert(declaration.name()),
            cursor::ENUMERATOR => {}
            _ => return,
        }
        self.parsed.names.insert(declaration.name());
    }

    /// Of the system's thousands of declarations, only those that a test could use are kept.
    fn read_function(&mut self, declaration: Cursor<'a>) {
        let has_body =
            declaration.is_definition() && !(declaration.in_system_header() && declaration.is_inline());
        if has_body {
            let index = self.function(declaration);
            let parameters = std::mem::take(&mut self.parsed.functions[index].parameters);
            self.parsed.functions[index].body = self.body(declaration, &parameters);
            self.parsed.functions[index].parameters = parameters;
        } else if !declaration.in_system_header() || libc::may_be_callback(&declaration.name()) {
            self.function(declaration);
        }
    }

    fn function(&mut self, mention: Cursor<'a>) -> usize {
        let first = mention.first_declaration().identity();
        if let Some(&known) = self.known_functions.get(&first) {
            return known;
        }
        let all = self.redeclarations.get(&first).cloned().unwrap_or_default();
        let definition = all.iter().copied().find(|declaration| declaration.is_definition());
        let best = definition.or(all.last().copied()).unwrap_or(mention);
        let attributes =
            if definition.is_none() && best.has_attributes() { best.printed() } else { String::new() };
        let (line, in_main_file) = best.line();
        let external = best.has_external_linkage();
        let order = self.stated_order(&all);
        let declaration = Declaration {
            name: best.name(),
            symbol: symbol(best),
            ty: self.ty(best.ty()),
            parameters: self.parameters(best),
            line,
            external,
            in_main_file,
            in_system_header: match definition {
                Some(definition) => definition.in_system_header(),
                None => all.iter().any(|declaration| declaration.in_system_header()),
            },
            header: mention.first_declaration().file_name().rsplit('/').next().unwrap_or_default().into(),
            must_precede: order.before,
            must_follow: order.after,
            at_file_scope: !all.is_empty(),
            inline: best.is_inline(),
            inline_only: external
                && definition.is_some()
                && all.iter().all(|declaration| declaration.is_inline() && !declaration.says_extern())
                && !self.parsed.names.contains("__GNUC_GNU_INLINE__"),
            never_returns: attributes.to_lowercase().contains("noreturn")
                || best.ty().spelling().ends_with("((noreturn))"),
            pure: ["((const))", "((pure))"].iter().any(|attribute| attributes.contains(attribute)),
            hidden: external && best.is_hidden(),
            weak: external
                && best.has_attributes()
                && best.printed().split('{').next().is_some_and(|head| head.contains("((weak")),
            defined: definition.is_some() || attributes.contains("alias(\""),
            body: None,
        };
        self.known_functions.insert(first, self.parsed.functions.len());
        self.parsed.functions.push(declaration);
        self.parsed.functions.len() - 1
    }

    fn stated_order(&self, declarations: &[Cursor]) -> comments::Order {
        let mut order = comments::Order::default();
        for declaration in declarations.iter().filter(|declaration| !declaration.in_system_header()) {
            if let Some(comment) =
                declaration.in_text().and_then(|(text, range)| comments::beside(text, range))
            {
                order.read(&comment, &declaration.name(), |word| self.function_names.contains(word));
            }
        }
        order
    }

    fn parameters(&mut self, function: Cursor<'a>) -> Vec<Parameter> {
        let all = function.parameters();
        let read = |&parameter: &Cursor<'a>| {
            let written = self.ty(parameter.ty());
            let declared = match self.parsed.ty(written).kind() {
                Kind::Array(_, Some(count)) => Declared::Count(*count),
                Kind::Array(_, None) => dimensions(parameter, self.parsed.ty(written), &all),
                Kind::Pointer(to) if matches!(self.parsed.ty(*to).kind(), Kind::Array(_, None)) => {
                    Declared::Rows(named_dimensions(parameter, &all))
                }
                _ => Declared::Nothing,
            };
            Parameter { name: parameter.name(), ty: self.parameter_type(parameter.ty()), declared }
        };
        all.iter().map(read).collect()
    }

    fn variable(&mut self, mention: Cursor<'a>) -> usize {
        let first = mention.first_declaration().identity();
        if let Some(&known) = self.known_variables.get(&first) {
            return known;
        }
        let index = self.parsed.variables.len();
        let all = self.redeclarations.get(&first).cloned().unwrap_or_default();
        let definition =
            Some(mention.definition()).filter(|definition| definition.kind() == cursor::VARIABLE);
        let best = definition.or(all.last().copied()).unwrap_or(mention);
        let ty = self.ty(best.ty());
        if best.initialiser().is_expression() && self.parsed.ty(ty).innermost().numeric().is_none() {
            self.unread_initialisers.push((index, best.initialiser()));
        }
        self.known_variables.insert(first, index);
        self.parsed.variables.push(Variable {
            name: best.name(),
            symbol: if best.has_external_linkage() { symbol(best) } else { best.name() },
            ty,
            external: best.has_external_linkage(),
            defined: definition.is_some() || all.iter().any(|declaration| !declaration.says_extern()),
            at_file_scope: !all.is_empty(),
            in_system_header: best.in_system_header(),
            thread_local: best.is_thread_local(),
            initialiser: None,
        });
        index
    }
}

/// Only an attribute can make the linker's name differ from C's.
fn symbol(declaration: Cursor) -> String {
    let label = declaration.has_attributes().then(|| declaration.symbol()).filter(|label| !label.is_empty());
    label.map_or_else(|| declaration.name(), |label| label.trim_start_matches('\u{1}').to_owned())
}

/// The parameters that stand alone as dimensions in this one's type.
fn named_dimensions(parameter: Cursor, all: &[Cursor]) -> Vec<usize> {
    let named = |size: Cursor| {
        let mut size = size;
        while size.kind() == cursor::UNEXPOSED {
            size = *size.children().first()?;
        }
        let declaration = size.referenced().identity();
        all.iter().position(|other| size.kind() == cursor::NAME && other.identity() == declaration)
    };
    let mut found: Vec<usize> = parameter.children().into_iter().filter_map(named).collect();
    found.sort_unstable();
    found
}

fn dimensions(parameter: Cursor, written: crate::syntax::CType, all: &[Cursor]) -> Declared {
    let found = named_dimensions(parameter, all);
    let levels = std::iter::successors(Some(written), |ty| ty.element().filter(|inner| inner.is_array()));
    let variable = levels.filter(|ty| matches!(ty.kind(), Kind::Array(_, None))).count();
    match variable {
        _ if found.len() == variable => Declared::Dimensions(found),
        1 => Declared::Array,
        _ => Declared::Rows(found),
    }
}
