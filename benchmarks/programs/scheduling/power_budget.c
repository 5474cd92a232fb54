/* Chooses a mode for each payload of a satellite so that the science return is greatest within
 * the power budget: a multiple-choice knapsack by dynamic programming. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0xc5bbe76bu
#define PAYLOADS 8
#define MODES 4
#define BUDGET 48

struct mode {
    uint8_t watts;
    uint16_t value;
};

struct mode modes[PAYLOADS][MODES]; /* mode 0 is off */
uint8_t priority[PAYLOADS];
bool in_eclipse = true;
uint8_t selected[PAYLOADS];
uint32_t best_return;

static uint32_t best[PAYLOADS + 1][BUDGET + 1];
static uint8_t choice[PAYLOADS][BUDGET + 1];

volatile uint32_t power_budget_seed = 89341u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1664525u + 1013904223u;
    return rng_state >> 16;
}

void power_budget_init(void)
{
    rng_state = power_budget_seed;
    _Pragma("loopbound min 8 max 8")
    for (int p = 0; p < PAYLOADS; p++) {
        priority[p] = (uint8_t)(1 + next_random() % 4);
        _Pragma("loopbound min 3 max 3")
        for (int m = 1; m < MODES; m++) {
            modes[p][m].watts = (uint8_t)(modes[p][m - 1].watts + 1 + next_random() % 6);
            modes[p][m].value = (uint16_t)(modes[p][m - 1].value + 10 + next_random() % 90);
        }
    }
}

/* In eclipse a payload that is on also needs its heater. */
static int draw(int p, int m)
{
    return modes[p][m].watts + (in_eclipse && m > 0 ? 1 + p % 2 : 0);
}

static uint32_t worth(int p, int m)
{
    return (uint32_t)modes[p][m].value * priority[p];
}

void _Pragma("entrypoint") power_budget_run(void)
{
    _Pragma("loopbound min 8 max 8")
    for (int p = 0; p < PAYLOADS; p++) {
        _Pragma("loopbound min 4 max 4")
        for (int m = 0; m < MODES; m++) {
            _Pragma("loopbound min 49 max 49")
            for (int w = 0; w <= BUDGET; w++) {
                if (w >= draw(p, m) && best[p][w - draw(p, m)] + worth(p, m) > best[p + 1][w]) {
                    best[p + 1][w] = best[p][w - draw(p, m)] + worth(p, m);
                    choice[p][w] = (uint8_t)m;
                }
            }
        }
    }
    best_return = best[PAYLOADS][BUDGET];

    int left = BUDGET;
    _Pragma("loopbound min 8 max 8")
    for (int p = PAYLOADS - 1; p >= 0; p--) {
        selected[p] = choice[p][left];
        left -= draw(p, selected[p]);
    }
}

int main(void)
{
    uint32_t sum = 0;

    power_budget_init();
    power_budget_run();
    uint32_t value = 0;
    int watts = 0;
    _Pragma("loopbound min 8 max 8")
    for (int p = 0; p < PAYLOADS; p++) {
        value += worth(p, selected[p]);
        watts += draw(p, selected[p]);
        sum = sum * 65599u + (uint32_t)selected[p];
    }
    if (value != best_return || watts > BUDGET) {
        return 1;
    }
    sum = sum * 65599u + (uint32_t)best_return;
    return sum != EXPECTED;
}
