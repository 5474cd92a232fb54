/* A boot loader's integrity checks: table-driven CRC-32, two bytes at a time, and Adler-32 over
 * each section of an image. The first section is the standard check string. */
#include <stdint.h>

#define EXPECTED 0x3fb79e0au
#define IMAGE 1024
#define SECTIONS 4

struct section {
    uint16_t offset, size;
    uint32_t crc, adler;
};

uint8_t image[IMAGE] = "123456789";
struct section sections[SECTIONS] = {
    {0, 9, 0, 0}, {16, 240, 0, 0}, {256, 401, 0, 0}, {660, 364, 0, 0}};
volatile uint32_t watchdog;

static uint32_t table[2][256];

volatile uint32_t boot_image_seed = 36490u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 69069u + 12345u;
    return rng_state >> 16;
}

void boot_image_init(void)
{
    rng_state = boot_image_seed;
    _Pragma("loopbound min 1008 max 1008")
    for (int i = 16; i < IMAGE; i++) {
        image[i] = (uint8_t)next_random();
    }
}

static void make_tables(uint32_t polynomial)
{
    _Pragma("loopbound min 256 max 256")
    for (uint32_t n = 0; n < 256; n++) {
        uint32_t c = n;
        _Pragma("loopbound min 8 max 8")
        for (int k = 0; k < 8; k++) {
            c = c & 1 ? polynomial ^ (c >> 1) : c >> 1;
        }
        table[0][n] = c;
    }
    _Pragma("loopbound min 256 max 256")
    for (int n = 0; n < 256; n++) {
        table[1][n] = table[0][table[0][n] & 0xff] ^ (table[0][n] >> 8);
    }
}

static uint32_t crc32(const uint8_t *p, unsigned size)
{
    uint32_t c = 0xffffffffu;

    _Pragma("loopbound min 4 max 200")
    for (; size >= 2; size -= 2, p += 2) {
        c ^= p[0] | p[1] << 8;
        c = table[1][c & 0xff] ^ table[0][(c >> 8) & 0xff] ^ (c >> 16);
    }
    if (size) {
        c = table[0][(c ^ *p) & 0xff] ^ (c >> 8);
    }
    return ~c;
}

static uint32_t adler32(const uint8_t *p, unsigned size)
{
    uint32_t a = 1, b = 0;

    _Pragma("loopbound min 1 max 7")
    for (unsigned done = 0; done < size; done += 64) {
        unsigned chunk = size - done < 64 ? size - done : 64;
        _Pragma("loopbound min 9 max 64")
        for (unsigned i = 0; i < chunk; i++) {
            a += p[done + i];
            b += a;
        }
        a %= 65521;
        b %= 65521;
        watchdog = 0xa5c3e1f0u;
    }
    return b << 16 | a;
}

void _Pragma("entrypoint") boot_image_run(void)
{
    make_tables(0xedb88320u);
    _Pragma("loopbound min 4 max 4")
    for (struct section *s = sections; s != sections + SECTIONS; s++) {
        s->crc = crc32(image + s->offset, s->size);
        s->adler = adler32(image + s->offset, s->size);
    }
}

int main(void)
{
    uint32_t sum = 0;

    boot_image_init();
    boot_image_run();
    if (sections[0].crc != 0xcbf43926u || sections[0].adler != 0x091e01deu) {
        return 1;
    }
    _Pragma("loopbound min 4 max 4")
    for (int i = 0; i < SECTIONS; i++) {
        sum += (sum << 5) + (uint32_t)sections[i].crc;
        sum += (sum << 5) + (uint32_t)sections[i].adler;
    }
    return sum != EXPECTED;
}
