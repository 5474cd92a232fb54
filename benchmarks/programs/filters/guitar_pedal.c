/* An effects chain for one audio block: noise gate, compressor, chorus with a fractional delay,
 * and a reverb of three damped delay lines. Every effect can be bypassed. */
#include <stdint.h>

#define EXPECTED 0xf72ba0e6u
#define SAMPLES 320
#define CHORUS_LINE 64

enum { GATE = 1, COMPRESSOR = 2, CHORUS = 4, REVERB = 8 };

struct preset {
    unsigned enabled;
    int16_t gate_level, knee, attack, release;
    int16_t sweep_rate, sweep_depth;
    int16_t feedback, damping, wet;
};

struct preset preset = {
    GATE | COMPRESSOR | CHORUS | REVERB, 150, 6000, 9000, 700, 410, 24, 23000, 9000, 11000};
int16_t dry[SAMPLES], processed[SAMPLES];
int32_t peak;

static int16_t chorus_line[CHORUS_LINE];
static int16_t room_a[37], room_b[53], room_c[71];

volatile uint32_t guitar_pedal_seed = 36577u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state ^= rng_state << 13;
    rng_state ^= rng_state >> 17;
    rng_state ^= rng_state << 5;
    return rng_state & 0xffffu;
}

void guitar_pedal_init(void)
{
    rng_state = guitar_pedal_seed;
    int32_t amplitude = 0;
    _Pragma("loopbound min 320 max 320")
    for (int n = 0; n < SAMPLES; n++) {
        amplitude = n % 128 == 32 ? 20000 : amplitude * 31 / 32;
        dry[n] = (int16_t)((n & 8 ? amplitude : -amplitude) + (int32_t)(next_random() & 63) - 32);
    }
}

static inline int32_t q15(int32_t a, int32_t b)
{
    return a * b >> 15;
}

static inline int32_t reflect(int16_t *slot, int32_t *lowpass, int32_t in)
{
    int32_t out = *slot;

    *lowpass = out + q15(*lowpass - out, preset.damping);
    *slot = (int16_t)(in / 4 + q15(*lowpass, preset.feedback));
    return out;
}

void _Pragma("entrypoint") guitar_pedal_run(void)
{
    int32_t envelope = 0, low_a = 0, low_b = 0, low_c = 0;
    uint16_t sweep = 0;

    _Pragma("loopbound min 320 max 320")
    for (unsigned n = 0; n < SAMPLES; n++) {
        int32_t x = dry[n];
        int32_t level = x < 0 ? -x : x;

        envelope += q15(level - envelope, level > envelope ? preset.attack : preset.release);
        if ((preset.enabled & GATE) && envelope < preset.gate_level) {
            x = 0;
        }
        if ((preset.enabled & COMPRESSOR) && envelope > preset.knee) {
            x = x * (preset.knee + (envelope - preset.knee) / 4) / envelope;
        }
        if (preset.enabled & CHORUS) {
            sweep += preset.sweep_rate;
            unsigned triangle = sweep < 0x8000 ? sweep : 0xffff - sweep;
            unsigned delay = 8 * 256 + (triangle * preset.sweep_depth >> 7);
            int32_t near = chorus_line[(n - (delay >> 8)) % CHORUS_LINE];
            int32_t far = chorus_line[(n - (delay >> 8) - 1) % CHORUS_LINE];
            chorus_line[n % CHORUS_LINE] = (int16_t)x;
            x = (x + near + ((far - near) * (int32_t)(delay & 255) >> 8)) / 2;
        }
        if (preset.enabled & REVERB) {
            int32_t tail = reflect(&room_a[n % 37], &low_a, x);
            tail += reflect(&room_b[n % 53], &low_b, x);
            tail += reflect(&room_c[n % 71], &low_c, x);
            x += q15(tail, preset.wet);
        }
        processed[n] = (int16_t)x;
        if (x > peak) {
            peak = x;
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    guitar_pedal_init();
    guitar_pedal_run();

    /* The gate keeps the hiss before the first note out. */
    _Pragma("loopbound min 32 max 32")
    for (int n = 0; n < 32; n++) {
        if (processed[n] != 0) {
            return 1;
        }
    }
    _Pragma("loopbound min 320 max 320")
    for (int i = 0; i < SAMPLES; i++) {
        sum = (sum ^ (uint32_t)processed[i]) * 16777619u;
    }
    sum = (sum ^ (uint32_t)peak) * 16777619u;
    return sum != EXPECTED;
}
