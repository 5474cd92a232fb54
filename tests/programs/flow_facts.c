/* Flow-fact pragmas in each place where they may stand. All of them are true. */
#include "check.h"

static int depth(int n)
{
    return n ? 1 + depth(n - 1) : 0;
}

static int total;

void _Pragma("entrypoint") work(void)
{
    int i = 0;

    _Pragma("loopbound min 4 max 4")
    for (int row = 0; row < 4; row++)
        _Pragma("loopbound min 0 max 3")
        for (int column = 0; column < row; column++) {
            _Pragma("marker cell")
            total++;
        }
#pragma loopbound min 3 max 3
    do
        total += 10;
    while (++i < 3);
#pragma loopbound min 2 max 2
retry:
    if (--i)
        goto retry;
    _Pragma("marker descent")
    total += depth(5);
    _Pragma("flowrestriction 1*depth <= 6*descent")
    _Pragma("flowrestriction 6*descent >= 1*cell")
}

int main(void)
{
    work();
    CHECK(total == 41);
    return RESULT;
}
