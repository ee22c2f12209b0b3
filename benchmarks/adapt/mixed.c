/* Multiplies matrices of several sizes and densities in turn.
   Usage: mixed SIDE PERCENT_NONZERO PRODUCTS [SIDE PERCENT_NONZERO PRODUCTS]...

   The macros give the static variants that the adaptive program is set against. -DTILE=N tiles,
   -DTESTS=1 skips a row of b where an element of a is zero, and -DTESTS=2 also tests each element
   of b, as Voss and Eigenmann did. They are told that the arrays are apart, as versions are. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef TESTS
#ifndef TILE
#define TILE n
#endif
#define END(start) (start + TILE < n ? start + TILE : n)

__attribute__((noinline)) static void multiply(int n, double c[restrict n][n], double a[restrict n][n],
                                               double b[restrict n][n])
{
    for (int i0 = 0; i0 < n; i0 += TILE)
        for (int k0 = 0; k0 < n; k0 += TILE)
            for (int j0 = 0; j0 < n; j0 += TILE)
                for (int i = i0; i < END(i0); i++)
                    for (int k = k0; k < END(k0); k++)
                        if (TESTS < 1 || a[i][k] != 0)
                            for (int j = j0; j < END(j0); j++)
                                if (TESTS < 2 || b[k][j] != 0)
                                    c[i][j] += a[i][k] * b[k][j];
}
#else
static void multiply(int n, double c[n][n], double a[n][n], double b[n][n])
{
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                c[i][j] += a[i][k] * b[k][j];
}
#endif

static void fill(size_t count, double *values, int percent)
{
    while (count--)
        *values++ = rand() % 100 < percent ? 1 + rand() % 1000 / 999.0 : 0;
}

int main(int argc, char **argv)
{
    for (; argc > 3; argc -= 3, argv += 3) {
        int n = atoi(argv[1]), products = atoi(argv[3]);
        double(*a)[n] = malloc(3 * sizeof(double[n][n])), (*b)[n] = a + n, (*c)[n] = a + 2 * n, sum = 0;
        if (!a)
            return 1;
        fill(2 * (size_t)n * n, a[0], atoi(argv[2]));
        for (int product = 0; product < products; product++) {
            memset(c, 0, sizeof(double[n][n]));
            multiply(n, c, a, b);
            sum += c[product % n][7 * product % n];
        }
        printf("%a\n", sum);
        free(a);
    }
    return 0;
}
