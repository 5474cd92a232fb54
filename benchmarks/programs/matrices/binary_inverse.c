/* Inverts a 32 x 32 matrix over GF(2), one word a row, as an erasure code does to recover
 * packets, and applies the inverse to the coded words. */
#include <stdint.h>

#define EXPECTED 0xbd94529eu
#define N 32

uint32_t matrix[N], inverse[N];
uint32_t packets[N], coded[N], recovered[N];
int rank;

volatile uint32_t binary_inverse_seed = 83709u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state += 0x9e3779b9u;
    return ((rng_state ^ (rng_state >> 15)) * 0x2c1b3c6du) >> 16;
}

void binary_inverse_init(void)
{
    rng_state = binary_inverse_seed;
    _Pragma("loopbound min 32 max 32")
    for (int r = 0; r < N; r++) {
        matrix[r] = 1u << (r * 7 % N);
        packets[r] = next_random() * 0x10dcdu;
    }
    /* Adding one row to another keeps the matrix invertible. */
    _Pragma("loopbound min 160 max 160")
    for (int i = 0; i < 5 * N; i++) {
        matrix[i % N] ^= matrix[(i + 1 + next_random() % (N - 1)) % N];
    }
}

static void apply(uint32_t *out, const uint32_t *m, const uint32_t *in)
{
    _Pragma("loopbound min 32 max 32")
    for (int r = 0; r < N; r++) {
        out[r] = 0;
        _Pragma("loopbound min 32 max 32")
        for (int c = 0; c < N; c++) {
            out[r] ^= in[c] & -((m[r] >> c) & 1);
        }
    }
}

static void swap(uint32_t *a, uint32_t *b)
{
    uint32_t t = *a;
    *a = *b;
    *b = t;
}

void _Pragma("entrypoint") binary_inverse_run(void)
{
    uint32_t work[N];

    apply(coded, matrix, packets);
    _Pragma("loopbound min 32 max 32")
    for (int r = 0; r < N; r++) {
        work[r] = matrix[r];
        inverse[r] = 1u << r;
    }
    _Pragma("loopbound min 32 max 32")
    for (int c = 0; c < N; c++) {
        int pivot = c;
        _Pragma("loopbound min 0 max 32")
        while (pivot < N && !(work[pivot] & 1u << c)) {
            pivot++;
        }
        if (pivot == N) {
            continue;
        }
        swap(&work[c], &work[pivot]);
        swap(&inverse[c], &inverse[pivot]);
        rank++;
        _Pragma("loopbound min 32 max 32")
        for (int r = 0; r < N; r++) {
            if (r != c && (work[r] & 1u << c)) {
                work[r] ^= work[c];
                inverse[r] ^= inverse[c];
            }
        }
    }
    apply(recovered, inverse, coded);
}

int main(void)
{
    uint32_t sum = 0;

    binary_inverse_init();
    binary_inverse_run();
    _Pragma("loopbound min 32 max 32")
    for (int r = 0; r < N; r++) {
        if (rank != N || recovered[r] != packets[r]) {
            return 1;
        }
        sum = sum * 31u + (uint32_t)inverse[r];
        sum = sum * 31u + (uint32_t)coded[r];
    }
    return sum != EXPECTED;
}
