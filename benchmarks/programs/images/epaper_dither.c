/* Reduces a grey picture to the four shades of an e-paper panel, once by serpentine error
 * diffusion and once with an ordered pattern. */
#include <stdint.h>

#define EXPECTED 0x731b816bu
#define COLUMNS 32
#define ROWS 14

unsigned char picture[ROWS * COLUMNS];
unsigned char diffused[ROWS * COLUMNS / 4], patterned[ROWS * COLUMNS / 4];
int contrast = 270, brightness = -4;

static const unsigned char pattern[4][4] = {
    {0, 8, 2, 10}, {12, 4, 14, 6}, {3, 11, 1, 9}, {15, 7, 13, 5}};
static short errors[2][COLUMNS + 2];

volatile uint32_t epaper_dither_seed = 86043u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 22695477u + 1u;
    return rng_state >> 16;
}

void epaper_dither_init(void)
{
    rng_state = epaper_dither_seed;
    _Pragma("loopbound min 448 max 448")
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        picture[i] = (unsigned char)(20 + i % COLUMNS * 6 + next_random() % 30);
    }
}

static int adjusted(int x, int y)
{
    return ((picture[y * COLUMNS + x] - 128) * contrast >> 8) + 128 + brightness;
}

static int plot(unsigned char *panel, int x, int y, int value)
{
    int shade = value < 0 ? 0 : value > 255 ? 3 : (value + 42) / 85;

    panel[y * (COLUMNS / 4) + x / 4] |= shade << (6 - 2 * (x % 4));
    return value - shade * 85;
}

void _Pragma("entrypoint") epaper_dither_run(void)
{
    _Pragma("loopbound min 14 max 14")
    for (int y = 0; y < ROWS; y++) {
        short *here = errors[y & 1] + 1, *next = errors[!(y & 1)] + 1;
        int step = y & 1 ? -1 : 1;

        _Pragma("loopbound min 34 max 34")
        for (int x = -1; x <= COLUMNS; x++) {
            next[x] = 0;
        }
        _Pragma("loopbound min 32 max 32")
        for (int n = 0; n < COLUMNS; n++) {
            int x = step > 0 ? n : COLUMNS - 1 - n;
            int error = plot(diffused, x, y, adjusted(x, y) + here[x] / 16);
            here[x + step] += 7 * error;
            next[x - step] += 3 * error;
            next[x] += 5 * error;
            next[x + step] += error;
        }
    }
    _Pragma("loopbound min 14 max 14")
    for (int y = 0; y < ROWS; y++) {
        _Pragma("loopbound min 32 max 32")
        for (int x = 0; x < COLUMNS; x++) {
            plot(patterned, x, y, adjusted(x, y) + pattern[y & 3][x & 3] * 85 / 16 - 40);
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    epaper_dither_init();
    epaper_dither_run();

    /* Dithering keeps the mean brightness. */
    int drift = 0;
    _Pragma("loopbound min 448 max 448")
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        drift +=
            ((diffused[i / 4] >> (6 - 2 * (i % 4))) & 3) * 85 - adjusted(i % COLUMNS, i / COLUMNS);
    }
    if (drift < -ROWS * COLUMNS || drift > ROWS * COLUMNS) {
        return 1;
    }
    _Pragma("loopbound min 112 max 112")
    for (int i = 0; i < ROWS * COLUMNS / 4; i++) {
        sum = sum * 65599u + (uint32_t)diffused[i];
    }
    _Pragma("loopbound min 112 max 112")
    for (int i = 0; i < ROWS * COLUMNS / 4; i++) {
        sum = sum * 65599u + (uint32_t)patterned[i];
    }
    return sum != EXPECTED;
}
