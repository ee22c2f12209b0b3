/* Clocks that show the same in every run: each look at one moves them all on by a millisecond.
   The linker's --wrap puts them in place of the library's. It is compiled with the user's macros,
   so it includes no header, and a `struct` of two numbers is two `long`s. */

static long itercomp_now(void)
{
    static long itercomp_milliseconds;
    return __atomic_add_fetch(&itercomp_milliseconds, 1, __ATOMIC_RELAXED);
}

static void itercomp_split(long *itercomp_parts, long itercomp_per_millisecond)
{
    long itercomp_time = itercomp_now();
    if (itercomp_parts) {
        itercomp_parts[0] = 1 + itercomp_time / 1000;
        itercomp_parts[1] = itercomp_time % 1000 * itercomp_per_millisecond;
    }
}

long __wrap_clock(void) { return itercomp_now() * 1000; }

double __wrap_omp_get_wtime(void) { return (double)itercomp_now() / 1000; }

int __wrap_getpid(void) { return 2; }

long __wrap_time(long *itercomp_out)
{
    long itercomp_seconds = 1 + itercomp_now() / 1000;
    if (itercomp_out)
        *itercomp_out = itercomp_seconds;
    return itercomp_seconds;
}

int __wrap_gettimeofday(long *itercomp_out, void *itercomp_zone)
{
    (void)itercomp_zone;
    itercomp_split(itercomp_out, 1000);
    return 0;
}

int __wrap_clock_gettime(int itercomp_clock, long *itercomp_out)
{
    (void)itercomp_clock;
    itercomp_split(itercomp_out, 1000000);
    return 0;
}

int __wrap_timespec_get(long *itercomp_out, int itercomp_base)
{
    itercomp_split(itercomp_out, 1000000);
    return itercomp_base;
}

long __wrap_times(long *itercomp_out)
{
    long itercomp_ticks = itercomp_now() / 10;
    if (itercomp_out) {
        __builtin_memset(itercomp_out, 0, 4 * sizeof(long));
        itercomp_out[0] = itercomp_ticks;
    }
    return itercomp_ticks;
}

int __wrap_getrusage(int itercomp_who, long *itercomp_out)
{
    (void)itercomp_who;
    __builtin_memset(itercomp_out, 0, 18 * sizeof(long));
    itercomp_split(itercomp_out, 1000);
    return 0;
}
