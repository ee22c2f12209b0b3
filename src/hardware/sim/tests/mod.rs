mod on_paper;
mod random;
mod shortcuts;
mod skipping;

use super::*;
use crate::hardware::machine::{Activity, Machine};

const CODE: u64 = 0x1_2000_0000;
const DATA: i64 = 0x1_4000_0000;
const ZERO: Reg = Reg::ZERO;
const PLAIN: Options = Options {
    shortcuts: Shortcuts::None,
    timeout: std::time::Duration::MAX,
    max_instructions: 1 << 32,
};

/// A program under construction.
#[derive(Default)]
struct Code(Vec<Instruction>);

impl Code {
    fn push(&mut self, instruction: Instruction) {
        self.0.push(instruction);
    }

    /// A loop that costs an addition and a branch a pass.
    fn repeat(&mut self, counter: Reg, times: i64, body: impl FnOnce(&mut Self)) {
        self.push(Instruction::add_immediate(counter, ZERO, times));
        let top = self.0.len();
        body(self);
        self.push(Instruction::add_immediate(counter, counter, -1));
        self.push(Instruction::branch(Condition::Greater, counter, ZERO, top));
    }

    /// Runs `body` unless the register and zero meet the condition.
    fn unless(&mut self, condition: Condition, register: Reg, body: impl FnOnce(&mut Self)) {
        let place = self.0.len();
        self.push(Instruction::halt());
        body(self);
        self.0[place] = Instruction::branch(condition, register, ZERO, self.0.len());
    }

    fn finish(mut self) -> Program {
        self.push(Instruction::halt());
        Program {
            addresses: (CODE..).step_by(4).take(self.0.len() + 1).collect(),
            code: self.0,
            ..Program::default()
        }
    }
}

fn program(write: impl FnOnce(&mut Code)) -> Program {
    let mut code = Code::default();
    write(&mut code);
    code.finish()
}

/// The 21264, with some keys changed. Semicolons separate them.
fn machine(keys: &str) -> Machine {
    Machine::parse(&format!("base = 'alpha21264'\n{}", keys.replace(';', "\n"))).unwrap()
}

fn plainly(program: &Program, machine: &Machine) -> Activity {
    run(program, &Image::default(), machine, &PLAIN).unwrap()
}

fn quickly(program: &Program, machine: &Machine) -> Activity {
    run(program, &Image::default(), machine, &Options::default()).unwrap()
}

fn load(dest: Reg, base: Reg, offset: i64) -> Instruction {
    Instruction::load(Format::Bits64, dest, base, offset)
}

fn store(value: Reg, base: Reg, offset: i64) -> Instruction {
    Instruction::store(Format::Bits64, value, base, offset)
}

/// `ITERCOMP_SIM_CASES=1000` makes a long run of it.
fn cases(usual: u64) -> u64 {
    std::env::var("ITERCOMP_SIM_CASES").map_or(usual, |count| count.parse().unwrap())
}

fn counts(activity: &Activity) -> [u64; 4] {
    [
        activity.instructions,
        activity.loads,
        activity.stores,
        activity.branches,
    ]
}
