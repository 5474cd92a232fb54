/* Authenticates radio packets with SipHash-2-4 on 64-bit words. The first packet is the test
 * vector of the SipHash paper. */
#include <stdint.h>

#define EXPECTED 0x2b0730eau
#define PACKETS 10
#define MAX_LENGTH 63

struct sip {
    uint64_t v0, v1, v2, v3;
};

uint64_t key[2] = {0x0706050403020100ull, 0x0f0e0d0c0b0a0908ull};
uint8_t packets[PACKETS][MAX_LENGTH], lengths[PACKETS];
uint64_t tags[PACKETS];

volatile uint32_t siphash_tags_seed = 19743u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 22695477u + 1u;
    return rng_state >> 16;
}

void siphash_tags_init(void)
{
    rng_state = siphash_tags_seed;
    _Pragma("loopbound min 10 max 10")
    for (int p = 0; p < PACKETS; p++) {
        lengths[p] = (uint8_t)(p ? 32 + next_random() % 32 : 15);
        _Pragma("loopbound min 63 max 63")
        for (int i = 0; i < MAX_LENGTH; i++) {
            packets[p][i] = (uint8_t)(p ? next_random() : (unsigned)i);
        }
    }
}

static inline uint64_t rotate(uint64_t x, int n)
{
    return x << n | x >> (64 - n);
}

static void mix(struct sip *s, int rounds)
{
    _Pragma("loopbound min 2 max 4")
    for (int r = 0; r < rounds; r++) {
        s->v0 += s->v1;
        s->v2 += s->v3;
        s->v1 = rotate(s->v1, 13) ^ s->v0;
        s->v3 = rotate(s->v3, 16) ^ s->v2;
        s->v0 = rotate(s->v0, 32);
        s->v2 += s->v1;
        s->v0 += s->v3;
        s->v1 = rotate(s->v1, 17) ^ s->v2;
        s->v3 = rotate(s->v3, 21) ^ s->v0;
        s->v2 = rotate(s->v2, 32);
    }
}

static void absorb(struct sip *s, uint64_t word)
{
    s->v3 ^= word;
    mix(s, 2);
    s->v0 ^= word;
}

static uint64_t little_endian(const uint8_t *p, unsigned n)
{
    uint64_t word = 0;
    _Pragma("loopbound min 0 max 8")
    while (n > 0) {
        word = word << 8 | p[--n];
    }
    return word;
}

static uint64_t siphash(const uint8_t *data, unsigned length)
{
    struct sip s = {key[0] ^ 0x736f6d6570736575ull, key[1] ^ 0x646f72616e646f6dull,
                    key[0] ^ 0x6c7967656e657261ull, key[1] ^ 0x7465646279746573ull};

    _Pragma("loopbound min 0 max 7")
    for (unsigned i = 0; i < length / 8; i++, data += 8) {
        absorb(&s, little_endian(data, 8));
    }
    absorb(&s, little_endian(data, length % 8) | (uint64_t)length << 56);
    s.v2 ^= 0xff;
    mix(&s, 4);
    return s.v0 ^ s.v1 ^ s.v2 ^ s.v3;
}

void _Pragma("entrypoint") siphash_tags_run(void)
{
    _Pragma("loopbound min 10 max 10")
    for (int p = 0; p < PACKETS; p++) {
        tags[p] = siphash(packets[p], lengths[p] & MAX_LENGTH);
    }
}

int main(void)
{
    uint32_t sum = 0;

    siphash_tags_init();
    siphash_tags_run();
    if (tags[0] != 0xa129ca6149be45e5ull) {
        return 1;
    }
    _Pragma("loopbound min 10 max 10")
    for (int p = 0; p < PACKETS; p++) {
        sum = (sum ^ (uint32_t)tags[p]) * 16777619u;
        sum = (sum ^ (uint32_t)(tags[p] >> 32)) * 16777619u;
    }
    return sum != EXPECTED;
}
