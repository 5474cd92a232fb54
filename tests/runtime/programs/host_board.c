/* The board and start-up code for a program and runtime whose symbols all begin with "minicc_". */
#include <stdio.h>
#include <stdlib.h>

int minicc_main(void);

__asm__(".bss\n.balign 8\n.globl minicc___heap_start, minicc___heap_end\n"
        "minicc___heap_start: .zero 32768\nminicc___heap_end:\n.text");

void minicc___minicc_putchar(int c) { putchar(c); }
void minicc__exit(int status) { exit(status); }
int main(void) { return minicc_main(); }
