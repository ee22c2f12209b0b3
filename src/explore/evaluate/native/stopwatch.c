/* Times the kernel inside the user's own program, and ends that once it has seen enough: after
   ITERCOMP_CALLS calls, or with 0, after the first call that ends ENOUGH_NS after the first began.
   It then writes the number of calls and their nanoseconds in all to the file ITERCOMP_REPORT. */

#undef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "clock.h"

enum { ENOUGH_NS = 50000000 };

/* Only the thread that calls the kernel first is timed, and only its outermost calls. */
static int is_claimed;
static __thread int is_timed, depth;
static long calls, wanted_calls;
static double total_ns, first_ns;
static struct instant start;

static void report(void)
{
    FILE *file = fopen(getenv("ITERCOMP_REPORT"), "w");

    /* The kernel itself may have ended the program. */
    if (is_timed && depth > 0) {
        total_ns += ns_since(start);
        calls++;
    }
    if (file) {
        fprintf(file, "%ld %.0f\n", calls, total_ns);
        fclose(file);
    }
}

int itercomp_enter(void)
{
    if (!is_timed && !__sync_lock_test_and_set(&is_claimed, 1)) {
        is_timed = 1;
        wanted_calls = atol(getenv("ITERCOMP_CALLS"));
        first_ns = read_ns(CLOCK_MONOTONIC);
        atexit(report);
    }
    if (is_timed && depth++ == 0)
        start = now();
    return 0;
}

void itercomp_leave(int *watch)
{
    (void)watch;
    if (!is_timed || --depth > 0)
        return;
    total_ns += ns_since(start);
    calls++;
    if (wanted_calls ? calls == wanted_calls : read_ns(CLOCK_MONOTONIC) - first_ns > ENOUGH_NS) {
        report();
        _exit(0);
    }
}
