/* Rate 1/2 convolutional code of constraint length 5, sent over a noisy channel and recovered
 * by a soft-decision Viterbi decoder. */
#include <stdint.h>

#define EXPECTED 0x2e895cbeu
#define STATES 16
#define PAYLOAD 72
#define STEPS (PAYLOAD + 4)

uint8_t generator[2] = {0x13, 0x1d};
uint8_t message[PAYLOAD / 8], recovered[PAYLOAD / 8];
int8_t noise[2 * STEPS];
uint8_t soft[2 * STEPS]; /* 0 is a sure zero, 15 a sure one */
uint16_t final_metric;

static uint8_t branch_bits[2 * STATES];
static uint16_t metrics[2][STATES];
static uint16_t survivors[STEPS];

volatile uint32_t viterbi_seed = 75229u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state += 0x9e3779b9u;
    return ((rng_state ^ (rng_state >> 15)) * 0x2c1b3c6du) >> 16;
}

void viterbi_init(void)
{
    rng_state = viterbi_seed;
    _Pragma("loopbound min 9 max 9")
    for (int i = 0; i < PAYLOAD / 8; i++) {
        message[i] = (uint8_t)next_random();
    }
    _Pragma("loopbound min 152 max 152")
    for (int i = 0; i < 2 * STEPS; i++) {
        noise[i] = (int8_t)(i % 23 == 7 ? 13 : next_random() % 5);
    }
}

static unsigned parity(unsigned x)
{
    x ^= x >> 4;
    return (0x6996u >> (x & 15)) & 1;
}

static void transmit(void)
{
    unsigned shift = 0;
    _Pragma("loopbound min 76 max 76")
    for (int t = 0; t < STEPS; t++) {
        unsigned bit = t < PAYLOAD ? (message[t / 8] >> (t % 8)) & 1 : 0;
        shift = (shift << 1 | bit) & (2 * STATES - 1);
        _Pragma("loopbound min 2 max 2")
        for (int g = 0; g < 2; g++) {
            int n = noise[2 * t + g];
            soft[2 * t + g] = (uint8_t)(parity(shift & generator[g]) ? 15 - n : n);
        }
    }
}

static unsigned add_compare_select(const uint16_t *from, uint16_t *to, const uint8_t *pair)
{
    unsigned cost[4], choices = 0;

    cost[0] = pair[0] + pair[1];
    cost[1] = 15 - pair[0] + pair[1];
    cost[2] = pair[0] + 15 - pair[1];
    cost[3] = 30 - cost[0];
    _Pragma("loopbound min 16 max 16")
    for (int s = 0; s < STATES; s++) {
        unsigned upper = from[s >> 1] + cost[branch_bits[s]];
        unsigned lower = from[(s + STATES) >> 1] + cost[branch_bits[s + STATES]];
        if (lower < upper) {
            upper = lower;
            choices |= 1u << s;
        }
        to[s] = (uint16_t)upper;
    }
    return choices;
}

void _Pragma("entrypoint") viterbi_run(void)
{
    transmit();
    _Pragma("loopbound min 32 max 32")
    for (unsigned r = 0; r < 2 * STATES; r++) {
        branch_bits[r] = (uint8_t)(parity(r & generator[0]) | parity(r & generator[1]) << 1);
    }
    _Pragma("loopbound min 16 max 16")
    for (int s = 0; s < STATES; s++) {
        metrics[0][s] = s ? 1000 : 0;
    }
    _Pragma("loopbound min 76 max 76")
    for (int t = 0; t < STEPS; t++) {
        survivors[t] = (uint16_t)add_compare_select(metrics[t & 1], metrics[~t & 1], &soft[2 * t]);
    }
    final_metric = metrics[STEPS & 1][0];

    unsigned state = 0;
    _Pragma("loopbound min 76 max 76")
    for (int t = STEPS - 1; t >= 0; t--) {
        if (t < PAYLOAD) {
            recovered[t / 8] |= (state & 1) << (t % 8);
        }
        state = state >> 1 | ((survivors[t] >> state) & 1) * (STATES / 2);
    }
}

int main(void)
{
    uint32_t sum = 0;

    viterbi_init();
    viterbi_run();
    _Pragma("loopbound min 9 max 9")
    for (int i = 0; i < PAYLOAD / 8; i++) {
        if (recovered[i] != message[i]) {
            return 1;
        }
    }
    _Pragma("loopbound min 76 max 76")
    for (int i = 0; i < STEPS; i++) {
        sum += (sum << 5) + (uint32_t)survivors[i];
    }
    sum += (sum << 5) + (uint32_t)final_metric;
    return sum != EXPECTED;
}
