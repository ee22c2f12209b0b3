/* One interval, in a program with habits that a runtime could disturb. The arguments choose them. */
#define _GNU_SOURCE
#include "rounds.h"
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 32, THREADS = 3 };

typedef double Matrix[N][N];

static const char *habit = "";
static volatile sig_atomic_t signals;

static void multiply(int n, Matrix c, Matrix a, Matrix b)
{
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                c[i][j] += a[i][k] * b[k][j];
}

/* The matrices are in shared memory, where a write by a copy of the process would show. */
static void round_of_work(void)
{
    static _Thread_local Matrix *all;
    unsigned seed = 1;
    if (!all) {
        double *memory = mmap(NULL, 5 * sizeof(Matrix), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        *memory = 1;
        all = (Matrix *)(memory + 1);
    }
    for (int at = 0; at < 4 * N * N; at++)
        all[at / (N * N)][at / N % N][at % N] = rand_r(&seed) / 3e9;
    for (int turn = 0; turn < 6; turn++) {
        fesetround(turn == 5 ? FE_UPWARD : FE_TONEAREST);
        multiply(N, all[0], all[1], all[2]);
    }
    fesetround(FE_TONEAREST);
    show("matrices", (double *)all - 1, 4 * sizeof(Matrix));
}

static void count_signal(int number)
{
    signals += number != SIGCHLD || strcmp(habit, "fork") != 0;
}

/* It expects no child, descriptor or signal but its own. */
static void fussy_round(void)
{
    pid_t child = strcmp(habit, "fork") == 0 ? fork() : 1;
    int status = 0, file;
    if (child == 0) {
        round_of_work();
        _exit(seen[strlen(seen) - 2]);
    }
    while (wait(&status) > 0 || errno == EINTR)
        ;
    round_of_work();
    for (file = 3; file < 64; file++)
        close(file);
    file = open("/dev/null", O_RDONLY);
    show("process", (int[]){file, status, signals}, 3 * sizeof(int));
}

static void *work(void *unused)
{
    repeat(round_of_work);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    habit = argc > 1 ? argv[1] : "";
    if (strcmp(habit, "threads") == 0) {
        for (int n = 0; n < THREADS; n++)
            pthread_create(&thread, NULL, work, NULL);
        pthread_exit(NULL);
    }
    signal(SIGCHLD, count_signal);
    signal(SIGSEGV, count_signal);
    signal(SIGPIPE, count_signal);
    repeat(fussy_round);
    return 0;
}
