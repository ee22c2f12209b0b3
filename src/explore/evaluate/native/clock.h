/* The time that a call takes: on the processor, so that other programs' turns do not count, or
   by the wall once the program has had a second thread. */

#include <time.h>

struct instant {
    double wall_ns, thread_ns;
};

static double read_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static struct instant now(void)
{
    struct instant instant;
    instant.thread_ns = read_ns(CLOCK_THREAD_CPUTIME_ID);
    instant.wall_ns = read_ns(CLOCK_MONOTONIC);
    return instant;
}

static double ns_since(struct instant start)
{
    double wall_ns = read_ns(CLOCK_MONOTONIC) - start.wall_ns;
    double process_ns = read_ns(CLOCK_PROCESS_CPUTIME_ID);
    double thread_ns = read_ns(CLOCK_THREAD_CPUTIME_ID);

    /* The thread's clock was read last, so it is behind only if other threads have run. */
    if (process_ns > thread_ns)
        return wall_ns;
    /* Those two clocks are slow to read, so the wall is the closer one where nothing interrupted. */
    thread_ns -= start.thread_ns;
    return thread_ns < wall_ns ? thread_ns : wall_ns;
}
