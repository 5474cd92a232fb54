/* Orders sprites by depth with a stable least-significant-digit radix sort of their indices. */
#include <stdint.h>

#define EXPECTED 0x7d21f321u
#define SPRITES 150
#define DIGIT_BITS 4
#define BUCKETS (1 << DIGIT_BITS)

struct sprite {
    int16_t x, y, z;
    uint8_t layer;
};

struct sprite sprites[SPRITES];
int16_t camera[3] = {120, -40, 15}, view[3] = {140, 90, -190};
uint16_t depth[SPRITES];
uint8_t draw_order[SPRITES];
static uint8_t scratch[SPRITES];

volatile uint32_t radix_depth_seed = 9259u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state += 0x9e3779b9u;
    return ((rng_state ^ (rng_state >> 15)) * 0x2c1b3c6du) >> 16;
}

void radix_depth_init(void)
{
    rng_state = radix_depth_seed;
    _Pragma("loopbound min 150 max 150")
    for (int i = 0; i < SPRITES; i++) {
        sprites[i].x = (int16_t)(next_random() & 1023);
        sprites[i].y = (int16_t)(next_random() & 1023);
        sprites[i].z = (int16_t)(next_random() & 255);
        sprites[i].layer = (uint8_t)(next_random() & 3);
    }
}

static void distribute(uint8_t *to, const uint8_t *from, const uint16_t *keys, int shift)
{
    uint16_t start[BUCKETS];
    unsigned total = 0;

    _Pragma("loopbound min 16 max 16")
    for (int b = 0; b < BUCKETS; b++) {
        start[b] = 0;
    }
    _Pragma("loopbound min 150 max 150")
    for (int i = 0; i < SPRITES; i++) {
        start[(keys[i] >> shift) & (BUCKETS - 1)]++;
    }
    _Pragma("loopbound min 16 max 16")
    for (int b = 0; b < BUCKETS; b++) {
        unsigned count = start[b];
        start[b] = (uint16_t)total;
        total += count;
    }
    _Pragma("loopbound min 150 max 150")
    for (int i = 0; i < SPRITES; i++) {
        to[start[(keys[from[i]] >> shift) & (BUCKETS - 1)]++] = from[i];
    }
}

void _Pragma("entrypoint") radix_depth_run(void)
{
    _Pragma("loopbound min 150 max 150")
    for (int i = 0; i < SPRITES; i++) {
        const struct sprite *s = &sprites[i];
        int32_t along = (s->x - camera[0]) * view[0] + (s->y - camera[1]) * view[1] +
                        (s->z - camera[2]) * view[2];
        depth[i] = (uint16_t)(s->layer << 14 | ((along / 256 + 8192) & 0x3fff));
        draw_order[i] = (uint8_t)i;
    }
    _Pragma("loopbound min 2 max 2")
    for (int shift = 0; shift < 16; shift += 2 * DIGIT_BITS) {
        distribute(scratch, draw_order, depth, shift);
        distribute(draw_order, scratch, depth, shift + DIGIT_BITS);
    }
}

int main(void)
{
    uint32_t sum = 0;

    radix_depth_init();
    radix_depth_run();
    _Pragma("loopbound min 149 max 149")
    for (int i = 1; i < SPRITES; i++) {
        int a = draw_order[i - 1], b = draw_order[i];
        if (depth[a] > depth[b] || (depth[a] == depth[b] && a >= b)) {
            return 1;
        }
    }
    _Pragma("loopbound min 150 max 150")
    for (int i = 0; i < SPRITES; i++) {
        sum = (sum ^ (uint32_t)draw_order[i]) * 16777619u;
    }
    _Pragma("loopbound min 150 max 150")
    for (int i = 0; i < SPRITES; i++) {
        sum = (sum ^ (uint32_t)depth[i]) * 16777619u;
    }
    return sum != EXPECTED;
}
