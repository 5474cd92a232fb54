/* Sorts a fault log with a stable bottom-up merge sort, first by time and then by severity, and
 * folds repeats of a fault into one line. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0x65f8294du
#define RECORDS 64

typedef enum { BY_TIME, BY_SEVERITY } order_t;

typedef struct {
    uint32_t time;
    uint16_t code;
    uint8_t severity, count;
} record_t;

record_t fault_log[RECORDS], summary[RECORDS];
int summary_lines;
static record_t spare[RECORDS];

volatile uint32_t fault_log_merge_seed = 16754u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state += 0x9e3779b9u;
    return ((rng_state ^ (rng_state >> 15)) * 0x2c1b3c6du) >> 16;
}

void fault_log_merge_init(void)
{
    rng_state = fault_log_merge_seed;
    _Pragma("loopbound min 64 max 64")
    for (int i = 0; i < RECORDS; i++) {
        unsigned kind = next_random() % 8;
        fault_log[i].time = next_random() * 100;
        fault_log[i].code = (uint16_t)(0x300 + kind);
        fault_log[i].severity = (uint8_t)(kind / 2);
        fault_log[i].count = 1;
    }
}

static bool precedes(const record_t *a, const record_t *b, order_t order)
{
    return order == BY_TIME ? a->time < b->time : a->severity > b->severity;
}

static void merge_pass(record_t *to, const record_t *from, int width, order_t order)
{
    const record_t *left = from, *left_end = from, *right = from, *right_end = from;

    _Pragma("loopbound min 64 max 64")
    for (int i = 0; i < RECORDS; i++) {
        if ((i & (2 * width - 1)) == 0) {
            left = from + i;
            right = left_end = left + width;
            right_end = right + width;
        }
        if (left == left_end || (right != right_end && precedes(right, left, order))) {
            to[i] = *right++;
        } else {
            to[i] = *left++;
        }
    }
}

static void sort(record_t *records, order_t order)
{
    _Pragma("loopbound min 3 max 3")
    for (int width = 1; width < RECORDS; width *= 4) {
        merge_pass(spare, records, width, order);
        merge_pass(records, spare, 2 * width, order);
    }
}

void _Pragma("entrypoint") fault_log_merge_run(void)
{
    sort(fault_log, BY_TIME);
    sort(fault_log, BY_SEVERITY);
    _Pragma("loopbound min 64 max 64")
    for (int i = 0; i < RECORDS; i++) {
        if (summary_lines > 0 && summary[summary_lines - 1].code == fault_log[i].code) {
            summary[summary_lines - 1].count++;
        } else {
            summary[summary_lines++] = fault_log[i];
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    fault_log_merge_init();
    fault_log_merge_run();
    _Pragma("loopbound min 63 max 63")
    for (int i = 1; i < RECORDS; i++) {
        const record_t *a = &fault_log[i - 1], *b = &fault_log[i];
        if (a->severity < b->severity || (a->severity == b->severity && a->time > b->time)) {
            return 1;
        }
    }
    _Pragma("loopbound min 64 max 64")
    for (int i = 0; i < RECORDS; i++) {
        sum = sum * 65599u + (uint32_t)fault_log[i].time;
        sum = sum * 65599u + (uint32_t)(summary[i].code + summary[i].count);
    }
    return sum != EXPECTED;
}
