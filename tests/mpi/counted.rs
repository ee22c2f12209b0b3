//! Counts calls through MPI's profiling interface: these functions take the library's place, and pass the call on.

use mpi::ffi::{MPI_Comm, MPI_Datatype, MPI_Op};
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};

macro_rules! count {
    ($counter:ident: $name:ident $real:ident($($parameter:ident: $ty:ty),*)) => {
        pub static $counter: AtomicUsize = AtomicUsize::new(0);

        unsafe extern "C" {
            fn $real($($parameter: $ty),*) -> c_int;
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $ty),*) -> c_int {
            $counter.fetch_add(1, Ordering::Relaxed);
            // SAFETY: these are the caller's own arguments, for the function that it meant.
            unsafe { $real($($parameter),*) }
        }
    };
}

count!(REDUCTIONS: MPI_Allreduce PMPI_Allreduce(
    from: *const c_void, to: *mut c_void, count: c_int, ty: MPI_Datatype, op: MPI_Op, among: MPI_Comm
));
count!(TRANSPOSES: MPI_Alltoallv PMPI_Alltoallv(
    from: *const c_void, from_counts: *const c_int, from_starts: *const c_int, from_type: MPI_Datatype,
    to: *mut c_void, to_counts: *const c_int, to_starts: *const c_int, to_type: MPI_Datatype, among: MPI_Comm
));
count!(BROADCASTS: MPI_Bcast PMPI_Bcast(
    values: *mut c_void, count: c_int, ty: MPI_Datatype, root: c_int, among: MPI_Comm
));

pub fn calls_during<const N: usize>(
    counters: [&AtomicUsize; N],
    work: impl FnOnce(),
) -> [usize; N] {
    counters
        .iter()
        .for_each(|counter| counter.store(0, Ordering::Relaxed));
    work();
    counters.map(|counter| counter.load(Ordering::Relaxed))
}
