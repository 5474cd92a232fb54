/* Depth from two small cameras: census signatures, matching costs smoothed along each row, the
 * best disparity with a uniqueness test, and distances in millimetres. */
#include <stdint.h>

#define EXPECTED 0xba24b768u
#define WIDTH 40
#define HEIGHT 10
#define LEVELS 6
#define TRUE_SHIFT 3

struct rig {
    int32_t focal, baseline;
    uint8_t small_step, large_step, uniqueness, threshold;
};

struct rig rig = {420, 6000, 1, 4, 90, 2};
uint8_t left[HEIGHT][WIDTH], right[HEIGHT][WIDTH];
int8_t disparity[HEIGHT][WIDTH];
uint16_t distance[HEIGHT][WIDTH];
uint16_t votes[LEVELS];

static uint8_t left_census[HEIGHT][WIDTH], right_census[HEIGHT][WIDTH];
static uint16_t path[WIDTH][LEVELS];

volatile uint32_t stereo_depth_seed = 911u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1103515245u + 12345u;
    return rng_state >> 16;
}

void stereo_depth_init(void)
{
    rng_state = stereo_depth_seed;
    _Pragma("loopbound min 10 max 10")
    for (int y = 0; y < HEIGHT; y++) {
        _Pragma("loopbound min 40 max 40")
        for (int x = 0; x < WIDTH; x++) {
            left[y][x] = (uint8_t)next_random();
        }
        _Pragma("loopbound min 40 max 40")
        for (int x = 0; x < WIDTH; x++) {
            right[y][x] = left[y][(x + TRUE_SHIFT) % WIDTH];
        }
    }
}

static void census(uint8_t out[][WIDTH], uint8_t in[][WIDTH])
{
    _Pragma("loopbound min 8 max 8")
    for (int y = 1; y < HEIGHT - 1; y++) {
        _Pragma("loopbound min 38 max 38")
        for (int x = 1; x < WIDTH - 1; x++) {
            unsigned bits = 0;
            _Pragma("loopbound min 3 max 3")
            for (int dy = -1; dy <= 1; dy++) {
                _Pragma("loopbound min 3 max 3")
                for (int dx = -1; dx <= 1; dx++) {
                    if (dx || dy) {
                        bits = bits << 1 | (in[y + dy][x + dx] > in[y][x] + rig.threshold);
                    }
                }
            }
            out[y][x] = (uint8_t)bits;
        }
    }
}

static unsigned differing_bits(uint32_t v)
{
    v -= v >> 1 & 0x55555555u;
    v = (v & 0x33333333u) + (v >> 2 & 0x33333333u);
    return ((v + (v >> 4)) & 0x0f0f0f0fu) * 0x01010101u >> 24;
}

static unsigned smaller(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

static void aggregate_row(int y)
{
    unsigned floor = 0;

    _Pragma("loopbound min 6 max 6")
    for (int d = 0; d < LEVELS; d++) {
        path[LEVELS - 1][d] = 0;
    }
    _Pragma("loopbound min 33 max 33")
    for (int x = LEVELS; x < WIDTH - 1; x++) {
        unsigned lowest = 0xffff;
        _Pragma("loopbound min 6 max 6")
        for (int d = 0; d < LEVELS; d++) {
            unsigned best = smaller(path[x - 1][d], floor + rig.large_step);
            if (d > 0) {
                best = smaller(best, path[x - 1][d - 1] + rig.small_step);
            }
            if (d < LEVELS - 1) {
                best = smaller(best, path[x - 1][d + 1] + rig.small_step);
            }
            best += differing_bits(left_census[y][x] ^ right_census[y][x - d]) - floor;
            path[x][d] = (uint16_t)best;
            lowest = smaller(lowest, best);
        }
        floor = lowest;
    }
}

static void choose_row(int y)
{
    _Pragma("loopbound min 33 max 33")
    for (int x = LEVELS; x < WIDTH - 1; x++) {
        unsigned first = 0xffff, second = 0xffff;
        int level = -1;
        _Pragma("loopbound min 6 max 6")
        for (int d = 0; d < LEVELS; d++) {
            if (path[x][d] < first) {
                second = first;
                first = path[x][d];
                level = d;
            } else if (path[x][d] < second) {
                second = path[x][d];
            }
        }
        disparity[y][x] = (int8_t)(first * 100 < second * rig.uniqueness ? level : -1);
    }
}

static void triangulate(void)
{
    _Pragma("loopbound min 8 max 8")
    for (int y = 1; y < HEIGHT - 1; y++) {
        uint16_t last = 0;
        _Pragma("loopbound min 33 max 33")
        for (int x = LEVELS; x < WIDTH - 1; x++) {
            int level = disparity[y][x];
            if (level > 0) {
                int32_t mm = rig.focal * rig.baseline / (100 * level);
                last = (uint16_t)(mm > 20000 ? 20000 : mm);
                votes[level]++;
            }
            distance[y][x] = last;
        }
    }
}

void _Pragma("entrypoint") stereo_depth_run(void)
{
    census(left_census, left);
    census(right_census, right);
    _Pragma("loopbound min 8 max 8")
    for (int y = 1; y < HEIGHT - 1; y++) {
        aggregate_row(y);
        choose_row(y);
    }
    triangulate();
}

int main(void)
{
    uint32_t sum = 0;

    stereo_depth_init();
    stereo_depth_run();
    if (votes[TRUE_SHIFT] < 220) {
        return 1;
    }
    _Pragma("loopbound min 10 max 10")
    for (int y = 0; y < HEIGHT; y++) {
        _Pragma("loopbound min 40 max 40")
        for (int x = 0; x < WIDTH; x++) {
            sum = sum * 65599u + distance[y][x] + (uint8_t)disparity[y][x];
        }
    }
    return sum != EXPECTED;
}
