/* Takes the place of PolyBench's timer, and counts processor time, which other work on the machine disturbs less. */
#include <stdio.h>
#include <time.h>

void polybench_flush_cache(void);

static clock_t started, stopped;

void polybench_timer_start(void)
{
    polybench_flush_cache();
    started = clock();
}

void polybench_timer_stop(void)
{
    stopped = clock();
}

void polybench_timer_print(void)
{
    printf("%f\n", (double)(stopped - started) / CLOCKS_PER_SEC);
}
