/* Where __builtin_trap goes, and a noreturn function that returns. Nothing here is declared
   noreturn, or it would end in a call of itself. */

void _exit(int status);

__attribute__((weak)) void __minicc_trap(void) { _exit(125); }
