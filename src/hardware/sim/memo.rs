//! The pipeline, memoised as in FastSim (Schnarr and Larus, 1998).
//!
//! A step is a function of the pipeline's state, the next block and the answers to its questions.
//! So each state and block have a tree of the questions that followed, branching on the answers, whose
//! leaves hold the step's counts and the next state. Walking the tree asks the caches and the
//! predictor the same things in the same cycles as the pipeline would: nothing is approximated.
//! The trees know blocks only by their shapes, so they serve every program that a thread runs.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::pipeline::{Counts, Next, Pipeline, Question, Sums, Timing, World};
use super::shape::Shapes;
use crate::hardware::machine::Activity;

/// The number of a state of the pipeline.
pub type State = u32;

/// After the halt has committed.
pub const FINISHED: State = State::MAX;
const NONE: u32 = u32::MAX;

/// A list with room for what a memo mostly holds. Growing would copy it to fresh memory, which is dear,
/// while room that is not used costs nothing.
fn reserved<T>() -> Vec<T> {
    Vec::with_capacity((8 << 20) / size_of::<T>())
}

/// A question with one of its answers. What follows that answer is the next node.
#[derive(Clone, Copy)]
struct Node {
    /// None at the end of a step, where the answer is the number of its leaf.
    question: Option<Question>,
    at: u32,
    answer: u32,
}

/// How a step ends. What each step reads comes first.
#[repr(C)]
struct Leaf {
    state: State,
    /// The block that followed last time, and the root of its tree.
    sequel: (Next, u32),
    uses: u16,
    counts: Counts,
}

/// Where a state's words are.
struct Known {
    words: std::ops::Range<u32>,
    /// Another state with the same hash.
    namesake: State,
}

pub struct Memo {
    pub shapes: Shapes,
    pub pipeline: Pipeline,
    /// The state that `pipeline` is really in.
    live: State,
    nodes: Vec<Node>,
    /// For each of them, a node for another answer to the same question.
    others: Vec<u32>,
    roots: FxHashMap<(State, Next), u32>,
    /// The leaf at which the latest step ended.
    leaf: u32,
    leaves: Vec<Leaf>,
    /// The leaves that have been used since the last [`Self::collect`].
    used: Vec<u32>,
    states: Vec<Known>,
    words: Vec<u32>,
    by_hash: FxHashMap<u64, State>,
    /// The answers that the step has got so far.
    answers: Vec<u32>,
    scratch: Vec<u32>,
}

impl Memo {
    /// The state of an empty pipeline.
    pub const START: State = 0;

    pub fn new(timing: Timing) -> Self {
        let mut memo = Self {
            shapes: Shapes::default(),
            pipeline: Pipeline::new(timing),
            live: Self::START,
            nodes: reserved(),
            roots: FxHashMap::default(),
            leaf: NONE,
            others: Vec::new(),
            leaves: reserved(),
            used: Vec::new(),
            states: Vec::new(),
            words: reserved(),
            by_hash: FxHashMap::default(),
            answers: Vec::new(),
            scratch: Pipeline::EMPTY.to_vec(),
        };
        memo.intern();
        memo
    }

