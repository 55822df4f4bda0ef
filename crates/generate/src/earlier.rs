//! What a run takes over from stored suites, and what has changed since they were recorded.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use casewright_emit::Written;
use casewright_files::counted;
use casewright_model::{Case, Edge, Fate, Finding, GoalId, GoalKind, Program, Start, Suite, Test, Verdict};
use casewright_store::{GoalKey, Names, Script, Stored, StoredTest, mutant_keys};

use crate::changes::Changes;
use crate::compiled::Compiled;
use crate::recheck::Recheck;

pub struct Earlier<'a> {
    compiled: &'a Compiled,
    names: &'a Names<'a>,
    goals: &'a [GoalKey],
    goal_ids: HashMap<&'a GoalKey, GoalId>,
    /// The tests that stay, each as it was stored and as it runs now.
    kept: Vec<(StoredTest, Case)>,
    seeds: Vec<Test>,
    findings: Vec<Finding>,
    /// Only from suites of this very code.
    verdicts: HashMap<GoalId, Verdict>,
    equivalents: HashMap<(String, usize), String>,
    /// The keys of mutants that outlived a search of earlier code.
    old_survivors: BTreeSet<String>,
    /// Tests of functions that the options leave out. They stay stored, for when the options change back.
    pub dormant: Vec<StoredTest>,
    pub changes: Changes,
    pub notes: Vec<String>,
}

impl<'a> Earlier<'a> {
    pub fn new(compiled: &'a Compiled, names: &'a Names<'a>, goals: &'a [GoalKey]) -> Self {
        let goal_ids = goals.iter().enumerate().map(|(at, key)| (key, GoalId::new(at))).collect();
        let (kept, seeds, findings, verdicts, dormant, changes, notes) = Default::default();
        let (equivalents, old_survivors) = Default::default();
        Self {
            compiled,
            names,
            goals,
            goal_ids,
            kept,
            seeds,
            findings,
            verdicts,
            equivalents,
            old_survivors,
            dormant,
            changes,
            notes,
        }
    }

