//! A made-up simulator that stops at a gate, so that a test can interrupt a run at a known point.

use crate::support::{Folder, MXM, wait_until};

/// Its cycles are a checksum of the variant's C. From its sixth run on it waits while the file `closed` exists.
const SIMULATOR: &str = r#"sum=$(cksum < "$2")
cd "$1"
echo >> runs
if [ -e closed ] && [ "$(wc -l < runs)" -gt 5 ]; then
    echo "$$ $SLURM_ARRAY_JOB_ID $SLURM_ARRAY_TASK_ID" >> waiting
    while [ -e closed ]; do sleep 0.05; done
fi
echo "cycles $sum"
"#;

pub struct Gate(pub Folder);

impl Gate {
    /// A folder whose `mxm.toml` runs on that simulator, with the gate closed.
    pub fn closed() -> Self {
        let folder = Folder::with_mxm();
        let (script, home) = (folder.path("simulator.sh"), folder.path(""));
        let config = format!(
            "run = ['sh', {script:?}, {home:?}, '{{sources}}']\nfigures = {{ cycles = 'cycles (\\d+)' }}"
        );
        folder
            .write("simulator.sh", SIMULATOR)
            .write("simulator.toml", config)
            .write("closed", "");
        folder.write(
            "mxm.toml",
            format!("{MXM}[evaluator]\nkind = 'command'\nconfig = 'simulator.toml'"),
        );
        Self(folder)
    }

    /// Waits for a run to reach the gate. Gives its process number, then its Slurm job and task, if any.
    pub fn waiting(&self) -> Vec<String> {
        wait_until(|| {
            std::fs::read_to_string(self.0.path("waiting")).is_ok_and(|text| text.ends_with('\n'))
        });
        self.0
            .read("waiting")
            .lines()
            .next()
            .unwrap()
            .split_whitespace()
            .map(String::from)
            .collect()
    }

    pub fn open(&self) {
        std::fs::remove_file(self.0.path("closed")).unwrap();
    }

    /// How often the simulator was started.
    pub fn runs(&self) -> usize {
        self.0.read("runs").lines().count()
    }

    /// The table of a run that nothing disturbs.
    pub fn undisturbed_table(&self) -> String {
        self.0.ok(&["sweep", "mxm.toml", "--out", "undisturbed"]);
        self.0.read("undisturbed/results.csv")
    }
}
