/* Kernels of the teaching set, in the form of classics.c: a name, then `integers` and `cubic` where they apply. */

// complex-filter integers
T xr[2 * N], xi[2 * N], hr[N], hi[N];
S yr[N], yi[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            yr[i] += xr[i + j] * hr[j] - xi[i + j] * hi[j];
            yi[i] += xr[i + j] * hi[j] + xi[i + j] * hr[j];
        }
}

// symmetric-filter integers
T x[3 * N], h[N];
S y[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            y[i] += h[j] * (x[i + j] + x[i + 2 * N - 1 - j]);
}

// row-filter integers
T in[N][N + 4], c[5];
S out[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            out[i][j] = c[0] * in[i][j] + c[1] * in[i][j + 1] + c[2] * in[i][j + 2] + c[3] * in[i][j + 3];
}

// filter-bank integers cubic
T x[2 * N], h[N][N];
S y[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            for (int k = 0; k < N; k++)
                y[i][j] += h[i][k] * x[j + k];
}

// binomial-blur integers
T in[N + 2][N + 2], out[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            out[i][j] = (in[i][j] + 2 * in[i][j + 1] + in[i][j + 2] + 2 * in[i + 1][j] + 4 * in[i + 1][j + 1]
                + 2 * in[i + 1][j + 2] + in[i + 2][j] + 2 * in[i + 2][j + 1] + in[i + 2][j + 2] + 8) >> 4;
}

// grey integers
T rgb[N][3 * N], grey[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            grey[i][j] = (77 * rgb[i][3 * j] + 150 * rgb[i][3 * j + 1] + 29 * rgb[i][3 * j + 2]) >> 8;
}

// row-distance integers
T a[N][N], b[N];
S distance[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            S d = a[i][j] - b[j];
            distance[i] += d < 0 ? -d : d;
        }
}

// moments integers
T a[N][N];
S sum[N], squares[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            sum[i] += a[i][j];
            squares[i] += a[i][j] * a[i][j];
        }
}

// total integers
T a[N][N], b[N][N];
S total;
void kernel(void)
{
    S sum = 0;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            sum += a[i][j] * b[i][j];
    total = sum;
}

// count-above integers
T a[N][N], least[N];
S count[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            if (a[i][j] > least[j])
                count[i]++;
}

// saturate integers
T a[N][N], gain[N], out[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            S v = (a[i][j] * gain[j] >> 5) - 20;
            if (v < 0)
                v = 0;
            if (v > 127)
                v = 127;
            out[i][j] = v;
        }
}

// flat-product integers cubic
void kernel(const T a[restrict N * N], const T b[restrict N * N], S c[restrict N * N])
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            for (int k = 0; k < N; k++)
                c[i * N + j] += a[i * N + k] * b[k * N + j];
}

// flat-rows
void kernel(const T a[restrict N * N], const T x[restrict N], S y[restrict N])
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            y[i] += a[i * N + j] * x[j];
}

// rotate
T u[N][N], v[N][N], c[N], s[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            T old = u[i][j];
            u[i][j] = c[j] * old + s[j] * v[i][j];
            v[i][j] = c[j] * v[i][j] - s[j] * old;
        }
}

// standardise
T a[N][N], mean[N], scale[N], out[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            out[i][j] = (a[i][j] - mean[j]) * scale[j];
}

// running-sum integers
T a[N][N + 1];
S sums[N][N + 1];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            sums[i][j + 1] = sums[i][j] + a[i][j];
}
