/* Each function has a loop over `i`, and is run by dialects.rs. */
#include <complex.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define N 20
int x[N], y[N];
long long w[N], v[N];
float f[N];
double d[N];

static int32_t high(int32_t a, int32_t b)
{
    union { int64_t all; int32_t half[2]; } u;
    u.all = (int64_t)a * b;
    return u.half[1];
}

union word { uint32_t all; float real; uint8_t bytes[4]; struct { uint16_t low, high; }; };
union word words[N];
static const union word table[2] = {{.bytes = {1, 2, 3, 4}}, {.high = 7}};

void record_unions(union word p[N])
{
    for (int i = 0; i < N; i++) {
        union { float f; uint32_t u; } in = {.f = f[i]}, out;
        union word own = {.low = x[i], .high = 3};
        out.u = in.u + 5;
        f[i] = out.f;
        x[i] = high(x[i] << 20, 12345678) + own.all + table[i & 1].high + table[0].all;
        words[i].bytes[i & 1] ^= p[i].high;
        p[i].low += words[i].all;
    }
}

struct flags { unsigned on : 1, level : 5; signed delta : 7; char tag; unsigned : 0, big : 20, : 3, all : 32; _Bool set : 1; };
struct flags states[N];
static const struct flags presets[2] = {{1, 17, -9, 'a', 99999}, {.all = 4000000000u, .delta = 63}};

void record_bit_fields(struct flags *restrict p)
{
    for (int i = 0; i < N; i++) {
        const struct flags own = {.level = x[i], .delta = -i};
        y[i] = (states[i].level += x[i]) + states[i].delta-- + (states[i].on - 2 < 0) + own.level * own.delta;
        states[i].big = presets[i & 1].big * presets[i & 1].delta + presets[i & 1].all;
        p->all ^= ++states[i].level;
        p->set = x[i] & 6;
        w[i] = p->all - 1 + (p->delta = 100);
    }
}

struct __attribute__((packed)) frame { char kind; int32_t length; struct { short a; double b; } inner; };
#pragma pack(push, 2)
struct pair { char c; long long value; };
#pragma pack(pop)
struct frame frames[N];
struct pair pairs[N];

void record_packed(void)
{
    for (int i = 0; i < N; i++) {
        struct frame own = {1, x[i]};
        frames[i].length += own.length + sizeof(struct frame) + offsetof(struct frame, inner.b);
        frames[i].inner.b *= 2;
        pairs[i].value = frames[i].length + _Alignof(struct pair);
    }
}

struct shape { int kind; union { struct { int width, height; }; int radius; }; };
struct shape shapes[N];

void record_anonymous(void)
{
    for (int i = 0; i < N; i++) {
        struct shape *s = &shapes[i], own = {.height = 2, .width = i};
        s->height = s->radius * own.height + shapes[i].width + own.radius;
    }
}

double complex z[N];
float complex zf[N];
static const double complex turns[4] = {1, I, -1.0, 0.5 - 2 * I};

static double complex larger(double complex a, double complex b)
{
    if (creal(a) > creal(b))
        return a * 2;
    return -b;
}

void complex_arithmetic(double complex alpha, const double complex p[N])
{
    double complex sum = 0, *out = z;
    for (int i = 0; i < N; i++) {
        double complex t = alpha * p[i] + conj(z[i]) * turns[i & 3] - (3 - zf[i]) / 4;
        sum += t;
        *out++ -= i & 1 ? larger(t, sum) : d[i];
        zf[i] *= CMPLXF(f[i], 2) + I;
        __imag__ zf[i] += __real__ t;
        d[i] = t;
        if (t && t != sum)
            x[i] = !zf[i] + cimag(sum);
    }
}

void complex_functions(void)
{
    for (int i = 0; i < N; i++) {
        double complex a = z[i], b = cexp(a * i * I) + clog(a) * csqrt(-a) + cpow(a, turns[3]) + 1 / a;
        b += csin(a) + 2 * ccos(a) + ctan(a) - csinh(a) + 3 * ccosh(a) + ctanh(a) + cabs(a) + cargf(zf[i]);
        b += casin(a) + 2 * cacos(a) + catan(a) - casinh(a) + 3 * cacosh(a) + catanh(a);
        x[i] = 100 * creal(b);
        y[i] = 100 * cimag(b);
    }
}

typedef unsigned __int128 u128;
u128 sums[N];
static const u128 PRIME = ((u128)1 << 89) - 1;

void wide_arithmetic(void)
{
    for (int i = 0; i < N; i++) {
        uint64_t a = w[i] * 0x9E3779B97F4A7C15u, b = v[i] * 0xBF58476D1CE4E5B9u | 1;
        u128 product = (u128)a * b;
        __int128_t s = (__int128)(int64_t)a * (int64_t)b;
        sums[i] += product % PRIME + product / (b >> i) + (product << 7 * i % 128) + s / ((int64_t)b >> 3 * i | 1);
        sums[i] ^= (s >> 6 * i) - s % (s >> 20 | 1) + ~product;
        w[i] = product >> 64;
        v[i] = product % b + (s < 0) + (s >= product) + (sums[i]++ == 3) + (-s ? 1 : 2);
        f[i] = s;
        x[i] = (__int128)(d[i] * -1e25) >> 60;
    }
}

