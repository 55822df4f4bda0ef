//! Which goals are still open, given the edges that have been taken.

use casewright_model::{Edge, GoalId, Grade, Program, RoutineId};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Open,
    Met(Grade),
    Infeasible,
}

pub struct Goals<'p> {
    program: &'p Program,
    by_edge: Vec<Vec<GoalId>>,
    grades: Vec<Option<Grade>>,
    states: Vec<State>,
    open: usize,
    met: usize,
}

impl<'p> Goals<'p> {
    pub fn new(program: &'p Program) -> Self {
        let mut by_edge = vec![Vec::new(); program.edge_count()];
        for (at, goal) in program.goals.iter().enumerate() {
            goal.ways.iter().flatten().for_each(|edge| by_edge[edge.index()].push(GoalId::new(at)));
        }
        by_edge.iter_mut().for_each(Vec::dedup);
        let state = |goal: &casewright_model::Goal| {
            if goal.ways.is_empty() { State::Infeasible } else { State::Open }
        };
        let states: Vec<State> = program.goals.iter().map(state).collect();
        let open = states.iter().filter(|&&state| state == State::Open).count();
        Self { program, by_edge, grades: vec![None; program.edge_count()], states, open, met: 0 }
    }

    pub fn open_count(&self) -> usize {
        self.open
    }

    pub fn met_count(&self) -> usize {
        self.met
    }

    pub fn open(&self) -> impl Iterator<Item = GoalId> {
        (0..self.states.len()).filter(|&at| self.states[at] == State::Open).map(GoalId::new)
    }

    /// Whether some goal is met only through undefined arithmetic or forced state.
    pub fn can_improve(&self) -> bool {
        self.states.iter().any(|state| matches!(state, State::Met(grade) if *grade < Grade::Clean))
    }

    /// The best grade of any test that has taken the edge.
    pub fn grade(&self, edge: Edge) -> Option<Grade> {
        self.grades[edge.index()]
    }

    pub fn is_covered(&self, edge: Edge) -> bool {
        self.grade(edge) > Some(Grade::Failing)
    }

    pub fn is_goal(&self, edge: Edge) -> bool {
        !self.by_edge[edge.index()].is_empty()
    }

    /// Whether an open goal is waiting for the edge.
    pub fn is_wanted(&self, edge: Edge) -> bool {
        !self.is_covered(edge)
            && self.by_edge[edge.index()].iter().any(|goal| self.states[goal.index()] == State::Open)
    }

    /// Whether the edge belongs to a goal that nothing can meet.
    pub fn is_impossible(&self, edge: Edge) -> bool {
        self.by_edge[edge.index()].iter().any(|&goal| {
            self.states[goal.index()] == State::Infeasible
                && self.program.goals[goal].ways.contains(&vec![edge])
        })
    }

    /// Says whether no test of that grade had taken the edge before.
    pub fn take(&mut self, edge: Edge, grade: Grade) -> bool {
        if self.grade(edge) >= Some(grade) {
            return false;
        }
        self.grades[edge.index()] = Some(grade);
        for &id in &self.by_edge[edge.index()] {
            let of_way = |way: &Vec<Edge>| way.iter().map(|edge| self.grades[edge.index()]).min().flatten();
            let best = self.program.goals[id].ways.iter().filter_map(of_way).max();
            if let Some(grade) = best.filter(|&grade| grade > Grade::Failing) {
                let before = std::mem::replace(&mut self.states[id.index()], State::Met(grade));
                self.open -= usize::from(before == State::Open);
                self.met += usize::from(!matches!(before, State::Met(_)));
            }
        }
        true
    }

    pub fn rule_out(&mut self, goal: GoalId) {
        if self.states[goal.index()] == State::Open {
            self.states[goal.index()] = State::Infeasible;
            self.open -= 1;
        }
    }

    /// By routine: whether it, or something that it calls, has an open goal.
    pub fn promising_routines(&self) -> Vec<bool> {
        let routines = &self.program.routines;
        let mut callers = vec![Vec::new(); routines.len()];
        for (at, routine) in routines.iter().enumerate() {
            routine.callees.iter().for_each(|callee| callers[callee.index()].push(RoutineId::new(at)));
        }
        let mut promising = vec![false; routines.len()];
        let routine_of = |goal: GoalId| self.program.places[self.program.goals[goal].place].routine;
        let mut pending: Vec<RoutineId> = self.open().map(routine_of).collect();
        while let Some(routine) = pending.pop() {
            if !std::mem::replace(&mut promising[routine.index()], true) {
                pending.extend(&callers[routine.index()]);
            }
        }
        promising
    }
}
