@ Start-up code. It talks to the emulator by semihosting: BKPT 0xAB, with the request in r0.
    .syntax unified
    .thumb

    .section .vectors, "a"
    .word __stack, _start

    .section .board, "ax"
    .global _start
    .weak _exit, _write, _init, _fini

    .thumb_func
_start:
    ldr r0, =__stack
    mov sp, r0
    ldr r0, =0xE000ED88         @ CPACR: switch the FPU on
    mov r1, #0xF00000
    str r1, [r0]
    dsb
    isb
    bl __libc_init_array
    movs r0, #0x10              @ SYS_CLOCK: the count starts
    movs r1, #0
    bkpt 0xAB
    movs r0, #0
    push {r0, r1}               @ an empty argv
    mov r1, sp
    bl main
    mov r4, r0
    movs r0, #0x10              @ and stops
    movs r1, #0
    bkpt 0xAB
    mov r0, r4
    bl exit

    .thumb_func
_exit:
    mov r1, r0
    ldr r0, =0x20026            @ ADP_Stopped_ApplicationExit
    push {r0, r1}
    movs r0, #0x20              @ SYS_EXIT_EXTENDED
    mov r1, sp
    bkpt 0xAB

    .thumb_func
_write:
    push {r0, r1, r2}
    movs r0, #0x05              @ SYS_WRITE
    mov r1, sp
    bkpt 0xAB
    pop {r0, r1, r2}
    mov r0, r2

    .thumb_func
_init:
    .thumb_func
_fini:
    bx lr
