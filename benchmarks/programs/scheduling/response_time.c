/* Admission test for fixed-priority tasks: response-time analysis with jitter, blocking and
 * switch overhead, repeated at growing load to find the headroom. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0x1358320cu
#define TASKS 8
#define LOADS 6
#define MAX_ROUNDS 24
#define MISSED 0xffffffffu

struct task {
    uint32_t period, cost, jitter, critical_section;
    uint8_t ceiling; /* priority ceiling of the lock it takes; 0 is the highest */
};

struct task tasks[TASKS];
uint32_t switch_cost = 4;
uint32_t response[LOADS][TASKS];
unsigned highest_safe_percent;

static const uint16_t periods[TASKS] = {1000, 2000, 2500, 5000, 10000, 20000, 25000, 50000};

volatile uint32_t response_time_seed = 59128u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 22695477u + 1u;
    return rng_state >> 16;
}

void response_time_init(void)
{
    rng_state = response_time_seed;
    _Pragma("loopbound min 8 max 8")
    for (int i = 0; i < TASKS; i++) {
        struct task *t = &tasks[i];
        t->period = periods[i];
        t->cost = t->period / 20 + next_random() % (t->period / 40);
        t->jitter = next_random() % 50;
        t->critical_section = 10 + next_random() % 60;
        t->ceiling = (uint8_t)(next_random() % (i + 1u));
    }
}

static uint32_t demand(const struct task *t, unsigned percent)
{
    return t->cost * percent / 100 + 2 * switch_cost;
}

static uint32_t blocking(int i)
{
    uint32_t longest = 0;
    _Pragma("loopbound min 0 max 7")
    for (int j = i + 1; j < TASKS; j++) {
        if (tasks[j].ceiling <= i && tasks[j].critical_section > longest) {
            longest = tasks[j].critical_section;
        }
    }
    return longest;
}

static uint32_t analyse(int i, unsigned percent)
{
    uint32_t blocked = blocking(i), window = 0;

    _Pragma("loopbound min 0 max 24")
    for (int round = 0; round < MAX_ROUNDS; round++) {
        uint32_t next = demand(&tasks[i], percent) + blocked;
        _Pragma("loopbound min 0 max 7")
        for (int j = 0; j < i; j++) {
            uint32_t releases = (window + tasks[j].jitter + tasks[j].period - 1) / tasks[j].period;
            next += releases * demand(&tasks[j], percent);
        }
        if (next + tasks[i].jitter > tasks[i].period) {
            break;
        }
        if (next == window) {
            return window + tasks[i].jitter;
        }
        window = next;
    }
    return MISSED;
}

void _Pragma("entrypoint") response_time_run(void)
{
    _Pragma("loopbound min 6 max 6")
    for (int load = 0; load < LOADS; load++) {
        unsigned percent = 100 + 25 * load;
        bool safe = true;
        _Pragma("loopbound min 8 max 8")
        for (int i = 0; i < TASKS; i++) {
            response[load][i] = analyse(i, percent);
            if (response[load][i] == MISSED) {
                safe = false;
            }
        }
        if (safe) {
            highest_safe_percent = percent;
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    response_time_init();
    response_time_run();

    /* More load never shortens a response. */
    _Pragma("loopbound min 5 max 5")
    for (int load = 1; load < LOADS; load++) {
        _Pragma("loopbound min 8 max 8")
        for (int i = 0; i < TASKS; i++) {
            if (response[load][i] < response[load - 1][i]) {
                return 1;
            }
        }
    }
    _Pragma("loopbound min 6 max 6")
    for (int i = 0; i < LOADS; i++) {
        _Pragma("loopbound min 8 max 8")
        for (int j = 0; j < TASKS; j++) {
            sum += (sum << 5) + (uint32_t)response[i][j];
        }
    }
    sum += (sum << 5) + (uint32_t)highest_safe_percent;
    return sum != EXPECTED;
}
