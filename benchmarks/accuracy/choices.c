/* Kernels of the teaching set that test, divide or depend on their last iteration, in the form of everyday.c. */

// rectify
T in[N][N], bias[N], out[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            T v = in[i][j] - bias[j];
            out[i][j] = v > 0 ? v : 0;
        }
}

// leak
T in[N][N], out[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            out[i][j] = in[i][j] > 50 ? in[i][j] : in[i][j] * (T)0.1;
}

// nearest-point
T x[N], y[N], nearest[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            T d = (x[i] - y[j]) * (x[i] - y[j]);
            nearest[i] = d < nearest[i] ? d : nearest[i];
        }
}

// brighter integers
T a[N][N], b[N][N], out[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            out[i][j] = a[i][j] > b[i][j] ? a[i][j] : b[i][j];
}

// difference integers
T a[N][N], b[N][N];
S sum[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            sum[i] += a[i][j] > b[i][j] ? a[i][j] - b[i][j] : b[i][j] - a[i][j];
}

// clamp integers
T in[N][N], out[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            S v = 3 * in[i][j] - 80;
            out[i][j] = v < 0 ? 0 : v > 127 ? 127 : v;
        }
}

// in-band integers
T a[N][N];
S inside[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            if (a[i][j] > 20 && a[i][j] < 70)
                inside[i] += a[i][j];
}

// key integers
T mask[N][N], front[N][N], back[N][N], out[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            out[i][j] = mask[i][j] > 50 ? front[i][j] : back[i][j];
}

// common-run integers
T a[N], b[N];
S run[N + 1][N + 1];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            if (a[i] / 32 == b[j] / 32)
                run[i + 1][j + 1] = run[i][j] + 1;
            else
                run[i + 1][j + 1] = run[i][j + 1] > run[i + 1][j] ? run[i][j + 1] : run[i + 1][j];
}

// edit-cost integers
T a[N], b[N];
S cost[N + 1][N + 1];
void kernel(void)
{
    for (int i = 1; i <= N; i++)
        for (int j = 1; j <= N; j++) {
            S least = cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]);
            if (cost[i - 1][j] + 1 < least)
                least = cost[i - 1][j] + 1;
            if (cost[i][j - 1] + 1 < least)
                least = cost[i][j - 1] + 1;
            cost[i][j] = least;
        }
}

// middle integers
T in[N][N + 2], out[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            T a = in[i][j], b = in[i][j + 1], c = in[i][j + 2];
            T low = a < b ? a : b, high = a < b ? b : a;
            out[i][j] = c < low ? low : c > high ? high : c;
        }
}

// peak-place integers
T a[N][N], peak[N];
S place[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            if (a[i][j] > peak[i]) {
                peak[i] = a[i][j];
                place[i] = j;
            }
}

// quantise integers
T in[N][N], step[N], out[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            out[i][j] = 16 * in[i][j] / (step[j] + 1);
}

// lengths
double sqrt(double), fabs(double);
T u[N][N], v[N][N], length[N][N], error[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            length[i][j] = sqrt(u[i][j] * u[i][j] + v[i][j] * v[i][j]);
            error[i] += fabs(u[i][j] - v[i][j]);
        }
}

// sweep-rows
T x[N][N + 1], a[N][N + 1], b[N][N + 1];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 1; j <= N; j++)
            x[i][j] = x[i][j] - x[i][j - 1] * a[i][j] / (b[i][j - 1] + 200);
}

// echo integers
T in[N][N + 2];
S out[N][N + 2];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 2; j < N + 2; j++)
            out[i][j] = (3 * in[i][j] + in[i][j - 1] + 5 * out[i][j - 1] - 2 * out[i][j - 2]) >> 3;
}

// to-real integers
T in[N][N];
float gain[N], out[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            out[i][j] = gain[i] * in[i][j] + 0.5;
}

// checksum integers
T data[N][N];
unsigned hash[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            hash[i] = (hash[i] * 33 ^ data[i][j]) + (hash[i] >> 7);
}
