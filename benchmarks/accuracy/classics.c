/* Well-known loop nests, written for this benchmark. The model is measured on them, and never taught from them.
   Each starts at a line `// NAME TYPES`, and at `// NAME TYPES cubic` if it has three long loops. */

// fir integers
T in[2 * N], taps[N];
S out[N];
void kernel(void)
{
    for (int i = 0; i < N; i++) {
        S acc = 0;
        for (int j = 0; j < N; j++)
            acc += (S)in[i + j] * taps[j];
        out[i] = acc >> 8;
    }
}

// convolve integers
T f[N], g[N];
S out[2 * N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            out[i] += f[j] * g[(i - j) & 63];
}

// autocorrelation integers
T signal[2 * N];
S lag[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            lag[i] += signal[j] * signal[j + i];
}

// sobel integers
T image[N][N];
S edges[N][N];
void kernel(void)
{
    for (int i = 1; i < N - 1; i++)
        for (int j = 1; j < N - 1; j++) {
            S gx = image[i - 1][j + 1] + 2 * image[i][j + 1] + image[i + 1][j + 1]
                 - image[i - 1][j - 1] - 2 * image[i][j - 1] - image[i + 1][j - 1];
            edges[i][j] = gx < 0 ? -gx : gx;
        }
}

// blend integers
T front[N][N], back[N][N], alpha[N][N], out[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            out[i][j] = (front[i][j] * alpha[i][j] + back[i][j] * (128 - alpha[i][j])) >> 7;
}

// block-match integers
T frame[2 * N], block[N];
S cost[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            S d = frame[i + j] - block[j];
            cost[i] += d < 0 ? -d : d;
        }
}

// downsample integers
T fine[2 * N][2 * N], coarse[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            coarse[i][j] = (fine[2 * i][2 * j] + fine[2 * i][2 * j + 1] + fine[2 * i + 1][2 * j]
                            + fine[2 * i + 1][2 * j + 1] + 2) >> 2;
}

// dense-layer integers
T weights[N][N], input[N];
S bias[N], output[N];
void kernel(void)
{
    for (int i = 0; i < N; i++) {
        S acc = bias[i];
        for (int j = 0; j < N; j++)
            acc += weights[i][j] * input[j];
        output[i] = acc > 0 ? acc : 0;
    }
}

// min-plus integers cubic
S a[N][N], b[N][N], d[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            for (int k = 0; k < N; k++)
                d[i][j] = a[i][k] + b[k][j] < d[i][j] ? a[i][k] + b[k][j] : d[i][j];
}

// bicg floats
T A[N][N], p[N], q[N], r[N], s[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            s[j] = s[j] + r[i] * A[i][j];
            q[i] = q[i] + A[i][j] * p[j];
        }
}

// gesummv floats
T A[N][N], B[N][N], x[N], y[N], t[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            t[i] = A[i][j] * x[j] + t[i];
            y[i] = B[i][j] * x[j] + y[i];
        }
}

// syr2k floats cubic
T A[N][N], B[N][N], C[N][N], alpha;
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            for (int k = 0; k < N; k++)
                C[i][j] += A[j][k] * alpha * B[i][k] + B[j][k] * alpha * A[i][k];
}

// covariance floats cubic
T data[N][N], mean[N], cov[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            for (int k = 0; k < N; k++)
                cov[i][j] += (data[k][i] - mean[i]) * (data[k][j] - mean[j]);
}

// fdtd floats
T ex[N][N], ey[N][N], hz[N][N];
void kernel(void)
{
    for (int i = 0; i < N - 1; i++)
        for (int j = 0; j < N - 1; j++)
            hz[i][j] -= (T)0.7 * (ex[i][j + 1] - ex[i][j] + ey[i + 1][j] - ey[i][j]);
}

// forces floats
T x[N], y[N], mass[N], pull[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            T dx = x[j] - x[i], dy = y[j] - y[i];
            pull[i] += mass[j] * dx / (dx * dx + dy * dy + 1);
        }
}

// wave floats
T now[N][N], before[N][N], speed[N][N];
void kernel(void)
{
    for (int i = 1; i < N - 1; i++)
        for (int j = 1; j < N - 1; j++)
            before[i][j] = 2 * now[i][j] - before[i][j]
                + speed[i][j] * (now[i - 1][j] + now[i + 1][j] + now[i][j - 1] + now[i][j + 1] - 4 * now[i][j]);
}
