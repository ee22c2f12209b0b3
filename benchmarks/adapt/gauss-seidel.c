/* Relaxes Poisson's equation on a square, in place.
   Usage: gauss-seidel SIDE SWEEPS */
#include <stdio.h>
#include <stdlib.h>

static void relax(int n, int sweeps, double u[n][n], double source[n][n])
{
    for (int sweep = 0; sweep < sweeps; sweep++)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                u[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] + source[i][j]);
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 500, sweeps = argc > 2 ? atoi(argv[2]) : 1000;
    double(*u)[n] = calloc(2 * (size_t)n, sizeof *u), (*source)[n] = u + n, sum = 0;
    if (!u)
        return 1;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            source[i][j] = 1e-3 * (1 + (i * j) % 7);
    relax(n, sweeps, u, source);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            sum += u[i][j];
    printf("%a\n", sum);
    free(u);
    return 0;
}
