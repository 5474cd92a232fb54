/* Orders jobs through a line of machines: each is inserted where the whole plan ends soonest,
 * with tool changes between unlike jobs, and the result is costed for lateness and idle power. */
#include <stdint.h>

#define EXPECTED 0x6f01f491u
#define JOBS 9
#define MACHINES 5
#define TOOLS 3

struct job {
    uint16_t minutes[MACHINES], due;
    uint8_t tool, weight;
};

struct tariff {
    uint16_t peak_from, peak_until, peak_rate, base_rate;
    uint8_t idle_kw[MACHINES];
};

struct job jobs[JOBS];
struct tariff tariff = {120, 260, 31, 12, {4, 9, 2, 6, 3}};
uint8_t change[MACHINES][TOOLS][TOOLS];
uint8_t transfer = 2;
uint8_t plan[JOBS];
uint16_t finish[JOBS][MACHINES];
uint32_t makespan, lateness, idle_cost;

static uint8_t longest_first[JOBS];
static uint16_t work[JOBS];

volatile uint32_t conveyor_plan_seed = 8803u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1103515245u + 12345u;
    return rng_state >> 16;
}

void conveyor_plan_init(void)
{
    rng_state = conveyor_plan_seed;
    _Pragma("loopbound min 9 max 9")
    for (int j = 0; j < JOBS; j++) {
        _Pragma("loopbound min 5 max 5")
        for (int m = 0; m < MACHINES; m++) {
            jobs[j].minutes[m] = (uint16_t)(5 + next_random() % 40);
        }
        jobs[j].due = (uint16_t)(150 + next_random() % 250);
        jobs[j].tool = (uint8_t)(next_random() % TOOLS);
        jobs[j].weight = (uint8_t)(1 + next_random() % 4);
    }
    _Pragma("loopbound min 5 max 5")
    for (int m = 0; m < MACHINES; m++) {
        _Pragma("loopbound min 9 max 9")
        for (int pair = 0; pair < TOOLS * TOOLS; pair++) {
            int from = pair / TOOLS, to = pair % TOOLS;
            change[m][from][to] = (uint8_t)(from == to ? 0 : 2 + next_random() % 6);
        }
    }
}

static void rank_jobs(void)
{
    _Pragma("loopbound min 9 max 9")
    for (int j = 0; j < JOBS; j++) {
        int at = j;
        work[j] = 0;
        _Pragma("loopbound min 5 max 5")
        for (int m = 0; m < MACHINES; m++) {
            work[j] += jobs[j].minutes[m];
        }
        _Pragma("loopbound min 0 max 8")
        while (at > 0 && work[longest_first[at - 1]] < work[j]) {
            longest_first[at] = longest_first[at - 1];
            at--;
        }
        longest_first[at] = (uint8_t)j;
    }
}

static unsigned simulate(const uint8_t *order, int count)
{
    _Pragma("loopbound min 1 max 9")
    for (int n = 0; n < count; n++) {
        unsigned arrives = 0;
        _Pragma("loopbound min 5 max 5")
        for (int m = 0; m < MACHINES; m++) {
            unsigned ready = 0;
            if (n > 0) {
                ready = finish[n - 1][m] + change[m][jobs[order[n - 1]].tool][jobs[order[n]].tool];
            }
            unsigned start = ready > arrives ? ready : arrives;
            finish[n][m] = (uint16_t)(start + jobs[order[n]].minutes[m]);
            arrives = finish[n][m] + transfer;
        }
    }
    return finish[count - 1][MACHINES - 1];
}

static void insert(uint8_t job, int count)
{
    uint8_t trial[JOBS];
    unsigned best = 0xffffffffu;
    int best_place = 0;

    _Pragma("loopbound min 1 max 9")
    for (int place = 0; place <= count; place++) {
        _Pragma("loopbound min 1 max 9")
        for (int n = 0; n <= count; n++) {
            trial[n] = n < place ? plan[n] : n == place ? job : plan[n - 1];
        }
        unsigned end = simulate(trial, count + 1);
        if (end < best) {
            best = end;
            best_place = place;
        }
    }
    _Pragma("loopbound min 0 max 8")
    for (int n = count; n > best_place; n--) {
        plan[n] = plan[n - 1];
    }
    plan[best_place] = job;
}

static void cost(const struct tariff *t)
{
    lateness = idle_cost = 0;
    _Pragma("loopbound min 5 max 5")
    for (int m = 0; m < MACHINES; m++) {
        unsigned free_at = 0;
        _Pragma("loopbound min 9 max 9")
        for (int n = 0; n < JOBS; n++) {
            unsigned start = finish[n][m] - jobs[plan[n]].minutes[m];
            unsigned from = free_at > t->peak_from ? free_at : t->peak_from;
            unsigned until = start < t->peak_until ? start : t->peak_until;
            unsigned peak = until > from ? until - from : 0;
            unsigned off_peak = start - free_at - peak;
            idle_cost += t->idle_kw[m] * (peak * t->peak_rate + off_peak * t->base_rate);
            free_at = finish[n][m];
            if (m == MACHINES - 1 && free_at > jobs[plan[n]].due) {
                lateness += (free_at - jobs[plan[n]].due) * jobs[plan[n]].weight;
            }
        }
    }
}

void _Pragma("entrypoint") conveyor_plan_run(void)
{
    rank_jobs();
    _Pragma("loopbound min 9 max 9")
    for (int n = 0; n < JOBS; n++) {
        insert(longest_first[n], n);
    }
    makespan = simulate(plan, JOBS);
    cost(&tariff);
}

int main(void)
{
    uint32_t sum = 0, planned = 0;

    conveyor_plan_init();
    conveyor_plan_run();
    _Pragma("loopbound min 9 max 9")
    for (int n = 0; n < JOBS; n++) {
        planned |= 1u << plan[n];
        sum = sum * 65599u + plan[n];
    }
    if (planned != (1u << JOBS) - 1 || makespan < work[longest_first[0]]) {
        return 1;
    }
    sum = ((sum * 65599u + makespan) * 65599u + lateness) * 65599u + idle_cost;
    return sum != EXPECTED;
}
