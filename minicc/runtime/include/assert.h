/* No include guard: each inclusion looks at NDEBUG again. */

#undef assert
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
_Noreturn void __minicc_assert(const char *, int, const char *, int);
#define __QUOTE(text) #text
#define __WHERE(line) __FILE__ ":" __QUOTE(line) ": "
#define __FAIL(message) __minicc_assert(message, sizeof message - 1, __func__, sizeof __func__ - 1)
#define assert(condition) \
    ((condition) ? (void)0 : __FAIL(__WHERE(__LINE__) "assertion '" #condition "' failed in "))
#endif

#define static_assert _Static_assert
