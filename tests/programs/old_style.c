/* C before prototypes. */
#include "check.h"

char *skip();
double half();
static total;
int narrow(char, float);

int narrow(c, f) char c; float f; { return c + f; }

main()
{
    register i = later(2, 3);
    int (*unknown)() = later;
    char text[4];

    CHECK(i == 6 && unknown(4, 5) == 20 && total == 26);
    CHECK(*skip("abc", 2) == 'c' && half(3.0f, 257) == 2.5 && narrow(1, 2) == 3);
    memcpy(text, "xyz", 4);
    CHECK(text[2] == 'z');
    return RESULT;
}

later(a, b) { total += a * b; return a * b; }
char *skip(s, n) char *s; { return s + n; }
double half(x, extra) float x; unsigned char extra; { return x / 2 + extra; }
