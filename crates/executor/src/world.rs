//! The state that a run's driver, its hooks and the signal handler share.

use std::ops::Range;

use anyhow::Result;
use casewright_instrument::abi;
use casewright_model::{
    self as model, CalleeId, Ending, Memory, Program, ResourceId, SiteId, SiteState, Test, Unit,
};

use crate::calls::Plan;
use crate::growth::Growth;
use crate::memory::globals::Globals;
use crate::memory::heap::{Block, Heap, Origin};
use crate::memory::space::{self, control};
use crate::mutants::Mutants;
use crate::objects::Objects;
use crate::observe::Observer;
use crate::paths::Paths;
use crate::runtime::compare::Comparisons;
use crate::runtime::streams::Streams;
use crate::scripts::Scripts;
use crate::varargs::Varargs;
use crate::{Image, ending};

/// Why control came back from the test's stack.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    Ended(Ending),
    Exited(i32),
    /// A buffer has been given more room, and the test must start again.
    Grew,
}

/// One mapped copy of the image.
#[derive(Default)]
pub struct Loaded {
    pub range: Range<usize>,
    pub globals: Globals,
    /// Its constructors allocate, so their work cannot be saved and they precede every test.
    pub constructs_each_run: bool,
}

pub struct World {
    pub unit: &'static Unit,
    pub program: &'static Program,
    pub image: &'static Image,
    pub loaded: Loaded,
    pub plan: Plan,
    /// What may be read of the C library's memory.
    pub library: Vec<Range<usize>>,
    /// Whatever the layout, uninitialised memory holds zeros.
    pub is_blank: bool,
    pub errno: *mut i32,
    /// What the last call left in `errno`. The next one finds it there, whatever we did between them.
    pub left_errno: i32,
    pub fuel: i64,
    pub layout: u32,

    /// Counts runs. State that is stamped with an earlier one is stale, and needs no clearing.
    pub run: u64,
    pub test: *const Test,
    pub stop: Stop,
    pub calls_made: u64,
    pub births: u64,
    pub heap: Heap,
    pub growth: Growth,
    pub objects: Objects,
    pub scripts: Scripts,
    pub streams: Streams,
    pub varargs: Varargs,
    pub comparisons: Comparisons,
    /// Where `strtok` goes on.
    pub next_token: usize,
    pub observer: Option<Box<Observer>>,
    pub mutants: Mutants,
    pub paths: Paths,
}

static mut WORLD: *mut World = std::ptr::null_mut();

/// The worker's one world.
///
/// The code under test calls back in at any time, so no function that calls it may take the world,
/// or a part of it, as a parameter: it asks again afterwards.
#[inline(always)]
pub fn world() -> &'static mut World {
    // SAFETY: a worker has one thread, and installs the world before anything can ask for it.
    unsafe { &mut *WORLD }
}

/// Lets the world keep a reference.
///
/// # Safety
/// The world must not use it once the borrow has ended.
#[inline(always)]
pub unsafe fn lasting<T: ?Sized>(borrowed: &T) -> &'static T {
    unsafe { &*std::ptr::from_ref(borrowed) }
}

/// The site tables, which the code writes to as it runs.
#[inline(always)]
pub fn tables() -> (&'static mut [SiteId], &'static mut [SiteState]) {
    let count = world().program.sites.len();
    // SAFETY: the tables are mapped with the world, and hold at least this many sites.
    unsafe {
        (
            std::slice::from_raw_parts_mut(abi::REACHED as *mut SiteId, count),
            std::slice::from_raw_parts_mut(abi::STATES as *mut SiteState, count),
        )
    }
}

impl World {
    pub fn install(image: &'static Image, unit: &'static Unit, program: &'static Program) -> Result<()> {
        space::map(abi::CONTROL..abi::CONTROL + abi::TABLES_BYTES)?;
        space::map_with_shadow(space::STACK)?;
        let world = Self {
            unit,
            program,
            image,
            loaded: Loaded::default(),
            plan: Plan::new(unit, program)?,
            library: crate::runtime::prepare_library(),
            // SAFETY: always valid, for the thread that asks.
            errno: unsafe { libc::__errno_location() },
            left_errno: 0,
            is_blank: false,
            fuel: model::USUAL_FUEL as i64,
            layout: 0,
            run: 0,
            test: std::ptr::null(),
            stop: Stop::Ended(Ending::Passed),
            calls_made: 0,
            births: 0,
            heap: Heap::default(),
            growth: Growth::default(),
            objects: Objects::new(unit),
            scripts: Scripts::new(unit),
            streams: Streams::new(),
            varargs: Varargs::default(),
            comparisons: Comparisons::default(),
            next_token: 0,
            observer: None,
            mutants: Mutants::default(),
            paths: Paths::new(program),
        };
        // SAFETY: a worker has one thread.
        unsafe { WORLD = Box::into_raw(Box::new(world)) };
        Ok(())
    }

