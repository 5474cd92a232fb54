/* Loops, switches, gotos and short circuits. */
#include "check.h"

static int duff(int n)
{
    int sum = 0, rounds = (n + 3) / 4;
    switch (n % 4) {
    case 0: do { sum += 1;
    case 3:      sum += 1;
    case 2:      sum += 1;
    case 1:      sum += 1;
            } while (--rounds > 0);
    }
    return sum;
}

static int sort_of(unsigned x)
{
    int result = 0;
    switch (x) {
        result = 100;
    default: result += 1;
    case 1: case 2: result += 2; break;
    case 'a' ... 'z': return 4;
    case 1000 ... 3000000000u: return 5;
    case -1: { case 7: return 6; }
    }
    return result;
}

static int into_loops(int skip)
{
    int i = 5, j = 1, passes = 0;
    if (skip)
        goto inside;
    for (i = 0; i < 7; i++)
        for (j = 0; j < 3; j++) {
            if (j == 1)
                continue;
        inside:
            passes++;
        }
    return passes;
}

static int trace;
static int note(int digit, int value) { trace = 10 * trace + digit; return value; }

int main(void)
{
    CHECK(duff(OPAQUE(9)) == 9 && duff(OPAQUE(12)) == 12);
    CHECK(sort_of(0) == 3 && sort_of(2) == 2 && sort_of('q') == 4 && sort_of(2500000000u) == 5);
    CHECK(sort_of(-1) == 6 && sort_of(7) == 6 && sort_of(3000000001u) == 3);
    CHECK(into_loops(0) == 14 && into_loops(1) == 4);
    CHECK((note(1, 0) && note(2, 1) || !(note(3, 0) || note(4, 0)) && note(5, 9)) == 1);
    CHECK((note(6, 0) ? note(7, 1) : note(8, 0) ? 2 : 3) == 3 && trace == 134568);

    int n = 0;
again:
    if (++n < 5)
        goto again;
    do {
        switch (n++) { case 5: continue; case 6: break; }
        n += 10;
    } while (n < 7);
    CHECK(n == 17);
    if (0) {
    dead:
        return RESULT;
    }
    goto dead;
}
