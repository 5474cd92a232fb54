/* Lossless telemetry packing: differences, zigzag mapping and Rice codes whose parameter is
 * chosen for each block, with an escape for large values. */
#include <stdint.h>

#define EXPECTED 0x9fd0cb60u
#define BLOCKS 8
#define BLOCK 16
#define ESCAPE 12
#define RAW_BITS 13

typedef struct {
    uint8_t *next;
    uint32_t bits;
    int count;
} stream;

uint16_t readings[BLOCKS * BLOCK], unpacked[BLOCKS * BLOCK]; /* 12 bits each */
uint8_t downlink[BLOCKS * BLOCK * 4];
unsigned downlink_bytes;

volatile uint32_t rice_telemetry_seed = 20966u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1664525u + 1013904223u;
    return rng_state >> 16;
}

void rice_telemetry_init(void)
{
    rng_state = rice_telemetry_seed;
    unsigned value = 2000;
    _Pragma("loopbound min 128 max 128")
    for (int i = 0; i < BLOCKS * BLOCK; i++) {
        value += i % 41 == 40 ? 900 : (next_random() & ((2u << i / BLOCK) - 1)) - (1u << i / BLOCK);
        readings[i] = value & 0xfff;
    }
}

static void put(stream *s, uint32_t value, int width)
{
    s->bits = s->bits << width | value;
    s->count += width;
    _Pragma("loopbound min 0 max 2")
    while (s->count >= 8) {
        s->count -= 8;
        *s->next++ = (uint8_t)(s->bits >> s->count);
    }
}

static uint32_t get(stream *s, int width)
{
    _Pragma("loopbound min 0 max 2")
    while (s->count < width) {
        s->bits = s->bits << 8 | *s->next++;
        s->count += 8;
    }
    s->count -= width;
    return (s->bits >> s->count) & ((1u << width) - 1);
}

static int best_parameter(const uint16_t *values)
{
    unsigned best_cost = ~0u;
    int best = 0;
    _Pragma("loopbound min 8 max 8")
    for (int k = 0; k < 8; k++) {
        unsigned cost = 0;
        _Pragma("loopbound min 16 max 16")
        for (int i = 0; i < BLOCK; i++) {
            unsigned q = values[i] >> k;
            cost += q < ESCAPE ? q + 1 + k : ESCAPE + RAW_BITS;
        }
        if (cost < best_cost) {
            best_cost = cost;
            best = k;
        }
    }
    return best;
}

static void pack(void)
{
    stream s = {downlink, 0, 0};
    int previous = 0;

    _Pragma("loopbound min 8 max 8")
    for (int b = 0; b < BLOCKS; b++) {
        uint16_t mapped[BLOCK];
        _Pragma("loopbound min 16 max 16")
        for (int i = 0; i < BLOCK; i++) {
            int d = readings[b * BLOCK + i] - previous;
            previous += d;
            mapped[i] = (uint16_t)(d < 0 ? -2 * d - 1 : 2 * d);
        }
        int k = best_parameter(mapped);
        put(&s, (uint32_t)k, 3);
        _Pragma("loopbound min 16 max 16")
        for (int i = 0; i < BLOCK; i++) {
            int q = mapped[i] >> k;
            if (q < ESCAPE) {
                put(&s, 1, q + 1);
                put(&s, mapped[i] & ((1u << k) - 1), k);
            } else {
                put(&s, 0, ESCAPE);
                put(&s, mapped[i], RAW_BITS);
            }
        }
    }
    put(&s, 0, 7);
    downlink_bytes = (unsigned)(s.next - downlink);
}

static void unpack(void)
{
    stream s = {downlink, 0, 0};
    uint16_t *out = unpacked;
    uint32_t value = 0;

    _Pragma("loopbound min 8 max 8")
    for (int b = 0; b < BLOCKS; b++) {
        int k = (int)get(&s, 3);
        _Pragma("loopbound min 16 max 16")
        for (int i = 0; i < BLOCK; i++) {
            uint32_t q = 0;
            _Pragma("loopbound min 0 max 12")
            while (q < ESCAPE && !get(&s, 1)) {
                q++;
            }
            uint32_t mapped = q < ESCAPE ? q << k | get(&s, k) : get(&s, RAW_BITS);
            value += (mapped >> 1) ^ -(mapped & 1);
            *out++ = (uint16_t)value;
        }
    }
}

void _Pragma("entrypoint") rice_telemetry_run(void)
{
    pack();
    unpack();
}

int main(void)
{
    uint32_t sum = 0;

    rice_telemetry_init();
    rice_telemetry_run();
    _Pragma("loopbound min 128 max 128")
    for (int i = 0; i < BLOCKS * BLOCK; i++) {
        if (unpacked[i] != readings[i]) {
            return 1;
        }
    }
    _Pragma("loopbound min 512 max 512")
    for (int i = 0; i < (int)sizeof downlink; i++) {
        sum = (sum ^ (uint32_t)downlink[i]) * 16777619u;
    }
    sum = (sum ^ (uint32_t)downlink_bytes) * 16777619u;
    return sum != EXPECTED;
}
