/* Numbers, characters and strings. */
#include "check.h"

int main(void)
{
    CHECK(010 == 8 && 0x1F == 31 && 0b101 == 5 && 0xE + 1 == 15 && 1e2 == 100 && .5 == 0x.8p0);
    CHECK(HAS_TYPE(2147483647, int) && HAS_TYPE(2147483648, long long));
    CHECK(HAS_TYPE(0x80000000, unsigned) && HAS_TYPE(0x80000000l, unsigned long));
    CHECK(HAS_TYPE(1LLu, unsigned long long) && HAS_TYPE('a', int) && 09.5 == 9.5);
    CHECK('\377' == -1 && '\x41' == 'A' && '\e' == 27 && '\0' == 0 && '\'' == 39);
    CHECK(L'\xFFFF' == 65535 && u'é' == 0xE9 && U'\U0001F600' == 0x1F600);

    const char *joined = "\1" "2\x3" "4\1234";
    CHECK(joined[0] == 1 && joined[1] == '2' && joined[2] == 3 && joined[4] == 0123);
    CHECK(sizeof "é" == 3 && sizeof u8"\u20AC" == 4 && sizeof L"a" "é" == 12 && L"aé"[1] == 0xE9);
    CHECK(sizeof u"\U0001F600" == 6 && u"\U0001F600"[0] == 0xD83D && 2["abc"] == 'c');
    CHECK(sizeof __func__ == 5 && __func__[3] == 'n');
    return RESULT;
}
