/* No include guard: each inclusion looks at NDEBUG again. */

#undef assert
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
_Noreturn void __minicc_assert(const char *, const char *, int, const char *);
#define assert(condition) \
    ((condition) ? (void)0 : __minicc_assert(#condition, __FILE__, __LINE__, __func__))
#endif

#define static_assert _Static_assert
