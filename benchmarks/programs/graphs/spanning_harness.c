/* Plans the cheapest wiring harness between connectors: Boruvka's spanning tree over a
 * union-find forest with a tail-recursive root search. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0x13f9597au
#define NODES 16
#define EDGES 48
#define ROUNDS 4

struct edge {
    uint8_t from, to;
    uint16_t length;
};

struct edge edges[EDGES];
uint8_t chosen[EDGES];
uint32_t total_length, wires;

static uint8_t parent[NODES], size[NODES];
static int8_t cheapest[NODES];

volatile uint32_t spanning_harness_seed = 32735u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 69069u + 12345u;
    return rng_state >> 16;
}

void spanning_harness_init(void)
{
    rng_state = spanning_harness_seed;
    _Pragma("loopbound min 48 max 48")
    for (int e = 0; e < EDGES; e++) {
        edges[e].from = (uint8_t)(e % NODES);
        /* The first edges form a ring, so the graph is connected. */
        edges[e].to = (uint8_t)((e < NODES ? e + 1u : next_random()) % NODES);
        edges[e].length = (uint16_t)(50 + next_random() % 900);
    }
}

static int climb(int node)
{
    if (parent[node] == node) {
        return node;
    }
    return climb(parent[node]);
}

/* Union by size keeps a tree of 16 nodes at most 4 links deep. */
static int root_of(int node)
{
    int root;
    _Pragma("marker search")
    root = climb(node);
    _Pragma("flowrestriction 1*climb <= 5*search")
    return root;
}

static bool join(int a, int b)
{
    a = root_of(a);
    b = root_of(b);
    if (a == b) {
        return false;
    }
    if (size[a] < size[b]) {
        int t = a;
        a = b;
        b = t;
    }
    parent[b] = (uint8_t)a;
    size[a] += size[b];
    return true;
}

static void offer(int component, int e)
{
    if (cheapest[component] < 0 || edges[e].length < edges[cheapest[component]].length) {
        cheapest[component] = (int8_t)e;
    }
}

void _Pragma("entrypoint") spanning_harness_run(void)
{
    _Pragma("loopbound min 16 max 16")
    for (int n = 0; n < NODES; n++) {
        parent[n] = (uint8_t)n;
        size[n] = 1;
    }
    _Pragma("loopbound min 4 max 4")
    for (int round = 0; round < ROUNDS; round++) {
        _Pragma("loopbound min 16 max 16")
        for (int n = 0; n < NODES; n++) {
            cheapest[n] = -1;
        }
        _Pragma("loopbound min 48 max 48")
        for (int e = 0; e < EDGES; e++) {
            int a = root_of(edges[e].from), b = root_of(edges[e].to);
            if (a != b) {
                offer(a, e);
                offer(b, e);
            }
        }
        _Pragma("loopbound min 16 max 16")
        for (int n = 0; n < NODES; n++) {
            int e = cheapest[n];
            if (e >= 0 && join(edges[e].from, edges[e].to)) {
                chosen[e] = 1;
                total_length += edges[e].length;
                wires++;
            }
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    spanning_harness_init();
    spanning_harness_run();
    if (wires != NODES - 1 || size[root_of(0)] != NODES) {
        return 1;
    }
    _Pragma("loopbound min 48 max 48")
    for (int i = 0; i < EDGES; i++) {
        sum = sum * 31u + (uint32_t)chosen[i];
    }
    sum = sum * 31u + (uint32_t)total_length;
    return sum != EXPECTED;
}
