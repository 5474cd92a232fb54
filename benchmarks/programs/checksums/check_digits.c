/* Appends a check digit to serial numbers under four schemes (Luhn, EAN, Damm, ISBN modulo 11)
 * and confirms that each scheme notices a mistyped digit. */
#include <stdint.h>

#define EXPECTED 0xdf34ec57u
#define NUMBERS 16
#define DIGITS 9

enum scheme { LUHN, EAN, DAMM, MODULO_11, SCHEMES };

static const uint8_t quasigroup[10][10] = {
    {0, 3, 1, 7, 5, 9, 8, 6, 4, 2}, {7, 0, 9, 2, 1, 5, 4, 8, 6, 3}, {4, 2, 0, 6, 8, 7, 1, 3, 5, 9},
    {1, 7, 5, 0, 9, 8, 3, 4, 2, 6}, {6, 1, 2, 3, 0, 4, 5, 9, 7, 8}, {3, 6, 7, 4, 2, 0, 9, 5, 8, 1},
    {5, 8, 6, 9, 7, 2, 0, 1, 3, 4}, {8, 9, 4, 5, 3, 6, 2, 0, 1, 7}, {9, 4, 3, 8, 6, 1, 7, 2, 0, 5},
    {2, 5, 8, 1, 4, 3, 6, 7, 9, 0}};

uint32_t serials[NUMBERS];
char labels[NUMBERS][DIGITS + SCHEMES];
int typos_caught;

volatile uint32_t check_digits_seed = 50774u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state += 0x9e3779b9u;
    return ((rng_state ^ (rng_state >> 15)) * 0x2c1b3c6du) >> 16;
}

void check_digits_init(void)
{
    rng_state = check_digits_seed;
    serials[0] = 30640615; /* ISBN 0-306-40615-2 */
    _Pragma("loopbound min 15 max 15")
    for (int n = 1; n < NUMBERS; n++) {
        serials[n] = next_random() * 15013u;
    }
}

static void format(char *text, uint32_t value)
{
    _Pragma("loopbound min 9 max 9")
    for (int i = DIGITS - 1; i >= 0; i--) {
        text[i] = (char)('0' + value % 10);
        value /= 10;
    }
}

static char check_digit(const char *text, enum scheme scheme)
{
    int total = 0;

    _Pragma("loopbound min 9 max 9")
    for (int i = 0; i < DIGITS; i++) {
        int d = text[i] - '0';
        int heavy = (DIGITS - i) % 2;
        switch (scheme) {
        case LUHN:
            total += !heavy ? d : d > 4 ? 2 * d - 9 : 2 * d;
            break;
        case EAN:
            total += heavy ? 3 * d : d;
            break;
        case DAMM:
            total = quasigroup[total][d];
            break;
        default:
            total += (i + 1) * d;
            break;
        }
    }
    if (scheme == MODULO_11) {
        return "0123456789X"[total % 11];
    }
    return (char)('0' + (scheme == DAMM ? total : (10 - total % 10) % 10));
}

void _Pragma("entrypoint") check_digits_run(void)
{
    _Pragma("loopbound min 16 max 16")
    for (int n = 0; n < NUMBERS; n++) {
        char typed[DIGITS];

        format(labels[n], serials[n]);
        format(typed, serials[n]);
        typed[n % DIGITS] = (char)('0' + (typed[n % DIGITS] - '0' + 1 + n % 7) % 10);
        _Pragma("loopbound min 4 max 4")
        for (int s = LUHN; s < SCHEMES; s++) {
            labels[n][DIGITS + s] = check_digit(labels[n], (enum scheme)s);
            if (check_digit(typed, (enum scheme)s) != labels[n][DIGITS + s]) {
                typos_caught++;
            }
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    check_digits_init();
    check_digits_run();
    if (labels[0][DIGITS + MODULO_11] != '2' || typos_caught != NUMBERS * SCHEMES) {
        return 1;
    }
    _Pragma("loopbound min 16 max 16")
    for (int i = 0; i < NUMBERS; i++) {
        _Pragma("loopbound min 13 max 13")
        for (int j = 0; j < DIGITS + SCHEMES; j++) {
            sum = (sum ^ (uint32_t)labels[i][j]) * 16777619u;
        }
    }
    return sum != EXPECTED;
}
