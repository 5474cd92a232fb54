/* A camera pipeline: grey-world white balance, bilinear demosaicing of an RGGB mosaic, a colour
 * matrix, and output as RGB565 and luma. */
#include <stdint.h>

#define EXPECTED 0xa8bf60a5u
#define W 20
#define H 16

typedef struct {
    int r, g, b;
} rgb;

uint16_t mosaic[H][W];                                                      /* 10 bits */
int16_t colour_matrix[9] = {410, -110, -44, -70, 380, -54, -10, -140, 406}; /* Q8 */
uint16_t black_level = 32;
uint16_t display[H - 2][W - 2];
uint8_t luma[H - 2][W - 2];
int red_gain, blue_gain;

volatile uint32_t bayer_pipeline_seed = 19726u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1664525u + 1013904223u;
    return rng_state >> 16;
}

void bayer_pipeline_init(void)
{
    rng_state = bayer_pipeline_seed;
    static const uint16_t cast[2][2] = {{300, 450}, {450, 220}};
    _Pragma("loopbound min 16 max 16")
    for (int y = 0; y < H; y++) {
        _Pragma("loopbound min 20 max 20")
        for (int x = 0; x < W; x++) {
            mosaic[y][x] = (uint16_t)(black_level + cast[y & 1][x & 1] * (16 + x + y) / 32 +
                                      next_random() % 32);
        }
    }
}

static void balance(void)
{
    int r = 1, g = 1, b = 1;
    _Pragma("loopbound min 8 max 8")
    for (int y = 0; y < H; y += 2) {
        _Pragma("loopbound min 10 max 10")
        for (int x = 0; x < W; x += 2) {
            r += mosaic[y][x] - black_level;
            g += mosaic[y][x + 1] + mosaic[y + 1][x] - 2 * black_level;
            b += mosaic[y + 1][x + 1] - black_level;
        }
    }
    red_gain = g * 128 / r;
    blue_gain = g * 128 / b;
}

static int to_byte(int value)
{
    value >>= 10;
    return value < 0 ? 0 : value > 255 ? 255 : value;
}

void _Pragma("entrypoint") bayer_pipeline_run(void)
{
    const int16_t *m = colour_matrix;

    balance();
    _Pragma("loopbound min 14 max 14")
    for (int y = 1; y < H - 1; y++) {
        const uint16_t *above = mosaic[y - 1], *row = mosaic[y], *below = mosaic[y + 1];
        _Pragma("loopbound min 18 max 18")
        for (int x = 1; x < W - 1; x++) {
            int across = (row[x - 1] + row[x + 1]) / 2, along = (above[x] + below[x]) / 2;
            int corners = (above[x - 1] + above[x + 1] + below[x - 1] + below[x + 1]) / 4;
            rgb in, out;

            if ((x ^ y) & 1) {
                in.g = row[x];
                in.r = y & 1 ? along : across;
                in.b = y & 1 ? across : along;
            } else {
                in.g = (across + along) / 2;
                in.r = y & 1 ? corners : row[x];
                in.b = y & 1 ? row[x] : corners;
            }
            in.r = (in.r - black_level) * red_gain >> 8;
            in.g = in.g - black_level;
            in.b = (in.b - black_level) * blue_gain >> 8;
            out.r = to_byte(m[0] * in.r + m[1] * in.g + m[2] * in.b);
            out.g = to_byte(m[3] * in.r + m[4] * in.g + m[5] * in.b);
            out.b = to_byte(m[6] * in.r + m[7] * in.g + m[8] * in.b);
            display[y - 1][x - 1] =
                (uint16_t)((out.r & 0xf8) << 8 | (out.g & 0xfc) << 3 | out.b >> 3);
            luma[y - 1][x - 1] = (uint8_t)((19595 * out.r + 38470 * out.g + 7471 * out.b) >> 16);
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    bayer_pipeline_init();
    bayer_pipeline_run();

    /* The scene is grey, so red and blue come out close. */
    _Pragma("loopbound min 14 max 14")
    for (int y = 0; y < H - 2; y++) {
        _Pragma("loopbound min 18 max 18")
        for (int x = 0; x < W - 2; x++) {
            int tint = (display[y][x] >> 11) - (display[y][x] & 31);
            if (tint < -5 || tint > 5) {
                return 1;
            }
            sum = sum * 31u + (uint32_t)display[y][x];
            sum = sum * 31u + (uint32_t)luma[y][x];
        }
    }
    return sum != EXPECTED;
}
