/* The ChaCha20 stream cipher with all sixteen state words in local variables. The first block
 * is the test vector of RFC 8439, section 2.3.2. */
#include <stdint.h>

#define EXPECTED 0xadb17b73u
#define BLOCKS 5
#define ROTL(x, n) ((x) << (n) | (x) >> (32 - (n)))
#define STEP(a, b, d, n) (a += b, d ^= a, d = ROTL(d, n))
#define QUARTER(a, b, c, d)                                                                        \
    (STEP(a, b, d, 16), STEP(c, d, b, 12), STEP(a, b, d, 8), STEP(c, d, b, 7))

uint8_t key[32];
uint32_t nonce[3] = {0x09000000, 0x4a000000, 0};
uint8_t plain[64 * BLOCKS], cipher[64 * BLOCKS], opened[64 * BLOCKS];

volatile uint32_t chacha20_seed = 88272u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state ^= rng_state << 13;
    rng_state ^= rng_state >> 17;
    rng_state ^= rng_state << 5;
    return rng_state & 0xffffu;
}

void chacha20_init(void)
{
    rng_state = chacha20_seed;
    _Pragma("loopbound min 32 max 32")
    for (int i = 0; i < 32; i++) {
        key[i] = (uint8_t)i;
    }
    _Pragma("loopbound min 304 max 304")
    for (int i = 16; i < 64 * BLOCKS; i++) {
        plain[i] = (uint8_t)next_random();
    }
}

static uint32_t load32(const uint8_t *p)
{
    return p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
}

static void crypt_blocks(uint8_t *out, const uint8_t *in, uint32_t counter)
{
    uint32_t k[8], stream[16];

    _Pragma("loopbound min 8 max 8")
    for (int i = 0; i < 8; i++) {
        k[i] = load32(key + 4 * i);
    }
    _Pragma("loopbound min 5 max 5")
    for (int block = 0; block < BLOCKS; block++, counter++) {
        uint32_t x0 = 0x61707865, x1 = 0x3320646e, x2 = 0x79622d32, x3 = 0x6b206574;
        uint32_t x4 = k[0], x5 = k[1], x6 = k[2], x7 = k[3];
        uint32_t x8 = k[4], x9 = k[5], x10 = k[6], x11 = k[7];
        uint32_t x12 = counter, x13 = nonce[0], x14 = nonce[1], x15 = nonce[2];

        _Pragma("loopbound min 10 max 10")
        for (int round = 0; round < 20; round += 2) {
            QUARTER(x0, x4, x8, x12);
            QUARTER(x1, x5, x9, x13);
            QUARTER(x2, x6, x10, x14);
            QUARTER(x3, x7, x11, x15);
            QUARTER(x0, x5, x10, x15);
            QUARTER(x1, x6, x11, x12);
            QUARTER(x2, x7, x8, x13);
            QUARTER(x3, x4, x9, x14);
        }
        stream[0] = x0 + 0x61707865;
        stream[1] = x1 + 0x3320646e;
        stream[2] = x2 + 0x79622d32;
        stream[3] = x3 + 0x6b206574;
        stream[4] = x4 + k[0];
        stream[5] = x5 + k[1];
        stream[6] = x6 + k[2];
        stream[7] = x7 + k[3];
        stream[8] = x8 + k[4];
        stream[9] = x9 + k[5];
        stream[10] = x10 + k[6];
        stream[11] = x11 + k[7];
        stream[12] = x12 + counter;
        stream[13] = x13 + nonce[0];
        stream[14] = x14 + nonce[1];
        stream[15] = x15 + nonce[2];
        _Pragma("loopbound min 64 max 64")
        for (int i = 0; i < 64; i++) {
            *out++ = *in++ ^ (uint8_t)(stream[i / 4] >> (8 * (i % 4)));
        }
    }
}

void _Pragma("entrypoint") chacha20_run(void)
{
    crypt_blocks(cipher, plain, 1);
    crypt_blocks(opened, cipher, 1);
}

int main(void)
{
    uint32_t sum = 0;

    chacha20_init();
    chacha20_run();
    if (load32(cipher) != 0xe4e7f110 || load32(cipher + 4) != 0x15593bd1 ||
        load32(cipher + 8) != 0x1fdd0f50 || load32(cipher + 12) != 0xc47120a3) {
        return 1;
    }
    _Pragma("loopbound min 320 max 320")
    for (int i = 0; i < 64 * BLOCKS; i++) {
        if (opened[i] != plain[i]) {
            return 2;
        }
        sum += (sum << 5) + (uint32_t)cipher[i];
    }
    return sum != EXPECTED;
}
