//! A z3 child process, spoken to in SMT-LIB. It starts on first use, and again after being killed.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use casewright_ir::Binary;
use rustc_hash::FxHashSet;

use super::{Outcome, smt};
use crate::budget::{Budget, MILLISECOND};
use crate::term::{Node, Term, Terms};

const MEMORY_MEGABYTES: u32 = 1024;
/// Prices, in nominal nanoseconds.
const RESOURCE_UNIT: u64 = 300;
const DEFINITION: u64 = 12_000;
const ROUND_TRIP: u64 = 250_000;
/// z3 does not count all of its work, so a query is ended at this multiple of its nominal time.
const PATIENCE: u32 = 4;
/// How long z3 may overrun its own time limit before it is killed.
const GRACE: Duration = Duration::from_millis(25);
/// On top of that for the first query, so that a slow start never has z3 killed again and again.
const START_UP: Duration = Duration::from_millis(250);
/// z3 takes and frees megabytes in each query. If they stay mapped, small queries are five times faster.
const KEEP_MEMORY: &str = "glibc.malloc.trim_threshold=268435456:glibc.malloc.mmap_threshold=33554432:\
    glibc.malloc.top_pad=8388608:glibc.malloc.hugetlb=1";
const END_OF_REPLY: &str = "end-of-reply";

const BIT_BLAST: &str = "(check-sat-using (then simplify propagate-values solve-eqs elim-uncnstr simplify \
    max-bv-sharing bit-blast sat))";
const BIT_BLAST_FLOATS: &str = "(check-sat-using (then simplify solve-eqs fpa2bv simplify propagate-values \
    ackermannize_bv bit-blast (cond is-propositional sat smt)))";

pub struct Query<'a> {
    pub constraints: &'a [Term],
    pub cone: &'a [Term],
    pub variables: &'a [Term],
}

#[derive(Default)]
pub struct Z3 {
    process: Option<Process>,
    /// One scope for each constraint that is asserted, with the terms that it introduced.
    scopes: Vec<(Term, Vec<Term>)>,
    defined: FxHashSet<Term>,
    /// Scopes that z3 still holds, to be popped before the next query.
    stale: usize,
}

struct Process {
    child: Child,
    requests: Sender<String>,
    replies: Receiver<String>,
    /// z3's running count of the resources that it has used.
    counted: u64,
}

impl Process {
    fn start() -> Option<Self> {
        let mut command = Command::new("z3");
        command
            .args(["-in", "-smt2", &format!("-memory:{MEMORY_MEGABYTES}")])
            .env("GLIBC_TUNABLES", KEEP_MEMORY);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let (mut input, mut lines) = (child.stdin.take()?, BufReader::new(child.stdout.take()?).lines());
        let ((requests, incoming), (outgoing, replies)) = (channel::<String>(), channel());
        // Either pipe may block for as long as z3 is stuck, so a thread waits on them.
        std::thread::spawn(move || {
            for request in incoming {
                input.write_all(format!("{request}(echo \"{END_OF_REPLY}\")\n").as_bytes()).ok()?;
                let mut reply = String::new();
                while let Some(line) = Some(lines.next()?.ok()?).filter(|line| !line.contains(END_OF_REPLY)) {
                    reply.extend([&line, "\n"]);
                }
                outgoing.send(reply).ok()?;
            }
            Some(())
        });
        Some(Self { child, requests, replies, counted: 0 })
    }

    fn ask(&mut self, request: String, limit: Duration) -> Option<String> {
        self.requests.send(request).ok()?;
        self.replies.recv_timeout(limit).ok()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // These fail only if it has already gone.
        let _ = (self.child.kill(), self.child.wait());
    }
}

impl Z3 {
    pub fn forget(&mut self) {
        self.keep_scopes(0);
    }

    fn keep_scopes(&mut self, count: usize) {
        for (_, introduced) in self.scopes.drain(count..) {
            self.stale += 1;
            self.defined.retain(|term| introduced.binary_search(term).is_err());
        }
    }

    pub fn check(&mut self, terms: &Terms, query: &Query, incremental: bool, budget: &mut Budget) -> Outcome {
        let weight: u64 = query.cone.iter().map(|&term| weight(terms, term)).sum();
        if budget.is_spent() || ROUND_TRIP + weight * DEFINITION > budget.left() {
            return Outcome::Undecided;
        }
        self.converse(terms, query, incremental, budget).unwrap_or_else(|| {
            *self = Self::default();
            budget.spend(u64::MAX);
            Outcome::Undecided
        })
    }

