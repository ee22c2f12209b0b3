/* Kernels on which the model is held against a real compiler. T is the type of the elements, and
   S that of sums. */
#ifndef S
#define S T
#endif

T A[N][N], B[N][N], x[2 * N], w[3][3];
S C[N][N], y[N];

void matrix_vector(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            y[i] += A[i][j] * x[j];
}

void transposed_vector(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            y[i] += A[j][i] * x[j];
}

void vector_matrix(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            y[j] += A[i][j] * x[i];
}

void outer_product(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            C[i][j] += y[i] * x[j];
}

void matrix_matrix(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            for (int k = 0; k < N; k++)
                C[i][j] += A[i][k] * B[k][j];
}

void rows_first(void)
{
    for (int i = 0; i < N; i++)
        for (int k = 0; k < N; k++)
            for (int j = 0; j < N; j++)
                C[i][j] += A[i][k] * B[k][j];
}

void triangle(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j <= i; j++)
            for (int k = 0; k < N; k++)
                C[i][j] += A[i][k] * A[j][k];
}

void transpose(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            B[j][i] = A[i][j];
}

void jacobi(void)
{
    for (int i = 1; i < N - 1; i++)
        for (int j = 1; j < N - 1; j++)
            B[i][j] = (A[i][j] + A[i - 1][j] + A[i + 1][j] + A[i][j - 1] + A[i][j + 1]) / 4;
}

void convolution(void)
{
    for (int i = 0; i < N - 2; i++)
        for (int j = 0; j < N - 2; j++)
            for (int p = 0; p < 3; p++)
                for (int q = 0; q < 3; q++)
                    C[i][j] += A[i + p][j + q] * w[p][q];
}

void filter(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            y[i] += x[i + j] * A[0][j];
}

void shortest_paths(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            for (int k = 0; k < N; k++) {
                S through = A[i][k] + B[k][j];
                C[i][j] = through < C[i][j] ? through : C[i][j];
            }
}

void flat_product(int n, const T *restrict a, const T *restrict b, S *restrict c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            S sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}

void variable_rows(int n, T alpha, T a[n][n], T b[n][n], S c[n][n])
{
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                c[i][j] += alpha * a[i][k] * b[k][j];
}
