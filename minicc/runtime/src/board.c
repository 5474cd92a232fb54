/* All that the runtime knows of the board. Define either routine to replace it. */

__attribute__((weak, noreturn)) void _exit(int status)
{
    *(volatile int *)0xF0000000 = status;
    for (;;) {
    }
}

__attribute__((weak)) void __minicc_putchar(int c)
{
    *(volatile char *)(0xF1000000 + (c & 255)) = (char)c;
}
