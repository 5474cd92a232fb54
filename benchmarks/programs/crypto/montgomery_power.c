/* Modular exponentiation on 16-bit limbs with Montgomery multiplication and a branch-free final
 * subtraction. Checks that (g^a)^b equals (g^b)^a modulo the prime 2^127 - 1. */
#include <stdint.h>

#define EXPECTED 0x79834a74u
#define LIMBS 8
#define EXPONENT_BITS 12

typedef uint16_t limb;

typedef struct {
    limb modulus[LIMBS];
    limb inverse;    /* -1 / modulus, modulo 2^16 */
    limb one[LIMBS]; /* 2^128 modulo the modulus */
} field;

field prime = {{0xffff, 0xffff, 0xffff, 0xffff, 0xffff, 0xffff, 0xffff, 0x7fff}, 1, {2}};
limb base[LIMBS], shared[2][LIMBS];
uint16_t secret[2];

volatile uint32_t montgomery_power_seed = 49007u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state ^= rng_state << 13;
    rng_state ^= rng_state >> 17;
    rng_state ^= rng_state << 5;
    return rng_state & 0xffffu;
}

void montgomery_power_init(void)
{
    rng_state = montgomery_power_seed;
    _Pragma("loopbound min 8 max 8")
    for (int i = 0; i < LIMBS; i++) {
        base[i] = (limb)next_random();
    }
    base[LIMBS - 1] &= 0x3fff;
    secret[0] = next_random() & 0xfff;
    secret[1] = next_random() & 0xfff;
}

static void reduce_once(limb *out, const limb *t, const field *f)
{
    limb difference[LIMBS];
    uint32_t borrow = 0;

    _Pragma("loopbound min 8 max 8")
    for (int i = 0; i < LIMBS; i++) {
        uint32_t d = (uint32_t)t[i] - f->modulus[i] - borrow;
        difference[i] = (limb)d;
        borrow = d >> 31;
    }
    _Pragma("loopbound min 8 max 8")
    for (int i = 0; i < LIMBS; i++) {
        limb keep = (limb) - (borrow & ~(uint32_t)t[LIMBS]);
        out[i] = (t[i] & keep) | (difference[i] & ~keep);
    }
}

static void multiply(limb *out, const limb *a, const limb *b, const field *f)
{
    limb t[LIMBS + 1] = {0};

    _Pragma("loopbound min 8 max 8")
    for (int i = 0; i < LIMBS; i++) {
        uint32_t product = t[0] + (uint32_t)a[i] * b[0];
        limb m = (limb)(product * f->inverse);
        uint32_t reduced = (product & 0xffff) + (uint32_t)m * f->modulus[0];
        _Pragma("loopbound min 7 max 7")
        for (int j = 1; j < LIMBS; j++) {
            product = t[j] + (uint32_t)a[i] * b[j] + (product >> 16);
            reduced = (product & 0xffff) + (uint32_t)m * f->modulus[j] + (reduced >> 16);
            t[j - 1] = (limb)reduced;
        }
        uint32_t top = t[LIMBS] + (product >> 16) + (reduced >> 16);
        t[LIMBS - 1] = (limb)top;
        t[LIMBS] = (limb)(top >> 16);
    }
    reduce_once(out, t, f);
}

static void power(limb *out, const limb *x, unsigned exponent, const field *f)
{
    _Pragma("loopbound min 8 max 8")
    for (int i = 0; i < LIMBS; i++) {
        out[i] = f->one[i];
    }
    _Pragma("loopbound min 12 max 12")
    for (int bit = EXPONENT_BITS - 1; bit >= 0; bit--) {
        multiply(out, out, out, f);
        if ((exponent >> bit) & 1) {
            multiply(out, out, x, f);
        }
    }
}

void _Pragma("entrypoint") montgomery_power_run(void)
{
    _Pragma("loopbound min 2 max 2")
    for (int side = 0; side < 2; side++) {
        limb offer[LIMBS];
        power(offer, base, secret[side], &prime);
        power(shared[side], offer, secret[1 - side], &prime);
    }
}

int main(void)
{
    uint32_t sum = 0;

    montgomery_power_init();
    montgomery_power_run();
    _Pragma("loopbound min 8 max 8")
    for (int i = 0; i < LIMBS; i++) {
        if (shared[0][i] != shared[1][i]) {
            return 1;
        }
        sum = sum * 31u + (uint32_t)shared[0][i];
    }
    return sum != EXPECTED;
}
