/* A wave in a closed basin: the shallow-water equations on a staggered grid, stepped forward for
   the velocities and backward for the depth.
   Usage: shallow-water SIDE STEPS */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define GRAVITY 9.81
#define DRAG 0.999
/* The time step over the width of a cell. */
#define STEP 0.05

static void accelerate(int n, double h[n][n], double u[n][n], double v[n][n])
{
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++) {
            u[i][j] = DRAG * u[i][j] - STEP * GRAVITY * (h[i][j] - h[i - 1][j]);
            v[i][j] = DRAG * v[i][j] - STEP * GRAVITY * (h[i][j] - h[i][j - 1]);
        }
}

static void find_fluxes(int n, double h[n][n], double u[n][n], double v[n][n], double east[n][n], double north[n][n])
{
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++) {
            east[i][j] = 0.5 * (h[i][j] + h[i - 1][j]) * u[i][j];
            north[i][j] = 0.5 * (h[i][j] + h[i][j - 1]) * v[i][j];
        }
}

static void move_water(int n, double h[n][n], double east[n][n], double north[n][n])
{
    for (int i = 0; i < n - 1; i++)
        for (int j = 0; j < n - 1; j++)
            h[i][j] -= STEP * (east[i + 1][j] - east[i][j] + north[i][j + 1] - north[i][j]);
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 300, steps = argc > 2 ? atoi(argv[2]) : 2000;
    double(*h)[n] = calloc(5 * (size_t)n, sizeof *h), sum = 0;
    if (!h)
        return 1;
    double(*u)[n] = h + n, (*v)[n] = h + 2 * n, (*east)[n] = h + 3 * n, (*north)[n] = h + 4 * n;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            h[i][j] = 1 + 0.01 * cos(6.0 * i / n) * cos(9.0 * j / n);
    for (int step = 0; step < steps; step++) {
        accelerate(n, h, u, v);
        find_fluxes(n, h, u, v, east, north);
        move_water(n, h, east, north);
    }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            sum += h[i][j] * (i % 5 + j % 3);
    printf("%a\n", sum);
    free(h);
    return 0;
}
