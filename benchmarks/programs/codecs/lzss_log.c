/* Compresses a text log with LZSS (a 64-byte window, flag bytes for eight items) and expands it. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define EXPECTED 0x1dd76a6bu
#define SIZE 240
#define WINDOW 64
#define MIN_MATCH 3
#define MAX_MATCH 6

unsigned char log_text[SIZE], packed[SIZE + SIZE / 8 + 1], expanded[SIZE];
size_t packed_size;

volatile uint32_t lzss_log_seed = 67188u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 22695477u + 1u;
    return rng_state >> 16;
}

void lzss_log_init(void)
{
    rng_state = lzss_log_seed;
    static const char words[4][9] = {"temp ok ", "fan low ", "temp hi ", "door 0; "};
    _Pragma("loopbound min 30 max 30")
    for (int w = 0; w < SIZE / 8; w++) {
        memcpy(log_text + 8 * w, words[next_random() % 4], 8);
    }
}

static int longest_match(const unsigned char *text, int at, int *distance)
{
    int best = 0;

    _Pragma("loopbound min 0 max 64")
    for (int back = 1; back <= WINDOW && back <= at; back++) {
        int n = 0;
        _Pragma("loopbound min 0 max 6")
        while (n < MAX_MATCH && at + n < SIZE && text[at + n] == text[at + n - back]) {
            n++;
        }
        if (n > best) {
            best = n;
            *distance = back;
        }
    }
    return best;
}

static size_t compress(unsigned char *out, const unsigned char *text)
{
    unsigned char *p = out, *flags = out;
    int at = 0;

    _Pragma("loopbound min 40 max 240")
    for (unsigned item = 0; at < SIZE; item++) {
        int distance = 0;
        int length = longest_match(text, at, &distance);

        if (item % 8 == 0) {
            flags = p++;
            *flags = 0;
        }
        if (length >= MIN_MATCH) {
            *flags |= 1u << item % 8;
            *p++ = (unsigned char)((distance - 1) << 2 | (length - MIN_MATCH));
            at += length;
        } else {
            *p++ = text[at++];
        }
    }
    return (size_t)(p - out);
}

static void expand(unsigned char *out, const unsigned char *in)
{
    unsigned char *end = out + SIZE;
    unsigned flags = 1;

    _Pragma("loopbound min 40 max 240")
    while (out < end) {
        if (flags == 1) {
            flags = *in++ | 0x100;
        }
        if (flags & 1) {
            int back = (*in >> 2) + 1, n = (*in & 3) + MIN_MATCH;
            in++;
            _Pragma("loopbound min 3 max 6")
            do {
                *out = out[-back];
                out++;
            } while (--n);
        } else {
            *out++ = *in++;
        }
        flags >>= 1;
    }
}

void _Pragma("entrypoint") lzss_log_run(void)
{
    packed_size = compress(packed, log_text);
    expand(expanded, packed);
}

int main(void)
{
    uint32_t sum = 0;

    lzss_log_init();
    lzss_log_run();
    if (packed_size >= SIZE || memcmp(expanded, log_text, SIZE) != 0) {
        return 1;
    }
    _Pragma("loopbound min 271 max 271")
    for (int i = 0; i < (int)sizeof packed; i++) {
        sum += (sum << 5) + (uint32_t)packed[i];
    }
    return sum != EXPECTED;
}
