/* Prepares a camera frame for a code reader: histogram, contrast stretch, Otsu's threshold
 * and packing into one bit a pixel. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0xa422f747u
#define WIDTH 32
#define HEIGHT 24
#define PIXELS (WIDTH * HEIGHT)
#define LEVELS 64

uint8_t frame[HEIGHT][WIDTH];
uint32_t bitmap[HEIGHT];
bool invert;
int threshold;

static uint16_t histogram[LEVELS];
static uint8_t curve[LEVELS];

volatile uint32_t auto_threshold_seed = 79856u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1664525u + 1013904223u;
    return rng_state >> 16;
}

static bool is_bar(int x)
{
    return (0x9b34d2c6u >> x) & 1;
}

void auto_threshold_init(void)
{
    rng_state = auto_threshold_seed;
    _Pragma("loopbound min 24 max 24")
    for (int y = 0; y < HEIGHT; y++) {
        _Pragma("loopbound min 32 max 32")
        for (int x = 0; x < WIDTH; x++) {
            frame[y][x] = (uint8_t)((is_bar(x) ? 150 : 60) + y + next_random() % 24);
        }
    }
}

static void count_levels(void)
{
    _Pragma("loopbound min 64 max 64")
    for (int i = 0; i < LEVELS; i++) {
        histogram[i] = 0;
    }
    _Pragma("loopbound min 24 max 24")
    for (int y = 0; y < HEIGHT; y++) {
        _Pragma("loopbound min 32 max 32")
        for (int x = 0; x < WIDTH; x++) {
            histogram[frame[y][x] >> 2]++;
        }
    }
}

static void stretch(void)
{
    int low = 0, high = LEVELS - 1;

    _Pragma("loopbound min 0 max 62")
    while (low < LEVELS - 2 && histogram[low] == 0) {
        low++;
    }
    _Pragma("loopbound min 0 max 62")
    while (high > low + 1 && histogram[high] == 0) {
        high--;
    }
    _Pragma("loopbound min 64 max 64")
    for (int i = 0; i < LEVELS; i++) {
        curve[i] = (uint8_t)(i <= low ? 0 : i >= high ? 255 : (i - low) * 255 / (high - low));
    }
    _Pragma("loopbound min 24 max 24")
    for (int y = 0; y < HEIGHT; y++) {
        _Pragma("loopbound min 32 max 32")
        for (int x = 0; x < WIDTH; x++) {
            frame[y][x] = curve[frame[y][x] >> 2];
        }
    }
}

/* The level that maximises the variance between the dark and the light class. */
static int otsu(void)
{
    uint32_t moment = 0, dark = 0, dark_moment = 0, best = 0;
    int level = 0;

    _Pragma("loopbound min 64 max 64")
    for (uint32_t i = 0; i < LEVELS; i++) {
        moment += i * histogram[i];
    }
    _Pragma("loopbound min 64 max 64")
    for (uint32_t i = 0; i < LEVELS; i++) {
        dark += histogram[i];
        dark_moment += i * histogram[i];
        if (dark == 0 || dark == PIXELS) {
            continue;
        }
        uint32_t gap = (moment - dark_moment) / (PIXELS - dark) - dark_moment / dark;
        uint32_t variance = dark * (PIXELS - dark) * gap * gap;
        if (variance > best) {
            best = variance;
            level = (int)i;
        }
    }
    return level * 4 + 3;
}

void _Pragma("entrypoint") auto_threshold_run(void)
{
    count_levels();
    stretch();
    count_levels();
    threshold = otsu();
    _Pragma("loopbound min 24 max 24")
    for (int y = 0; y < HEIGHT; y++) {
        bitmap[y] = 0;
        _Pragma("loopbound min 32 max 32")
        for (int x = 0; x < WIDTH; x++) {
            if (invert ? frame[y][x] <= threshold : frame[y][x] > threshold) {
                bitmap[y] |= 1u << x;
            }
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    auto_threshold_init();
    auto_threshold_run();
    _Pragma("loopbound min 24 max 24")
    for (int y = 0; y < HEIGHT; y++) {
        if (bitmap[y] != 0x9b34d2c6u) {
            return 1;
        }
    }
    _Pragma("loopbound min 24 max 24")
    for (int i = 0; i < HEIGHT; i++) {
        _Pragma("loopbound min 32 max 32")
        for (int j = 0; j < WIDTH; j++) {
            sum = (sum ^ (uint32_t)frame[i][j]) * 16777619u;
        }
    }
    sum = (sum ^ (uint32_t)threshold) * 16777619u;
    return sum != EXPECTED;
}
