/* The gradient of a discontinuous Galerkin shallow-water model: the DG kernel of OpenCase's Figure 1. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <time.h>

enum { NX = 4, POINTS = NX * NX, ELEMENTS = 6 * 32 * 32, STEPS = 10 };

double flx[ELEMENTS][POINTS], fly[ELEMENTS][POINTS], grad[ELEMENTS][POINTS];
double delta[NX][NX], der[NX][NX], gw[NX];

void step(double dt)
{
    for (int ie = 0; ie < ELEMENTS; ie++) {
        for (int ii = 0; ii < POINTS; ii++) {
            int k = ii % NX;
            int l = ii / NX;
            double s2 = 0;
            for (int j = 0; j < NX; j++) {
                double s1 = 0;
                for (int i = 0; i < NX; i++) {
                    s1 += (delta[j][l] * flx[ie][i + j * NX] * der[k][i] +
                           delta[k][i] * fly[ie][i + j * NX] * der[l][j]) * gw[i];
                }
                s2 += s1 * gw[j];
            }
            grad[ie][ii] = s2;
        }
    }
    for (int ie = 0; ie < ELEMENTS; ie++) {
        for (int ii = 0; ii < POINTS; ii++) {
            flx[ie][ii] += dt * grad[ie][ii];
            fly[ie][ii] += dt * grad[ie][ii];
        }
    }
}

static void fill(void)
{
    for (int a = 0; a < NX; a++) {
        gw[a] = 0.25 + 0.125 * a;
        for (int b = 0; b < NX; b++) {
            delta[a][b] = a == b;
            der[a][b] = (a - b + 0.5) / NX;
        }
    }
    for (int ie = 0; ie < ELEMENTS; ie++) {
        for (int ii = 0; ii < POINTS; ii++) {
            flx[ie][ii] = (ie * 7 + ii * 3) % 11 / 11.0;
            fly[ie][ii] = (ie * 5 + ii) % 13 / 13.0;
        }
    }
}

/* The program has one thread, so processor time is its time without what other programs take. */
static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

int main(void)
{
    fill();
    double start = seconds();
    for (int n = 0; n < STEPS; n++)
        step(0.005);
    double elapsed = seconds() - start;

    double sum = 0;
    for (int ie = 0; ie < ELEMENTS; ie++)
        for (int ii = 0; ii < POINTS; ii++)
            sum += flx[ie][ii] * (1 + ii) + fly[ie][ii];
    double operations = (double)STEPS * ELEMENTS * POINTS * (7 * NX * NX + 2 * NX + 4);
    printf("Gflops = %.4f\nSUM = %.17g\n", operations / elapsed * 1e-9, sum);
    return 0;
}