    /// Undoes the last run.
    #[inline(always)]
    pub fn reset(&mut self) {
        let (control, (reached, states)) = (control(), tables());
        for site in &reached[..control.reached_count as usize] {
            states[site.index()] = SiteState::default();
        }
        control.reached_count = 0;
        (control.fuel, control.place, control.match_site) = (self.fuel, abi::NONE, abi::NONE);
        control.match_distance = 0;
        self.run += 1;
        self.stop = Stop::Ended(Ending::Passed);
        (self.calls_made, self.births, self.next_token) = (0, 0, 0);
        self.heap.reset(self.layout);
        self.loaded.globals.restore();
        self.streams.reset();
        self.comparisons.reset();
        (self.scripts.kept_alive_at, self.scripts.called_back) = (None, false);
        (self.scripts.lacked_memory, self.left_errno) = (false, 0);
        self.varargs.lacking = None;
    }

    /// What uninitialised memory holds.
    #[inline]
    pub fn garbage(&self) -> u8 {
        if self.layout == 0 || self.is_blank {
            0
        } else {
            [0x5d, 0xbe, 0x21, 0xf3, 0x86][self.layout as usize % 5]
        }
    }

    /// The address at this offset in the image.
    #[inline(always)]
    pub fn export(&self, offset: usize) -> usize {
        self.loaded.range.start + offset
    }

    /// An entry of one of the image's tables of addresses.
    pub fn listed(&self, table: usize, index: usize) -> usize {
        // SAFETY: the thunk lists every callee and global of the unit.
        unsafe { space::read(self.export(table) + index * 8) }
    }

    pub fn keep_errno(&mut self) {
        // SAFETY: the pointer is this thread's `errno`.
        self.left_errno = unsafe { *self.errno };
    }

    pub fn set_errno(&mut self, value: i32) {
        // SAFETY: the pointer is this thread's `errno`.
        unsafe { *self.errno = value };
    }
}

const SHARING_LAYOUT: u32 = 3;

/// The worker's memory, as values are laid out in it during a run.
pub struct Native;

impl Memory for Native {
    #[inline]
    fn allocate(&mut self, wanted: &model::Block) -> u64 {
        let (world, pointer) = (world(), wanted.pointer);
        let origin = Origin::Input { element: pointer.buffer.element, heap: pointer.heap };
        let mut block = Block::new(wanted.size, origin);
        if let Some((buffer, value)) = wanted.grows {
            block.size += world.growth.extra_bytes(world.unit, value);
            // SAFETY: the unit outlives the worker, and blocks are read only while their test runs.
            block.grows = Some(unsafe { (lasting(buffer), lasting(value)) });
        }
        let pinned = pointer.address_matters || pointer.heap;
        // An emitted test has one address for all its empty buffers, so one layout has that too.
        let is_empty = |it: &&Block| it.size == 0 && matches!(it.origin, Origin::Input { heap: false, .. });
        if (world.layout, block.size, pinned) == (SHARING_LAYOUT, 0, false)
            && let Some(first) = world.heap.blocks.iter().find(is_empty)
        {
            return first.start as u64;
        }
        let skew = if pinned { wanted.skew.into() } else { world.layout as usize * wanted.align % 16 };
        world.heap.allocate(block, wanted.align, skew, 0).unwrap_or_else(|| ending::invalid()) as u64
    }

    #[inline(always)]
    fn bytes(&mut self, address: u64, length: usize) -> &mut [u8] {
        // SAFETY: values are laid out during a run, in its blocks, frame and variables.
        unsafe { space::bytes(address as usize, length) }
    }

    fn read_address(&mut self, address: u64) -> u64 {
        // SAFETY: as above.
        unsafe { space::read(address as usize) }
    }

    fn callee(&mut self, callee: CalleeId) -> u64 {
        world().listed(world().image.exports.callees, callee.index()) as u64
    }

    fn object(&mut self, resource: ResourceId, instance: u32) -> u64 {
        crate::objects::variable(resource, instance) as u64
    }

    fn stream(&mut self, fails: bool, content: &[u8]) -> u64 {
        world().streams.open(fails, content) as u64
    }
}
