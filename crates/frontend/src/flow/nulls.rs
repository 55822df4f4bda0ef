//! Whether the code is ready for a pointer to be null.

use rustc_hash::FxHashMap;

use super::graph::{Event, NO_ROUTINE};
use super::{Flow, Link, Reach, Slot};

/// The most slots that one question visits.
const HORIZON: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Null {
    Unnoticed,
    Tested,
    Fatal,
}

struct Question<'q, 'a> {
    flow: &'q Flow<'a>,
    subject: Slot,
    /// If the subject is a member or a static, only what these routines do with it counts.
    reach: &'q Reach,
    answers: FxHashMap<Slot, Null>,
}

impl Flow<'_> {
    /// Whether the code tests this pointer for null before it relies on it.
    pub fn tolerates_null(&self, pointer: Slot, reach: &Reach) -> bool {
        Question { flow: self, subject: pointer, reach, answers: FxHashMap::default() }.answer(pointer)
            == Null::Tested
    }
}

impl Question<'_, '_> {
    fn answer(&mut self, slot: Slot) -> Null {
        if let Some(&known) = self.answers.get(&slot) {
            return known;
        }
        if self.answers.len() > HORIZON {
            return Null::Unnoticed;
        }
        self.answers.insert(slot, Null::Unnoticed);
        let answer = self.follow(slot);
        self.answers.insert(slot, answer);
        answer
    }

    fn follow(&mut self, slot: Slot) -> Null {
        let (graph, reach) = (&self.flow.graph, self.reach);
        let (shared, is_subject) = (graph.is_shared(slot), slot == self.subject);
        let counts = |routine: u32| {
            !shared || !is_subject || routine == NO_ROUTINE || reach.routines.contains(routine as usize)
        };
        let events =
            graph.events(slot).iter().filter(|(routine, _)| counts(*routine)).map(|&(_, event)| event);
        if events.clone().any(|event| matches!(event, Event::NullTest)) {
            return Null::Tested;
        }
        let mut so_far = Null::Unnoticed;
        for event in events {
            let (answer, guards) = match event {
                Event::Flow(to, link) => match self.answer(to) {
                    Null::Tested if !link.keeps_value() => continue,
                    answer => (answer, link != Link::Argument { answered: false } && !graph.is_shared(to)),
                },
                _ => (Null::Fatal, true),
            };
            match answer {
                Null::Unnoticed => {}
                Null::Tested if guards => return answer,
                // A member's events come from many functions, so their order means nothing.
                Null::Fatal if !shared => return answer,
                _ => so_far = answer,
            }
        }
        so_far
    }
}
