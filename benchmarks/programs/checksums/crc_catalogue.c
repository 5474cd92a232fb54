/* One bit-serial CRC engine driven by a table of models (width, polynomial, reflection), checked
 * against each model's standard check value. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPECTED 0x055fafd9u
#define MODELS 5
#define FRAME 48

struct crc_model {
    uint8_t width;
    bool reflected;
    uint32_t polynomial, start, final_xor;
    uint32_t check; /* CRC of "123456789" */
};

struct crc_model models[MODELS] = {
    {8, false, 0x1d, 0xff, 0xff, 0x4b},                         /* SAE J1850 */
    {15, false, 0x4599, 0, 0, 0x059e},                          /* CAN */
    {16, true, 0x1021, 0xffff, 0xffff, 0x906e},                 /* X.25 */
    {24, false, 0x864cfb, 0xb704ce, 0, 0x21cf02},               /* OpenPGP */
    {32, true, 0x1edc6f41, 0xffffffff, 0xffffffff, 0xe3069283}, /* Castagnoli */
};
uint8_t digits[9] = {'1', '2', '3', '4', '5', '6', '7', '8', '9'};
uint8_t frame[FRAME];
uint32_t digits_crc[MODELS], frame_crc[MODELS];

volatile uint32_t crc_catalogue_seed = 25127u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state ^= rng_state << 13;
    rng_state ^= rng_state >> 17;
    rng_state ^= rng_state << 5;
    return rng_state & 0xffffu;
}

void crc_catalogue_init(void)
{
    rng_state = crc_catalogue_seed;
    _Pragma("loopbound min 48 max 48")
    for (int i = 0; i < FRAME; i++) {
        frame[i] = (uint8_t)next_random();
    }
}

static uint32_t reflect(uint32_t value, int width)
{
    uint32_t result = 0;
    _Pragma("loopbound min 8 max 32")
    for (int i = 0; i < width; i++) {
        if (value & (1u << i)) {
            result |= 1u << (width - 1 - i);
        }
    }
    return result;
}

static uint32_t crc(const struct crc_model *m, const uint8_t *data, size_t length)
{
    uint32_t reg = m->start;

    _Pragma("loopbound min 9 max 48")
    while (length--) {
        unsigned byte = *data++;
        _Pragma("loopbound min 8 max 8")
        for (int bit = 0; bit < 8; bit++) {
            unsigned in = m->reflected ? byte >> bit : byte >> (7 - bit);
            unsigned out = reg >> (m->width - 1);
            reg <<= 1;
            if ((in ^ out) & 1) {
                reg ^= m->polynomial;
            }
            reg &= 0xffffffffu >> (32 - m->width);
        }
    }
    if (m->reflected) {
        reg = reflect(reg, m->width);
    }
    return reg ^ m->final_xor;
}

void _Pragma("entrypoint") crc_catalogue_run(void)
{
    _Pragma("loopbound min 5 max 5")
    for (int i = 0; i < MODELS; i++) {
        digits_crc[i] = crc(&models[i], digits, sizeof digits);
        frame_crc[i] = crc(&models[i], frame, sizeof frame);
    }
}

int main(void)
{
    uint32_t sum = 0;

    crc_catalogue_init();
    crc_catalogue_run();
    _Pragma("loopbound min 5 max 5")
    for (int i = 0; i < MODELS; i++) {
        if (digits_crc[i] != models[i].check) {
            return 1;
        }
        sum = sum * 65599u + (uint32_t)frame_crc[i];
    }
    return sum != EXPECTED;
}
