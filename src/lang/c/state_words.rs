//! The words by which a program uses the C library's hidden state: `errno`, the rounding mode and the
//! flags that arithmetic raises.

/// What `errno` expands to in the usual C libraries.
pub const ERRNO: [&str; 4] = ["errno", "__errno_location", "__errno", "__error"];
/// The functions that print what `errno` stands for.
pub const PRINT_ERRNO: [&str; 5] = ["perror", "warn", "vwarn", "err", "verr"];
/// The same two, for a search in text that is not preprocessed. There `err` would be found in any
/// `stderr`, so its header stands for it.
pub const SIGNS_OF_ERRNO: [&str; 4] = [ERRNO[0], PRINT_ERRNO[0], "<err.h>", "%m"];

pub const SET_ROUNDING: [&str; 8] = [
    "fesetround",
    "fesetenv",
    "fesetmode",
    "feupdateenv",
    "_mm_setcsr",
    "_MM_SET_ROUNDING_MODE",
    "_MM_SET_FLUSH_ZERO_MODE",
    "_MM_SET_DENORMALS_ZERO_MODE",
];
pub const READ_FLOAT_FLAGS: [&str; 4] =
    ["fetestexcept", "fegetexceptflag", "fegetenv", "_mm_getcsr"];
