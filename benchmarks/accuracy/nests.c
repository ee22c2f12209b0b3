/* More kernels of the teaching set, in the form of everyday.c. Each is drawn at all three levels. */

// scaled-product cubic
T a[N][N], b[N][N], c[N][N], alpha;
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            c[i][j] *= (T)0.5;
            for (int k = 0; k < N; k++)
                c[i][j] += alpha * a[i][k] * b[k][j];
        }
}

// two-products cubic
T p[N][N], q[N][N], out[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            for (int k = 0; k < N; k++)
                out[i][j] += p[i][k] * q[j][k] - q[i][k] * p[j][k];
}

// cheapest-route integers cubic
T first[N][N], second[N][N];
S cost[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            for (int k = 0; k < N; k++)
                if (first[i][k] + second[k][j] > cost[i][j])
                    cost[i][j] = first[i][k] + second[k][j];
}

// both-ways
T m[N][N], left[N], right[N], rows[N], columns[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            rows[i] = rows[i] + m[i][j] * right[j];
            columns[j] = columns[j] - left[i] * m[i][j];
        }
}

// wave
T now[N + 2][N + 2], before[N + 2][N + 2], speed[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            before[i + 1][j + 1] = 2 * now[i + 1][j + 1] - before[i + 1][j + 1]
                + speed[i][j] * (now[i][j + 1] + now[i + 2][j + 1] + now[i + 1][j] + now[i + 1][j + 2]);
}

// curl
T u[N + 1][N + 1], v[N + 1][N + 1], spin[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            spin[i][j] += (T)0.3 * (v[i][j + 1] - v[i][j] - u[i + 1][j] + u[i][j]);
}

// attraction
T x[N], y[N], mass[N], pull[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            T dx = x[i] - x[j], dy = y[i] - y[j];
            pull[i] += mass[j] / (dx * dx + dy * dy + 1);
        }
}

// polynomials
T at[N], coefficient[N], value[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            value[i] = value[i] * (T)0.5 + at[i] * coefficient[j];
}

// edges integers
T in[N + 2][N + 2], out[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            S across = in[i + 1][j + 2] - in[i + 1][j], down = in[i + 2][j + 1] - in[i][j + 1];
            S strength = (across < 0 ? -across : across) + (down < 0 ? -down : down);
            out[i][j] = strength > 100 ? 100 : strength;
        }
}

// erode integers
T in[N + 1][N + 1], out[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            T top = in[i][j] < in[i][j + 1] ? in[i][j] : in[i][j + 1];
            T bottom = in[i + 1][j] < in[i + 1][j + 1] ? in[i + 1][j] : in[i + 1][j + 1];
            out[i][j] = top < bottom ? top : bottom;
        }
}

// halve integers
T in[2 * N][2 * N], out[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            out[i][j] = (in[2 * i][2 * j] + in[2 * i][2 * j + 1] + in[2 * i + 1][2 * j] + in[2 * i + 1][2 * j + 1]) >> 2;
}

// fade integers
void kernel(const T from[restrict N][N], const T share[restrict N][N], T to[restrict N][N])
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            to[i][j] = (from[i][j] * share[i][j] + to[i][j] * (128 - share[i][j])) >> 7;
}

// row-bins integers
T a[N][N];
S bins[N][16];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            bins[i][a[i][j] & 15]++;
}

// matches integers
T text[2 * N], word[N];
S same[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            same[i] += text[i + j] == word[j];
}

// best-path integers
T gain[N][N];
S best[N + 1][N + 1];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            best[i + 1][j + 1] = gain[i][j] + (best[i][j + 1] > best[i + 1][j] ? best[i][j + 1] : best[i + 1][j]);
}

// block-distance integers
T frame[N + 4][N + 4], block[4][4];
S distance[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            S sum = 0;
            for (int p = 0; p < 4; p++)
                for (int q = 0; q < 4; q++) {
                    S d = frame[i + p][j + q] - block[p][q];
                    sum += d < 0 ? -d : d;
                }
            distance[i][j] = sum;
        }
}

// channel-filter integers
T in[N][N + 8], taps[8];
T out[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            S sum = 0;
            for (int k = 0; k < 8; k++)
                sum += taps[k] * in[i][j + k];
            out[i][j] = sum >> 6;
        }
}

// short-filter integers
T x[8 * N + 24], h[24];
S y[8 * N];
void kernel(void)
{
    for (int i = 0; i < 8 * N; i++)
        for (int j = 0; j < 24; j++)
            y[i] += h[j] * x[i + j];
}

// delay-filter integers
void kernel(const T x[restrict 2 * N], const T h[restrict N], S y[restrict 2 * N])
{
    for (int i = N; i < 2 * N; i++)
        for (int j = 0; j < N; j++)
            y[i] += (S)h[j] * x[i - j];
}

// flat-mirror integers
void kernel(const T in[restrict N * N], T out[restrict N * N])
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            out[j * N + i] = in[i * N + N - 1 - j];
}

// relax-in-place
T g[N + 2][N + 2], source[N + 2][N + 2];
void kernel(void)
{
    for (int i = 1; i <= N; i++)
        for (int j = 1; j <= N; j++)
            g[i][j] = (g[i - 1][j] + g[i][j - 1] + g[i][j + 1] + g[i + 1][j] - source[i][j]) / 6;
}

// two-sums
T a[N][N], b[N][N], x[N], u[N], v[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            u[i] = a[i][j] * x[j] + u[i];
            v[i] = b[j][i] * x[j] + v[i];
        }
}

// column-moments cubic
T data[N][N], mean[N], spread[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            spread[i][j] = 0;
            for (int k = 0; k < N; k++)
                spread[i][j] += (data[k][i] - mean[i]) * (data[k][j] - mean[j]);
        }
}

// tally integers
T a[N][N];
S counts[64];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            counts[a[i][j] & 63] += 1;
}

// two-level integers
T in[N][N], out[N][N], level;
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            if (in[i][j] > level + 40)
                out[i][j] = 100;
            else
                out[i][j] = 0;
}

// largest
T a[N][N], peak[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            if (a[i][j] > peak[i])
                peak[i] = a[i][j];
}

// global-sum integers
T a[N][N], b[N][N];
S energy;
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            energy += (a[i][j] - b[i][j]) * (a[i][j] - b[i][j]);
}

// hops integers cubic
T d[N][N], e[N][N];
S reach[N][N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            for (int k = 0; k < N; k++)
                reach[i][j] = reach[i][j] < d[i][k] - e[k][j] ? reach[i][j] : d[i][k] - e[k][j];
}

// long-product integers
T a[N], b[N];
S c[2 * N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            c[i + j] += a[i] * b[j];
}

// ring-filter integers
T x[N], h[N];
S y[N];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            y[i] += h[j] * x[(i + j) % N];
}

// gradient integers
int abs(int);
T in[N + 2][N + 2], out[N + 2][N + 2];
void kernel(void)
{
    for (int i = 1; i < N + 1; i++)
        for (int j = 1; j < N + 1; j++) {
            int x = 3 * (in[i - 1][j + 1] - in[i - 1][j - 1]) + 10 * (in[i][j + 1] - in[i][j - 1]);
            int y = 3 * (in[i + 1][j - 1] - in[i - 1][j - 1]) + 10 * (in[i + 1][j] - in[i - 1][j]);
            out[i][j] = (abs(x) + abs(y)) / 32;
        }
}

// layers
T in[N][N][4], out[N][N][4], mix[4];
void kernel(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            for (int c = 0; c < 4; c++)
                out[i][j][c] = mix[c] * in[i][j][c] + out[i][j][c];
}
