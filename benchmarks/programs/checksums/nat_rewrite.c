/* Address translation for UDP over IPv4: fills in both Internet checksums, rewrites address,
 * port and TTL with incremental updates, and verifies the result from scratch. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0x36e3c4f8u
#define PACKETS 12
#define HEADER 20
#define MAX_PAYLOAD 64

enum {
    TOTAL_LENGTH = 2,
    TTL = 8,
    IP_SUM = 10,
    SOURCE = 12,
    PORT = 20,
    UDP_LENGTH = 24,
    UDP_SUM = 26
};

uint8_t packets[PACKETS][HEADER + 8 + MAX_PAYLOAD];
uint16_t public_address[2] = {0xcb00, 0x7107};
uint16_t next_port = 40000;
unsigned valid;

volatile uint32_t nat_rewrite_seed = 88623u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 22695477u + 1u;
    return rng_state >> 16;
}

static unsigned get16(const uint8_t *p)
{
    return p[0] << 8 | p[1];
}

static void put16(uint8_t *p, unsigned value)
{
    p[0] = (uint8_t)(value >> 8);
    p[1] = (uint8_t)value;
}

void nat_rewrite_init(void)
{
    rng_state = nat_rewrite_seed;
    _Pragma("loopbound min 12 max 12")
    for (int n = 0; n < PACKETS; n++) {
        uint8_t *p = packets[n];
        unsigned length = 8 + next_random() % (MAX_PAYLOAD + 1);
        _Pragma("loopbound min 92 max 92")
        for (int i = 0; i < HEADER + 8 + MAX_PAYLOAD; i++) {
            p[i] = (uint8_t)next_random();
        }
        p[0] = 0x45;
        put16(p + TOTAL_LENGTH, HEADER + length);
        put16(p + TTL, 64 << 8 | 17);
        put16(p + UDP_LENGTH, length);
    }
}

static unsigned fold(uint32_t total)
{
    _Pragma("loopbound min 0 max 2")
    while (total >> 16) {
        total = (total & 0xffff) + (total >> 16);
    }
    return total;
}

static uint32_t add_words(uint32_t total, const uint8_t *p, unsigned length)
{
    _Pragma("loopbound min 4 max 36")
    while (length > 1) {
        total += get16(p);
        p += 2;
        length -= 2;
    }
    return length ? total + (p[0] << 8) : total;
}

static unsigned header_sum(const uint8_t *p)
{
    return fold(add_words(0, p, HEADER));
}

static unsigned datagram_sum(const uint8_t *p)
{
    unsigned length = get16(p + UDP_LENGTH);
    return fold(add_words(add_words(17 + length, p + SOURCE, 8), p + HEADER, length));
}

static void patch(uint8_t *checksum, unsigned before, unsigned after)
{
    put16(checksum, ~fold((~get16(checksum) & 0xffff) + (~before & 0xffff) + after));
}

static void rewrite(uint8_t *p, int field, unsigned value, bool in_header, bool in_datagram)
{
    unsigned before = get16(p + field);

    put16(p + field, value);
    if (in_header) {
        patch(p + IP_SUM, before, value);
    }
    if (in_datagram) {
        patch(p + UDP_SUM, before, value);
    }
}

void _Pragma("entrypoint") nat_rewrite_run(void)
{
    _Pragma("loopbound min 12 max 12")
    for (int n = 0; n < PACKETS; n++) {
        uint8_t *p = packets[n];
        put16(p + IP_SUM, 0);
        put16(p + UDP_SUM, 0);
        put16(p + IP_SUM, ~header_sum(p));
        put16(p + UDP_SUM, ~datagram_sum(p));
    }
    _Pragma("loopbound min 12 max 12")
    for (int n = 0; n < PACKETS; n++) {
        uint8_t *p = packets[n];
        _Pragma("loopbound min 2 max 2")
        for (int half = 0; half < 2; half++) {
            rewrite(p, SOURCE + 2 * half, public_address[half], true, true);
        }
        rewrite(p, PORT, next_port++, false, true);
        rewrite(p, TTL, get16(p + TTL) - 0x100, true, false);
        valid += header_sum(p) == 0xffff && datagram_sum(p) == 0xffff;
    }
}

int main(void)
{
    uint32_t sum = 0;

    nat_rewrite_init();
    nat_rewrite_run();
    if (valid != PACKETS) {
        return 1;
    }
    _Pragma("loopbound min 12 max 12")
    for (int i = 0; i < PACKETS; i++) {
        _Pragma("loopbound min 28 max 28")
        for (int j = 0; j < HEADER + 8; j++) {
            sum = sum * 31u + (uint32_t)packets[i][j];
        }
    }
    return sum != EXPECTED;
}
