/* Loop nests as programs have them. Each must run as a version, and give what the original does. */
#include "rounds.h"
#include <math.h>
#include <stdlib.h>

#define N 24
#define HALF 0.5

typedef struct {
    int rows, cols;
    double *data;
} Matrix;

struct body {
    float position[2], speed;
    struct body *next;
};

static double a[N][N], b[N][N], c[N][N];
static int order[N * N];
int g, side = N;
double scale = 1.25;

static void flat(size_t n, size_t stride, double *out, const double *x, const double *y)
{
    for (size_t i = 0; i < n; i++)
        for (size_t k = 0; k < n; k++)
            for (size_t j = 0; j < n; j++)
                out[i * stride + j] += x[i * stride + k] * y[k * stride + j];
}

static void globals(void)
{
    int j;
    for (g = 1; g < side; g++)
        for (j = 0; j < N; j++)
            c[g][j] += scale * HALF * c[g - 1][j];
}

static void members(Matrix *out, const Matrix *in)
{
    for (int i = 0; i < in->rows; i++)
        for (int j = 0; j < in->cols; j++)
            out->data[j * out->cols + i] -= in->data[i * in->cols + j];
}

static void rows(int n, double **out)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++)
            out[i][j] *= scale;
}

static int greatest(int n, const double *x, long double *total)
{
    int i, where = 0;
    double most = -1;
    long double sum;
    for (i = 0, sum = 0; i < n; i++) {
        sum += x[i];
        if (x[i] > most)
            most = x[i], where = i;
    }
    *total = sum;
    return most < 0 ? i : where + i;
}

static void walk(double *to, const double *from, unsigned n)
{
    while (n--)
        *to++ += *from++;
}

static double weight(int k)
{
    static const double table[] = {1, 2, 4};
    return table[k % 3];
}

static void bodies(struct body *all, unsigned n)
{
    for (unsigned i = n; i > 0; i--) {
        float step[2] = {sqrtf(all[i - 1].speed), (float)weight((int)i)};
        for (int d = 0; d < 2; d++)
            all[i - 1].position[d] += step[d];
    }
}

static void scatter(int n, const int *to, const double *x, double *y)
{
    for (int i = 0; i < n; i++) {
        int at = to[i];
        y[at] = HALF * y[at] + x[i];
    }
}

static void shift(int n, double *to, const double *from)
{
    for (int i = 0; i < n; i++)
        to[i] = from[i] * scale + 1;
}

static void round_of_work(void)
{
    Matrix out = {N, N, c[0]}, in = {N, N, a[0]};
    struct body all[N];
    double *row[N], result[2];
    long double total;
    memset(all, 0, sizeof all);
    srand(1);
    for (int i = 0; i < N * N; i++) {
        a[i / N][i % N] = rand() % 7 ? 0 : rand() / 1e9;
        b[i / N][i % N] = c[i / N][i % N] = rand() / 1e9;
        order[i] = i * 5 % (N * N);
        all[i % N].speed = (float)i;
        row[i % N] = c[N - 1 - i % N];
    }
    for (int turn = 0; turn < 40; turn++) {
        flat(N - 1, N, c[0], a[0], b[0]);
        globals();
        members(&out, &in);
        rows(N, row);
        result[0] = greatest(N * N, c[0], &total) + g;
        result[1] = (double)total;
        walk(c[0], b[0], N * N);
        bodies(all, N);
        /* A permutation, and in turn subscripts that meet. */
        order[N * N - 1] = turn / 10 % 2 ? order[0] : N * N - 5;
        scatter(N * N, order, b[0], c[0]);
        /* The same context with arrays that are apart, with arrays that overlap, and with an array
           that is a scalar of the nest. */
        shift(N, c[0], b[0]);
        shift(N, c[1] + 1, c[1]);
        shift(1, c[2], b[2]);
        shift(1, &scale, b[3]);
        scale = 1.25 / (1 + scale);
    }
    show("c", c, sizeof c);
    show("bodies", all, sizeof all);
    show("scalars", result, sizeof result);
    show(__FILE__, &(int){__LINE__}, sizeof(int));
    scale = 1.25;
}

int main(void)
{
    repeat(round_of_work);
    return 0;
}
