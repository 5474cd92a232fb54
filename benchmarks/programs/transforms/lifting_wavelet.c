/* Three levels of the reversible 5/3 lifting wavelet on a 16 x 16 tile, and back again. */
#include <stdint.h>
#include <string.h>

#define EXPECTED 0x788a8da4u
#define SIDE 16
#define LEVELS 3

int16_t tile[SIDE * SIDE];
int16_t bands[SIDE * SIDE];
int16_t restored[SIDE * SIDE];
static int16_t line[SIDE];

volatile uint32_t lifting_wavelet_seed = 29464u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state += 0x9e3779b9u;
    return ((rng_state ^ (rng_state >> 15)) * 0x2c1b3c6du) >> 16;
}

void lifting_wavelet_init(void)
{
    rng_state = lifting_wavelet_seed;
    _Pragma("loopbound min 256 max 256")
    for (int i = 0; i < SIDE * SIDE; i++) {
        tile[i] = (int16_t)(i / SIDE * 6 + i % SIDE * 4 + (next_random() & 15));
    }
}

/* Splits n samples, `stride` apart, into a low half and a high half. */
static void analyse(int16_t *x, int n, int stride)
{
    int half = n / 2;
    int16_t *low = line, *high = line + half;

    _Pragma("loopbound min 2 max 8")
    for (int i = 0; i < half; i++) {
        int right = i + 1 < half ? 2 * i + 2 : 2 * i;
        high[i] =
            (int16_t)(x[(2 * i + 1) * stride] - ((x[2 * i * stride] + x[right * stride]) >> 1));
    }
    _Pragma("loopbound min 2 max 8")
    for (int i = 0; i < half; i++) {
        low[i] = (int16_t)(x[2 * i * stride] + ((high[i ? i - 1 : 0] + high[i] + 2) >> 2));
    }
    _Pragma("loopbound min 4 max 16")
    for (int i = 0; i < n; i++) {
        x[i * stride] = line[i];
    }
}

static void synthesise(int16_t *x, int n, int stride)
{
    int half = n / 2;

    _Pragma("loopbound min 2 max 8")
    for (int i = 0; i < half; i++) {
        int before = x[(half + (i ? i - 1 : 0)) * stride];
        line[2 * i] = (int16_t)(x[i * stride] - ((before + x[(half + i) * stride] + 2) >> 2));
    }
    _Pragma("loopbound min 2 max 8")
    for (int i = 0; i < half; i++) {
        int right = i + 1 < half ? line[2 * i + 2] : line[2 * i];
        line[2 * i + 1] = (int16_t)(x[(half + i) * stride] + ((line[2 * i] + right) >> 1));
    }
    _Pragma("loopbound min 4 max 16")
    for (int i = 0; i < n; i++) {
        *x = line[i];
        if (i + 1 < n) {
            x += stride;
        }
    }
}

void _Pragma("entrypoint") lifting_wavelet_run(void)
{
    memcpy(bands, tile, sizeof bands);
    _Pragma("loopbound min 3 max 3")
    for (int level = 0; level < LEVELS; level++) {
        int n = SIDE >> level;
        _Pragma("loopbound min 4 max 16")
        for (int row = 0; row < n; row++) {
            analyse(bands + row * SIDE, n, 1);
        }
        _Pragma("loopbound min 4 max 16")
        for (int column = 0; column < n; column++) {
            analyse(bands + column, n, SIDE);
        }
    }

    memcpy(restored, bands, sizeof restored);
    _Pragma("loopbound min 3 max 3")
    for (int level = LEVELS - 1; level >= 0; level--) {
        int n = SIDE >> level;
        _Pragma("loopbound min 4 max 16")
        for (int column = 0; column < n; column++) {
            synthesise(restored + column, n, SIDE);
        }
        _Pragma("loopbound min 4 max 16")
        for (int row = 0; row < n; row++) {
            synthesise(restored + row * SIDE, n, 1);
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    lifting_wavelet_init();
    lifting_wavelet_run();
    _Pragma("loopbound min 256 max 256")
    for (int i = 0; i < SIDE * SIDE; i++) {
        if (restored[i] != tile[i]) {
            return 1;
        }
        sum = sum * 31u + (uint32_t)bands[i];
    }
    return sum != EXPECTED;
}
