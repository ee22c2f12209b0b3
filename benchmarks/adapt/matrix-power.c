/* Raises a matrix whose rows sum to one to a power, by repeated multiplication.
   Usage: matrix-power SIDE POWER */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void multiply(int n, double c[n][n], double a[n][n], double b[n][n])
{
    memset(c, 0, sizeof(double[n][n]));
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i][j] += a[i][k] * b[k][j];
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 200, power = argc > 2 ? atoi(argv[2]) : 200;
    double(*a)[n] = calloc(3 * (size_t)n, sizeof *a), (*now)[n] = a + n, (*next)[n] = a + 2 * n, sum = 0;
    if (!a)
        return 1;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++)
            a[i][j] = 0.01 / n;
        a[i][(7 * i + 1) % n] += 0.99;
        now[i][i] = 1;
    }
    for (int step = 0; step < power; step++) {
        double(*old)[n] = now;
        multiply(n, next, now, a);
        now = next;
        next = old;
    }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            sum += now[i][j] * (i % 5 + j % 3);
    printf("%a\n", sum);
    free(a);
    return 0;
}
