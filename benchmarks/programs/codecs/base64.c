/* Base64 in both alphabets: encodes a record, decodes it again and checks an RFC 4648 vector. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0xf6a4e070u
#define RECORD 190
#define TEXT ((RECORD + 2) / 3 * 4)

uint8_t record[RECORD], decoded[2][RECORD + 2];
char text[2][TEXT];
int decoded_length[2];
uint8_t sample[6] = {'f', 'o', 'o', 'b', 'a', 'r'};
char sample_text[8];

static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

volatile uint32_t base64_seed = 5887u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state ^= rng_state << 13;
    rng_state ^= rng_state >> 17;
    rng_state ^= rng_state << 5;
    return rng_state & 0xffffu;
}

void base64_init(void)
{
    rng_state = base64_seed;
    _Pragma("loopbound min 190 max 190")
    for (int i = 0; i < RECORD; i++) {
        record[i] = (uint8_t)next_random();
    }
}

static char symbol(uint32_t value, bool url_safe)
{
    value &= 63;
    if (url_safe && value >= 62) {
        return value == 62 ? '-' : '_';
    }
    return letters[value];
}

static void encode(char *out, const uint8_t *in, int length, bool url_safe)
{
    _Pragma("loopbound min 2 max 64")
    for (int i = 0; i < length; i += 3) {
        uint32_t group = (uint32_t)in[i] << 16;
        if (i + 1 < length) {
            group |= (uint32_t)in[i + 1] << 8;
        }
        if (i + 2 < length) {
            group |= in[i + 2];
        }
        *out++ = symbol(group >> 18, url_safe);
        *out++ = symbol(group >> 12, url_safe);
        *out++ = i + 1 < length ? symbol(group >> 6, url_safe) : '=';
        *out++ = i + 2 < length ? symbol(group, url_safe) : '=';
    }
}

/* Returns the number of bytes written. Characters outside the alphabet are skipped. */
static int decode(uint8_t *out, const char *in, bool url_safe)
{
    uint32_t pending = 0;
    int bits = 0, length = 0;

    _Pragma("loopbound min 256 max 256")
    for (int i = 0; i < TEXT; i++) {
        int c = in[i], value;
        if (c >= 'A' && c <= 'Z') {
            value = c - 'A';
        } else if (c >= 'a' && c <= 'z') {
            value = c - 'a' + 26;
        } else if (c >= '0' && c <= '9') {
            value = c - '0' + 52;
        } else if (c == (url_safe ? '-' : '+')) {
            value = 62;
        } else if (c == (url_safe ? '_' : '/')) {
            value = 63;
        } else {
            continue;
        }
        pending = pending << 6 | (uint32_t)value;
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            out[length++] = (uint8_t)(pending >> bits);
        }
    }
    return length;
}

void _Pragma("entrypoint") base64_run(void)
{
    encode(sample_text, sample, 6, false);
    _Pragma("loopbound min 2 max 2")
    for (int alphabet = 0; alphabet < 2; alphabet++) {
        encode(text[alphabet], record, RECORD, alphabet);
        decoded_length[alphabet] = decode(decoded[alphabet], text[alphabet], alphabet);
    }
}

int main(void)
{
    uint32_t sum = 0;

    base64_init();
    base64_run();
    _Pragma("loopbound min 8 max 8")
    for (int i = 0; i < 8; i++) {
        if (sample_text[i] != "Zm9vYmFy"[i]) {
            return 1;
        }
    }
    _Pragma("loopbound min 2 max 2")
    for (int a = 0; a < 2; a++) {
        _Pragma("loopbound min 190 max 190")
        for (int i = 0; i < RECORD; i++) {
            if (decoded_length[a] != RECORD || decoded[a][i] != record[i]) {
                return 2;
            }
        }
    }
    _Pragma("loopbound min 2 max 2")
    for (int i = 0; i < 2; i++) {
        _Pragma("loopbound min 256 max 256")
        for (int j = 0; j < TEXT; j++) {
            sum += (sum << 5) + (uint32_t)text[i][j];
        }
    }
    return sum != EXPECTED;
}
