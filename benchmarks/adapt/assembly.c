/* Adds the forces of springs into the nodes that an index array names. The array is a permutation,
   which only a test at run time can know, and it changes every 500 steps.
   Usage: assembly SPRINGS STEPS */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void assemble(int n, const int *node, const double *length, double *force)
{
    for (int i = 0; i < n; i++)
        force[node[i]] = 0.5 * force[node[i]] + tanh(length[i] - 0.1 * force[node[i]]);
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 100000, steps = argc > 2 ? atoi(argv[2]) : 1000;
    int *node = calloc((size_t)n, sizeof *node);
    double *length = calloc(2 * (size_t)n, sizeof *length), *force = length + n, sum = 0;
    if (!node || !length)
        return 1;
    for (int i = 0; i < n; i++)
        length[i] = 0.01 * (i % 97);
    for (int step = 0; step < steps; step++) {
        if (step % 500 == 0)
            for (int i = 0; i < n; i++)
                node[i] = (n - 1 - i + step) % n;
        assemble(n, node, length, force);
    }
    for (int i = 0; i < n; i++)
        sum += force[i] * (i % 5);
    printf("%a\n", sum);
    free(node);
    free(length);
    return 0;
}