    /// The memory that the trees and states take.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.nodes[..])
            + self.roots.len() * size_of::<(State, Next, u32)>()
            + size_of_val(&self.others[..])
            + size_of_val(&self.leaves[..])
            + size_of_val(&self.states[..])
            + size_of_val(&self.words[..])
    }

    /// Forgets all states but the one given, and gives its new number. Collect first.
    pub fn forget_all_but(&mut self, state: State) -> State {
        let kept = self.words_of(state).to_vec();
        self.nodes.clear();
        self.roots.clear();
        self.leaf = NONE;
        self.others.clear();
        self.leaves.clear();
        self.states.clear();
        self.words.clear();
        self.by_hash.clear();
        (self.live, self.scratch) = (FINISHED, Pipeline::EMPTY.to_vec());
        self.intern();
        self.scratch = kept;
        self.intern()
    }

    /// Adds the counts of the steps since it was last called, which must be fewer than 2^16.
    pub fn collect(&mut self, activity: &mut Activity) {
        let mut sums = Sums::default();
        for leaf in self.used.drain(..) {
            let Leaf { counts, uses, .. } = &mut self.leaves[leaf as usize];
            sums.add(counts, std::mem::take(uses));
        }
        sums.add_into(activity);
    }

    /// As [`Pipeline::step`]. Gives the next state, and the step's counts.
    #[inline(always)]
    pub fn step(&mut self, state: State, next: Next, world: &mut impl World) -> (State, &Counts) {
        self.leaf = match self.root(state, next) {
            Some(root) => self.walk(state, next, root, world),
            None => self.learn_block(state, next, world),
        };
        let leaf = &mut self.leaves[self.leaf as usize];
        if leaf.uses == 0 {
            self.used.push(self.leaf);
        }
        leaf.uses += 1;
        (leaf.state, &leaf.counts)
    }

    /// Puts a tree's questions to the world, and gives the leaf that its answers lead to.
    #[inline(always)]
    fn walk(&mut self, state: State, next: Next, root: usize, world: &mut impl World) -> u32 {
        let (nodes, mut place) = (&self.nodes[..], root);
        self.answers.clear();
        loop {
            let node = &nodes[place];
            let Some(question) = node.question else {
                return node.answer;
            };
            let answer = world.answer(question, node.at);
            if answer != node.answer {
                std::hint::cold_path();
                self.answers.extend([place as u32, answer]);
                match self.other_answer(place, answer) {
                    Some(other) => place = other,
                    None => return self.learn_answer(state, next, root, world),
                }
            }
            place += 1;
        }
    }

    /// The tree of a step. The leaf before it, which is still in the host's cache, mostly knows.
    #[inline(always)]
    fn root(&mut self, state: State, next: Next) -> Option<usize> {
        let find = || self.roots.get(&(state, next)).copied();
        let root = match self.leaves.get_mut(self.leaf as usize) {
            Some(leaf) if leaf.state == state => {
                if leaf.sequel.0 != next {
                    leaf.sequel = (next, find()?);
                }
                leaf.sequel.1
            }
            _ => find()?,
        };
        Some(root as usize)
    }

    #[inline]
    fn other_answer(&self, mut place: usize, wanted: u32) -> Option<usize> {
        while self.nodes.get(place)?.answer != wanted {
            place = self.others[place] as usize;
        }
        Some(place)
    }

    #[inline(never)]
    fn learn_block(&mut self, state: State, next: Next, world: &mut impl World) -> u32 {
        self.roots.insert((state, next), self.nodes.len() as u32);
        self.learn(state, next, &[], world)
    }

    /// Adds a branch for the answer that the step has just got.
    #[inline(never)]
    fn learn_answer(
        &mut self,
        state: State,
        next: Next,
        root: usize,
        world: &mut impl World,
    ) -> u32 {
        let mut given = Vec::new();
        let mut place = root;
        for turn in self.answers.chunks(2) {
            let usual = &self.nodes[place..turn[0] as usize];
            given.extend(usual.iter().map(|node| node.answer));
            given.push(turn[1]);
            place = self
                .other_answer(turn[0] as usize, turn[1])
                .map_or(turn[0] as usize, |other| other + 1);
        }
        let other = std::mem::replace(&mut self.others[place], self.nodes.len() as u32);
        self.others.push(other);
        self.nodes.push(Node {
            answer: given[given.len() - 1],
            ..self.nodes[place]
        });
        self.learn(state, next, &given, world)
    }

    /// Runs the step on the pipeline, and appends all that follows the answers already given. Gives its leaf.
    fn learn(&mut self, state: State, next: Next, given: &[u32], world: &mut impl World) -> u32 {
        if self.live != state {
            let words = &self.states[state as usize].words;
            self.pipeline.restore(
                &self.words[words.start as usize..words.end as usize],
                &self.shapes.all,
            );
        }
        let mut recorder = Recorder {
            given: given.iter(),
            nodes: &mut self.nodes,
            world,
        };
        self.pipeline.step(next, &self.shapes.all, &mut recorder);
        self.pipeline.save(&mut self.scratch);
        self.live = if self.pipeline.finished() {
            FINISHED
        } else {
            self.intern()
        };
        let leaf = self.leaves.len() as u32;
        self.nodes.push(Node {
            question: None,
            at: 0,
            answer: leaf,
        });
        self.others.resize(self.nodes.len(), NONE);
        self.leaves.push(Leaf {
            state: self.live,
            sequel: (Next(NONE), NONE),
            uses: 0,
            counts: self.pipeline.counts,
        });
        leaf
    }

    /// Tells states apart even if they have been numbered anew in between.
    pub fn digest(&self, state: State) -> u64 {
        FxBuildHasher.hash_one(self.words_of(state))
    }

    fn words_of(&self, state: State) -> &[u32] {
        let words = &self.states[state as usize].words;
        &self.words[words.start as usize..words.end as usize]
    }

    /// The number of the state in `scratch`.
    fn intern(&mut self) -> State {
        let hash = FxBuildHasher.hash_one(&self.scratch);
        let namesake = self.by_hash.get(&hash).copied().unwrap_or(NONE);
        let mut state = namesake;
        while state != NONE {
            if self.words_of(state) == self.scratch {
                return state;
            }
            state = self.states[state as usize].namesake;
        }
        let (state, start) = (self.states.len() as State, self.words.len() as u32);
        self.words.extend(&self.scratch);
        self.states.push(Known {
            words: start..self.words.len() as u32,
            namesake,
        });
        self.by_hash.insert(hash, state);
        state
    }
}

/// Repeats the answers that the world has already given, and records the rest.
struct Recorder<'a, W> {
    given: std::slice::Iter<'a, u32>,
    nodes: &'a mut Vec<Node>,
    world: &'a mut W,
}

impl<W: World> World for Recorder<'_, W> {
    fn answer(&mut self, question: Question, at: u32) -> u32 {
        self.given.next().copied().unwrap_or_else(|| {
            let answer = self.world.answer(question, at);
            self.nodes.push(Node {
                question: Some(question),
                at,
                answer,
            });
            answer
        })
    }
}