    /// Nothing if z3 is missing, stuck, dead or complaining, and so must be started afresh.
    fn converse(
        &mut self,
        terms: &Terms,
        query: &Query,
        incremental: bool,
        budget: &mut Budget,
    ) -> Option<Outcome> {
        let mut request = self.assertions(terms, query.constraints, incremental, budget);
        let patience = Duration::from_nanos(budget.left()) * PATIENCE + Duration::from_millis(50);
        let time = budget.time_left().map_or(patience * PATIENCE, |left| left.min(patience));
        let floats = query.cone.iter().any(|&term| match terms.node(term) {
            Node::Unary(op, _) => op.takes_float() || op.gives_float(),
            Node::Binary(op, ..) => op.takes_floats(),
            _ => false,
        });
        request += &format!(
            "(set-option :rlimit {})(set-option :timeout {}){}(set-option :rlimit 0)(get-info :rlimit)",
            (budget.left() / RESOURCE_UNIT).clamp(1, u32::MAX.into()),
            time.as_millis().clamp(1, u32::MAX.into()),
            if floats { BIT_BLAST_FLOATS } else { BIT_BLAST },
        );
        let mut grace = GRACE;
        if self.process.is_none() {
            (self.process, grace) = (Process::start(), GRACE + START_UP);
        }
        let process = self.process.as_mut()?;
        let reply = process.ask(request, time + grace)?;
        let counted =
            reply.rsplit(' ').next()?.trim_end_matches([')', '\n']).parse().unwrap_or(process.counted);
        budget.spend(ROUND_TRIP + counted.saturating_sub(process.counted) * RESOURCE_UNIT);
        process.counted = counted;
        // The verdict must come first: after an error, z3 goes on without the assertion.
        match reply.lines().next()? {
            "unsat" => Some(Outcome::Impossible),
            "sat" if query.variables.is_empty() => Some(Outcome::Satisfied(Default::default())),
            "sat" => {
                let names: Vec<String> = query.variables.iter().map(|&it| smt::name(terms, it)).collect();
                let wait = GRACE + Duration::from_nanos(MILLISECOND) * names.len() as u32 + time;
                let values = smt::values(&process.ask(format!("(get-value ({}))", names.join(" ")), wait)?);
                let model = query.variables.iter().copied().zip(values.iter().copied()).collect();
                (values.len() == names.len()).then_some(Outcome::Satisfied(model))
            }
            "unknown" => {
                budget.spend(u64::MAX);
                Some(Outcome::Undecided)
            }
            _ => None,
        }
    }

    /// The commands that leave exactly these constraints asserted.
    fn assertions(
        &mut self,
        terms: &Terms,
        constraints: &[Term],
        incremental: bool,
        budget: &mut Budget,
    ) -> String {
        let shared = self.scopes.iter().zip(constraints).take_while(|((old, _), new)| old == *new).count();
        self.keep_scopes(if incremental { shared } else { 0 });
        let mut text = format!("(pop {})", std::mem::take(&mut self.stale));
        for &constraint in &constraints[self.scopes.len()..] {
            let introduced = terms.cone(&[constraint], |term| self.defined.contains(&term));
            budget.spend(introduced.len() as u64 * DEFINITION);
            text += "(push)";
            text.extend(introduced.iter().map(|&term| smt::definition(terms, term)));
            text += &format!("(assert {})\n", smt::name(terms, constraint));
            self.defined.extend(&introduced);
            self.scopes.push((constraint, introduced));
        }
        text
    }
}

/// Roughly how many simple terms cost z3 as much to take in as this one.
fn weight(terms: &Terms, term: Term) -> u64 {
    let square = u64::from(terms.bits(term)).pow(2);
    match terms.node(term) {
        Node::Constant(_) => 0,
        Node::Binary(Binary::FloatDiv | Binary::FloatMul, ..) => square,
        Node::Binary(op, ..) if op.gives_float() || op.is_division() => square / 8,
        Node::Binary(Binary::Mul, ..) => square / 32,
        Node::Unary(op, _) if op.gives_float() || op.takes_float() => 300,
        Node::Lookup(table, _) => terms.table(table).len() as u64 / 2,
        _ => 1,
    }
}
