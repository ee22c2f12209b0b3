//! From activity to joules, unit by unit.

use super::cache_power::{self, Level, MEASURED_AT_MHZ};
use super::{Activity, Cache, Gating, Machine, Tlb, Unit, Usage};
use crate::base::results::{Measurement, SAMPLED};

/// A unit's energy, in watts summed over cycles.
#[derive(Clone, Copy)]
struct Draw {
    gated: f64,
    /// What it would draw if it were never gated.
    ungated: f64,
}

impl std::ops::Add for Draw {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            gated: self.gated + other.gated,
            ungated: self.ungated + other.ungated,
        }
    }
}

/// Peak watts that follow from the caches' and TLBs' geometry.
struct MemoryPower {
    l1i_w: f64,
    l1d_w: f64,
    l2_w: f64,
    clock_w: f64,
}

impl Machine {
    /// Every column that a simulation fills, but for `code_bytes`.
    pub fn price(&self, activity: &Activity) -> Measurement {
        let mut measurement = Measurement::new();
        let energies = self.energies(activity);
        self.set_totals(
            &mut measurement,
            activity.cycles as f64,
            Some(energies.iter().map(|(_, joules)| joules).sum()),
        );
        for (column, count) in self.counters(activity) {
            measurement.set(column, count as f64);
        }
        for (column, joules) in energies {
            measurement.set(column, joules);
        }
        if activity.skipped_instructions > 0 {
            measurement.add_note(SAMPLED);
        }
        measurement
    }

    /// Sets `cycles` and `time_s`, and with an energy also `energy_j` and `edp_js`.
    pub fn set_totals(&self, measurement: &mut Measurement, cycles: f64, energy_j: Option<f64>) {
        let time_s = self.seconds(cycles);
        measurement.set("cycles", cycles);
        measurement.set("time_s", time_s);
        if let Some(energy_j) = energy_j {
            measurement.set("energy_j", energy_j);
            measurement.set("edp_js", energy_j * time_s);
        }
    }

    pub fn seconds(&self, cycles: f64) -> f64 {
        cycles / (self.clock_mhz * 1e6)
    }

    /// The energy of main memory, if the machine gives one.
    pub fn dram_j(&self, activity: &Activity) -> Option<f64> {
        let lines = match self.l2 {
            Some(_) => activity.l2_misses + activity.l2_writebacks,
            None => activity.l1i_misses + activity.l1d_misses + activity.l1d_writebacks,
        };
        Some(self.memory.dram_access_nj? * 1e-9 * lines as f64)
    }

    fn counters(&self, activity: &Activity) -> Vec<(&'static str, u64)> {
        let mut counters = vec![
            ("instructions", activity.instructions),
            ("loads", activity.loads),
            ("stores", activity.stores),
            ("branches", activity.branches),
            ("l1i_accesses", activity[Unit::L1i].accesses),
            ("l1i_misses", activity.l1i_misses),
            ("l1d_accesses", activity[Unit::L1d].accesses),
            ("l1d_misses", activity.l1d_misses),
            ("l1d_writebacks", activity.l1d_writebacks),
            ("mispredictions", activity.mispredictions),
        ];
        if self.l2.is_some() {
            counters.extend([
                ("l2_accesses", activity[Unit::L2].accesses),
                ("l2_misses", activity.l2_misses),
            ]);
        }
        counters.extend(
            self.dtlb
                .as_ref()
                .map(|_| ("dtlb_misses", activity.dtlb_misses)),
        );
        counters
    }

    /// Joules, by column.
    fn energies(&self, activity: &Activity) -> Vec<(&'static str, f64)> {
        let memory = self.memory_power();
        let units = self.core_draws(activity, &memory);
        let core = units.iter().fold(
            Draw {
                gated: 0.0,
                ungated: 0.0,
            },
            |sum, (_, draw)| sum + *draw,
        );
        let clocked_share = if core.ungated > 0.0 {
            core.gated / core.ungated
        } else {
            0.0
        };
        let clock =
            (self.power.clock_w + memory.clock_w).max(0.0) * activity.cycles as f64 * clocked_share;
        let l2 = self.draw(
            activity.cycles,
            activity[Unit::L2],
            self.core.memory_ports,
            memory.l2_w,
            0.0,
        );

        let watt_cycles = units.into_iter().map(|(column, draw)| (column, draw.gated));
        let watt_cycles = watt_cycles
            .chain(self.l2.as_ref().map(|_| ("l2_j", l2.gated)))
            .chain([("clock_j", clock)]);
        let joules =
            watt_cycles.map(|(column, sum)| (column, sum / (self.power.at_clock_mhz * 1e6)));
        joules
            .chain(self.dram_j(activity).map(|joules| ("dram_j", joules)))
            .collect()
    }

