/* Telephone keypad decoder. Four Goertzel resonators run side by side in registers, once over
 * the row tones and once over the column tones. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0x4bf51ac1u
#define DIGITS 4
#define BLOCK 160

/* 2 cos(w) and sin(w) in Q12 at 8 kHz: 697 to 941 Hz, then 1209 to 1633 Hz. */
int16_t twice_cosine[8] = {6995, 6739, 6425, 6055, 4768, 4081, 3271, 2329};
static const int16_t sine[8] = {2132, 2329, 2541, 2759, 3331, 3552, 3755, 3927};
static const char keypad[4][5] = {"123A", "456B", "789C", "*0#D"};

int16_t audio[DIGITS][BLOCK];
int32_t energy[DIGITS][8];
int32_t squelch = 2000;
char dialled[DIGITS], decoded[DIGITS];
volatile uint32_t dtmf_goertzel_seed = 54755u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 69069u + 12345u;
    return rng_state >> 16;
}

static void add_tone(int16_t *out, int tone)
{
    int32_t previous = 0, now = sine[tone];
    _Pragma("loopbound min 160 max 160")
    for (int n = 0; n < BLOCK; n++) {
        int32_t next = (twice_cosine[tone] * now >> 12) - previous;
        out[n] += (int16_t)(now / 32);
        previous = now;
        now = next;
    }
}

void dtmf_goertzel_init(void)
{
    rng_state = dtmf_goertzel_seed;
    _Pragma("loopbound min 4 max 4")
    for (int d = 0; d < DIGITS; d++) {
        unsigned key = next_random() & 15;
        dialled[d] = keypad[key >> 2][key & 3];
        add_tone(audio[d], key >> 2);
        add_tone(audio[d], 4 + (key & 3));
    }
}

static int32_t power(int32_t s1, int32_t s2, int32_t coefficient)
{
    s1 >>= 5;
    s2 >>= 5;
    return s1 * s1 + s2 * s2 - (coefficient * s1 >> 12) * s2;
}

static void measure_group(const int16_t *x, const int16_t *k, int32_t *out)
{
    int32_t a1 = 0, a2 = 0, b1 = 0, b2 = 0, c1 = 0, c2 = 0, d1 = 0, d2 = 0;

    _Pragma("loopbound min 160 max 160")
    for (int n = 0; n < BLOCK; n++) {
        int32_t a0 = x[n] + (k[0] * a1 >> 12) - a2;
        int32_t b0 = x[n] + (k[1] * b1 >> 12) - b2;
        int32_t c0 = x[n] + (k[2] * c1 >> 12) - c2;
        int32_t d0 = x[n] + (k[3] * d1 >> 12) - d2;
        a2 = a1, a1 = a0;
        b2 = b1, b1 = b0;
        c2 = c1, c1 = c0;
        d2 = d1, d1 = d0;
    }
    out[0] = power(a1, a2, k[0]);
    out[1] = power(b1, b2, k[1]);
    out[2] = power(c1, c2, k[2]);
    out[3] = power(d1, d2, k[3]);
}

/* The tone that stands 6 dB above the rest of its group, or -1. */
static int dominant(const int32_t *e)
{
    int best = 0;
    _Pragma("loopbound min 3 max 3")
    for (int i = 1; i < 4; i++) {
        if (e[i] > e[best]) {
            best = i;
        }
    }
    bool clear = e[best] > squelch;
    _Pragma("loopbound min 4 max 4")
    for (int i = 0; i < 4; i++) {
        if (i != best && e[i] > e[best] / 4) {
            clear = false;
        }
    }
    return clear ? best : -1;
}

void _Pragma("entrypoint") dtmf_goertzel_run(void)
{
    _Pragma("loopbound min 4 max 4")
    for (int d = 0; d < DIGITS; d++) {
        measure_group(audio[d], twice_cosine, energy[d]);
        measure_group(audio[d], twice_cosine + 4, energy[d] + 4);
        int row = dominant(energy[d]);
        int column = dominant(energy[d] + 4);
        decoded[d] = row < 0 || column < 0 ? '?' : keypad[row][column];
    }
}

int main(void)
{
    uint32_t sum = 0;

    dtmf_goertzel_init();
    dtmf_goertzel_run();
    _Pragma("loopbound min 4 max 4")
    for (int d = 0; d < DIGITS; d++) {
        if (decoded[d] != dialled[d]) {
            return 1;
        }
    }
    _Pragma("loopbound min 4 max 4")
    for (int i = 0; i < DIGITS; i++) {
        _Pragma("loopbound min 8 max 8")
        for (int j = 0; j < 8; j++) {
            sum = sum * 65599u + (uint32_t)energy[i][j];
        }
    }
    return sum != EXPECTED;
}
