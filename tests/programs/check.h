/* A program ends with `return RESULT`: 0, or the line of its first failed check (at most 120). */
static int first_failure;

static void check(int holds, int line)
{
    if (!holds && !first_failure)
        first_failure = line < 120 ? line : 120;
}

#define CHECK(condition) check(!!(condition), __LINE__)
#define RESULT first_failure

/* The same value, but unknown to the compiler. */
#define OPAQUE(x) ({ volatile __typeof__(x) opaque_ = (x); opaque_; })
#define HAS_TYPE(x, T) _Generic((x), T: 1, default: 0)
