/* Included in a version by a compiler flag, this wraps it in a fault. */
#include <stdlib.h>

void sound(void *frame, const long *parameters);

#if FAULT == 1
__attribute__((constructor)) static void crash_on_loading(void)
{
    __builtin_trap();
}
#endif

void itercomp_version(void *frame, const long *parameters)
{
    /* After `n`, the frame has the matrix that is written. */
    double *c = ((double **)frame)[1];
    sound(frame, parameters);
    if (FAULT == 2)
        c[32 * 32 - 1] += 1e-13;
    if (FAULT == 3)
        for (double *at = c;; at++)
            *(volatile double *)at = -1;
    if (FAULT == 4)
        c[-1] = 0;
    if (FAULT == 5)
        exit(0);
    for (volatile int forever = FAULT == 6; forever;)
        ;
}

#define itercomp_version sound
