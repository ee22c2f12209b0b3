/* One interval, with very many short calls around each long one. */
#include "rounds.h"

static void decay(int n, double *x)
{
    for (int i = 0; i < n; i++)
        *x = *x * 0.999 + 1;
}

static void round_of_work(void)
{
    double x = 0;
    for (int call = 0; call < 20000; call++)
        decay(call == 9999 ? 2000000 : 2, &x);
    show("x", &x, sizeof x);
}

int main(void)
{
    repeat(round_of_work);
    return 0;
}