    fn program(&self) -> &'a Program {
        &self.compiled.built.program
    }

    /// With `only_if_new`, a test is kept only if it meets a goal, or calls a function, that the
    /// tests so far do not.
    pub fn take_in(&mut self, mut stored: Stored, code: &str, only_if_new: bool) -> Result<()> {
        let recheck = Recheck::new(self.compiled)?;
        for (old, new) in stored.follow(self.names, self.program(), self.goals) {
            self.notes.push(format!("`{old}` is now `{new}`, and its tests follow it"));
        }
        let runnable = self.runnable(stored.tests);
        let cases = recheck.cases(&runnable.iter().map(|(_, test)| test).collect::<Vec<_>>())?;
        let mut known: HashSet<Test> = self.kept.iter().map(|(_, case)| case.test.clone()).collect();
        let mut untaken = self.untaken_edges();
        for ((old, test), case) in runnable.into_iter().zip(cases) {
            let case = match case {
                Ok(case) => case,
                Err(cause) => {
                    self.changes.failure(&old.name, &cause);
                    self.seeds.push(test);
                    continue;
                }
            };
            let new = self.names.script(&case.test, &case.observation);
            self.changes.results(&old, &self.names.differences(&old.script, &new));
            let adds_edges = case.edges.iter().filter(|edge| untaken.remove(edge)).count() > 0;
            let is_tested = || self.kept.iter().any(|(other, _)| other.function == old.function);
            if (!only_if_new || adds_edges || !is_tested()) && known.insert(case.test.clone()) {
                self.kept.push((old, case));
            } else {
                self.seeds.push(test);
            }
        }

        let reproducer = |finding: &casewright_store::StoredFinding| {
            Some((finding.kind, self.names.test(&finding.script).ok()?))
        };
        let reproducers: Vec<_> = stored.findings.iter().filter_map(reproducer).collect();
        for (fault, (_, test)) in recheck.faults(&reproducers)?.into_iter().zip(reproducers) {
            match fault {
                Some(fault) => self.findings.push(Finding { id: String::new(), fault, test }),
                None => self.seeds.push(test),
            }
        }
        for survivor in stored.survivors {
            match survivor.equivalent {
                Some(reason) if stored.code == code => {
                    _ = self.equivalents.insert((survivor.mutant, survivor.after), reason)
                }
                None if stored.code != code => _ = self.old_survivors.insert(survivor.mutant),
                _ => {}
            }
        }
        for unmet in stored.unmet.into_iter().filter(|_| stored.code == code) {
            let Some(&goal) = self.goal_ids.get(&unmet.goal) else { continue };
            if unmet.infeasible {
                self.verdicts.insert(goal, Verdict::Infeasible { reason: unmet.reason });
            } else {
                self.verdicts.entry(goal).or_insert(Verdict::Open { obstacle: unmet.reason });
            }
        }
        Ok(())
    }

    fn untaken_edges(&self) -> HashSet<Edge> {
        let mut edges: HashSet<Edge> =
            self.program().goals.iter().flat_map(|goal| goal.ways.iter().flatten()).copied().collect();
        self.kept.iter().flat_map(|(_, case)| &case.edges).for_each(|edge| _ = edges.remove(edge));
        edges
    }

    /// Sets aside the tests that are no tests of this unit.
    fn runnable(&mut self, tests: Vec<StoredTest>) -> Vec<(StoredTest, Test)> {
        let (mut runnable, mut removed, mut dropped) = (Vec::new(), BTreeSet::new(), 0);
        let (names, program, dormant) = (self.names, self.program(), self.dormant.len());
        let missing = |script: &Script| -> Vec<String> {
            let called = script.calls.iter().map(|call| &call.call);
            called.filter(|name| names.function_id(name).is_none()).cloned().collect()
        };
        for stored in tests {
            let missing = missing(&stored.script);
            if let Some(gone) = missing.iter().find(|name| !names.is_defined(program, name)) {
                removed.insert(format!("`{gone}`"));
                dropped += 1;
            } else if !missing.is_empty() {
                self.dormant.push(stored);
            } else {
                match names.test(&stored.script) {
                    Ok(test) => runnable.push((stored, test)),
                    Err(error) => {
                        self.changes.failure(&stored.name, &format!("its input is ruled out: {error:#}"))
                    }
                }
            }
        }
        if dropped > 0 {
            let removed = Vec::from_iter(removed).join(", ");
            self.notes.push(format!("dropped {} of what is gone: {removed}", counted(dropped, "test")));
        }
        if self.dormant.len() > dormant {
            let count = counted(self.dormant.len() - dormant, "stored test");
            self.notes.push(format!("set aside {count} of functions that are not under test now"));
        }
        runnable
    }

    pub fn has_tests(&self) -> bool {
        !self.kept.is_empty()
    }

    /// After an edit, mutants that survived before are left alone, so that tests are added only
    /// for what is new.
    pub fn start(&mut self, searches: bool) -> Start {
        let proved =
            self.verdicts.iter().filter(|(_, verdict)| matches!(verdict, Verdict::Infeasible { .. }));
        Start {
            done: proved.map(|(&goal, _)| goal).collect(),
            kept: self.kept.iter().map(|(_, case)| case.test.clone()).collect(),
            seeds: if searches { std::mem::take(&mut self.seeds) } else { Vec::new() },
            survivors: self.old_survivors.iter().cloned().collect(),
            exempt: Vec::new(),
            frozen: !searches,
        }
    }

    /// Gives the kept tests their names and places back, and the findings their reproducers.
    /// Unless the suite was `searched` for, the stored obstacles stand too.
    pub fn restore(&self, suite: &mut Suite, searched: bool) {
        for case in &mut suite.cases {
            if let Some(at) = case.kept {
                self.restore_case(case, &self.kept[at].0);
            }
        }
        let mut order: Vec<usize> = (0..suite.cases.len()).collect();
        order.retain(|&at| searched || suite.cases[at].kept.is_some());
        order.sort_by_key(|&at| {
            let case = &suite.cases[at];
            (self.compiled.unit.functions[case.function].line, case.kept.unwrap_or(usize::MAX))
        });
        suite.rearrange(&order);
        for (key, mutant) in mutant_keys(&suite.mutants).into_iter().zip(&mut suite.mutants) {
            let is_alive =
                matches!(mutant.fate, Fate::Dormant | Fate::Masked | Fate::Unreached | Fate::Untried);
            if let Some(reason) = self.equivalents.get(&key).filter(|_| is_alive) {
                mutant.fate = Fate::Equivalent { reason: reason.clone() };
            }
        }

        let places = &self.program().places;
        let line = |finding: &Finding| (places[finding.fault.place].file, places[finding.fault.place].line);
        let new = std::mem::take(&mut suite.findings).into_iter().filter(|_| searched);
        suite.findings = self.findings.iter().cloned().chain(new).collect();
        suite.findings.sort_by_key(line);
        suite.findings.dedup_by_key(|finding| line(finding));

        for (goal, verdict) in &self.verdicts {
            if matches!(suite.verdicts[goal.index()], Verdict::Open { .. })
                && (!searched || matches!(verdict, Verdict::Infeasible { .. }))
            {
                suite.verdicts[goal.index()] = verdict.clone();
            }
        }
    }

    /// The kept tests that hold in our own runs, and no longer with a real compiler.
    pub fn lost_in_replay(&self, written: &Written) -> Changes {
        let mut changes = Changes::default();
        for (name, cause) in &written.dropped_tests {
            if self.kept.iter().any(|(stored, _)| stored.name == *name) {
                changes.failure(name, cause);
            }
        }
        changes
    }

    /// A name tells of a goal, so it stays for as long as the test meets that goal.
    fn restore_case(&self, case: &mut Case, stored: &StoredTest) {
        let program = self.program();
        let meets = |goal: &GoalId| {
            program.goals[*goal].ways.iter().flatten().any(|edge| case.edges.binary_search(edge).is_ok())
        };
        let purpose = stored.purpose.as_ref().and_then(|key| self.goal_ids.get(key).copied()).filter(meets);
        case.function = self.names.function_id(&stored.function).unwrap_or(case.function);
        if purpose.is_some() || stored.purpose.is_none() {
            (case.purpose, case.name) = (purpose, stored.name.clone());
            case.remark.clone_from(&stored.remark);
        } else if case.purpose.is_none() {
            let is_own = |goal: &GoalId| {
                program.goals[*goal].kind == GoalKind::Branch
                    && self.goals[goal.index()].function == stored.function
            };
            case.purpose = (0..self.goals.len()).map(GoalId::new).filter(is_own).rfind(meets);
        }
    }
}
