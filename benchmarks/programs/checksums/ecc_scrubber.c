/* A memory scrubber: protects words with a Hamming SEC-DED code, injects faults, repairs the
 * single-bit ones and counts the double-bit ones. */
#include <stdint.h>

#define EXPECTED 0x075e1ce1u
#define WORDS 64
#define CHECK_BITS 6

uint32_t golden[WORDS], memory[WORDS], faults[WORDS];
uint8_t check[WORDS];
unsigned corrected, uncorrectable, last_bad_word;

static uint8_t column[32]; /* the syndrome of each data bit */
static uint32_t row_mask[CHECK_BITS];

volatile uint32_t ecc_scrubber_seed = 60137u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state ^= rng_state << 13;
    rng_state ^= rng_state >> 17;
    rng_state ^= rng_state << 5;
    return rng_state & 0xffffu;
}

void ecc_scrubber_init(void)
{
    rng_state = ecc_scrubber_seed;
    _Pragma("loopbound min 64 max 64")
    for (int i = 0; i < WORDS; i++) {
        golden[i] = next_random() << 16;
        golden[i] |= next_random();
        if (i % 8 == 1) {
            faults[i] = 1u << (next_random() & 31);
        } else if (i % 16 == 6) {
            faults[i] = 5u << (next_random() % 29);
        }
    }
}

static uint32_t parity(uint32_t x)
{
    x ^= x >> 16;
    x ^= x >> 8;
    x ^= x >> 4;
    x ^= x >> 2;
    return (x ^ x >> 1) & 1;
}

static void build_matrix(void)
{
    unsigned code = 2;
    _Pragma("loopbound min 32 max 32")
    for (int bit = 0; bit < 32; bit++) {
        code++;
        if ((code & (code - 1)) == 0) {
            code++;
        }
        column[bit] = (uint8_t)code;
        _Pragma("loopbound min 6 max 6")
        for (int r = 0; r < CHECK_BITS; r++) {
            row_mask[r] |= ((code >> r) & 1u) << bit;
        }
    }
}

static unsigned encode(uint32_t word)
{
    unsigned bits = 0;
    _Pragma("loopbound min 6 max 6")
    for (int r = 0; r < CHECK_BITS; r++) {
        bits |= parity(word & row_mask[r]) << r;
    }
    return bits | parity(word) << CHECK_BITS;
}

void _Pragma("entrypoint") ecc_scrubber_run(void)
{
    build_matrix();
    _Pragma("loopbound min 64 max 64")
    for (int i = 0; i < WORDS; i++) {
        check[i] = (uint8_t)encode(golden[i]);
        memory[i] = golden[i] ^ faults[i];
    }
    _Pragma("loopbound min 64 max 64")
    for (int i = 0; i < WORDS; i++) {
        unsigned syndrome = encode(memory[i]) ^ check[i];
        if (syndrome == 0) {
            continue;
        }
        if (syndrome & (1u << CHECK_BITS)) {
            _Pragma("loopbound min 32 max 32")
            for (int bit = 0; bit < 32; bit++) {
                if (column[bit] == (syndrome & 0x3f)) {
                    memory[i] ^= 1u << bit;
                }
            }
            corrected++;
        } else {
            uncorrectable++;
            last_bad_word = (unsigned)i;
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    ecc_scrubber_init();
    ecc_scrubber_run();
    if (corrected != WORDS / 8 || uncorrectable != WORDS / 16) {
        return 1;
    }
    _Pragma("loopbound min 64 max 64")
    for (int i = 0; i < WORDS; i++) {
        if (i % 16 != 6 && memory[i] != golden[i]) {
            return 2;
        }
        sum += (sum << 5) + (uint32_t)memory[i];
        sum += (sum << 5) + (uint32_t)check[i];
    }
    sum += (sum << 5) + (uint32_t)last_bad_word;
    return sum != EXPECTED;
}
