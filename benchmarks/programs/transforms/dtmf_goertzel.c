/* Telephone keypad decoder. Four Goertzel resonators in float run side by side, once over
 * the row tones and once over the column tones. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 3.2935583e+02f
#define DIGITS 4
#define BLOCK 160

/* 2 cos(w) and sin(w) at 8 kHz: 697 to 941 Hz, then 1209 to 1633 Hz. */
float twice_cosine[8] = {1.7077f, 1.6453f, 1.5687f, 1.4782f, 1.1641f, 0.9964f, 0.7986f, 0.5685f};
static const float sine[8] = {0.5205f, 0.5686f, 0.6203f, 0.6736f,
                              0.8132f, 0.8671f, 0.9168f, 0.9587f};
static const char keypad[4][5] = {"123A", "456B", "789C", "*0#D"};

int16_t audio[DIGITS][BLOCK];
float energy[DIGITS][8];
float squelch = 0.1f;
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
    float previous = 0.0f, now = sine[tone];
    _Pragma("loopbound min 160 max 160")
    for (int n = 0; n < BLOCK; n++) {
        float next = twice_cosine[tone] * now - previous;
        out[n] += (int16_t)(now * 8000.0f);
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

static float power(float s1, float s2, float coefficient)
{
    return (s1 * s1 + s2 * s2 - coefficient * s1 * s2) / BLOCK;
}

static void measure_group(const int16_t *x, const float *k, float *out)
{
    float a1 = 0, a2 = 0, b1 = 0, b2 = 0, c1 = 0, c2 = 0, d1 = 0, d2 = 0;

    _Pragma("loopbound min 160 max 160")
    for (int n = 0; n < BLOCK; n++) {
        float in = x[n] * (1.0f / 32768.0f);
        float a0 = in + k[0] * a1 - a2;
        float b0 = in + k[1] * b1 - b2;
        float c0 = in + k[2] * c1 - c2;
        float d0 = in + k[3] * d1 - d2;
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
static int dominant(const float *e)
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
    dtmf_goertzel_init();
    dtmf_goertzel_run();
    float total = 0.0f;

    _Pragma("loopbound min 4 max 4")
    for (int d = 0; d < DIGITS; d++) {
        if (decoded[d] != dialled[d]) {
            return 1;
        }
    }
    _Pragma("loopbound min 4 max 4")
    for (int d = 0; d < DIGITS; d++) {
        _Pragma("loopbound min 8 max 8")
        for (int tone = 0; tone < 8; tone++) {
            total += energy[d][tone] * (1 + tone + 8 * d);
        }
    }
    return !(total > EXPECTED - 0.2f && total < EXPECTED + 0.2f);
}
