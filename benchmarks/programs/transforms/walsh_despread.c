/* Code-division multiplexing with Walsh functions: spreads several users' symbols over 64 chips,
 * adds noise, and separates them with a fast Walsh-Hadamard transform. */
#include <stdint.h>

#define EXPECTED 0x7b1947d7u
#define ORDER 6
#define CHIPS (1 << ORDER)
#define USERS 5
#define SYMBOLS 4

uint8_t user_code[USERS] = {3, 17, 30, 41, 58};
int16_t user_gain[USERS] = {40, 25, 60, 33, 20};
uint8_t sent[USERS], heard[USERS];
int16_t air[SYMBOLS][CHIPS];
int32_t spectrum[CHIPS];
uint32_t noise_power;

volatile uint32_t walsh_despread_seed = 24018u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 22695477u + 1u;
    return rng_state >> 16;
}

void walsh_despread_init(void)
{
    rng_state = walsh_despread_seed;
    _Pragma("loopbound min 5 max 5")
    for (int u = 0; u < USERS; u++) {
        sent[u] = next_random() % (1 << SYMBOLS);
    }
    _Pragma("loopbound min 4 max 4")
    for (int s = 0; s < SYMBOLS; s++) {
        _Pragma("loopbound min 64 max 64")
        for (int c = 0; c < CHIPS; c++) {
            air[s][c] = (int16_t)((int)(next_random() & 63) - 32);
        }
    }
}

static void spread(int16_t *chips, int symbol)
{
    _Pragma("loopbound min 5 max 5")
    for (int u = 0; u < USERS; u++) {
        _Pragma("loopbound min 64 max 64")
        for (unsigned c = 0; c < CHIPS; c++) {
            unsigned sign = c & user_code[u];
            sign ^= sign >> 4;
            sign ^= sign >> 2;
            sign ^= sign >> 1;
            chips[c] += (sign ^ (sent[u] >> symbol)) & 1 ? -user_gain[u] : user_gain[u];
        }
    }
}

static void hadamard(int32_t *x)
{
    _Pragma("loopbound min 6 max 6")
    for (int stage = 0; stage < ORDER; stage++) {
        _Pragma("loopbound min 32 max 32")
        for (int pair = 0; pair < CHIPS / 2; pair++) {
            int low = (pair >> stage << (stage + 1)) | (pair & ((1 << stage) - 1));
            int high = low + (1 << stage);
            int32_t a = x[low], b = x[high];
            x[low] = a + b;
            x[high] = a - b;
        }
    }
}

void _Pragma("entrypoint") walsh_despread_run(void)
{
    _Pragma("loopbound min 4 max 4")
    for (int s = 0; s < SYMBOLS; s++) {
        spread(air[s], s);
        _Pragma("loopbound min 64 max 64")
        for (int c = 0; c < CHIPS; c++) {
            spectrum[c] = air[s][c];
        }
        hadamard(spectrum);
        _Pragma("loopbound min 5 max 5")
        for (int u = 0; u < USERS; u++) {
            heard[u] |= (spectrum[user_code[u]] < 0) << s;
            spectrum[user_code[u]] = 0;
        }
        _Pragma("loopbound min 64 max 64")
        for (int c = 0; c < CHIPS; c++) {
            noise_power += (uint32_t)(spectrum[c] * spectrum[c]) / CHIPS;
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    walsh_despread_init();
    walsh_despread_run();
    _Pragma("loopbound min 5 max 5")
    for (int u = 0; u < USERS; u++) {
        if (heard[u] != sent[u]) {
            return 1;
        }
    }
    _Pragma("loopbound min 64 max 64")
    for (int i = 0; i < CHIPS; i++) {
        sum = sum * 31u + (uint32_t)spectrum[i];
    }
    sum = sum * 31u + (uint32_t)noise_power;
    return sum != EXPECTED;
}
