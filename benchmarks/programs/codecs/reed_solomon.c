/* A shortened Reed-Solomon (40, 32) code over GF(256). The decoder repairs up to four bytes with
 * syndromes, Berlekamp-Massey, a Chien search and Forney's formula. */
#include <stdint.h>
#include <string.h>

#define EXPECTED 0x49675ca4u
#define N 40
#define PARITY 8
#define K (N - PARITY)
#define WORDS 3

typedef uint8_t gf;

gf codeword[WORDS][N], received[WORDS][N], damage[WORDS][N];
int repaired[WORDS];
unsigned field_polynomial = 0x11d;

static gf power_of[510], log_of[256];
static gf generator[PARITY + 1];

volatile uint32_t reed_solomon_seed = 80117u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state ^= rng_state << 13;
    rng_state ^= rng_state >> 17;
    rng_state ^= rng_state << 5;
    return rng_state & 0xffffu;
}

void reed_solomon_init(void)
{
    rng_state = reed_solomon_seed;
    _Pragma("loopbound min 3 max 3")
    for (int w = 0; w < WORDS; w++) {
        _Pragma("loopbound min 32 max 32")
        for (int i = 0; i < K; i++) {
            codeword[w][i] = (gf)next_random();
        }
        _Pragma("loopbound min 0 max 4")
        for (int e = 0; e < 2 * w; e++) {
            unsigned at = 10 * e + next_random() % 10;
            damage[w][at] = (gf)(1 + next_random() % 255);
        }
    }
}

static gf multiply(gf a, gf b)
{
    return a && b ? power_of[log_of[a] + log_of[b]] : 0;
}

static gf divide(gf a, gf b)
{
    return a ? power_of[log_of[a] + 255 - log_of[b]] : 0;
}

/* Coefficients run from the constant term up. */
static gf evaluate(const gf *p, int degree, gf x)
{
    gf y = p[degree];
    _Pragma("loopbound min 4 max 7")
    for (int i = degree - 1; i >= 0; i--) {
        y = multiply(y, x) ^ p[i];
    }
    return y;
}

static void build_tables(void)
{
    unsigned x = 1;

    _Pragma("loopbound min 255 max 255")
    for (int i = 0; i < 255; i++) {
        power_of[i] = power_of[i + 255] = (gf)x;
        log_of[x] = (gf)i;
        x <<= 1;
        if (x & 0x100) {
            x ^= field_polynomial;
        }
    }
    generator[0] = 1;
    _Pragma("loopbound min 8 max 8")
    for (int root = 0; root < PARITY; root++) {
        _Pragma("loopbound min 1 max 8")
        for (int i = root + 1; i > 0; i--) {
            generator[i] = generator[i - 1] ^ multiply(generator[i], power_of[root]);
        }
        generator[0] = multiply(generator[0], power_of[root]);
    }
}

static void encode(gf *word)
{
    gf *parity = word + K;

    memset(parity, 0, PARITY);
    _Pragma("loopbound min 32 max 32")
    for (int i = 0; i < K; i++) {
        gf feedback = word[i] ^ parity[0];
        _Pragma("loopbound min 7 max 7")
        for (int j = 0; j < PARITY - 1; j++) {
            parity[j] = parity[j + 1] ^ multiply(feedback, generator[PARITY - 1 - j]);
        }
        parity[PARITY - 1] = multiply(feedback, generator[0]);
    }
}

static int find_syndromes(gf *syndrome, const gf *word)
{
    int any = 0;
    _Pragma("loopbound min 8 max 8")
    for (int j = 0; j < PARITY; j++) {
        gf s = 0;
        _Pragma("loopbound min 40 max 40")
        for (int i = 0; i < N; i++) {
            s = multiply(s, power_of[j]) ^ word[i];
        }
        syndrome[j] = s;
        any |= s;
    }
    return any;
}

static void find_locator(gf *locator, const gf *syndrome)
{
    gf previous[PARITY + 1] = {1}, saved[PARITY + 1];
    gf previous_discrepancy = 1;
    int degree = 0, gap = 1;

    _Pragma("loopbound min 8 max 8")
    for (int n = 0; n < PARITY; n++, gap++) {
        gf discrepancy = syndrome[n];
        _Pragma("loopbound min 0 max 7")
        for (int i = 1; i <= degree; i++) {
            discrepancy ^= multiply(locator[i], syndrome[n - i]);
        }
        if (discrepancy == 0) {
            continue;
        }
        memcpy(saved, locator, sizeof saved);
        _Pragma("loopbound min 1 max 8")
        for (int i = gap; i <= PARITY; i++) {
            locator[i] ^= multiply(divide(discrepancy, previous_discrepancy), previous[i - gap]);
        }
        if (2 * degree <= n) {
            degree = n + 1 - degree;
            memcpy(previous, saved, sizeof previous);
            previous_discrepancy = discrepancy;
            gap = 0;
        }
    }
}

static int decode(gf *word)
{
    gf syndrome[PARITY], evaluator[PARITY], locator[PARITY + 1] = {1};
    int count = 0;

    if (!find_syndromes(syndrome, word)) {
        return 0;
    }
    find_locator(locator, syndrome);
    _Pragma("loopbound min 8 max 8")
    for (int i = 0; i < PARITY; i++) {
        evaluator[i] = 0;
        _Pragma("loopbound min 1 max 8")
        for (int j = 0; j <= i; j++) {
            evaluator[i] ^= multiply(locator[j], syndrome[i - j]);
        }
    }
    _Pragma("loopbound min 40 max 40")
    for (int i = 0; i < N; i++) {
        gf x = power_of[255 - (N - 1 - i)];
        if (evaluate(locator, PARITY / 2, x) == 0) {
            gf odd_terms = multiply(x, locator[1] ^ multiply(locator[3], multiply(x, x)));
            word[i] ^= divide(evaluate(evaluator, PARITY - 1, x), odd_terms);
            count++;
        }
    }
    return count;
}

void _Pragma("entrypoint") reed_solomon_run(void)
{
    build_tables();
    _Pragma("loopbound min 3 max 3")
    for (int w = 0; w < WORDS; w++) {
        encode(codeword[w]);
        _Pragma("loopbound min 40 max 40")
        for (int i = 0; i < N; i++) {
            received[w][i] = codeword[w][i] ^ damage[w][i];
        }
        repaired[w] = decode(received[w]);
    }
}

int main(void)
{
    uint32_t sum = 0;

    reed_solomon_init();
    reed_solomon_run();
    _Pragma("loopbound min 3 max 3")
    for (int w = 0; w < WORDS; w++) {
        if (repaired[w] != 2 * w || memcmp(received[w], codeword[w], N) != 0) {
            return 1;
        }
    }
    _Pragma("loopbound min 3 max 3")
    for (int i = 0; i < WORDS; i++) {
        _Pragma("loopbound min 40 max 40")
        for (int j = 0; j < N; j++) {
            sum = sum * 31u + (uint32_t)received[i][j];
        }
    }
    return sum != EXPECTED;
}
