/* Writes GPS fixes as NMEA sentences and parses them back, with the XOR checksum and decimal
 * fields. One sentence is damaged on the way. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0xf2fbe5d7u
#define FIXES 8
#define LINE 64
#define FIELDS 8

struct fix {
    uint32_t seconds;
    int32_t latitude, longitude; /* thousandths of a minute */
    uint32_t satellites;
};

struct fix truth[FIXES], parsed[FIXES];
char lines[FIXES][LINE];
volatile int damaged_line = 5;
uint32_t accepted_mask;

static const char hex[] = "0123456789ABCDEF";

volatile uint32_t nmea_fixes_seed = 2251u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1664525u + 1013904223u;
    return rng_state >> 16;
}

void nmea_fixes_init(void)
{
    rng_state = nmea_fixes_seed;
    _Pragma("loopbound min 8 max 8")
    for (int i = 0; i < FIXES; i++) {
        truth[i].seconds = 40000 + 977u * i;
        truth[i].latitude = ((int32_t)next_random() - 32768) * 160;
        truth[i].longitude = ((int32_t)next_random() - 32768) * 320;
        truth[i].satellites = 4 + next_random() % 9;
    }
}

static char *put_number(char *p, uint32_t value, int digits, char after)
{
    _Pragma("loopbound min 1 max 6")
    for (int i = digits; i > 0; i--) {
        p[i - 1] = (char)('0' + value % 10);
        value /= 10;
    }
    p[digits] = after;
    return p + digits + 1;
}

static char *put_angle(char *p, int32_t angle, int digits, const char *sides)
{
    uint32_t size = (uint32_t)(angle < 0 ? -angle : angle);

    p = put_number(p, size / 60000 * 100 + size / 1000 % 60, digits, '.');
    p = put_number(p, size % 1000, 3, ',');
    *p++ = sides[angle < 0];
    *p++ = ',';
    return p;
}

static void write_sentence(char *line, const struct fix *f)
{
    char *p = line;
    unsigned check = 0;

    _Pragma("loopbound min 7 max 7")
    for (const char *s = "$GPGGA,"; *s; s++) {
        *p++ = *s;
    }
    p = put_number(p, f->seconds / 3600 * 10000 + f->seconds / 60 % 60 * 100 + f->seconds % 60, 6,
                   ',');
    p = put_angle(p, f->latitude, 4, "NS");
    p = put_angle(p, f->longitude, 5, "EW");
    p = put_number(p, 1, 1, ',');
    p = put_number(p, f->satellites, 2, '*');
    _Pragma("loopbound min 40 max 40")
    for (const char *s = line + 1; s < p - 1; s++) {
        check ^= (unsigned char)*s;
    }
    p[0] = hex[check >> 4];
    p[1] = hex[check & 15];
    p[2] = '\0';
}

static int32_t to_angle(uint32_t digits, bool negative)
{
    int32_t size = (int32_t)(digits / 100000 * 60000 + digits % 100000);
    return negative ? -size : size;
}

static bool read_sentence(struct fix *f, const char *line)
{
    uint32_t number[FIELDS] = {0};
    char letter[FIELDS] = {0};
    unsigned check = 0;
    int field = 0, i;

    _Pragma("loopbound min 0 max 60")
    for (i = 1; i < LINE - 3 && line[i] != '*'; i++) {
        char c = line[i];
        check ^= (unsigned char)c;
        if (c == ',' && field < FIELDS - 1) {
            field++;
        } else if (c >= '0' && c <= '9') {
            number[field] = number[field] * 10 + (uint32_t)(c - '0');
        } else if (c != '.') {
            letter[field] = c;
        }
    }
    if (line[0] != '$' || line[i + 1] != hex[check >> 4] || line[i + 2] != hex[check & 15]) {
        return false;
    }
    f->seconds = number[1] / 10000 * 3600 + number[1] / 100 % 100 * 60 + number[1] % 100;
    f->latitude = to_angle(number[2], letter[3] == 'S');
    f->longitude = to_angle(number[4], letter[5] == 'W');
    f->satellites = number[7];
    return true;
}

void _Pragma("entrypoint") nmea_fixes_run(void)
{
    _Pragma("loopbound min 8 max 8")
    for (int i = 0; i < FIXES; i++) {
        write_sentence(lines[i], &truth[i]);
        if (i == damaged_line) {
            lines[i][16] ^= 1;
        }
        if (read_sentence(&parsed[i], lines[i])) {
            accepted_mask |= 1u << i;
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    nmea_fixes_init();
    nmea_fixes_run();
    if (accepted_mask != 0xdf) {
        return 1;
    }
    _Pragma("loopbound min 8 max 8")
    for (int i = 0; i < FIXES; i++) {
        const struct fix *a = &truth[i], *b = &parsed[i];
        if (i != 5 && (a->seconds != b->seconds || a->latitude != b->latitude ||
                       a->longitude != b->longitude || a->satellites != b->satellites)) {
            return 2;
        }
    }
    _Pragma("loopbound min 8 max 8")
    for (int i = 0; i < FIXES; i++) {
        _Pragma("loopbound min 64 max 64")
        for (int j = 0; j < LINE; j++) {
            sum = sum * 31u + (uint32_t)lines[i][j];
        }
    }
    return sum != EXPECTED;
}
