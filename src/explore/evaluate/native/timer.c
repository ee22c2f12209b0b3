/* Usage: kernel DATA ROUND_NS LIMIT_NS
   Prints the nanoseconds of each call, for about ROUND_NS. Every call starts from the same input.
   A call that takes over LIMIT_NS, unless that is 0, ends the program with the line "cut". */

#undef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "clock.h"

void itercomp_load(const char *);
void itercomp_call(void);

enum { MOST_CALLS = 1000, LEAST_ALARM_NS = 1000000 };

static double limit_ns;
static struct instant start;

static void set_alarm(double ns)
{
    struct itimerval alarm = {{0, 0}, {0, 0}};
    alarm.it_value.tv_sec = (time_t)(ns / 1e9);
    alarm.it_value.tv_usec = (suseconds_t)((ns - (double)alarm.it_value.tv_sec * 1e9) / 1e3);
    setitimer(ITIMER_REAL, &alarm, NULL);
}

/* The alarm goes by the wall, so the call may not have had all its time yet. */
static void check_limit(int signal)
{
    static const char line[] = "\ncut\n";
    double left_ns = limit_ns - ns_since(start);

    (void)signal;
    if (left_ns <= 0)
        _exit(write(STDOUT_FILENO, line, sizeof line - 1) < 0);
    set_alarm(left_ns + LEAST_ALARM_NS);
}

static void time_call(const char *data)
{
    double elapsed_ns;

    itercomp_load(data);
    set_alarm(limit_ns);
    start = now();
    itercomp_call();
    elapsed_ns = ns_since(start);
    set_alarm(0);
    printf("\nns %.0f\n", elapsed_ns);
}

int main(int count, char **words)
{
    static struct sigaction action;
    double end_ns;
    int calls = 0;

    if (count != 4)
        return 2;
    limit_ns = atof(words[3]);
    action.sa_handler = check_limit;
    action.sa_flags = SA_RESTART;
    sigaction(SIGALRM, &action, NULL);
    end_ns = read_ns(CLOCK_MONOTONIC) + atof(words[2]);
    do
        time_call(words[1]);
    while (++calls < MOST_CALLS && read_ns(CLOCK_MONOTONIC) < end_ns);
    return 0;
}
