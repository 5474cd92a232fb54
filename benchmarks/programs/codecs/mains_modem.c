/* A power-line modem: bytes are scrambled, given Hamming parity, interleaved and mapped to 16-QAM;
 * the receiver estimates the line's gain and phase from pilots, and undoes each step. */
#include <stdint.h>

#define EXPECTED 0x000342dau
#define BYTES 40
#define WORDS (2 * BYTES)
#define DEPTH 8
#define PILOTS 12
#define SYMBOLS (2 * WORDS)

struct point {
    int16_t i, q;
};

struct line {
    int16_t gain_i, gain_q; /* Q12 */
    uint16_t noise, burst_at;
};

struct line line = {3100, -1700, 255, 57};
int16_t amplitude = 1200;
uint8_t message[BYTES], decoded[BYTES];
uint32_t corrected, error_power;

static const uint8_t gray[4] = {0, 1, 3, 2};
static const uint8_t parity_of[3] = {0x0b, 0x0d, 0x0e};
static const uint8_t flipped_by[8] = {0, 0x10, 0x20, 0x01, 0x40, 0x02, 0x04, 0x08};
static uint8_t words[WORDS], woven[WORDS];
static struct point wire[PILOTS + SYMBOLS];

volatile uint32_t mains_modem_seed = 2203u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1103515245u + 12345u;
    return rng_state >> 16;
}

void mains_modem_init(void)
{
    rng_state = mains_modem_seed;
    _Pragma("loopbound min 40 max 40")
    for (int n = 0; n < BYTES; n++) {
        message[n] = (uint8_t)next_random();
    }
}

static unsigned key_byte(uint16_t *state)
{
    *state = (uint16_t)(*state * 25173u + 13849u);
    return *state >> 8;
}

static unsigned checks(unsigned nibble)
{
    unsigned bits = 0;

    _Pragma("loopbound min 3 max 3")
    for (int p = 0; p < 3; p++) {
        bits |= (0x6996u >> (nibble & parity_of[p]) & 1) << p;
    }
    return bits;
}

/* Transposes each square of eight bytes, which is its own inverse. */
static void interleave(uint8_t *out, const uint8_t *in)
{
    _Pragma("loopbound min 10 max 10")
    for (int base = 0; base < WORDS; base += DEPTH) {
        _Pragma("loopbound min 8 max 8")
        for (int row = 0; row < DEPTH; row++) {
            unsigned byte = 0;
            _Pragma("loopbound min 8 max 8")
            for (int col = 0; col < DEPTH; col++) {
                byte |= (in[base + col] >> row & 1u) << col;
            }
            out[base + row] = (uint8_t)byte;
        }
    }
}

static void send(void)
{
    uint16_t key = 0xace1;

    _Pragma("loopbound min 40 max 40")
    for (int n = 0; n < BYTES; n++) {
        unsigned byte = message[n] ^ key_byte(&key);
        words[2 * n] = (uint8_t)((byte & 15) | checks(byte & 15) << 4);
        words[2 * n + 1] = (uint8_t)(byte >> 4 | checks(byte >> 4) << 4);
    }
    interleave(woven, words);
    _Pragma("loopbound min 12 max 12")
    for (int n = 0; n < PILOTS; n++) {
        wire[n].i = (int16_t)(n & 1 ? -3 * amplitude : 3 * amplitude);
        wire[n].q = 0;
    }
    _Pragma("loopbound min 160 max 160")
    for (int n = 0; n < SYMBOLS; n++) {
        unsigned nibble = woven[n / 2] >> (n & 1) * 4 & 15;
        wire[PILOTS + n].i = (int16_t)((2 * gray[nibble & 3] - 3) * amplitude);
        wire[PILOTS + n].q = (int16_t)((2 * gray[nibble >> 2] - 3) * amplitude);
    }
}

static void travel(const struct line *l)
{
    _Pragma("loopbound min 172 max 172")
    for (int n = 0; n < PILOTS + SYMBOLS; n++) {
        int32_t i = (wire[n].i * l->gain_i - wire[n].q * l->gain_q) >> 12;
        int32_t q = (wire[n].i * l->gain_q + wire[n].q * l->gain_i) >> 12;
        if (n == l->burst_at) {
            i = -i;
        }
        wire[n].i = (int16_t)(i + (int)(next_random() & l->noise) - l->noise / 2);
        wire[n].q = (int16_t)(q + (int)(next_random() & l->noise) - l->noise / 2);
    }
}

static unsigned slice(int32_t v)
{
    int level = v < -2 * amplitude ? 0 : v < 0 ? 1 : v < 2 * amplitude ? 2 : 3;
    int32_t miss = v - (2 * level - 3) * amplitude;

    error_power += (uint32_t)(miss * miss) >> 8;
    return gray[level];
}

static void receive(void)
{
    int32_t gain_i = 0, gain_q = 0;
    uint16_t key = 0xace1;

    _Pragma("loopbound min 12 max 12")
    for (int n = 0; n < PILOTS; n++) {
        gain_i += (n & 1 ? -wire[n].i : wire[n].i) * 4096 / (3 * PILOTS * amplitude);
        gain_q += (n & 1 ? -wire[n].q : wire[n].q) * 4096 / (3 * PILOTS * amplitude);
    }
    _Pragma("loopbound min 160 max 160")
    for (int n = 0; n < SYMBOLS; n++) {
        const struct point *p = &wire[PILOTS + n];
        int32_t size = (gain_i * gain_i + gain_q * gain_q) >> 12;
        unsigned nibble = slice((p->i * gain_i + p->q * gain_q) / size);
        nibble |= slice((p->q * gain_i - p->i * gain_q) / size) << 2;
        woven[n / 2] = (uint8_t)(n & 1 ? woven[n / 2] | nibble << 4 : nibble);
    }
    interleave(words, woven);
    _Pragma("loopbound min 80 max 80")
    for (int n = 0; n < WORDS; n++) {
        unsigned syndrome = checks(words[n] & 15) ^ (words[n] >> 4 & 7);
        if (syndrome) {
            words[n] ^= flipped_by[syndrome];
            corrected++;
        }
    }
    _Pragma("loopbound min 40 max 40")
    for (int n = 0; n < BYTES; n++) {
        decoded[n] = (uint8_t)(((words[2 * n] & 15) | words[2 * n + 1] << 4) ^ key_byte(&key));
    }
}

void _Pragma("entrypoint") mains_modem_run(void)
{
    send();
    travel(&line);
    receive();
}

int main(void)
{
    uint32_t sum = 0;

    mains_modem_init();
    mains_modem_run();
    _Pragma("loopbound min 40 max 40")
    for (int n = 0; n < BYTES; n++) {
        if (decoded[n] != message[n]) {
            return 1;
        }
    }
    sum = corrected * 65599u + error_power;
    return sum != EXPECTED;
}
