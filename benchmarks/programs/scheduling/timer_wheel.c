/* Software timers on a hashed wheel of linked lists. Periodic timers rearm themselves, and one
 * of them keeps pushing back a watchdog. */
#include <stddef.h>
#include <stdint.h>

#define EXPECTED 0x59970b9eu
#define SLOTS 8
#define TIMERS 12
#define TICKS 200

struct timer {
    struct timer *next, **link;
    uint32_t expires;
    uint16_t period, fired;
};

struct timer timers[TIMERS];
uint32_t jiffies = 0xffffffc0u; /* wraps during the run */
uint32_t history;

static struct timer *wheel[SLOTS];
static struct timer *const watchdog = &timers[TIMERS - 1];

volatile uint32_t timer_wheel_seed = 26795u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 69069u + 12345u;
    return rng_state >> 16;
}

void timer_wheel_init(void)
{
    rng_state = timer_wheel_seed;
    _Pragma("loopbound min 11 max 11")
    for (int i = 0; i < TIMERS - 1; i++) {
        timers[i].period = (uint16_t)(3 + 2 * i + next_random() % 5);
    }
}

static void cancel(struct timer *t)
{
    if (t->link == NULL) {
        return;
    }
    *t->link = t->next;
    if (t->next) {
        t->next->link = t->link;
    }
    t->link = NULL;
}

static void arm(struct timer *t, uint32_t delay)
{
    cancel(t);
    t->expires = jiffies + delay;
    t->link = &wheel[t->expires % SLOTS];
    t->next = *t->link;
    if (t->next) {
        t->next->link = &t->next;
    }
    *t->link = t;
}

static void tick(void)
{
    struct timer *due[TIMERS];
    int count = 0;

    jiffies++;
    _Pragma("loopbound min 0 max 12")
    for (struct timer *t = wheel[jiffies % SLOTS]; t != NULL; t = t->next) {
        if (t->expires == jiffies) {
            due[count++] = t;
        }
    }
    _Pragma("loopbound min 0 max 12")
    while (count > 0) {
        struct timer *t = due[--count];
        cancel(t);
        t->fired++;
        history = history * 0x01000193u + (uint32_t)(t - timers);
        if (t->period) {
            arm(t, t->period);
        }
        if (t == &timers[2]) {
            arm(watchdog, 20);
        }
    }
}

void _Pragma("entrypoint") timer_wheel_run(void)
{
    _Pragma("loopbound min 11 max 11")
    for (int i = 0; i < TIMERS - 1; i++) {
        arm(&timers[i], timers[i].period);
    }
    arm(watchdog, 20);
    _Pragma("loopbound min 200 max 200")
    for (int n = 0; n < TICKS; n++) {
        tick();
    }
}

int main(void)
{
    uint32_t sum = 0;

    timer_wheel_init();
    timer_wheel_run();
    _Pragma("loopbound min 12 max 12")
    for (int i = 0; i < TIMERS; i++) {
        if (timers[i].fired != (timers[i].period ? TICKS / timers[i].period : 0)) {
            return 1;
        }
        sum = sum * 65599u + (uint32_t)timers[i].expires;
    }
    sum = sum * 65599u + (uint32_t)history;
    return sum != EXPECTED;
}
