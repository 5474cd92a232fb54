/* A CAN gateway: unpacks little-endian signals as a database describes them, scales them, and
 * packs them into big-endian frames for another bus. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0x7ab39182u
#define FRAMES 20
#define SIGNALS 6

typedef struct {
    uint8_t start, length;
    bool is_signed;
    int16_t factor, offset;
} signal_t;

typedef struct {
    uint16_t id;
    uint8_t data[8];
} frame_t;

signal_t database[SIGNALS] = {{0, 13, false, 4, 0},   {13, 8, false, 1, -40},
                              {21, 12, true, 5, 0},   {33, 3, false, 1, 0},
                              {36, 16, true, 2, 100}, {52, 12, false, 3, -2000}};
uint16_t accept_mask = 0x700, accept_code = 0x200;
frame_t received[FRAMES], forwarded[FRAMES];
int32_t physical[FRAMES][SIGNALS];
int forwarded_count;

volatile uint32_t can_gateway_seed = 4959u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state += 0x9e3779b9u;
    return ((rng_state ^ (rng_state >> 15)) * 0x2c1b3c6du) >> 16;
}

void can_gateway_init(void)
{
    rng_state = can_gateway_seed;
    _Pragma("loopbound min 20 max 20")
    for (int f = 0; f < FRAMES; f++) {
        received[f].id = (uint16_t)((f % 5 == 4 ? 0x500 : 0x200) | (next_random() & 0xff));
        _Pragma("loopbound min 8 max 8")
        for (int i = 0; i < 8; i++) {
            received[f].data[i] = (uint8_t)next_random();
        }
    }
}

static uint32_t unpack_little(const uint8_t *data, const signal_t *s)
{
    uint32_t raw = 0;
    _Pragma("loopbound min 1 max 3")
    for (int byte = (s->start + s->length - 1) / 8; byte >= s->start / 8; byte--) {
        raw = raw << 8 | data[byte];
    }
    return (raw >> s->start % 8) & ((1u << s->length) - 1);
}

static void pack_big(uint8_t *data, const signal_t *s, uint32_t raw)
{
    _Pragma("loopbound min 1 max 16")
    for (int i = 0; i < s->length; i++) {
        int at = s->start + i;
        if ((raw >> (s->length - 1 - i)) & 1) {
            data[at >> 3] |= 0x80 >> (at & 7);
        }
    }
}

void _Pragma("entrypoint") can_gateway_run(void)
{
    _Pragma("loopbound min 20 max 20")
    for (const frame_t *in = received; in < received + FRAMES; in++) {
        if ((in->id & accept_mask) != accept_code) {
            continue;
        }
        frame_t *out = &forwarded[forwarded_count];
        out->id = in->id ^ 0x600;
        _Pragma("loopbound min 6 max 6")
        for (int k = 0; k < SIGNALS; k++) {
            const signal_t *s = &database[k];
            uint32_t raw = unpack_little(in->data, s);
            int32_t value = (int32_t)raw;

            if (s->is_signed && raw >> (s->length - 1)) {
                value -= 1 << s->length;
            }
            physical[forwarded_count][k] = value * s->factor + s->offset;
            pack_big(out->data, s, raw);
        }
        forwarded_count++;
    }
}

int main(void)
{
    uint32_t sum = 0;

    can_gateway_init();
    can_gateway_run();
    if (forwarded_count != 16) {
        return 1;
    }
    /* The first signal of a big-endian frame is its top 13 bits. */
    if ((forwarded[0].data[0] << 5 | forwarded[0].data[1] >> 3) * 4 != physical[0][0]) {
        return 2;
    }
    _Pragma("loopbound min 20 max 20")
    for (int f = 0; f < FRAMES; f++) {
        sum = (sum ^ (uint32_t)forwarded[f].id) * 16777619u;
        _Pragma("loopbound min 8 max 8")
        for (int i = 0; i < 8; i++) {
            sum = (sum ^ (uint32_t)forwarded[f].data[i]) * 16777619u;
        }
    }
    _Pragma("loopbound min 20 max 20")
    for (int i = 0; i < FRAMES; i++) {
        _Pragma("loopbound min 6 max 6")
        for (int j = 0; j < SIGNALS; j++) {
            sum = (sum ^ (uint32_t)physical[i][j]) * 16777619u;
        }
    }
    return sum != EXPECTED;
}
