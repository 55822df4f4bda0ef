//! Whole C files: a suite, and a finding's reproducer.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Result, ensure};
use casewright_files::STAMP;
use casewright_model::{Case, Fault, FaultKind, Finding, Observation, PlaceId, StubOrigin};

use crate::body::Body;
use crate::c::text::{comment, in_comment, string};
use crate::c::wrap::wrap;
use crate::context::{Context, is_redirected};
use crate::folder::Home;
use crate::names::fault_words;
use crate::{stubs, support};

pub struct TestFile {
    pub text: String,
    /// For each case, its lines, counting from 1.
    pub case_lines: Vec<Range<usize>>,
}

pub struct Renderer<'a> {
    pub context: &'a Context<'a>,
    pub home: &'a Home,
    /// Symbols that the linker misses.
    pub missing: &'a BTreeSet<String>,
}

impl Renderer<'_> {
    pub fn suite(&self, cases: &[&Case]) -> Result<TestFile> {
        let bodies: Vec<Body> = cases.iter().map(|case| self.case_body(case)).collect();
        let source = self.home.relative(&self.context.unit.files[0].path);
        let mut lines = vec![
            format!("/* Tests of {}, written by casewright. Run them with `make test`.", in_comment(&source)),
            " * They record what the code does now, which may not be what it should do.".into(),
            format!(" * {STAMP} */"),
        ];
        self.preamble(&bodies, "", &mut lines)?;

        let mut case_lines = Vec::new();
        for (case, body) in cases.iter().zip(&bodies) {
            lines.push(String::new());
            lines.extend(self.case_comments(case));
            let start = lines.len() + 1;
            lines.extend([format!("TEST({})", case.name), "{".into()]);
            body.statements.iter().for_each(|statement| wrap(statement, 4, &mut lines));
            lines.push("}".into());
            case_lines.push(start..lines.len() + 1);
        }
        Ok(TestFile { text: lines.join("\n") + "\n", case_lines })
    }

    /// The program, and its last call.
    pub fn reproducer(&self, finding: &Finding) -> Result<(String, String)> {
        let mut body = Body::new(self.context);
        body.write(&finding.test, &Observation::default());
        let symptom =
            if finding.fault.kind == FaultKind::EndlessLoop { "which never ends" } else { "which fails" };
        let mut lines = vec![
            format!("/* {}", in_comment(&self.fault_text(finding.fault))),
            format!(" * `make reproduce-{}` builds and runs this program, {symptom}.", finding.id),
            format!(" * {STAMP} */"),
            "#define CW_REPRODUCER".into(),
            "#include \"../support/casewright.c\"".into(),
            String::new(),
        ];
        self.preamble(std::slice::from_ref(&body), "../", &mut lines)?;
        lines.extend(["", "int main(void)", "{"].map(String::from));
        body.statements.iter().for_each(|statement| wrap(statement, 4, &mut lines));
        lines.extend(["    return 0;", "}", ""].map(String::from));
        Ok((lines.join("\n"), body.last_call))
    }

    /// From the source's inclusion to the last stub, for a file that is `up` from the folder.
    fn preamble(&self, bodies: &[Body], up: &str, lines: &mut Vec<String>) -> Result<()> {
        let (context, unit) = (self.context, self.context.unit);
        let source = self.home.relative(&unit.files[0].path);
        ensure!(
            !source.contains(['"', '\n']) && !source.contains("??"),
            "{source}: C cannot include a file of this name"
        );
        let mut statements = bodies.iter().flat_map(|body| &body.statements);
        let intercepts = statements
            .any(|line| ["FAIL_ALLOCATION(", "CHECK_EXIT("].iter().any(|name| line.starts_with(name)));
        if intercepts || !unit.prologue.is_empty() || unit.stubs.iter().any(is_redirected) {
            lines.push(format!("#include \"{up}{}\"", self.home.redirects()));
        }
        lines.extend(context.main.iter().map(|main| format!("#define main {main}")));
        lines.push(format!("#include \"{}{source}\"", if source.starts_with('/') { "" } else { up }));
        lines.extend(context.main.iter().map(|_| "#undef main".into()));
        let replaced = unit
            .stubs
            .iter()
            .filter(|stub| stub.origin == StubOrigin::Replaced)
            .map(|stub| stub.name.as_str());
        let clashing = support::macro_names().filter(|name| unit.taken_names.contains(*name));
        lines.extend(replaced.chain(clashing).map(|name| format!("#undef {name}")));
        lines.extend([String::new(), format!("#include \"{up}support/casewright.h\"")]);

        lines.extend((!unit.inline_only.is_empty() || !self.missing.is_empty()).then(String::new));
        lines.extend(unit.inline_only.iter().map(|name| format!("extern __typeof__({name}) {name};")));
        lines.extend(self.missing.iter().map(|symbol| format!("NEVER_CALLED({symbol})")));
        lines.extend(stubs::definitions(
            context,
            bodies.iter().flat_map(|body| body.callees.clone()).collect(),
        ));
        Ok(())
    }

    fn case_body(&self, case: &Case) -> Body<'_> {
        let mut body = Body::new(self.context);
        if let Some(&fault) = case.undefined.first() {
            body.push(format!("SKIP_UNDER_UBSAN({});", string(self.fault_text(fault).as_bytes())));
        }
        body.write(&case.test, &case.observation);
        if let Some(object) = body.abandoned_object() {
            body.push(format!("ALLOW_LEAKS(); {}", comment(&format!("{object} is never destroyed"))));
        } else if self.is_forced(case) && body.may_allocate() {
            body.push("ALLOW_LEAKS();".into());
        }
        body
    }

    fn is_forced(&self, case: &Case) -> bool {
        case.test.calls.iter().any(|call| self.context.unit.functions[call.function].forced)
    }

    fn case_comments(&self, case: &Case) -> Vec<String> {
        let (unit, program) = (self.context.unit, self.context.program);
        let mut notes = vec![match case.purpose.map(|goal| &program.goals[goal]) {
            Some(goal) => format!("{}  {}", self.place_text(goal.place), goal.words()),
            None => {
                let (file, function) =
                    (unit.files[0].path.file_name().unwrap_or_default(), &unit.functions[case.function]);
                format!("{}:{}  {}", file.display(), function.line, function.name)
            }
        }];
        notes.extend((!case.remark.is_empty()).then(|| case.remark.clone()));
        if self.is_forced(case) {
            notes.push(
                "Forced: it sets private state or calls a private function, as no caller could.".into(),
            );
        }
        notes.extend(
            case.undefined
                .iter()
                .map(|&fault| format!("Relies on undefined behaviour: {}", self.fault_text(fault))),
        );
        let last = notes.len() - 1;
        let line = |(at, note): (usize, &String)| {
            format!(
                "{} {}{}",
                if at == 0 { "/*" } else { " *" },
                in_comment(note),
                if at == last { " */" } else { "" }
            )
        };
        notes.iter().enumerate().map(line).collect()
    }

    fn place_text(&self, place: PlaceId) -> String {
        let (files, place) = (&self.context.program.files, &self.context.program.places[place]);
        format!("{}:{}", files[place.file].file_name().unwrap_or_default().display(), place.line)
    }

    fn fault_text(&self, fault: Fault) -> String {
        format!("{} at {}", fault_words(fault.kind), self.place_text(fault.place))
    }
}
