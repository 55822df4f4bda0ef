//! The worker's side of running tests.

use anyhow::{Result, bail};
use casewright_model::{
    Ending, MAX_VARARGS, Observation, Path, Program, Runner, Setting, SiteId, SourceId, Test, Trace, Unit,
    Value,
};

use crate::memory::globals::Globals;
use crate::memory::space::{self, control};
use crate::observe::Observer;
use crate::world::{Loaded, Stop, World, lasting, tables, world};
use crate::{Image, calls, context, signals};

const CONSTRUCTOR_FUEL: i64 = 1 << 30;

/// Runs tests. It exists only inside a worker: see [`Image::spawn`].
pub struct Machine {
    /// The copy of the image that the present layout does not use.
    spare: Option<Loaded>,
    /// Ties the machine to the worker's one thread.
    _thread: std::marker::PhantomData<*const ()>,
}

impl Machine {
    /// Sets the process up. None of the user's code runs before `enter_sandbox` has succeeded.
    pub(crate) fn start(
        image: &Image,
        unit: &Unit,
        program: &Program,
        enter_sandbox: impl FnOnce() -> Result<()>,
    ) -> Result<Self> {
        // SAFETY: a worker exits without returning from the call that borrowed these.
        unsafe { World::install(lasting(image), lasting(unit), lasting(program))? };
        signals::install()?;
        enter_sandbox()?;
        load(space::IMAGES[0])?;
        Ok(Self { spare: None, _thread: std::marker::PhantomData })
    }
}

/// Makes a new copy of the image the world's, with its constructors run.
fn load(base: usize) -> Result<()> {
    let image = world().image;
    world().loaded = Loaded { range: image.load(base)?, ..Loaded::default() };
    // SAFETY: the export has this type, and runs none of the user's code.
    unsafe { std::mem::transmute::<usize, extern "C" fn()>(base + image.exports.poison_globals)() };
    world().loaded.globals = Globals::capture(base + image.exports.writable);
    world().reset();
    control().fuel = CONSTRUCTOR_FUEL;
    context::enter(calls::construct, 0);
    let world = world();
    match world.stop {
        Stop::Ended(Ending::Passed) if world.heap.blocks.is_empty() => {
            world.loaded.globals = Globals::capture(base + image.exports.writable);
        }
        Stop::Ended(Ending::Passed) => world.loaded.constructs_each_run = true,
        _ => match world.program.places.get(control().place as usize) {
            Some(place) => {
                let file = world.program.files[place.file].display();
                bail!("{file}:{}: a constructor stops here, before any test can start", place.line)
            }
            None => bail!("a constructor stops before any test can start"),
        },
    }
    Ok(())
}

/// Runs the test once, with the room that its buffers have now.
#[inline(always)]
fn attempt(test: &Test) -> Stop {
    let before = world();
    before.reset();
    before.test = test;
    context::enter(calls::perform, before.layout as usize % 64 * 0x150);
    let after = world();
    if after.image.uses_float_environment {
        context::reset_float_environment();
    }
    if !after.paths.turns.is_empty() {
        after.paths.measure(after.program);
    }
    after.stop
}

#[inline(always)]
fn run_with_growth(test: &Test, mut before_attempt: impl FnMut()) -> Ending {
    world().growth.reset();
    loop {
        before_attempt();
        match attempt(test) {
            Stop::Grew => {}
            Stop::Exited(_) | Stop::Ended(Ending::Passed) => return Ending::Passed,
            Stop::Ended(_) if world().growth.made_up_elements(world().unit) => return Ending::Invalid,
            Stop::Ended(ending) => return ending,
        }
    }
}

/// Finds, by bisection, the fewest elements that each buffer must gain.
fn trim_growth(test: &Test) {
    let mut index = 0;
    while let Some(&gain) = world().growth.gains.get(index) {
        let (mut least, mut most) = (gain.needed, gain.given);
        // The access that was seen is usually the last, so that is tried first.
        let mut count = least;
        while least < most {
            world().growth.try_with(index, count);
            let stop = attempt(test);
            match world().growth.gains[index].needed {
                needed if stop == Stop::Grew && needed > count => least = needed,
                _ => most = count,
            }
            count = least.midpoint(most);
        }
        world().growth.try_with(index, most);
        index += 1;
    }
}

/// Enlarges the buffers that grew in the last run, which was of this very `test`.
fn enlarge(unit: &Unit, test: &mut Test) -> bool {
    trim_growth(test);
    let gains = &world().growth.gains;
    let mut wanted: Vec<(Path, usize)> = Vec::new();
    unit.for_each_slot(test, &mut |path, _, value| {
        let gain = gains.iter().find(|gain| std::ptr::eq(gain.value, value));
        wanted.extend(gain.map(|gain| (path.to_vec(), unit.count(gain.buffer, value) + gain.given)));
    });
    for (path, count) in &wanted {
        unit.edit(test, path, |shape, value| {
            if let Some(buffer) = unit.shapes[shape].buffer() {
                unit.resize(buffer, value, *count);
            }
        });
    }
    !wanted.is_empty()
}