void wide_overflow(void)
{
    for (int i = 0; i < N; i++) {
        unsigned long long big = w[i] * 0x9E3779B97F4A7C15u;
        x[i] = __builtin_mul_overflow(big >> 3 * i, -v[i], &w[i]) + 2 * __builtin_add_overflow(big, -i, &v[i]);
    }
}

#define MIN(a, b) ({ __typeof__(a) a_ = (a); __typeof__(b) b_ = (b); a_ < b_ ? a_ : b_; })
#define ONES(v) ({ int count = 0; for (unsigned rest = (v); rest; rest >>= 1) count += rest & 1; count; })

void expression_statements(const int *p)
{
    int seen = 0, count = 3;
    for (int i = 0; i < N; i++) {
        int local[2] = {i, 4};
        _Static_assert(sizeof x / sizeof *x == N, "one for each");
        x[i] = MIN(*p++, y[i]) + ONES(x[i] + count);
        y[i] = MIN(*p++, *p++) + ({ seen += i; local[0]++; ++y[0]; });
        w[i] = seen + local[0] + ({ union { float f; int i; } c = {f[i]}; c.i; });
    }
}

struct point { int x, y; };
struct point points[N];
static int dot(const struct point *a, struct point b) { return a->x * b.x + a->y * b.y; }

void expression_literals(void)
{
    for (int i = 0; i < N; i++) {
        int *pair = (int[]){x[i], i};
        points[i] = (struct point){.y = points[i].x, .x = pair[0]++};
        y[i] = (int[]){3, 1, 4}[i % 3] + dot(&(struct point){i, 2}, points[i]) + pair[0];
        if (i > 0 && (struct point){x[i - 1]}.x > 40)
            x[i] = "0123456789abcdef"[i & 15] + ((union word){.real = f[i]}).high + (struct flags){.level = i}.level;
    }
}

static inline int32_t read_pair(const int16_t **from)
{
    int32_t both;
    memcpy(&both, *from, 4);
    *from += 2;
    return both;
}

static inline void write_pair(int16_t **to, int32_t both)
{
    memcpy(*to, &both, sizeof both);
    *to -= 2;
}

void expression_bytes(const int16_t *in, int16_t *out, char *text)
{
    out += 2 * N;
    for (int i = 0; i < N; i++) {
        int local[5];
        write_pair(&out, read_pair(&in) + 1);
        memset(local, i, sizeof local);
        memcpy(local, &x[i / 2], 4 * (i % 4));
        memmove(text + i % 3, text + 1, i);
        y[i] = local[1] + (memcmp(text, text + 2, i) > 0) + strlen("seven");
    }
}

void expression_mathematics(void)
{
    for (int i = 0; i < N; i++) {
        int quotient;
        f[i] = remquo(x[i], 7, &quotient);
        y[i] = (quotient & 7) + 1000 * (j0(d[i]) + j1(d[i]) + y0(d[i]) + y1(d[i]) + jn(i % 4, d[i]) + yn(2, d[i]));
        d[i] = nexttoward(d[i], 1);
    }
}

static int first_over(int least)
{
    int found = -1;
    for (int row = 0; row < 4; row++)
        for (int at = 0; at < 5; at++)
            if (y[5 * row + at] > least) {
                found = 5 * row + at;
                goto done;
            }
    found = 77;
done:
    return found;
}

void flow_goto(void)
{
    for (int i = 0; i < N; i++) {
        if (x[i] > 70)
            goto third;
        switch (x[i] & 3) {
        case 0: goto second;
        case 1: goto next;
        }
        w[i] += first_over(x[i] + 40);
        goto third;
    second:
        w[i] -= 5;
        if (w[i] < 3)
            goto out;
    third:
        v[i] = w[i] * 2;
    next:;
    }
    x[0] = -1;
out:
    x[1] = -2;
}

void flow_switch(const int *p)
{
    for (int i = 0; i < N; i++) {
        switch (*p++ % 9) {
        case 0:
            x[i] += 1;
        case 1 ... 3:
            if (y[i] & 1)
                break;
            x[i] *= 3;
        default:
            for (int k = 0; k < 9; k++)
                if (++x[i] % 4 == 0)
                    break;
            if (y[i] & 2)
                continue;
            break;
        case 7:
            x[i] = 0;
        }
        y[i] -= x[i];
    }
}

struct node { int value; struct node *next; };

void flow_list(void)
{
    struct node nodes[N], *head = 0;
    for (int i = 0; i < N; i++) {
        struct node **link = &head;
        while (*link && (*link)->value < x[i])
            link = &(*link)->next;
        nodes[i] = (struct node){x[i], *link};
        *link = &nodes[i];
        y[i] = head->next ? head->next->value : 0;
    }
}
