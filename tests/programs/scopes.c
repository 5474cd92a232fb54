/* Scopes, linkage, enums and inline functions. */
#include "check.h"

int tentative, tentative;
extern int sized[];
int sized[3] = {1, 2, 3};
static int hidden = 4;
typedef int name;
struct tag { int outer; };

enum small { MINUS = -1, ZERO, TEN = ZERO + 10, ELEVEN };
enum large { HUGE_ONE = 1LL << 40, NEXT };
enum __attribute__((packed)) tiny { ONLY = 200 };

inline int exported(int x) { return x + 1; }
extern int exported(int);
int never_defined(void);
static inline int never_called(void) { return never_defined(); }

static int count(void)
{
    static int calls = 10;
    { static int calls; calls--; }
    return calls++;
}

int main(void)
{
    name name = 5, hidden = 6;
    struct tag before = {7};
    {
        extern int tentative;
        struct tag;
        struct tag { char inner[40]; } after;
        CHECK(tentative == 0 && sizeof after == 40 && before.outer == 7);
    }
    for (int name = 0; name < 2; name++) {
        int name = 9;
        hidden += name;
    }
    CHECK(name == 5 && hidden == 24 && sizeof sized == 12 && count() == 10 && count() == 11);
    CHECK(ELEVEN == 11 && (enum small)-1 < 0 && NEXT == (1LL << 40) + 1 && sizeof(enum tiny) == 1);
    CHECK(exported(1) == 2);
    _Static_assert(sizeof(enum small) == sizeof(int), "an enum is an int");
    return RESULT;
}