fn spell_out_defaults(test: &mut Test) -> bool {
    let world = world();
    let defaults: Vec<_> = world.scripts.defaults_given(world.run).collect();
    for &(source, answer) in &defaults {
        test.settings.retain(|setting| setting.source != source);
        test.settings.push(Setting { source, value: Value::List(vec![answer.clone()]) });
    }
    !defaults.is_empty()
}

#[inline]
fn needs_repair() -> bool {
    world().growth.helped() || world().varargs.lacking.is_some()
}

fn mend(test: &mut Test) -> bool {
    let unit = world().unit;
    // Buffers are known by their addresses, and the caller may have run a copy.
    if !std::ptr::eq(world().test, test) {
        run_with_growth(test, || {});
    }
    let mut changed = false;
    for _ in 0..MAX_VARARGS * test.calls.len() {
        if !world().varargs.lacking.is_some_and(|lacking| lacking.supply(unit, test)) {
            break;
        }
        changed = true;
        run_with_growth(test, || {});
    }
    if !world().growth.helped() {
        return changed;
    }
    if enlarge(unit, test) {
        return true;
    }
    // The buffer is in a stub's default answer, which the test must hold before it can grow.
    if spell_out_defaults(test) {
        run_with_growth(test, || {});
        enlarge(unit, test);
        return true;
    }
    changed
}

fn observe(test: &Test, expected: Option<&Observation>) -> (Ending, Observation) {
    // SAFETY: the observer is gone when this function returns.
    let expected = expected.map(|expected| unsafe { lasting(expected) });
    let ending = run_with_growth(test, || world().observer = Some(Box::new(Observer::new(test, expected))));
    let exit = if let Stop::Exited(status) = world().stop { Some(status) } else { None };
    (ending, world().observer.take().map(|observer| observer.finish(exit)).unwrap_or_default())
}

fn set_fuel(fuel: u64) {
    let (world, fuel) = (world(), fuel.min(i64::MAX as u64 / 2) as i64);
    // Keeps the last run's count of steps as it was.
    control().fuel = fuel - (world.fuel - control().fuel.max(0));
    world.fuel = fuel;
}

/// See [`Switchboard::trial`](casewright_model::Switchboard::trial).
pub(crate) fn verify(test: &Test, expected: &Observation, fuel: u64) -> (Ending, Observation) {
    let usual_fuel = world().fuel as u64;
    set_fuel(fuel);
    let (ending, found) = observe(test, Some(expected));
    set_fuel(usual_fuel);
    // The buffers of a written test do not grow.
    if world().growth.helped() { (Ending::Invalid, Observation::default()) } else { (ending, found) }
}

impl Runner for Machine {
    #[inline]
    fn run(&mut self, test: &Test) -> Ending {
        run_with_growth(test, || {})
    }

    #[inline]
    fn trace(&self) -> Trace<'_> {
        let (world, control, (reached, states)) = (world(), control(), tables());
        Trace {
            reached: &reached[..control.reached_count as usize],
            states,
            steps: (world.fuel - control.fuel.max(0)).max(0) as u64,
            peak_bytes: world.heap.peak as u64,
            calls_made: world.calls_made,
            births: world.births,
            called_back: world.scripts.called_back,
            lacked_memory: world.scripts.lacked_memory,
        }
    }

    #[inline]
    fn repair(&mut self, test: &mut Test) -> bool {
        needs_repair() && mend(test)
    }

    fn compared_bytes(&self, site: SiteId) -> [&[u8]; 2] {
        world().comparisons.operands(site)
    }

    fn demand(&self, source: SourceId) -> usize {
        world().scripts.taken(world().run, source)
    }

    fn observe(&mut self, test: &Test) -> (Ending, Observation) {
        observe(test, None)
    }

    fn set_fuel(&mut self, fuel: u64) {
        set_fuel(fuel);
    }

    fn set_layout(&mut self, layout: u32) {
        world().is_blank = layout & casewright_model::BLANK != 0;
        let layout = layout & !casewright_model::BLANK;
        let other_copy = (layout == 0) != (world().layout == 0);
        world().layout = layout;
        control().garbage = u64::from_ne_bytes([world().garbage(); 8]);
        if other_copy {
            let last = std::mem::take(&mut world().loaded);
            match self.spare.replace(last) {
                Some(spare) => world().loaded = spare,
                None => load(space::IMAGES[1]).expect("the image has been loaded once"),
            }
        }
    }
}