    /// The units whose gating the clock follows.
    fn core_draws(&self, activity: &Activity, memory: &MemoryPower) -> [(&'static str, Draw); 9] {
        let (power, width, ports) = (&self.power, self.core.issue_width, self.core.memory_ports);
        let array = |unit, ports, watts, bitlines_w| {
            self.draw(activity.cycles, activity[unit], ports, watts, bitlines_w)
        };
        let logic = |unit, ports, watts| array(unit, ports, watts, 0.0);
        let window = array(
            Unit::WindowStorage,
            3 * width,
            power.window_storage_w,
            power.window_bitlines_w,
        ) + logic(Unit::WindowSelection, width, power.window_selection_w)
            + logic(Unit::Writeback, width, power.window_wakeup_w);
        let lsq = logic(Unit::LsqSearch, ports, power.lsq_search_w)
            + array(
                Unit::LsqStorage,
                ports,
                power.lsq_storage_w,
                power.lsq_bitlines_w,
            );
        // Under `cc1`, a multiplier that works beside the ALUs adds nothing to their peak.
        let alus = |unit: Unit, count, watts| {
            let accesses = if power.gating == Gating::Cc1 {
                0
            } else {
                activity[unit].accesses
            };
            self.draw(
                activity.cycles,
                Usage {
                    accesses,
                    ..activity[unit]
                },
                count,
                watts,
                0.0,
            )
        };
        let alu = alus(Unit::IntAlu, self.core.int_alus, power.int_alu_w)
            + alus(Unit::FpAlu, self.core.fp_adders, power.fp_alu_w);
        // One access reads all the instructions that a cycle fetches.
        let fetches = Usage {
            accesses: activity[Unit::L1i].busy_cycles,
            ..activity[Unit::L1i]
        };
        [
            ("rename_j", logic(Unit::Rename, width, power.rename_w)),
            ("predictor_j", logic(Unit::Predictor, 2, power.predictor_w)),
            ("window_j", window),
            ("lsq_j", lsq),
            (
                "regfile_j",
                array(
                    Unit::Regfile,
                    3 * width,
                    power.regfile_w,
                    power.regfile_bitlines_w,
                ),
            ),
            (
                "l1i_j",
                self.draw(activity.cycles, fetches, 1, memory.l1i_w, 0.0),
            ),
            ("l1d_j", logic(Unit::L1d, ports, memory.l1d_w)),
            ("alu_j", alu),
            (
                "resultbus_j",
                logic(Unit::Writeback, width, power.resultbus_w),
            ),
        ]
    }

    fn draw(&self, cycles: u64, usage: Usage, ports: u32, watts: f64, bitlines_w: f64) -> Draw {
        let peak_w = watts + bitlines_w;
        let active_w = watts + bitlines_w * self.power.bitline_activity;
        let full_cycles = usage.accesses as f64 / f64::from(ports);
        let idle_cycles = cycles.saturating_sub(usage.busy_cycles) as f64;
        let gated = match self.power.gating {
            // Accesses beyond the ports cost extra here too.
            Gating::Cc1 => active_w * full_cycles.max(usage.busy_cycles as f64),
            Gating::Cc2 => active_w * full_cycles,
            Gating::Cc3 => active_w * full_cycles + self.power.idle_fraction * peak_w * idle_cycles,
        };
        Draw {
            gated,
            ungated: peak_w * cycles as f64,
        }
    }

    fn memory_power(&self) -> MemoryPower {
        let scale = self.power.at_clock_mhz / MEASURED_AT_MHZ;
        let cache = |cache: &Cache, level, ports: u32| match cache.power_w {
            Some(watts) => (watts, 0.0),
            None => {
                let power = cache_power::of_cache(cache, level);
                (
                    power.array_w * f64::from(ports) * scale,
                    power.clock_w * scale,
                )
            }
        };
        let tlb = |tlb: &Option<Tlb>, ports: u32| {
            tlb.as_ref().map_or(0.0, |tlb| {
                tlb.power_w
                    .unwrap_or(cache_power::of_tlb(tlb) * f64::from(ports) * scale)
            })
        };
        let ports = self.core.memory_ports;
        let (l1i, l1d) = (
            cache(&self.l1i, Level::First, 1),
            cache(&self.l1d, Level::First, ports),
        );
        MemoryPower {
            l1i_w: l1i.0 + tlb(&self.itlb, 1),
            l1d_w: l1d.0 + tlb(&self.dtlb, ports),
            l2_w: self
                .l2
                .as_ref()
                .map_or(0.0, |l2| cache(l2, Level::Second, 1).0),
            clock_w: l1i.1 + l1d.1,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    fn assert_near(found: f64, expected: f64, tolerance: f64, what: &str) {
        assert!(
            (found / expected - 1.0).abs() < tolerance,
            "{what}: {found} is not {expected}"
        );
    }

    /// Idle for all of one second, a unit spends a tenth of its peak power in joules.
    #[test]
    fn peak_power_is_wattchs_for_every_measured_geometry() {
        let table = include_str!("../../../tests/reference/unit-power.csv");
        let idle = Activity {
            cycles: 600_000_000,
            ..Activity::default()
        };
        let mut rows = 0;
        for row in csv::Reader::from_reader(table.as_bytes()).deserialize() {
            let row: HashMap<String, String> = row.unwrap();
            let geometry = row
                .iter()
                .filter(|(key, _)| key.ends_with("_bytes") || key.ends_with("_ways"));
            let keys: Vec<_> = geometry
                .map(|(key, value)| format!("{} = {value}", key.replacen('_', ".", 1)))
                .collect();
            let machine =
                Machine::parse(&format!("base = '{}'\n{}", row["machine"], keys.join("\n")))
                    .unwrap();
            for (column, joules) in machine.energies(&idle) {
                assert_near(
                    joules * 10.0,
                    row[&column.replace("_j", "_w")].parse().unwrap(),
                    0.005,
                    column,
                );
            }
            rows += 1;
        }
        assert_eq!(rows, 150);
    }

    #[test]
    fn the_gating_styles_differ_in_partly_used_and_idle_cycles() {
        let mut activity = Activity {
            cycles: 100,
            ..Activity::default()
        };
        activity[Unit::Rename] = Usage {
            accesses: 60,
            busy_cycles: 40,
        };
        // Two ports of 1 J a cycle: 40 busy cycles, 30 full ones, and 60 idle at a tenth.
        for (gating, expected) in [("cc1", 40.0), ("cc2", 30.0), ("cc3", 36.0)] {
            let machine = Machine::parse(&format!(
                "power = {{ gating = '{gating}', rename_w = 1e3, at_clock_mhz = 1e-3 }}"
            ));
            assert_near(
                machine.unwrap().price(&activity).get("rename_j").unwrap(),
                expected,
                1e-9,
                gating,
            );
        }
    }

    #[test]
    fn dram_is_priced_by_the_lines_that_the_last_cache_moves() {
        let activity = Activity {
            cycles: 1,
            l1d_misses: 7,
            l1d_writebacks: 3,
            l2_misses: 2,
            l2_writebacks: 1,
            ..Activity::default()
        };
        let price = |text| Machine::parse(text).unwrap().price(&activity);
        assert_eq!(price("").get("dram_j"), None);
        assert_near(
            price("memory.dram_access_nj = 10").get("dram_j").unwrap(),
            30e-9,
            1e-9,
            "behind L2",
        );
        let without_l2 = price("memory.dram_access_nj = 10\nl2 = false");
        assert_near(without_l2.get("dram_j").unwrap(), 100e-9, 1e-9, "behind L1");
        assert_eq!(
            (without_l2.get("l2_j"), without_l2.get("l2_misses")),
            (None, None)
        );
    }

    #[test]
    fn a_faster_clock_saves_time_and_no_energy() {
        let activity = Activity {
            cycles: 600,
            ..Activity::default()
        };
        let [slow, fast] =
            ["", "clock_mhz = 1200"].map(|text| Machine::parse(text).unwrap().price(&activity));
        assert_eq!(
            (slow.get("time_s"), fast.get("time_s")),
            (Some(1e-6), Some(0.5e-6))
        );
        assert_eq!(slow.get("energy_j"), fast.get("energy_j"));
    }
}
