/* XTEA in CBC mode over a firmware page, with a CBC-MAC under a second key. */
#include <stdint.h>

#define EXPECTED 0xc7f7dc3fu
#define BLOCKS 16
#define CYCLES 32
#define DELTA 0x9e3779b9u

typedef struct {
    uint32_t left, right;
} block_t;

uint32_t cipher_key[4] = {0x00010203, 0x04050607, 0x08090a0b, 0x0c0d0e0f};
uint32_t mac_key[4];
block_t iv, tag;
block_t page[BLOCKS], sealed[BLOCKS], opened[BLOCKS];

volatile uint32_t xtea_cbc_seed = 12291u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1664525u + 1013904223u;
    return rng_state >> 16;
}

void xtea_cbc_init(void)
{
    rng_state = xtea_cbc_seed;
    _Pragma("loopbound min 4 max 4")
    for (int i = 0; i < 4; i++) {
        mac_key[i] = next_random() * 0x10003u;
    }
    page[0].left = 0x41424344;
    page[0].right = 0x45464748;
    _Pragma("loopbound min 15 max 15")
    for (int i = 1; i < BLOCKS; i++) {
        page[i].left = next_random() * 40503u;
        page[i].right = next_random() * 65521u;
    }
}

static void encipher(block_t *b, const uint32_t key[4])
{
    uint32_t v0 = b->left, v1 = b->right, total = 0;

    _Pragma("loopbound min 32 max 32")
    for (int i = 0; i < CYCLES; i++) {
        v0 += (((v1 << 4) ^ (v1 >> 5)) + v1) ^ (total + key[total & 3]);
        total += DELTA;
        v1 += (((v0 << 4) ^ (v0 >> 5)) + v0) ^ (total + key[(total >> 11) & 3]);
    }
    b->left = v0;
    b->right = v1;
}

static void decipher(block_t *b, const uint32_t key[4])
{
    uint32_t total = DELTA * CYCLES;
    int n = CYCLES;

    _Pragma("loopbound min 32 max 32")
    do {
        b->right -=
            (((b->left << 4) ^ (b->left >> 5)) + b->left) ^ (total + key[(total >> 11) & 3]);
        total -= DELTA;
        b->left -= (((b->right << 4) ^ (b->right >> 5)) + b->right) ^ (total + key[total & 3]);
    } while (--n);
}

static void xor_into(block_t *to, const block_t *from)
{
    to->left ^= from->left;
    to->right ^= from->right;
}

void _Pragma("entrypoint") xtea_cbc_run(void)
{
    block_t chain = iv;

    _Pragma("loopbound min 16 max 16")
    for (int i = 0; i < BLOCKS; i++) {
        xor_into(&chain, &page[i]);
        encipher(&chain, cipher_key);
        sealed[i] = chain;
        xor_into(&tag, &chain);
        encipher(&tag, mac_key);
    }
    _Pragma("loopbound min 16 max 16")
    for (int i = 0; i < BLOCKS; i++) {
        block_t b = sealed[i];
        decipher(&b, cipher_key);
        xor_into(&b, i ? &sealed[i - 1] : &iv);
        opened[i] = b;
    }
}

int main(void)
{
    uint32_t sum = 0;

    xtea_cbc_init();
    xtea_cbc_run();

    /* With a zero IV the first block is the well-known vector of "ABCDEFGH". */
    if (sealed[0].left != 0x497df3d0 || sealed[0].right != 0x72612cb5) {
        return 1;
    }
    _Pragma("loopbound min 16 max 16")
    for (int i = 0; i < BLOCKS; i++) {
        if (opened[i].left != page[i].left || opened[i].right != page[i].right) {
            return 2;
        }
        sum = sum * 65599u + (uint32_t)sealed[i].left;
        sum = sum * 65599u + (uint32_t)sealed[i].right;
    }
    sum = sum * 65599u + (uint32_t)tag.left;
    sum = sum * 65599u + (uint32_t)tag.right;
    return sum != EXPECTED;
}
