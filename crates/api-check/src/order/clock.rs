//! Which commands come before which.
//!
//! Commands are dealt into *chains*, in each of which every command follows the one before, so a set that is
//! closed under "comes before" is one position for each chain. An in-order queue needs one chain, and an
//! out-of-order queue as many as it has independent commands. What the host has seen complete comes before all
//! that follows, and is kept once, not in every clock.

/// Past this many, independent commands share a chain, and their conflicts are missed.
const MAX_CHAINS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tick {
    chain: usize,
    position: u64,
}

/// The latest command of each chain that comes before some point, in order of chains.
#[derive(Clone, Debug, Default)]
pub struct Clock(Vec<Tick>);

impl Clock {
    fn find(&self, chain: usize) -> Result<usize, usize> {
        self.0.binary_search_by_key(&chain, |tick| tick.chain)
    }

    fn add(&mut self, tick: Tick) {
        match self.find(tick.chain) {
            Ok(at) => self.0[at].position = self.0[at].position.max(tick.position),
            Err(at) => self.0.insert(at, tick),
        }
    }

    pub fn join(&mut self, other: &Self) {
        other.0.iter().for_each(|&tick| self.add(tick));
    }

    pub fn holds(&self, tick: Tick) -> bool {
        self.find(tick.chain).is_ok_and(|at| self.0[at].position >= tick.position)
    }
}

#[derive(Default)]
pub struct Chains(Vec<Chain>);

#[derive(Default)]
struct Chain {
    length: u64,
    completed: u64,
}

impl Chains {
    /// Gives a place to a command that follows `clock`, and adds it to that.
    pub fn append(&mut self, clock: &mut Clock) -> Tick {
        self.trim(clock);
        let followed = clock.0.iter().find(|tick| self.0[tick.chain].length == tick.position);
        let idle = || self.0.iter().position(|chain| chain.completed == chain.length);
        let chain = followed.map(|tick| tick.chain).or_else(idle).unwrap_or(self.0.len().min(MAX_CHAINS - 1));
        if chain == self.0.len() {
            self.0.push(Chain::default());
        }
        self.0[chain].length += 1;
        let tick = Tick { chain, position: self.0[chain].length };
        clock.add(tick);
        tick
    }

    /// Drops what goes without saying.
    pub fn trim(&self, clock: &mut Clock) {
        clock.0.retain(|&tick| !self.is_complete(tick));
    }

    pub fn complete(&mut self, clock: &Clock) {
        for tick in &clock.0 {
            self.0[tick.chain].completed = self.0[tick.chain].completed.max(tick.position);
        }
    }

    pub fn is_complete(&self, tick: Tick) -> bool {
        self.0[tick.chain].completed >= tick.position
    }

    pub fn has_completed(&self, clock: &Clock) -> bool {
        clock.0.iter().all(|&tick| self.is_complete(tick))
    }

    /// A clock that follows every command so far.
    pub fn everything(&self) -> Clock {
        Clock(self.0.iter().enumerate().map(|(chain, it)| Tick { chain, position: it.length }).collect())
    }
}
