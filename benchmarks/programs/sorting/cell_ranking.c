/* Battery balancing: ranks the cells of each module by compensated voltage without moving them,
 * finds the pack's median bit by bit, and bleeds the highest cells above it. */
#include <stdint.h>

#define EXPECTED 0xdd1e4885u
#define MODULES 6
#define CELLS 12

struct module {
    uint16_t millivolts[CELLS];
    uint8_t resistance[CELLS];
    int8_t celsius;
    uint8_t rank[CELLS];
    uint16_t bleed_mask;
};

struct module pack[MODULES];
volatile int16_t pack_amps = 35;
uint8_t bleeders = 4, margin_mv = 12;
uint16_t median_mv;
static uint16_t rested[MODULES][CELLS];

volatile uint32_t cell_ranking_seed = 2640u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 69069u + 12345u;
    return rng_state >> 16;
}

void cell_ranking_init(void)
{
    rng_state = cell_ranking_seed;
    _Pragma("loopbound min 6 max 6")
    for (int m = 0; m < MODULES; m++) {
        pack[m].celsius = (int8_t)(25 + 6 * m);
        _Pragma("loopbound min 12 max 12")
        for (int c = 0; c < CELLS; c++) {
            pack[m].millivolts[c] = (uint16_t)(3600 + next_random() % 120);
            pack[m].resistance[c] = (uint8_t)(10 + next_random() % 8);
        }
    }
}

static void rank_cells(uint8_t *rank, const uint16_t *v)
{
    _Pragma("loopbound min 12 max 12")
    for (int i = 0; i < CELLS; i++) {
        rank[i] = 0;
    }
    _Pragma("loopbound min 11 max 11")
    for (int i = 1; i < CELLS; i++) {
        _Pragma("loopbound min 1 max 11")
        for (int j = 0; j < i; j++) {
            if (v[i] > v[j]) {
                rank[j]++;
            } else {
                rank[i]++;
            }
        }
    }
}

/* The k-th smallest voltage, counting from zero. */
static unsigned select_voltage(int k)
{
    unsigned answer = 0;
    _Pragma("loopbound min 13 max 13")
    for (unsigned bit = 1u << 12; bit; bit >>= 1) {
        int below = 0;
        _Pragma("loopbound min 6 max 6")
        for (int m = 0; m < MODULES; m++) {
            _Pragma("loopbound min 12 max 12")
            for (int c = 0; c < CELLS; c++) {
                below += rested[m][c] < (answer | bit);
            }
        }
        if (below <= k) {
            answer |= bit;
        }
    }
    return answer;
}

void _Pragma("entrypoint") cell_ranking_run(void)
{
    int amps = pack_amps;

    _Pragma("loopbound min 6 max 6")
    for (int m = 0; m < MODULES; m++) {
        _Pragma("loopbound min 12 max 12")
        for (int c = 0; c < CELLS; c++) {
            rested[m][c] = (uint16_t)(pack[m].millivolts[c] + amps * pack[m].resistance[c] / 10 -
                                      (pack[m].celsius - 25) * 3 / 7);
        }
        rank_cells(pack[m].rank, rested[m]);
    }
    median_mv = (uint16_t)select_voltage(MODULES * CELLS / 2);
    _Pragma("loopbound min 6 max 6")
    for (int m = 0; m < MODULES; m++) {
        _Pragma("loopbound min 12 max 12")
        for (int c = 0; c < CELLS; c++) {
            if (pack[m].celsius < 50 && pack[m].rank[c] < bleeders &&
                rested[m][c] > median_mv + margin_mv) {
                pack[m].bleed_mask |= 1u << c;
            }
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    cell_ranking_init();
    cell_ranking_run();
    _Pragma("loopbound min 6 max 6")
    for (int m = 0; m < MODULES; m++) {
        unsigned seen = 0;
        _Pragma("loopbound min 12 max 12")
        for (int c = 0; c < CELLS; c++) {
            seen |= 1u << pack[m].rank[c];
            sum = (sum ^ (uint32_t)pack[m].rank[c]) * 16777619u;
        }
        if (seen != (1u << CELLS) - 1) {
            return 1;
        }
        sum = (sum ^ (uint32_t)pack[m].bleed_mask) * 16777619u;
    }
    sum = (sum ^ (uint32_t)median_mv) * 16777619u;
    return sum != EXPECTED;
}
